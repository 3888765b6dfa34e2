// Each is one attempt, proof included, so that a retry, however late, never acts on the proof of an earlier one.
import { isOurClaim } from '../../domain/claims/whose.ts';
import { describeBlocker } from '../../domain/drain/progress.ts';
import { isDeleting } from '../../domain/kubernetes.ts';
import type { PoolRecord, Result } from '../../domain/pools/state.ts';
import { nodeClaims } from '../../kubernetes/resources.ts';
import { CloudError } from '../cloud/cloud.ts';
import { onlyIf } from '../cloud/precondition.ts';
import { podsOnNodes } from '../cluster/reader.ts';
import type { Context } from '../context.ts';
import { removePods } from '../drain/evict.ts';
import { prove } from './proof.ts';

export async function deleteOnProof(context: Context, record: PoolRecord): Promise<Result> {
  const proof = await prove(context, record, 'delete');
  if (!('state' in proof)) return { kind: 'calledOff', ...proof };
  const { state, stillHolds } = proof;
  if (state.phase !== 'Deleting' || !state.deletion) return { kind: 'calledOff' };
  try {
    const operation = await onlyIf(stillHolds, () => context.cloud.deletePool(record.name));
    return operation === false
      ? { kind: 'calledOff' }
      : { kind: 'deleting', deletion: state.deletion, operationId: operation?.id };
  } catch (error) {
    if (state.creating && error instanceof CloudError && error.fault.busy) return { kind: 'deferred' };
    throw error;
  }
}

/** Through the Eviction API, so that budgets hold. A claim is deleted, and its drain does the same. */
export async function evictOnProof(context: Context, record: PoolRecord): Promise<Result | undefined> {
  const { kube, direct, settings, tell } = context;
  const proof = await prove(context, record, 'evict');
  if (!('state' in proof)) return { kind: 'calledOff', ...proof };
  const { state, stillHolds } = proof;

  if ('existing' in state && state.existing.owner.kind === 'NodeClaim') {
    const claim = await kube.get(nodeClaims, state.existing.owner);
    if (claim && isOurClaim(claim, settings.cloud.provider) && (await stillHolds()))
      await kube.delete(nodeClaims, claim.metadata);
    return undefined;
  }
  const pods = await podsOnNodes(direct, await direct.nodesOfPool(record.name));
  if (!(await stillHolds())) return undefined;
  const evict = pods.filter((pod) => !isDeleting(pod));
  for (const blocker of await removePods(context, { evict, force: [], protected: [] })) {
    const on = [...record.eventsOn, ...(blocker.objects ?? [])];
    await tell({ on, type: 'Warning', reason: 'FailedDraining', message: describeBlocker(blocker) });
  }
  return undefined;
}
