// Which pool is for which pod group. The scheduler puts a group on whichever fits, so they are matched by count.
import { groupBy } from '../list.ts';
import { LIMITS } from '../planning/limits.ts';
import { poolName } from '../planning/pool-name.ts';
import { nextLook } from '../time.ts';
import type { Group, LiveObservation } from './observation.ts';
import type { TrackedPool, WorkloadRecord } from './record.ts';

export const MAX_POOLS = LIMITS.pools;
/** How long the scheduler gets to move a group whose pool was taken onto the pool of the group that took it. */
const SWAP_GRACE = 5000;

/** A waiting group, and the name of the pool that it waits for. */
export interface Match {
  group: Group;
  pool?: string;
}

/** Pairs each waiting group with a free pool: its own, or else any of the same signature, or else one like its plan. */
export function match(pools: TrackedPool[], { workload, groups, views }: LiveObservation): Match[] {
  const occupied = new Set(groups.filter(({ state }) => state === 'bound').map(({ pool }) => pool));
  const free = pools.filter(({ name }) => !occupied.has(name) && !views.get(name)?.taken);
  const waiting = groups.filter(({ state }) => state === 'waiting');

  const byGroup = groupBy(free, ({ group }) => group);
  const own = waiting.map(({ name, signature }) => {
    const named = byGroup.get(name)?.filter((pool) => !pool.borrowed || pool.signature === signature);
    // A create cannot be called back, so the group stays with the pool that was asked for it.
    return named?.find(({ spec }) => spec?.intent === 'Provision') ?? named?.[0];
  });
  const spokenFor = new Set(own);
  const expected = new Set(groups.filter(({ state }) => state === 'pending').map(({ name }) => name));
  const rest = free.filter((pool) => !spokenFor.has(pool) && !expected.has(pool.group ?? ''));
  const bySignature = groupBy(rest, ({ signature }) => signature);
  const paired = waiting.map((group, index) => own[index] ?? bySignature.get(group.signature)?.shift());

  // A rollout changes what pods ask for, mostly so little that they run where the old ones did.
  const vacated = [...bySignature.values()]
    .flat()
    .filter(({ borrowed, group }) => workload.lingers && !borrowed && workload.hasDropped(group));
  function takeVacated(group: Group): TrackedPool | undefined {
    const index = vacated.findIndex((pool) => mayRun(pool, group));
    return index < 0 ? undefined : vacated.splice(index, 1)[0];
  }
  return waiting.map((group, index) => ({ group, pool: (paired[index] ?? takeVacated(group))?.name }));
}

/** The pool itself judges whether the group fits. One that has not told us its machines is in doubt. */
const mayRun = ({ status }: TrackedPool, { plan }: Group): boolean =>
  plan.ok &&
  plan.choices.some(
    ({ offering, nodeCount }) =>
      !status?.offering ||
      (offering.machineType === status.offering.machineType && nodeCount === status.nodeCount),
  );

/** Of the groups that have no pool to wait for, those whose own was taken by another workload, or may be another's. */
export function displacedOf(record: WorkloadRecord, unmatched: Group[], { views }: LiveObservation): Group[] {
  const robbed = record.pools.filter(({ name }) => views.get(name)?.taken);
  const names = new Set([...robbed, ...record.displaced].map(({ group }) => group));
  return unmatched.filter(({ name, shared }) => shared || names.has(name));
}

/** A displaced group waits for the pool that was being made for the taker, and a moment longer. */
export function graces(
  record: WorkloadRecord,
  displaced: Group[],
  { cloud, now }: LiveObservation,
): WorkloadRecord['displaced'] {
  const before = new Map(record.displaced.map((grace) => [grace.group, grace]));
  return displaced
    .map(({ name }) => {
      const [earlier, spare] = [before.get(name), cloud?.spareFor.includes(name) ? true : undefined];
      return earlier && earlier.spare === spare ? earlier : { group: name, since: now, spare };
    })
    .filter(({ since, spare }) => spare ?? now < since + SWAP_GRACE);
}

/** Nothing signals that a spare has gone to somebody else. */
export const nextLookAt = ({ since, spare }: WorkloadRecord['displaced'][number], now: number): number =>
  spare ? nextLook(since, now, 2 * SWAP_GRACE) : since + SWAP_GRACE;

/**
 * Adds a pool for each of the `needy` groups, up to the limit. No group may have two pools in its name, so a
 * pool is made in the name of a like sibling that has none, if the waiting group has one that the sibling took.
 */
export function provide(
  record: WorkloadRecord,
  matches: Match[],
  needy: Set<Group>,
  { groups, settings, now }: LiveObservation,
): { pools: TrackedPool[]; matches: Match[] } {
  const pools = new Map(record.pools.map((pool) => [pool.name, pool]));
  const named = groupBy(record.pools, ({ group }) => group);
  const bound = groupBy(
    groups.filter(({ state }) => state === 'bound'),
    ({ signature }) => signature,
  );
  const withoutPool = (waiter: Group): Group | undefined =>
    named.has(waiter.name) ? bound.get(waiter.signature)?.find(({ name }) => !named.has(name)) : waiter;

  function assign(pool: Pick<TrackedPool, 'name' | 'since'>, { name, key, signature }: Group): string {
    const assigned = { ...pool, group: name, groupKey: key, signature };
    pools.set(pool.name, assigned);
    named.set(name, [...(named.get(name) ?? []), assigned]);
    return pool.name;
  }

  function unusedName({ key }: Group): string {
    for (let generation = 0; ; generation++) {
      const name = poolName(record.owner, key, generation, settings.cloud.provider);
      if (!pools.has(name) && !record.takenNames.includes(name)) return name;
    }
  }

  const provided = matches.map(({ group, pool: name }): Match => {
    const pool = pools.get(name ?? '');
    if (!pool) {
      if (!needy.has(group) || pools.size >= MAX_POOLS) return { group };
      const madeFor = withoutPool(group) ?? group;
      return { group, pool: assign({ name: unusedName(madeFor), since: now }, madeFor) };
    }
    // A pool that has come to follow this workload can be the second in one group's name.
    const others = (named.get(pool.group) ?? []).filter((other) => other !== pool && !other.borrowed);
    const heir = pool.group !== group.name && !pool.borrowed && others.length > 0 && withoutPool(group);
    if (heir) named.set(pool.group, others);
    return { group, pool: heir ? assign(pool, heir) : name };
  });
  return { pools: [...pools.values()], matches: provided };
}
