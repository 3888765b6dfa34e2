// Whether a pool is to be deleted: first a reason, then nothing that forbids it.
import { standing } from '../controls/keep.ts';
import { freezes, pauseOn } from '../controls/pause.ts';
import { formatDuration } from '../duration.ts';
import { isHealthy, isSchedulable, isSliceBack } from '../interruptions/notice.ts';
import { isDeleting, isTrue, qualifiedName } from '../kubernetes.ts';
import { describeOwner, isWorkload, sameOwner, type WorkloadOwner } from '../owner.ts';
import type { Ours } from '../ownership.ts';
import { isScarcity } from '../pool.ts';
import { isRetirement, type Retirement } from '../protocol.ts';
import { providerOf } from '../providers/index.ts';
import type { Settings } from '../settings/settings.ts';
import { isOurTaint } from '../tenants/isolation.ts';
import { earliest, nextLook, timeOf } from '../time.ts';
import { queueingOf, whyNeverFilled } from './flex-start.ts';
import { graceEnds } from './grace.ts';
import { runningAmong } from './guests.ts';
import { isKept } from './node-marks.ts';
import type { Observation, Occupant } from './observation.ts';
import {
  countsOnReplacement,
  machinesOf,
  repairDueAt,
  whyNoRepair,
  whyNoReplacement,
} from './replacement.ts';
import type { DeleteReason, Deletion, Existing, Hold, PoolRecord, Request } from './state.ts';
import { suspensionEnds } from './suspension.ts';
import { warmthEnds } from './warmth.ts';

/** How long Kubernetes gets to start terminating the pods of a workload that ended under them. */
const CASCADE = 2000;
/** Reasons that override the owner's own pods, which can do no work as they are. */
const OVERRIDES: DeleteReason[] = ['Interrupted', 'PartialCapacity'];
/** Reasons for which an operator has agreed to the eviction of every pod. No freeze holds them. */
const BY_OPERATOR: DeleteReason[] = ['DeleteRequested', 'ReplaceRequested'];
/** Reasons for which the owner's pods are evicted, and get their grace. */
export const EVICTS: DeleteReason[] = [...BY_OPERATOR, 'Degraded', 'ReplaceAnnotated'];
/** Reasons that a pod on its way to a Node may yet overturn. */
const UNHURRIED: DeleteReason[] = ['OwnerFinished', 'Suspended', 'Surplus'];

const RETIREMENTS: Record<Retirement, string> = {
  Surplus: 'its pods run on another pool, or are no longer in its workload',
  Unusable: 'it is Ready and empty, yet its pod stays unschedulable',
  Interrupted: 'its slice did not come back after a spot interruption',
  PartialCapacity: 'its workload cannot get all of its slices here',
};

export interface PoolFacts extends Omit<Observation, 'kind' | 'owner'> {
  now: number;
  settings: Settings;
  existing: Existing;
  ownership: Ours;
  owner: NonNullable<Observation['owner']>;
}

export type Verdict =
  | { do: 'serve' }
  | { do: 'warm'; until: number }
  | { do: 'follow'; owner: WorkloadOwner }
  | { do: 'hold'; deletion: Deletion; hold: Hold; until: number }
  | { do: 'delete'; deletion: Deletion };

export const describeEnd = ({ id, object }: PoolFacts['owner']): string =>
  id.kind === 'Manual'
    ? 'its time to live is over'
    : `${describeOwner(id)} ${object ? 'has finished' : 'is gone'}`;

/** Undefined when the request has nothing to do, or must wait for a claim's drain. */
export function requestedDeletion(
  request: Request,
  { owner }: PoolFacts,
  since: number,
): Deletion | undefined {
  if (owner.state === 'leaving') return undefined;
  if (request.do !== 'replace')
    return { reason: 'DeleteRequested', because: 'an operator asked for that', since };
  if (owner.state !== 'live' && owner.state !== 'drained') return undefined;
  return request.for
    ? { reason: 'ReplaceAnnotated', because: `${describeOwner(request.for)} asked for a replacement`, since }
    : { reason: 'ReplaceRequested', because: 'an operator asked for a replacement', since };
}

/** `since` is when the owner entered its present state. */
export function reasonToDelete(record: PoolRecord, facts: PoolFacts, since: number): Deletion | undefined {
  const { request, health, state } = record;
  const { now } = facts;
  const begun = 'deletion' in state && state.deletion && EVICTS.includes(state.deletion.reason);
  const from = (begun && state.deletion?.since) || now;
  const stated = (request && requestedDeletion(request, facts, from)) ?? reasonOfOwner(record, facts, since);
  if (stated || (repairDueAt(record, facts) ?? Infinity) > now) return stated;
  return {
    reason: 'Degraded',
    because: `it has stayed degraded: ${health?.degraded?.problem ?? ''}`,
    since: from,
  };
}

