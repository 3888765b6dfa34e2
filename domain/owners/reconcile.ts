// A workload's decision: from its pod groups, to matches with pools, to the spec of each pool.
import type { News } from '../capacity/messages.ts';
import type { KubeEvent } from '../event.ts';
import { podRef } from '../kubernetes.ts';
import { groupBy } from '../list.ts';
import { waitingSince } from '../planning/waiting.ts';
import { warningsFor } from '../planning/warnings.ts';
import { classVersionOf } from '../planning/workload-class.ts';
import { earliest, nextLook } from '../time.ts';
import type { Lifecycle } from '../workloads/workload.ts';
import { answering, refusalOfRequest, type Answering } from './answer.ts';
import { observed, sendAt, withSpec, type Desired } from './link.ts';
import { displacedOf, graces, match, MAX_POOLS, nextLookAt, provide, type Match } from './matching.ts';
import type { Group, LiveObservation, WorkloadObservation } from './observation.ts';
import { isMoving, place } from './placement.ts';
import type { TrackedPool, WorkloadRecord } from './record.ts';
import { runEnds } from './run-ends.ts';
import { surplusOf } from './surplus.ts';
import { RETELL, tell } from './telling.ts';
import { track } from './tracking.ts';
import { judgeUnplaced } from './unplaced.ts';
import { isGivenUp, judgeUnused, standingVerdicts } from './unused.ts';

/** A workload this young has only pools of the first name, which a spec finds again by itself. */
const TOO_YOUNG_TO_FORGET = 5000;
const REFUSALS_TOLD = 20;
const PODS_TOLD = 10;
const LOOK_AT_LEAST_AFTER = 2000;
/** Events about single pools share a payload with the record. */
const POOLS_TOLD = 100;

export interface WorkloadStep {
  record: WorkloadRecord;
  /** The pools whose spec has to be sent. */
  send: string[];
  events: KubeEvent[];
  news: News[];
  /** Why some group gets no pool. */
  refusal?: string;
  /** For a request of our class. */
  reply?: Omit<Answering, 'lookAt'>;
  until?: number;
  /** Nothing is left to look after, until a signal starts another run. */
  done: boolean;
}

/** Before it adds a pool, it has to know of those that have no Nodes yet, for it or for these displaced groups. */
export interface NeedsCloud {
  displaced: string[];
}

type Decision = Pick<WorkloadStep, 'record' | 'events' | 'news' | 'refusal'> & { lookAt: number[] };

export function reconcile(before: WorkloadRecord, seen: WorkloadObservation): WorkloadStep | NeedsCloud {
  const { workload, groups, now } = seen;
  const tracked = track(before, seen);
  const decision =
    workload?.state === 'live' ? serveAll(tracked, { ...seen, workload }) : standDown(tracked, seen);
  if ('displaced' in decision) return decision;

  const { record, lookAt: looks, ...said } = decision;
  const reply =
    workload?.state === 'live' ? answering(record, { ...seen, workload }, said.refusal) : undefined;
  const lookAt = [...looks, ...(reply?.lookAt ?? [])];
  const dueAt = (pool: TrackedPool): number | undefined => sendAt(pool, pool.spec?.intent !== 'Keep');
  const due = new Set(record.pools.filter((pool) => (dueAt(pool) ?? Infinity) <= now));
  const pools = record.pools.map((pool) => (due.has(pool) ? { ...pool, sentAt: now } : pool));

  const ended = !workload || workload.state === 'finished';
  const idle =
    pools.length + record.unusable.length === 0 &&
    (workload?.state !== 'live' || !groups.some(({ state }) => state === 'waiting'));
  const until = earliest([...lookAt, ...pools.map(dueAt)].filter((time = 0) => time > now));
  return {
    ...said,
    reply,
    record: { ...record, pools },
    send: [...due].map(({ name }) => name),
    until,
    done: ended ? pools.every(observed) : idle && until === undefined,
  };
}

const revisionOf = ({ state, keepWarm, requeue, handsOver }: Lifecycle): string =>
  `${state} ${keepWarm ?? ''}${requeue ? JSON.stringify(requeue) : ''}${handsOver ? 'hands over' : ''}`;

const desiredOf = (
  { owner }: WorkloadRecord,
  { group, groupKey }: TrackedPool,
  { workload }: WorkloadObservation,
): Desired => ({
  owner,
  intent: 'Keep',
  revision: workload ? revisionOf(workload) : 'gone',
  group: group === undefined ? undefined : { name: group, key: groupKey },
});

