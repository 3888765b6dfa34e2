// A pool's state in words and figures. Nothing that decides reads any of it.
import { describeWait } from '../capacity/wait.ts';
import { describeAuthor, describePause } from '../controls/pause.ts';
import { KEEP } from '../labels.ts';
import { describeOwner, type Owner } from '../owner.ts';
import { createdAtOf } from '../ownership.ts';
import { chipsOf, describeOffering, describeShape, isScarcity, type PoolShape } from '../pool.ts';
import type { Attempt, PoolPhase, PoolReport } from '../protocol.ts';
import { clockTime } from '../time.ts';
import { existingOf, type Health, type Hold, type PoolRecord, type PoolState } from './state.ts';
import { standingFailures, stuckOn, type Stuck } from './stuck.ts';

/** The answer to a `nodePool` workflow's `status` query. */
export interface PoolStatus extends Pick<
  PoolReport,
  'name' | 'detail' | 'offering' | 'nodeCount' | 'failure' | 'scarce'
> {
  phase: PoolPhase;
  /** Of the latest spec that it has had. */
  observedGeneration?: number;
  owner?: Owner;
  /** The key of the pod group that it is for. */
  jobKey?: string;
  /** Such as `4 x ct6e-standard-4t (4x4)`. */
  shape?: string;
  accelerator?: string;
  chips?: number;
  createdAt?: number;
  nextAttemptAt?: number;
  degraded?: Health['degraded'];
  stuck?: Stuck;
  /** The latest few, oldest first. */
  attempts: Attempt[];
  /** Why the latest pass failed, until one succeeds. */
  error?: string;
}

const shapeOf = (state: PoolState): PoolShape | undefined =>
  'shape' in state ? state.shape : existingOf(state)?.pool;

const isQueueing = (state: PoolState): boolean => state.phase === 'Ready' && state.queueing !== undefined;

export function statusOf(record: PoolRecord): PoolStatus {
  const { name, spec, state, attempts } = record;
  const existing = existingOf(state);
  const shape = shapeOf(state);
  const wait = 'wait' in state ? state.wait : undefined;
  const latest = attempts.at(-1);
  const failure = latest?.outcome === 'Created' || state.phase === 'Ready' ? undefined : latest;
  return {
    name,
    phase: state.phase,
    observedGeneration: spec?.generation,
    detail: describeState(record) + describeHealth(record),
    degraded: record.health?.degraded,
    stuck: stuckOn(record),
    owner: existing?.owner ?? spec?.owner,
    jobKey: spec?.group?.key,
    offering: shape?.offering,
    nodeCount: shape?.nodeCount,
    failure,
    scarce:
      (wait && ['Limit', 'Capacity'].includes(describeWait(wait).on)) ||
      isScarcity(failure?.outcome) ||
      isQueueing(state),
    shape: shape && describeShape(shape),
    accelerator: shape?.accelerator?.type,
    chips: shape && chipsOf(shape),
    createdAt: existing && createdAtOf(existing.pool.labels),
    nextAttemptAt: wait?.kind === 'Capacity' ? wait.until : undefined,
    attempts,
  };
}

function describeHealth({ health: { degraded } = {}, state }: PoolRecord): string {
  if (!degraded || ('deletion' in state && state.deletion?.reason === 'Degraded')) return '';
  const { since, problem, unrepaired } = degraded;
  return ` Degraded since ${clockTime(since)}: ${problem}.${unrepaired ? ` It is not replaced, because ${unrepaired}.` : ''}`;
}

export function describeState({ state, failures, attempts }: PoolRecord): string {
  const attempt = `attempt ${failures.reduce((sum, { count }) => sum + count, 1)}`;
  if ('operation' in state && state.operation && state.operation.id === undefined)
    return `The cloud reports the pool as ${state.existing.pool.state}.`;

  switch (state.phase) {
    case 'Pending':
      return 'Reading the cluster and the cloud.';
    case 'Waiting': {
      if (state.on === 'Pods') return 'Waiting for a pod that needs it.';
      if (state.on === 'Retry') return `Choosing an offering for ${attempt}.`;
      const { what, detail } = describeWait(state.wait);
      const error = state.wait.kind === 'Capacity' ? describeError(attempts) : '';
      return `Waiting for ${what}, ${attempt}: ${detail}.${error}`;
    }
    case 'Refused':
      return state.why;
    case 'Creating': {
      const { pool } = state.existing;
      return `Creating ${describeShape(pool)} as ${describeOffering(pool.offering)}, ${attempt}.`;
    }
    case 'Ready': {
      const { pool, owner } = state.existing;
      if (state.suspendedUntil)
        return `${describeOwner(owner)} is suspended; the pool goes at ${clockTime(state.suspendedUntil)} unless it resumes.`;
      if (state.queueing) {
        const { until } = state.queueing;
        const limit = until ? ` until ${clockTime(until)}, when the next capacity type is tried` : '';
        return `Waiting in the cloud's queue for ${describeOffering(pool.offering)}${limit}.`;
      }
      const health = pool.state === 'running' ? '' : `; the cloud reports it as ${pool.state}`;
      return `Serving ${describeOwner(owner)} on ${describeOffering(pool.offering)}${health}.`;
    }
    case 'Warm':
      return `Kept warm for the next workload until ${clockTime(state.until)}.`;
    case 'Held':
      if (state.hold.by === 'Eviction') return `Evicting its pods, because ${state.deletion.because}.`;
      return `Kept although ${state.deletion.because}, because ${describeHold(state.hold)}.`;
    case 'Deleting':
      return state.deletion
        ? `Deleting, because ${state.deletion.because}.`
        : 'Somebody else is deleting it.';
    case 'Gone':
      return state.leftAlone
        ? `Left alone: ${state.leftAlone}.`
        : 'The pool does not exist, and nothing waits for it.';
  }
}

/** The latest error that still stands, which a stockout of another offering must not hide. */
function describeError(attempts: Attempt[]): string {
  const error = standingFailures(attempts).findLast(({ outcome }) => !isScarcity(outcome));
  return error ? ` For ${describeOffering(error.offering)}, the cloud said: ${error.message ?? ''}` : '';
}

export function describeHold(hold: Hold): string {
  switch (hold.by) {
    case 'KeepLabel':
      return `it is labelled ${KEEP}=true`;
    case 'Keep':
      return `it is protected until \`poolwright keep --undo\`${describeAuthor(hold.keep)}`;
    case 'Freeze':
      return describePause(hold.pause);
    case 'NoRepair':
      return hold.why;
    case 'NoReplacement':
      return `no replacement could be made: ${hold.why}`;
    case 'Eviction':
      return 'its pods have yet to be evicted';
    case 'NoNodesInSight':
      return 'an older controller made it and none of its Nodes is in this cluster';
    case 'Pod':
      return `pod ${hold.pod} uses its accelerators`;
    case 'TerminatingPod':
      return `pod ${hold.pod} is still terminating`;
    case 'Cascade':
      return 'its pods have yet to be told to stop';
    case 'DeletionDelay':
      return 'it has been empty for less than NODEPOOL_DELETION_DELAY';
    case 'MinLifespan':
      return 'its Nodes are younger than NODE_MIN_LIFESPAN';
  }
}