function reasonOfOwner(
  { spec, released }: PoolRecord,
  facts: PoolFacts,
  since: number,
): Deletion | undefined {
  const { existing, owner, settings, now } = facts;
  const as = (reason: DeleteReason, because: string): Deletion => ({ reason, because, since });

  if (owner.id.kind === 'Manual' && released) return as('Released', 'it was released');
  if (owner.state === 'drained') return as('OwnerFinished', `${describeOwner(owner.id)} is drained`);
  if (owner.state === 'finished') return as('OwnerFinished', describeEnd(owner));
  if (hasFailed(facts)) return as('Errored', 'its create failed');
  if (owner.state === 'suspended') {
    const until = suspensionEnds(owner, since, settings);
    const because = `${describeOwner(owner.id)} has been suspended for ${formatDuration(until - since)}`;
    return until <= now ? as('Suspended', because) : undefined;
  }

  // Replacing a pool that was made for this very demand would only make the same pool again, without end.
  const { demand } = owner;
  const hasLostTolerations = settings.tenants.isolation === 'none' && existing.pool.taints.some(isOurTaint);
  const isAsMade = demand?.signature === existing.madeFor && !hasShrunk(facts) && !hasLostTolerations;
  const misfit = demand && ((isAsMade ? undefined : demand.misfit(existing.pool)) ?? whyNeverFilled(facts));
  if (misfit) return as('WrongShape', `the waiting workload cannot run on it: ${misfit}`);

  if ((queueingOf(facts)?.until ?? Infinity) <= now)
    return as('FlexStartWait', 'its wait for flex-start Nodes is over');

  // A namesake is not bound by its predecessor's word.
  const isOwners = spec && isWorkload(spec.owner) && spec.owner.uid === owner.object?.uid;
  return isOwners && isRetirement(spec.intent) ? as(spec.intent, RETIREMENTS[spec.intent]) : undefined;
}

/** Evictions have made it smaller for good, whether or not we saw their notices. */
function hasShrunk({ existing: { pool }, owner: { demand }, settings }: PoolFacts): boolean {
  const { deletesEvictedMachines = false } = providerOf(settings);
  const planned = demand?.plan.ok ? demand.plan.choices[0]?.nodeCount : undefined;
  const isSettledSpot = pool.offering.capacity === 'spot' && pool.state === 'running';
  return deletesEvictedMachines && isSettledSpot && pool.nodeCount < (planned ?? 0);
}

/** A pool that fell ill later is the cloud's to repair, unless it leaves its owner waiting. */
function hasFailed({
  existing: { pool, createFailed = false },
  nodes,
  owner,
  settings,
  now,
}: PoolFacts): boolean {
  const { demand } = owner;
  const short = nodes.filter((node) => isTrue(node, 'Ready')).length < pool.nodeCount;
  switch (pool.state) {
    case 'errored':
      return createFailed || demand !== undefined || (owner.id.kind !== 'NodeClaim' && nodes.length === 0);
    case 'degraded':
      return short && (createFailed || (demand !== undefined && isScarcity(pool.fault?.kind)));
    case 'unknown':
      return short && demand !== undefined && now - demand.since >= settings.pools.unusedTimeout;
    default:
      return false;
  }
}

/** The workload that a pool passes to. A suspended one is about to leave it. */
function successorAmong(occupants: Occupant[], { id }: PoolFacts['owner']): WorkloadOwner | undefined {
  const live = occupants.flatMap(({ pod, workload }) => (workload?.live && !isDeleting(pod) ? workload : []));
  return live.some(({ owner }) => sameOwner(owner, id))
    ? undefined
    : live.find(({ suspended }) => !suspended)?.owner;
}

/** The pool of a provisioned request passes on with no reason to delete it. */
export function handOver({ owner, occupants }: PoolFacts): Verdict | undefined {
  const successor = owner.handsOver ? successorAmong(occupants, owner) : undefined;
  return successor && { do: 'follow', owner: successor };
}

