// Keeping a multislice JobSet whole: in one zone, and never billing for half of itself for long.
import { keepsSlices, type Contender } from '../capacity/contention.ts';
import { isCooling } from '../capacity/cool-downs.ts';
import { formatDuration } from '../duration.ts';
import { ownerKey } from '../owner.ts';
import type { Attempt } from '../pool-life/report.ts';
import { describeOffering, type Offering } from '../pool.ts';
import { clockTime, earliest, timeOf } from '../time.ts';
import type { Draft, Job, JobSetFacts } from './facts.ts';
import type { JobSetMemory, TrackedPool } from './memory.ts';

export const offeringsOf = (jobs: Job[]): Offering[] =>
  [...new Set(jobs.map(({ plan }) => plan))].flatMap((plan) =>
    plan.ok ? plan.choices.map(({ offering }) => offering) : [],
  );

/** The zones that every Job allows, in the order of the best offering in each. */
export function commonZones(jobs: Job[], usable: (offering: Offering) => boolean = () => true): string[] {
  const plans = [...new Set(jobs.map(({ plan }) => plan))].filter((plan) => plan.ok);
  const zonesOf = plans.map(({ choices }) =>
    choices.flatMap(({ offering }) => (usable(offering) ? (offering.zone ?? []) : [])),
  );
  return [...new Set(zonesOf[0])].filter((zone) => zonesOf.every((zones) => zones.includes(zone)));
}

export const isOpen =
  ({ turnedDown }: JobSetMemory, { capacity, settings, now }: JobSetFacts) =>
  (offering: Offering): boolean =>
    !isCooling(capacity?.coolDowns ?? [], offering, now) &&
    (turnedDown?.[describeOffering(offering)] ?? -Infinity) + settings.capacity.partialTimeout <= now;

/** Failures that cool nothing down and may yet be the zone's own, such as a reservation that is elsewhere. */
const rebuffsOf = ({ pools }: JobSetMemory): Attempt[] =>
  Object.values(pools).flatMap(({ failure }) =>
    failure?.outcome === 'Blocked' || failure?.outcome === 'Invalid' ? [failure] : [],
  );

/** Whether deciding where to go takes a look at the cool-downs. */
export function needsCapacityStatus(memory: JobSetMemory, { jobs, slices }: JobSetFacts): boolean {
  if (Object.values(memory.pools).some(({ interruptedAt }) => interruptedAt !== undefined)) return true;
  if (slices < 2) return false;
  const choosing = memory.zone === undefined && jobs.some(({ state }) => state === 'waiting');
  return (
    memory.shortSince !== undefined ||
    ((choosing || rebuffsOf(memory).length > 0) && commonZones(jobs).length > 1)
  );
}

export const ownPools = ({ pools }: JobSetMemory): [string, TrackedPool][] =>
  Object.entries(pools).filter(([, { borrowed }]) => !borrowed);

/** A JobSet that is giving its slices back asks for no new ones until the old have gone. */
export const isMoving = (memory: JobSetMemory, now: number): boolean =>
  now < (memory.notBefore ?? 0) ||
  ownPools(memory).some(([, { retiring }]) => retiring?.reason === 'PartialCapacity');

/** Slices that exist decide the zone. Without any, the best zone that is not cooling down does. */
export function chooseZone({ memory }: Draft, facts: JobSetFacts): void {
  const zones = commonZones(facts.jobs);
  if (facts.slices < 2 || zones.length === 0) return;
  const occupied = Object.entries(memory.pools)
    .filter(([, { retiring, phase }]) => !retiring && phase !== 'Waiting' && phase !== 'Deleting')
    .map(([name, pool]) => facts.sightings[name]?.zone ?? pool.offering?.zone);
  const candidates = [...occupied, memory.zone];
  if (facts.jobs.some(({ state }) => state === 'waiting'))
    candidates.push(...commonZones(facts.jobs, isOpen(memory, facts)), ...zones);
  memory.zone = candidates.find((zone) => zone !== undefined && zones.includes(zone));
}

export function releaseAll(
  { memory, orders }: Draft,
  { now, ref }: JobSetFacts,
  message: string,
  zone = memory.zone,
): void {
  for (const [, pool] of ownPools(memory))
    Object.assign(pool, { retiring: { reason: 'PartialCapacity', since: now }, interruptedAt: undefined });
  Object.assign(memory, { zone, shortSince: undefined, started: false, detail: message });
  orders.events.push({ on: [ref], type: 'Warning', reason: 'ReleasingSlices', message });
}

