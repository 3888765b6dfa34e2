import { isDeleting, isTrue, type Node, type NodeClaim } from '../kubernetes.ts';
import { describeOwner, ownerKey, type Owner } from '../owner.ts';
import { ownershipOf } from '../ownership.ts';
import { isKept, keeperOn } from '../pool-life/node-marks.ts';
import { describeEnd, NOT_OURS } from '../pool-life/present.ts';
import type { Standing } from '../pool-life/standing.ts';
import type { PoolFacts } from '../pool-life/step.ts';
import { weigh, type Occupant } from '../pool-life/weigh.ts';
import type { CloudPool } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import { timeOf } from '../time.ts';
import { keep, keepInDoubt, type Read, type Subject, type Verdict } from './verdict.ts';

export interface Sweep {
  settings: Settings;
  clusterUid: string;
  now: number;
  /** Leave every pool that has no owner alone, as a worker does when it starts. */
  adoptOnly?: boolean;
  /** These pools already had no owner one grace period ago. */
  secondLook?: boolean;
}

/** A pool, and what the sweep's lists say about it. */
export interface Sighted {
  pool: CloudPool;
  nodes: Read<Node[]>;
  standingOf: (keeper: Owner) => Read<Standing>;
  hasWorkflow: Read<boolean>;
}

/** A pool that has no owner, and whose pods have yet to be read. */
export interface Suspect {
  subject: Subject;
  facts: PoolFacts;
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
export function judge({ pool, nodes, standingOf, hasWorkflow }: Sighted, sweep: Sweep): Verdict | Suspect {
  const { settings, clusterUid, now } = sweep;
  const ownership = ownershipOf(pool, clusterUid);
  if (!ownership.ours) return keep({ name: pool.name }, NOT_OURS[ownership.why]);

  const keeper = keeperOn('value' in nodes ? nodes.value : [], ownership);
  const subject = { name: pool.name, owner: ownerKey(keeper), createdAt: ownership.createdAt };
  if (pool.state === 'stopping') return keep(subject, 'it is already being deleted');
  if ('error' in nodes) return keepInDoubt(subject, 'read its Nodes', nodes);
  const standing = standingOf(keeper);
  if ('error' in standing) return keepInDoubt(subject, 'read its owner', standing);

  if (standing.value.state !== 'finished') {
    if ('error' in hasWorkflow) return keepInDoubt(subject, 'list the running workflows', hasWorkflow);
    const serves = `it serves ${describeOwner(keeper)}`;
    return hasWorkflow.value
      ? keep(subject, serves)
      : { ...subject, action: 'Adopt', reason: `${serves} and has no running workflow` };
  }

  if (sweep.adoptOnly) return keep(subject, 'it has no live owner, which is for a full sweep to judge');
  const age = ageOf(ownership.createdAt, sweep);
  if (age === 'young') return keep(subject, 'it is younger than GC_GRACE');
  return {
    subject,
    facts: { now, settings, pool, ownership, nodes: nodes.value, keeper, standing: standing.value },
    ageInDoubt: age === 'unknown' && !sweep.secondLook,
    lacksWorkflow: 'value' in hasWorkflow && !hasWorkflow.value,
  };
}

/** Holds a suspect to the same test as the pool's own workflow, which will take it once more. */
export function sentence(suspect: Suspect, occupants: Read<Occupant[]>): Verdict {
  const { subject, facts, ageInDoubt, lacksWorkflow } = suspect;
  if ('error' in occupants) return keepInDoubt(subject, 'read its pods', occupants);

  const { keeper, standing, now } = facts;
  const detail = describeEnd(keeper, standing);
  const step = weigh(
    { do: 'weigh', reason: 'OwnerFinished', detail, unwantedSince: standing.since ?? now },
    // To a sweep every end is news, so it would never stop waiting for pods to be told of this one.
    { ...facts, standing: { ...standing, abrupt: false } },
    { occupants: occupants.value },
  );

  // A workflow records the new keeper, or ends the warm spell on time.
  if (step.do === 'follow')
    return { ...subject, action: 'Adopt', reason: `${detail}, but ${describeOwner(step.jobSet)} runs on it` };
  if (step.do === 'keep') {
    const action = step.phase === 'Warm' && lacksWorkflow ? 'Adopt' : 'Keep';
    return { ...subject, action, reason: asClause(step.detail) };
  }
  return ageInDoubt
    ? { ...subject, action: 'LookAgain', reason: `${detail}, but the pool's age is unknown` }
    : { ...subject, action: 'Delete', reason: detail };
}

const asClause = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1).replace(/\.$/, '');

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