/** Turns a reason into a delete, unless something forbids it. Every delete passes through here. */
export function judge(deletion: Deletion, facts: PoolFacts): Verdict {
  const { reason, since } = deletion;
  const { existing, nodes, ownership, owner, settings, now } = facts;
  const { pool } = existing;
  const held = (hold: Hold, until = nextLook(since, now)): Verdict => ({ do: 'hold', deletion, hold, until });

  const isBack = isSliceBack({
    healthy: nodes.filter(isHealthy).length,
    nodes: nodes.length,
    size: pool.nodeCount,
  });
  if ((reason === 'Interrupted' && isBack) || (reason === 'PartialCapacity' && facts.whole))
    return { do: 'serve' };

  const isOwners = ({ workload }: Occupant): boolean => sameOwner(workload?.owner, owner.id);
  const occupants = facts.occupants.filter(
    (occupant) => owner.state !== 'drained' && !(OVERRIDES.includes(reason) && isOwners(occupant)),
  );
  const running = runningAmong(occupants);
  const isForced = BY_OPERATOR.includes(reason);
  const successor = isForced ? undefined : successorAmong(running, owner);
  if (successor && isWorkload(owner.id)) return { do: 'follow', owner: successor };

  const warmUntil = reason === 'OwnerFinished' ? warmthEnds(facts, since) : 0;
  if (warmUntil > now && !existing.givingWay) return { do: 'warm', until: warmUntil };

  const protection = protectionOf(facts);
  if (protection) return held(protection);

  const isLeftover = ({ workload }: Occupant): boolean =>
    workload?.live === false && [owner.id, ownership.owner].some((each) => sameOwner(workload.owner, each));
  // A claim's pods leave through its drain, whoever they belong to.
  const mustDrain = EVICTS.includes(reason) && owner.id.kind === 'NodeClaim' && owner.state === 'live';
  const isEvicted = (occupant: Occupant): boolean =>
    isForced || mustDrain || (EVICTS.includes(reason) && isOwners(occupant));
  const user = running.find((occupant) => !isLeftover(occupant) && !isEvicted(occupant));
  if (user) return held({ by: 'Pod', pod: qualifiedName(user.pod.metadata) });

  const objection = objectionTo(reason, facts);
  if (mustDrain || running.some(isEvicted)) return held(objection ?? { by: 'Eviction' });

  const { maxPodGrace, minLifespan, deletionDelay } = settings.pools;
  const stopping = occupants.find(({ pod }) => graceEnds(pod, maxPodGrace) > now)?.pod;
  if (stopping && !objection) {
    const until = Math.min(graceEnds(stopping, maxPodGrace), nextLook(since, now));
    return held({ by: 'TerminatingPod', pod: qualifiedName(stopping.metadata) }, until);
  }
  if (running.length > 0 && owner.abrupt && now < since + CASCADE) return held({ by: 'Cascade' });

  const isUnusable = owner.demand && occupants.length === 0 && nodes.length > 0 && nodes.every(isSchedulable);
  if ((reason === 'Surplus' && !facts.spare) || (reason === 'Unusable' && !isUnusable))
    return { do: 'serve' };

  if (objection) return held(objection);

  const idleUntil = (existing.idleSince ?? now) + deletionDelay;
  if (owner.lingers && UNHURRIED.includes(reason) && idleUntil > now)
    return held({ by: 'DeletionDelay' }, idleUntil);

  const grownAt =
    (earliest(nodes.map(({ metadata }) => timeOf(metadata.creationTimestamp))) ?? 0) + minLifespan;
  if (isWorkload(owner.id) && UNHURRIED.includes(reason) && grownAt > now)
    return held({ by: 'MinLifespan' }, grownAt);

  const because = 'a waiting workload needs the chips that it kept warm';
  return { do: 'delete', deletion: warmUntil > now ? { reason: 'GiveWay', because, since: now } : deletion };
}

function protectionOf({ existing: { pool }, nodes, ownership, ...facts }: PoolFacts): Hold | undefined {
  if (isKept(pool.labels, nodes)) return { by: 'KeepLabel' };
  const keep = standing(facts.keep, nodes);
  if (keep) return { by: 'Keep', keep };
  const isOutOfSight =
    ownership.inherited && pool.state !== 'errored' && pool.nodeCount > 0 && nodes.length === 0;
  return isOutOfSight ? { by: 'NoNodesInSight' } : undefined;
}

/** What forbids a delete that nothing on the pool stands in the way of. */
function objectionTo(reason: DeleteReason, facts: PoolFacts): Hold | undefined {
  const { existing, owner, pauses = [], prospects, now } = facts;
  const pause = pauseOn(freezes(pauses), machinesOf(existing.pool, facts), now);
  if (pause && !BY_OPERATOR.includes(reason)) return { by: 'Freeze', pause };
  const unrepaired = reason === 'Degraded' ? whyNoRepair(facts) : undefined;
  if (unrepaired) return { by: 'NoRepair', why: unrepaired };
  const why =
    prospects &&
    owner.state === 'live' &&
    countsOnReplacement(reason) &&
    whyNoReplacement(reason, facts, prospects);
  return why ? { by: 'NoReplacement', why } : undefined;
}

/** Whether time alone will lift it. */
export const isBrief = ({ by }: Hold): boolean =>
  ['Eviction', 'TerminatingPod', 'Cascade', 'MinLifespan', 'DeletionDelay'].includes(by);

/** The deletion delay starts when the last pod has left, and starts again if one comes back. */
export function idleSince(verdict: Verdict, { existing, now }: PoolFacts): number | undefined {
  const isIdle =
    verdict.do === 'hold'
      ? verdict.hold.by === 'DeletionDelay' || verdict.hold.by === 'MinLifespan'
      : verdict.do === 'warm' || verdict.do === 'delete';
  return isIdle ? (existing.idleSince ?? now) : undefined;
}