/** Each pool of a workload that is suspended or has ended sees for itself when it has to go. */
function standDown(record: WorkloadRecord, seen: WorkloadObservation): Decision {
  const pools = record.pools
    .filter(({ borrowed }) => !borrowed)
    .map((pool) => withSpec({ ...pool, retiring: undefined }, desiredOf(record, pool, seen), seen.now));
  const { notBefore, turnedDown } = record.placement;
  return {
    record: { ...record, pools, placement: { notBefore, turnedDown }, told: undefined },
    events: [],
    news: [],
    lookAt: [],
  };
}

/** Serves its groups and any pods that they left behind. */
function serveAll(record: WorkloadRecord, seen: LiveObservation): Decision | NeedsCloud {
  const { unplaced, groups, ...said } = judgeUnplaced(record, seen);
  const decision = serve({ ...record, unplaced }, { ...seen, groups: [...seen.groups, ...groups] });
  if ('displaced' in decision) return decision;
  const ending = runEnds(seen);
  const { told, ...standing } = tell(decision.record, seen);
  // Nothing signals that a volume has been bound, or that a preemption or a request has come to nothing.
  const blocked = seen.groups.filter(
    ({ state, pod, obstacle, heldBack }) =>
      obstacle ?? heldBack ?? (state === 'pending' && pod.status?.nominatedNodeName),
  );
  // Nor that a class has been put right.
  const cloudRefused = decision.record.pools.some(({ status }) => status?.phase === 'Refused');
  const awaitingClass = [...seen.groups, ...seen.unplaced].filter(
    ({ state, poolClass, plan }) => state === 'waiting' && poolClass && (cloudRefused || !plan.ok),
  );
  // Nor that another workload's last pod has left a pool that this one no longer needs.
  const vacating = decision.record.pools.filter(
    ({ name, borrowed, spec }) => !borrowed && spec?.intent === 'Keep' && seen.views.get(name)?.occupant,
  );
  return {
    ...decision,
    record: { ...decision.record, told },
    events: [...standing.events, ...decision.events, ...said.events, ...ending.events],
    lookAt: [
      ...decision.lookAt,
      ...said.lookAt,
      ...ending.lookAt,
      ...standing.lookAt,
      ...(seen.workload.lookAt ?? []),
      ...vacating.map(({ since }) => nextLook(since, seen.now, LOOK_AT_LEAST_AFTER)),
      ...[...blocked, ...awaitingClass].map(({ pod }) =>
        nextLook(waitingSince(pod), seen.now, LOOK_AT_LEAST_AFTER),
      ),
    ],
  };
}

function serve(tracked: WorkloadRecord, seen: LiveObservation): Decision | NeedsCloud {
  const { workload, views, cloud, now } = seen;
  const { placement, pools, ...moved } = place(tracked, seen);
  const placed = { ...tracked, placement, pools, ...standingVerdicts(tracked, seen) };

  const found = match(placed.pools, seen);
  const { events, lookAt, ...judged } = judgeUnused(placed, found, seen);
  const record = { ...placed, ...judged };

  const verdicts = new Map(
    record.unusable.toReversed().map(({ signature, verdict }) => [signature, verdict]),
  );
  const wholly = workload.refusal ?? refusalOfRequest(seen);
  const refusalOf = ({ signature, plan, obstacle }: Group): string | undefined =>
    wholly?.message ??
    verdicts.get(signature) ??
    (plan.ok ? obstacle && `the pod could not run on a new pool while ${obstacle}` : plan.refusal.message);
  const unmatched = isMoving(record, now)
    ? []
    : found.flatMap(({ group, pool }) => ((pool ?? refusalOf(group)) ? [] : group));

  const displaced = displacedOf(record, unmatched, seen);
  // One pool left by a namesake suggests others, which may have no Nodes to be seen by.
  const mayHaveForgotten =
    now - workload.createdAt >= TOO_YOUNG_TO_FORGET || [...views.values()].some(({ own }) => own);
  if (!cloud && (displaced.length > 0 || (unmatched.length > 0 && !record.recalled && mayHaveForgotten)))
    return { displaced: displaced.map(({ name }) => name) };

  const patient = graces(record, displaced, seen);
  const needy = new Set(unmatched.filter(({ name }) => !patient.some(({ group }) => group === name)));
  const provided = provide(record, found, needy, seen);

  // A pool that exists may serve a group that we would make none for. Its own workflow judges that.
  const whyNone = ({ group, pool }: Match): string | undefined => {
    if (pool === undefined && needy.has(group))
      return `it has ${MAX_POOLS} pools, which is the limit for one workload`;
    return pool && views.has(pool) && !isGivenUp(record.unusable, pool, group.signature)
      ? undefined
      : refusalOf(group);
  };
  const refused = groupBy(provided.matches.filter(whyNone), (each) => whyNone(each) ?? '');
  if (workload.refusal && workload.declared.length > 0 && refused.size === 0)
    refused.set(workload.refusal.message, []);
  const told = tellRefusals(record, refused, seen);
  const isRefused = new Set([...refused.values()].flat().map(({ group }) => group));

  return {
    record: {
      ...record,
      pools: withSpecs({ ...record, pools: provided.pools }, provided.matches, isRefused, seen),
      displaced: patient,
      refusals: told.refusals,
    },
    events: [...[...moved.events, ...events].slice(0, POOLS_TOLD), ...told.events, ...warn(needy, seen)],
    news: moved.news,
    refusal: [...refused.keys()][0],
    lookAt: [
      ...moved.lookAt,
      ...lookAt,
      ...patient.map((grace) => nextLookAt(grace, now)),
      ...told.refusals.map(({ at }) => at + RETELL),
      placement.notBefore ?? 0,
    ],
  };
}

