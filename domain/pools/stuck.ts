// What keeps a pool from getting on, as `status` and the alerts name it. A queue that moves is none of these.
import { describeOffering } from '../pool.ts';
import type { Attempt } from '../protocol.ts';
import type { Hold, PoolRecord } from './state.ts';

export const STUCK_REASONS = [
  'CreateFailing',
  'CreateSlow',
  'Quota',
  'Stockout',
  'Refused',
  'DeleteFailing',
  'Held',
  'ReadFailing',
] as const;
export type Stuck = (typeof STUCK_REASONS)[number];

/** The other holds end by themselves, or are what an operator asked for. */
const UNMEANT: Hold['by'][] = ['Pod', 'Eviction', 'NoNodesInSight', 'NoReplacement'];

/** Of each offering, the latest attempt since the last success. */
export function standingFailures(attempts: Attempt[]): Attempt[] {
  const since = attempts.slice(attempts.findLastIndex(({ outcome }) => outcome === 'Created') + 1);
  const latest = new Map(since.map((each) => [describeOffering(each.offering), each]));
  return since.filter((each) => latest.get(describeOffering(each.offering)) === each);
}

function failureIn(attempts: Attempt[]): Stuck | undefined {
  const outcomes = new Set(standingFailures(attempts).map(({ outcome }) => outcome));
  if (outcomes.has('Blocked') || outcomes.has('Transient')) return 'CreateFailing';
  return (['Quota', 'Stockout'] as const).find((outcome) => outcomes.has(outcome));
}

export function stuckOn({ state, attempts, failures }: PoolRecord): Stuck | undefined {
  switch (state.phase) {
    case 'Refused':
      return 'Refused';
    case 'Waiting':
      if (state.on === 'Lease' && state.wait.kind === 'TooLarge') return 'Refused';
      return state.on === 'Retry' || (state.on === 'Lease' && state.wait.kind === 'Capacity')
        ? failureIn(attempts)
        : undefined;
    case 'Creating': {
      if (state.operation.overdue) return 'CreateSlow';
      // That the call was accepted shows nothing, if the last one was too.
      const own = describeOffering(state.existing.pool.offering);
      return failures.some(({ offering, late }) => offering === own && late)
        ? failureIn(attempts)
        : undefined;
    }
    case 'Deleting':
      if (state.existing.deleteFailed === true || state.operation?.overdue) return 'DeleteFailing';
      return state.existing.createFailed ? failureIn(attempts) : undefined;
    case 'Held':
      return UNMEANT.includes(state.hold.by) ? 'Held' : undefined;
    default:
      return undefined;
  }
}

/** The same for a pool whose latest pass failed. */
export const stuckOnError = ({ state }: PoolRecord): Stuck =>
  state.phase === 'Deleting' ? 'DeleteFailing' : 'existing' in state ? 'ReadFailing' : 'CreateFailing';
