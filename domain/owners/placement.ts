// Keeping a multislice workload whole: in one zone, and never billing for half of itself for long.
import type { News } from '../capacity/messages.ts';
import { formatDuration } from '../duration.ts';
import type { KubeEvent } from '../event.ts';
import { isSliceBack } from '../interruptions/notice.ts';
import { ownerKey } from '../owner.ts';
import { describeOffering, type Offering } from '../pool.ts';
import { providerOf } from '../providers/index.ts';
import type { Attempt } from '../protocol.ts';
import { clockTime, earliest } from '../time.ts';
import { keepsSlices } from './contention.ts';
import type { LiveObservation } from './observation.ts';
import { isUnfilled, type TrackedPool, type WorkloadRecord } from './record.ts';
import { commonZones, isOpen, isPaused, offeringsOf } from './zones.ts';

const LOOK_FOR_ALTERNATIVES = 30_000;
const OFFERINGS_CONTENDED = 10;

type Slices = Pick<WorkloadRecord, 'placement' | 'pools'>;

/** What one rule changes, and has to say. */
export interface Move extends Partial<Slices> {
  events?: KubeEvent[];
  news?: News[];
  lookAt?: number[];
}

const own = ({ pools }: Slices): TrackedPool[] => pools.filter(({ borrowed }) => !borrowed);

/** Failures that cool nothing down and may yet be the zone's own, such as a reservation that is elsewhere. */
const refusalsOf = (slices: Slices): Attempt[] =>
  own(slices).flatMap(({ status }) =>
    status?.failure?.outcome === 'Blocked' || status?.failure?.outcome === 'Invalid' ? status.failure : [],
  );

/** Its siblings bill while it waits, whether for capacity or for an operator. */
const isStuck = ({ status }: TrackedPool): boolean =>
  status?.scarce === true || status?.failure?.outcome === 'Blocked';

/** A workload that is giving its slices back asks for no new ones until the old have gone. */
export const isMoving = (slices: Slices, now: number): boolean =>
  now < (slices.placement.notBefore ?? 0) ||
  own(slices).some(({ retiring }) => retiring === 'PartialCapacity');

/** Whether deciding where to go takes a look at the cool-downs. */
export function needsCoolDowns(
  record: Slices,
  { groups, slices }: Pick<LiveObservation, 'groups' | 'slices'>,
): boolean {
  if (record.pools.some(({ interruptedAt }) => interruptedAt !== undefined)) return true;
  if (slices < 2 || !groups.some(({ state }) => state === 'waiting')) return false;
  return commonZones(groups).length > 1 || record.pools.some(isStuck);
}

export function place(before: Slices, seen: LiveObservation): Required<Move> {
  const start: Required<Move> = {
    placement: before.placement,
    pools: before.pools,
    events: [],
    news: [],
    lookAt: [],
  };
  return [noteProgress, replaceInterrupted, resolveShortage, chooseZone].reduce((slices, rule) => {
    const { events = [], news = [], lookAt = [], ...changes } = rule(slices, seen);
    return {
      ...slices,
      ...changes,
      events: [...slices.events, ...events],
      news: [...slices.news, ...news],
      lookAt: [...slices.lookAt, ...lookAt],
    };
  }, start);
}

/** Other pools can come free while its own are being given back. It then keeps what it still has. */
function noteProgress(slices: Slices, { groups, views, slices: wanted, now }: LiveObservation): Move {
  const placed = new Set(
    groups.flatMap(({ state, name }) => (state === 'bound' || state === 'done' ? name : [])),
  );
  const leaving = own(slices).filter(({ retiring }) => retiring === 'PartialCapacity');
  const isSound = ({ name, status }: TrackedPool): boolean =>
    status?.phase !== 'Ready' || (views.get(name)?.healthy ?? 0) >= (status.nodeCount ?? 1);
  if (leaving.length > 0 && placed.size >= Math.max(1, wanted) && leaving.every(isSound)) {
    const pools = slices.pools.map((pool) =>
      leaving.includes(pool) ? { ...pool, retiring: undefined } : pool,
    );
    return { pools, placement: { ...slices.placement, notBefore: undefined, started: true } };
  }
  const askers = own(slices).flatMap(({ group }) => group ?? []);
  const started =
    askers.length > 0 && placed.size === groups.length && askers.every((name) => placed.has(name));
  return started && !isMoving(slices, now) ? { placement: { ...slices.placement, started } } : {};
}

