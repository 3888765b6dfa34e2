import { formatDuration } from '../duration.ts';
import { isTrue, type Node } from '../kubernetes.ts';
import { describeOwner, sameOwner, type Owner } from '../owner.ts';
import type { Ownership } from '../ownership.ts';
import { isChanging, isScarcity } from '../pool.ts';
import { clockTime } from '../time.ts';
import type { PoolMemory } from './memory.ts';
import { keeperOn } from './node-marks.ts';
import type { DeleteReason, Retirement } from './report.ts';
import { servingDetail, type Case, type PoolFacts, type Step } from './step.ts';

export const NOT_OURS = {
  NotOurs: 'it does not carry our ownership labels',
  OtherCluster: 'it is labelled for another cluster',
  NoOwner: 'its labels name no owner',
} as const;

const CHANGING = { provisioning: 'Creating', stopping: 'Deleting', reconciling: 'Ready' } as const;

const RETIREMENTS: Record<Exclude<Retirement, 'GiveWay'>, string> = {
  Surplus: 'its Job runs on another pool, or is no longer in the JobSet',
  Unusable: 'it is Ready and empty, yet its pod stays unschedulable',
  Interrupted: 'its slice did not come back after a spot interruption',
  PartialCapacity: 'its JobSet cannot get all of its slices here',
};

/** Whom an existing pool serves, or why this workflow has to stay away from it. */
export function keeperOf(
  memory: PoolMemory,
  ownership: Ownership,
  nodes: Node[],
): Pick<PoolFacts, 'keeper' | 'ownership'> | Step {
  const stayAway = (why: string): Step =>
    memory.request
      ? { do: 'decline', detail: `A pool named ${memory.name} exists, and ${why}.` }
      : { do: 'leave', detail: `Left alone: ${why}.` };
  if (!ownership.ours) return stayAway(NOT_OURS[ownership.why]);

  const keeper = memory.follows ?? keeperOn(nodes, ownership);
  const mayAct = memory.request ? sameOwner(memory.request.owner, keeper) : memory.inCharge;
  return mayAct ? { keeper, ownership } : stayAway(`it serves ${describeOwner(keeper)}`);
}

export const describeEnd = (keeper: Owner, { object }: PoolFacts['standing']): string =>
  keeper.kind === 'Manual'
    ? 'its time to live is over'
    : `${describeOwner(keeper)} ${object ? 'has finished' : 'is gone'}`;

/** What to do about a pool of ours that exists. */
export function decidePresent(memory: PoolMemory, facts: PoolFacts): Step | Case {
  const { pool, standing, keeper, settings, now } = facts;
  if (isChanging(pool.state)) {
    return {
      do: 'await',
      phase: CHANGING[pool.state],
      detail: `The cloud reports the pool as ${pool.state}.`,
    };
  }
  const unwantedSince =
    standing.since ?? (memory.unwanted?.state === standing.state ? memory.unwanted.since : now);
  const because = (reason: DeleteReason, detail: string): Case => ({
    do: 'weigh',
    reason,
    detail,
    unwantedSince,
  });
  const owner = describeOwner(keeper);

  if (keeper.kind === 'Manual' && memory.released) return because('Released', 'it was released');
  if (standing.state === 'drained') return because('OwnerFinished', `${owner} is drained`);
  if (standing.state === 'finished') return because('OwnerFinished', describeEnd(keeper, standing));
  if (hasFailed(memory, facts)) return because('Errored', 'its create failed');

  if (standing.state === 'suspended') {
    const { deletionDelay } = settings.pools;
    const until = unwantedSince + deletionDelay;
    return until <= now
      ? because('Suspended', `${owner} has been suspended for ${formatDuration(deletionDelay)}`)
      : {
          do: 'keep',
          phase: 'Ready',
          until,
          detail: `${owner} is suspended; the pool goes at ${clockTime(until)} unless it resumes.`,
        };
  }

  // Replacing a pool that was made for this very demand would only make the same pool again, without end.
  const { demand } = standing;
  const mismatch = demand && demand.signature !== memory.madeToOrder && demand.misfit(pool);
  if (mismatch) return because('WrongShape', `the waiting workload cannot run on it: ${mismatch}`);

  const { retire, by } = memory.review ?? {};
  if (retire && retire !== 'GiveWay' && by && by.uid === standing.object?.uid)
    return because(retire, RETIREMENTS[retire]);

  const until = keeper.kind === 'Manual' ? keeper.expiresAt : undefined;
  return { do: 'keep', phase: 'Ready', until, detail: servingDetail(facts) };
}

/** A pool that fell ill later is the cloud's to repair, unless it leaves a workload waiting. */
function hasFailed(
  { createFailed = false }: PoolMemory,
  { pool, nodes, standing, keeper, settings, now }: PoolFacts,
): boolean {
  const { demand } = standing;
  const short = nodes.filter((node) => isTrue(node, 'Ready')).length < pool.nodeCount;
  switch (pool.state) {
    case 'errored':
      return createFailed || demand !== undefined || (keeper.kind !== 'NodeClaim' && nodes.length === 0);
    case 'degraded':
      return short && (createFailed || (demand !== undefined && isScarcity(pool.fault?.kind)));
    case 'unknown':
      return short && demand !== undefined && now - demand.since >= settings.pools.unusedTimeout;
    default:
      return false;
  }
}
