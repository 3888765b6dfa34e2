import { activityInfo, cancellationSignal, cancelled } from '@temporalio/activity';
import { ACTIVITY_ATTEMPTS } from '../../domain/backoff.ts';
import { createdNow } from '../../domain/ownership.ts';
import { describeOffering, type Fault } from '../../domain/pool.ts';
import type { PoolRecord, Result } from '../../domain/pools/state.ts';
import { nextGeneration } from '../../domain/protocol.ts';
import { CloudError } from '../cloud/cloud.ts';
import { onlyIf } from '../cloud/precondition.ts';
import { withListedAccelerators } from './accelerators.ts';
import { advancePool, type Observer } from './observe.ts';

/**
 * Reads the pool, decides again, takes a lease, and only then creates. All of it is one attempt, so that a
 * retry, however late, never acts on the read or the lease of an earlier one.
 */
export async function createOnLease(context: Observer, record: PoolRecord): Promise<Result> {
  const { cloud, capacity } = context;
  const generation = nextGeneration(record.generation, Date.now());
  const pool = await cloud.getPool(record.name);
  if (pool) return { kind: 'found', pool };

  const { action } = await advancePool(context, record, [{ kind: 'absent', generation }]);
  if (action.do !== 'create' || !action.order) return { kind: 'calledOff' };
  const { owner, demand, choices, request } = await withListedAccelerators(cloud, action.order);

  // A worker that is stopping runs no `capacity` to answer it.
  const answer = await Promise.race([capacity.request({ ...request, generation }), cancelled()]);
  const offering = 'lease' in answer ? describeOffering(answer.lease) : undefined;
  const shape = offering
    ? choices.find((choice) => describeOffering(choice.offering) === offering)
    : choices[0];
  if ('stale' in answer || !shape) return { kind: 'calledOff' };
  if ('wait' in answer)
    return {
      kind: 'queued',
      generation,
      wait: answer.wait,
      shape: { ...shape, labels: {} },
      renewAt: Date.now() + answer.renewIn,
    };

  const sentAt = Date.now();
  const stamped = { ...shape, labels: createdNow(shape.labels, sentAt) };
  const call = { generation, shape: stamped, signature: demand.signature };
  const signal = cancellationSignal();
  try {
    const isValid = (): boolean => Date.now() < answer.validUntil && !signal.aborted;
    const operation = await onlyIf(isValid, () => cloud.createPool(record.name, stamped));
    // With no operation, the lease has lapsed or a pool of that name exists: perhaps ours, after a lost reply.
    return operation
      ? { kind: 'accepted', ...call, operationId: operation.id, owner, wantedSince: demand.since, sentAt }
      : { kind: 'calledOff' };
  } catch (error) {
    if (error instanceof CloudError && counts(error.fault))
      return { kind: 'rejected', ...call, fault: error.fault };
    throw error;
  }
}

/** Whether it counts against the offering. One that may pass does once Temporal's retries have not helped. */
function counts({ kind, busy, retryAfterMs }: Fault): boolean {
  if (kind !== 'Transient') return true;
  return !busy && retryAfterMs === undefined && activityInfo().attempt >= ACTIVITY_ATTEMPTS;
}