function giveAllBack(
  slices: Slices,
  { workload }: LiveObservation,
  message: string,
  to: Slices['placement'],
): Move {
  return {
    pools: slices.pools.map((pool) =>
      pool.borrowed ? pool : { ...pool, retiring: 'PartialCapacity', interruptedAt: undefined },
    ),
    placement: { ...slices.placement, shortSince: undefined, started: false, ...to },
    events: [{ on: [workload.ref], type: 'Warning', reason: 'ReleasingSlices', message }],
  };
}

/**
 * GKE usually brings a preempted slice back by itself. One that stays away is replaced, if there is a choice.
 * Where none ever comes back, the same offering is such a choice.
 */
function replaceInterrupted(slices: Slices, seen: LiveObservation): Move {
  const { now, groups, views, workload } = seen;
  const { replaceAfter } = seen.settings.interruptions;
  const { deletesEvictedMachines = false } = providerOf(seen.settings);
  const move = { pools: [] as TrackedPool[], events: [] as KubeEvent[], lookAt: [] as number[] };

  for (const pool of slices.pools) {
    const { nodes = 0, healthy = 0 } = views.get(pool.name) ?? {};
    const isBack = isSliceBack({ healthy, nodes, size: pool.status?.nodeCount ?? 0 });
    const dueAt =
      pool.interruptedAt === undefined || replaceAfter === 0 ? undefined : pool.interruptedAt + replaceAfter;
    if (dueAt === undefined || (isBack && now >= dueAt)) {
      const retiring = isBack && pool.retiring === 'Interrupted' ? undefined : pool.retiring;
      move.pools.push({ ...pool, retiring, interruptedAt: undefined });
      continue;
    }
    const lost = pool.status?.offering;
    const isAlternative = (offering: Offering): boolean =>
      now >= dueAt &&
      lost !== undefined &&
      (deletesEvictedMachines || describeOffering(offering) !== describeOffering(lost)) &&
      isOpen(slices.placement, seen)(offering);
    const alike = groups.filter(({ signature }) => signature === pool.signature);
    const inPlace = offeringsOf(alike).find(
      (offering) => isAlternative(offering) && (seen.slices < 2 || offering.zone === lost?.zone),
    );
    const elsewhere = commonZones(groups, isAlternative).find((zone) => zone !== lost?.zone);
    const away = `Pool ${pool.name} is not back ${formatDuration(replaceAfter)} after a spot interruption`;

    if (inPlace) {
      const message = `${away}; replacing it with ${describeOffering(inPlace)}.`;
      move.events.push({ on: [workload.ref], type: 'Warning', reason: 'ReplacingSlice', message });
      move.pools.push({ ...pool, retiring: 'Interrupted', interruptedAt: undefined });
    } else if (elsewhere && alike.length > 0) {
      return giveAllBack(slices, seen, `${away}; all slices move to ${elsewhere}.`, { zone: elsewhere });
    } else {
      move.lookAt.push(now < dueAt ? dueAt : now + Math.min(replaceAfter, LOOK_FOR_ALTERNATIVES));
      move.pools.push(pool);
    }
  }
  return move;
}

