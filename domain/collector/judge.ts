import type { Controls } from '../controls/stored.ts';
import { isDeleting, isTrue, type Node, type NodeClaim } from '../kubernetes.ts';
import { describeOwner, isWorkload, ownerKey, type Owner } from '../owner.ts';
import { NOT_OURS, ownershipOf } from '../ownership.ts';
import { describeEnd, judge as judgeDeletion, type PoolFacts } from '../pools/deletion.ts';
import { isKept, userOn } from '../pools/node-marks.ts';
import type { Occupant, OwnerFacts } from '../pools/observation.ts';
import { describeHold } from '../pools/status.ts';
import type { CloudPool } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import { clockTime, timeOf } from '../time.ts';
import { whyOff } from '../workloads/scope.ts';
import { keep, keepInDoubt, type Read, type Subject, type Verdict } from './verdict.ts';

export interface Sweep {
  settings: Settings;
  clusterUid: string;
  now: number;
  /** Leave every pool that has no owner alone, as a worker does when it starts. */
  adoptOnly?: boolean;
  /** These pools already had no owner one grace period ago. */
  secondLook?: boolean;
  /** Absent when they could not be read. Whoever deletes reads them again. */
  controls?: Controls;
}

/** A pool, and what the sweep's lists say about it. */
export interface Listed {
  pool: CloudPool;
  nodes: Read<Node[]>;
  factsOf: (user: Owner) => Read<OwnerFacts>;
  hasWorkflow: Read<boolean>;
}

/** A pool that has no owner, and whose pods have yet to be read. */
export interface Suspect {
  subject: Subject;
  facts: Omit<PoolFacts, 'occupants'>;
  /** It may be older than the grace period, and nothing shows that it is. */
  ageInDoubt: boolean;
  lacksWorkflow: boolean;
}

/** A time in the future is of no use beyond what two clocks may differ by, or it would keep a pool for ever. */
function ageOf(createdAt: number | undefined, { now, settings }: Sweep): 'young' | 'old' | 'unknown' {
  if (createdAt === undefined) return 'unknown';
  if (Math.abs(now - createdAt) < settings.collector.grace) return 'young';
  return createdAt > now ? 'unknown' : 'old';
}

/** The verdict on a pool, as far as lists can give it. */
export function judge({ pool, nodes, factsOf, hasWorkflow }: Listed, sweep: Sweep): Verdict | Suspect {
  const { settings, clusterUid, now } = sweep;
  const ownership = ownershipOf(pool, clusterUid);
  if (!ownership.ours) return keep({ name: pool.name }, NOT_OURS[ownership.why]);

  const user = userOn('value' in nodes ? nodes.value : [], ownership);
  const subject = { name: pool.name, owner: ownerKey(user), createdAt: ownership.createdAt };
  if (pool.state === 'stopping') return keep(subject, 'it is already being deleted');
  if ('error' in nodes) return keepInDoubt(subject, 'read its Nodes', nodes);
  const facts = factsOf(user);
  if ('error' in facts) {
    // The chart grants no rights on a kind that is off, so that failure is expected.
    const off = isWorkload(user) && whyOff(user.kind, settings);
    return off
      ? keep(subject, `its owner cannot be read, because ${off}`)
      : keepInDoubt(subject, 'read its owner', facts);
  }

  if (facts.value.state !== 'finished') {
    if ('error' in hasWorkflow) return keepInDoubt(subject, 'list the running workflows', hasWorkflow);
    const serves = `it serves ${describeOwner(user)}`;
    return hasWorkflow.value
      ? keep(subject, serves)
      : { ...subject, action: 'Adopt', reason: `${serves} and has no running workflow` };
  }

  if (sweep.adoptOnly) return keep(subject, 'it has no live owner, which is for a full sweep to judge');
  const age = ageOf(ownership.createdAt, sweep);
  if (age === 'young') return keep(subject, 'it is younger than GC_GRACE');
  return {
    subject,
    facts: {
      now,
      settings,
      existing: { pool, owner: user },
      ownership,
      nodes: nodes.value,
      owner: { ...facts.value, id: user },
      pauses: sweep.controls?.pauses,
      keep: sweep.controls?.kept.get(pool.name),
    },
    ageInDoubt: age === 'unknown' && !sweep.secondLook,
    lacksWorkflow: 'value' in hasWorkflow && !hasWorkflow.value,
  };
}

/** Holds a suspect to the same test as the pool's own workflow, which will take it once more. */
export function judgeSuspect(suspect: Suspect, occupants: Read<Occupant[]>): Verdict {
  const { subject, facts, ageInDoubt, lacksWorkflow } = suspect;
  if ('error' in occupants) return keepInDoubt(subject, 'read its pods', occupants);

  const { owner, now } = facts;
  const because = describeEnd(owner);
  const verdict = judgeDeletion(
    { reason: 'OwnerFinished', because, since: owner.since ?? now },
    // To a sweep every end is news, so it would never stop waiting for pods to hear of it, or to come back.
    { ...facts, owner: { ...owner, abrupt: false, lingers: false }, occupants: occupants.value },
  );

  // A workflow records the new owner, or ends the warm spell on time.
  if (verdict.do === 'follow')
    return {
      ...subject,
      action: 'Adopt',
      reason: `${because}, but ${describeOwner(verdict.owner)} runs on it`,
    };
  if (verdict.do === 'warm')
    return {
      ...subject,
      action: lacksWorkflow ? 'Adopt' : 'Keep',
      reason: `kept warm for the next workload until ${clockTime(verdict.until)}`,
    };
  if (verdict.do === 'hold')
    return keep(subject, `kept although ${because}, because ${describeHold(verdict.hold)}`);
  return ageInDoubt
    ? { ...subject, action: 'LookAgain', reason: `${because}, but the pool's age is unknown` }
    : { ...subject, action: 'Delete', reason: because };
}

/** One witness that a claim has lost its machine. A direct read of the cloud has to be the other. */
export function looksStranded(claim: NodeClaim, nodes: Node[], sweep: Sweep): boolean {
  const own = nodes.filter(
    ({ metadata, spec }) =>
      metadata.name === claim.status?.nodeName ||
      (spec.providerID !== undefined && spec.providerID === claim.status?.providerID),
  );
  return (
    isTrue(claim, 'Registered') &&
    !isDeleting(claim) &&
    ageOf(timeOf(claim.metadata.creationTimestamp), sweep) !== 'young' &&
    !isKept({}, own) &&
    !own.some((node) => isTrue(node, 'Ready'))
  );
}