/** Other pools can come free while its own are being given back. It then keeps what it still has. */
export function callOffMove({ memory }: Draft, { jobs, slices, sightings }: JobSetFacts): void {
  const leaving = ownPools(memory).filter(([, { retiring }]) => retiring?.reason === 'PartialCapacity');
  const isSound = ([name, { phase, nodeCount = 1 }]: [string, TrackedPool]): boolean =>
    phase !== 'Ready' || (sightings[name]?.healthy ?? 0) >= nodeCount;
  const placed = jobs.filter(({ state }) => state === 'bound' || state === 'done');
  if (leaving.length === 0 || placed.length < Math.max(1, slices) || !leaving.every(isSound)) return;
  for (const [, pool] of leaving) pool.retiring = undefined;
  memory.notBefore = undefined;
}

/** Moves a JobSet that has not started and cannot get all of its slices, or has it step back. */
export function resolveShortage(draft: Draft, facts: JobSetFacts): void {
  const { memory } = draft;
  const pools = ownPools(memory).map(([, pool]) => pool);
  const exempt = memory.started === true || facts.slices < 2;
  if (exempt || !pools.some(({ scarce }) => scarce)) memory.shortSince = undefined;
  if (exempt || isMoving(memory, facts.now)) return;

  const rebuffs = rebuffsOf(memory);
  for (const { offering, at } of rebuffs) (memory.turnedDown ??= {})[describeOffering(offering)] = at;
  const holdsSince = earliest(
    pools.map(({ phase, since }) => (phase === 'Ready' || phase === 'Creating' ? since : undefined)),
  );
  if (holdsSince === undefined) {
    if (memory.shortSince !== undefined || rebuffs.length > 0) moveEmptyHanded(draft, facts);
  } else if (memory.shortSince !== undefined) {
    // Time spent with nothing does not count, or the first slice after a long wait would go straight back.
    contend(draft, facts, Math.max(memory.shortSince, holdsSince));
  }
}

/** With no slice to lose, there is no reason to wait while a better offering is open elsewhere. */
function moveEmptyHanded(draft: Draft, facts: JobSetFacts): void {
  const { zone } = draft.memory;
  const [best] = commonZones(facts.jobs, isOpen(draft.memory, facts));
  if (!best || best === zone) return;
  releaseAll(
    draft,
    facts,
    `No slice could be made in ${zone ?? 'its zone'}; all of them move to ${best}.`,
    best,
  );
}

function contend(draft: Draft, facts: JobSetFacts, since: number): void {
  const { memory, orders, lookAt } = draft;
  const { now, jobs, settings, jobSet } = facts;
  const { zone } = memory;
  const timeout = settings.capacity.partialTimeout;
  const deadline = since + timeout;
  const self: Contender = {
    owner: ownerKey({ kind: 'JobSet', namespace: memory.namespace, name: memory.name }),
    createdAt: timeOf(jobSet.metadata.creationTimestamp) ?? 0,
    offerings: offeringsOf(jobs).filter((offering) => zone === undefined || offering.zone === zone),
    until: deadline + timeout,
  };
  const contenders = facts.capacity?.contenders ?? [];
  if (!contenders.some(({ owner, until }) => owner === self.owner && until === self.until))
    orders.news.push({ kind: 'contending', contender: self });
  lookAt.push(deadline);
  if (now < deadline) return;

  if (keepsSlices(self, contenders)) {
    memory.shortSince = now;
    lookAt.push(now + timeout);
    return;
  }
  const zones = commonZones(jobs);
  const after = zones.indexOf(zone ?? '');
  const others = [...zones.slice(after + 1), ...zones.slice(0, Math.max(0, after))];
  const open = commonZones(jobs, isOpen(memory, facts));
  const next = others.find((other) => open.includes(other)) ?? others[0];
  const waited = `Still short of slices after ${formatDuration(timeout)}, so it gives back those that it has`;
  if (next) {
    releaseAll(draft, facts, `${waited} and moves to ${next}.`, next);
    return;
  }
  memory.notBefore = now + Math.round((timeout * (1 + facts.random)) / 2);
  releaseAll(draft, facts, `${waited} and tries again at ${clockTime(memory.notBefore)}.`);
  orders.news.push({ kind: 'left', owner: self.owner });
}