/** Moves a workload that has not started and cannot get all of its slices, or has it step back. */
function resolveShortage(slices: Slices, seen: LiveObservation): Move {
  const { now } = seen;
  if (slices.placement.started === true || seen.slices < 2 || isMoving(slices, now))
    return { placement: { ...slices.placement, shortSince: undefined } };

  const refusals = refusalsOf(slices).map(({ offering, at }) => ({
    offering: describeOffering(offering),
    at,
  }));
  const turnedDown = [
    ...new Map(
      [...(slices.placement.turnedDown ?? []), ...refusals].map((each) => [each.offering, each]),
    ).values(),
  ];
  const shortSince = own(slices).some(isStuck) ? (slices.placement.shortSince ?? now) : undefined;
  const placement = { ...slices.placement, turnedDown, shortSince };

  const holds = own(slices)
    .filter(({ status }) => status?.phase === 'Ready' || status?.phase === 'Creating')
    .filter((pool) => !isUnfilled(pool, seen.views));
  const holdsSince = earliest(
    holds.map(({ name, since }) => Math.max(since, seen.views.get(name)?.filledAt ?? 0)),
  );
  if (holdsSince !== undefined) {
    // Time spent with nothing does not count, or the first slice after a long wait would go straight back.
    return shortSince === undefined
      ? { placement }
      : contend({ ...slices, placement }, seen, Math.max(shortSince, holdsSince));
  }

  // With no slice to lose, there is no reason to wait while a better offering is open elsewhere.
  const isClosed = !commonZones(seen.groups, (offering) => !isPaused(seen)(offering)).includes(
    placement.zone ?? '',
  );
  const [best] =
    shortSince !== undefined || refusals.length > 0 || isClosed
      ? commonZones(seen.groups, isOpen(placement, seen))
      : [];
  if (!best || !placement.zone || best === placement.zone || occupiedZone(slices, seen)) return { placement };
  const message = `No slice could be made in ${placement.zone}; all of them move to ${best}.`;
  return giveAllBack({ ...slices, placement }, seen, message, { zone: best });
}

function contend(slices: Slices, seen: LiveObservation, since: number): Move {
  const { now, groups, settings, workload } = seen;
  const { placement } = slices;
  const { zone } = placement;
  const timeout = settings.capacity.partialTimeout;
  const deadline = since + timeout;
  const contenders = seen.capacity?.contenders ?? [];
  const self = {
    owner: ownerKey(workload.owner),
    createdAt: workload.createdAt,
    offerings: offeringsOf(groups)
      .filter((each) => zone === undefined || each.zone === zone)
      .slice(0, OFFERINGS_CONTENDED),
    until: deadline + timeout,
  };
  const isKnown = contenders.some(({ owner, until }) => owner === self.owner && until === self.until);
  const news: News[] = isKnown ? [] : [{ kind: 'contending', contender: self }];
  if (now < deadline) return { placement, news, lookAt: [deadline] };
  if (keepsSlices(self, contenders))
    return { placement: { ...placement, shortSince: now }, news, lookAt: [now + timeout] };

  const zones = commonZones(groups);
  const at = zones.indexOf(zone ?? '');
  const others = [...zones.slice(at + 1), ...zones.slice(0, Math.max(0, at))];
  const open = commonZones(groups, isOpen(placement, seen));
  const next = others.find((other) => open.includes(other)) ?? others[0];
  const waited = `Still short of slices after ${formatDuration(timeout)}, so it gives back those that it has`;
  if (next) return { ...giveAllBack(slices, seen, `${waited} and moves to ${next}.`, { zone: next }), news };
  const notBefore = now + Math.round((timeout * (1 + seen.random)) / 2);
  return {
    ...giveAllBack(slices, seen, `${waited} and tries again at ${clockTime(notBefore)}.`, { notBefore }),
    // It stays a rival, or the one that it steps back for would give up while the slices change hands.
    news: [{ kind: 'contending', contender: { ...self, until: notBefore + timeout } }],
  };
}

/** The zone of a slice that it has, which may be a borrowed one. */
function occupiedZone({ pools }: Slices, { groups, views, cloud }: LiveObservation): string | undefined {
  const zones = commonZones(groups);
  return pools
    .filter(
      ({ retiring, status }) => !retiring && status?.phase !== 'Waiting' && status?.phase !== 'Deleting',
    )
    .map(
      ({ name, status }) =>
        views.get(name)?.zone ??
        status?.offering?.zone ??
        cloud?.pools?.find((pool) => pool.name === name)?.zone,
    )
    .find((zone) => zone !== undefined && zones.includes(zone));
}

/** Slices that exist decide the zone. Without any, the best zone that is not cooling down does. */
function chooseZone(slices: Slices, seen: LiveObservation): Move {
  const { groups, now } = seen;
  const { placement } = slices;
  const zones = commonZones(groups);
  if (seen.slices < 2 || zones.length === 0 || isMoving(slices, now)) return {};
  const best = groups.some(({ state }) => state === 'waiting')
    ? [...commonZones(groups, isOpen(placement, seen)), ...zones]
    : [];
  const zone = [occupiedZone(slices, seen), placement.zone, ...best].find(
    (each) => each !== undefined && zones.includes(each),
  );
  return { placement: { ...placement, zone } };
}