function withSpecs(
  record: WorkloadRecord,
  matches: Match[],
  isRefused: Set<Group>,
  seen: LiveObservation,
): TrackedPool[] {
  const waiters = new Map(matches.map(({ pool, group }) => [pool, group]));
  const placed = new Set(seen.groups.flatMap(({ name, state }) => (state === 'pending' ? [] : name)));
  const hosting = new Set(seen.groups.flatMap(({ state, pool }) => (state === 'bound' ? pool : [])));
  const surplus = surplusOf(record.pools, matches, seen);

  function desired(pool: TrackedPool): Desired {
    const { name, spec } = pool;
    const base = desiredOf(record, pool, seen);
    // The pool keeps the record of its busy and idle time.
    const keep = hosting.has(name) ? { ...base, revision: `${base.revision} busy` } : base;
    const waiter = waiters.get(name);
    const retirement =
      pool.retiring ??
      (isGivenUp(record.unusable, name, pool.signature)
        ? 'Unusable'
        : surplus.has(name)
          ? 'Surplus'
          : undefined);
    if (retirement) return { ...keep, intent: retirement, waiter: waiter?.name };
    const provision = { ...keep, intent: 'Provision' as const, zone: record.placement.zone };
    if (waiter && isRefused.has(waiter)) return keep;
    if (waiter)
      return {
        ...provision,
        waiter: waiter.name,
        revision: `${keep.revision} ${waiter.pod.metadata.uid} ${waiter.signature}${classVersionOf(waiter)}`,
      };
    // Pods that are missing in a restart will be back, so the pool keeps what it has learnt.
    const restarting = spec?.intent === 'Provision' && !placed.has(spec.waiter ?? '');
    return restarting && !seen.workload.hasDropped(spec.waiter)
      ? { ...provision, waiter: spec.waiter }
      : keep;
  }

  return record.pools.map((pool) => {
    const signed = { ...pool, signature: waiters.get(pool.name)?.signature ?? pool.signature };
    return pool.borrowed ? pool : withSpec(signed, desired(signed), seen.now);
  });
}

function tellRefusals(
  record: WorkloadRecord,
  refused: Map<string, Match[]>,
  { workload, now }: LiveObservation,
): Pick<WorkloadRecord, 'refusals'> & { events: KubeEvent[] } {
  const told = [...refused].slice(0, REFUSALS_TOLD).map(([message, matches]) => {
    const pods = matches.slice(0, PODS_TOLD).map(({ group }) => podRef(group.pod));
    const first = matches[0]?.group;
    const asked = first && [first.signature, classVersionOf(first), first.obstacle].join('');
    const key = [asked, ...pods.map(({ uid }) => uid)].join(' ');
    const earlier = record.refusals.find((each) => each.key === key && now < each.at + RETELL);
    const event: KubeEvent = {
      on: [...pods, workload.ref],
      type: 'Warning',
      reason: 'NodePoolCreationFailed',
      message,
    };
    return { refusal: earlier ?? { key, at: now }, events: earlier ? [] : [event] };
  });
  return { refusals: told.map(({ refusal }) => refusal), events: told.flatMap(({ events }) => events) };
}

/** Said as pools are added, which is when the workload can still be changed cheaply. */
const warn = (needy: Set<Group>, { workload }: LiveObservation): KubeEvent[] =>
  [...new Set([...needy].flatMap((group) => warningsFor(group, group.plan)))].map((message) => ({
    on: [workload.ref],
    type: 'Warning',
    reason: 'PodsMayNotSchedule',
    message,
  }));
