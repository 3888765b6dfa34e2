import { activityInfo, ApplicationFailure, cancellationSignal, cancelled } from '@temporalio/activity';
import { TerminatedFailure, WorkflowFailedError } from '@temporalio/client';
import { messageOf, rootMessageOf } from '../../domain/errors.ts';
import { isDeleting, isTrue, poolOf, type Node } from '../../domain/kubernetes.ts';
import type { ManualOwner, Owner } from '../../domain/owner.ts';
import { planManual } from '../../domain/planning/manual.ts';
import type { Fault, Offering } from '../../domain/pool.ts';
import type { NodeMarks } from '../../domain/pools/node-marks.ts';
import type { Message, Operation, PoolRecord, Result } from '../../domain/pools/state.ts';
import { statusOf, type PoolStatus } from '../../domain/pools/status.ts';
import type { Effect, Step } from '../../domain/pools/step.ts';
import { lacksEnd } from '../../domain/pools/usage.ts';
import { nextGeneration } from '../../domain/protocol.ts';
import type { Versions } from '../../domain/versions.ts';
import { nodeClaims, nodes } from '../../kubernetes/resources.ts';
import { poolAt, workflowId } from '../../workflows/ids.ts';
import { shared } from '../batch.ts';
import { ChangePoller } from '../cloud/change-poller.ts';
import { CloudError } from '../cloud/cloud.ts';
import { lastingFault } from '../cloud/lasting-fault.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { latestRun } from '../runs.ts';
import { inParallel } from '../parallel.ts';
import { createOnLease } from './create.ts';
import { deleteOnProof, evictOnProof } from './delete.ts';
import { advancePool } from './observe.ts';
import { mark, readCloudPool } from './proof.ts';
import { publish } from './publish.ts';

/** A wait returns at least this often, so that its pool can renew its lease. */
const WAIT_ROUND = 5 * 60_000;

export interface ManualStart {
  owner: ManualOwner;
  /** The ID of the pool's own workflow. */
  workflowId: string;
}

export interface PoolActivities {
  reconcilePool: (
    record: PoolRecord,
    inputs: (Message | Result)[],
    seen: Versions,
  ) => Promise<Required<Step> & { status: PoolStatus; searchable: boolean }>;
  markNodes: (pool: string, marks: NodeMarks) => Promise<void>;
  publish: (pool: string, effects: Effect[]) => Promise<void>;
  readPool: (record: PoolRecord) => Promise<Result>;
  createPool: (record: PoolRecord, seen: Versions) => Promise<Result>;
  deletePool: (record: PoolRecord) => Promise<Result>;
  /** Has a result only when it was called off. */
  evictPods: (record: PoolRecord) => Promise<Result | undefined>;
  awaitOperation: (pool: string, operation: Operation, creating?: Offering) => Promise<Result>;
  /** Of a pool that we deleted. */
  deleteLeftoverNodes: (pool: string, owner: Owner) => Promise<void>;
  awaitPoolResult: (workflowId: string) => Promise<string>;
  checkManualInput: (input: unknown, at: number) => Promise<ManualStart>;
}

export function poolActivities(context: Context): PoolActivities {
  const { settings, cloud, kube, cache, direct, messenger, log, clusterUid } = context;
  const checkCluster = shared(() => cloud.checkCluster());
  const poller = new ChangePoller(cloud, settings.cloudPollInterval, (error) =>
    log.warn({ error: messageOf(error) }, 'Could not poll the cloud'),
  );
  cache.nodes.onChange((now, before) => {
    const [pool] = [now, before].flatMap((node) => (node && poolOf(node)) ?? []);
    const isUp = (node?: Node): boolean => node !== undefined && isTrue(node, 'Ready');
    if (pool && isUp(now) !== isUp(before)) poller.hasten(pool);
  });

  /** Tells the owner why its pool is stuck, and has Temporal wait as long as the cloud asks. */
  async function callingCloud<T>({ name, state, eventsOn }: PoolRecord, work: Promise<T>): Promise<T> {
    try {
      return await heartbeating(work);
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      const reason = state.phase === 'Deleting' ? 'NodePoolDeletionFailed' : 'NodePoolCreationFailed';
      const on = 'existing' in state && state.phase !== 'Deleting' ? [] : eventsOn;
      const message = `A cloud call for pool ${name} failed and will be tried again: ${error.message}`;
      await context.tell({ on, type: 'Warning', reason, message });
      const { kind: type, retryAfterMs: nextRetryDelay } = error.fault;
      throw ApplicationFailure.create({ type, message: error.message, nextRetryDelay });
    }
  }

  async function read(record: PoolRecord): Promise<Result> {
    const generation = nextGeneration(record.generation, Date.now());
    const pool = await readCloudPool(context, record);
    if (pool) return { kind: 'found', pool };
    // A missing cluster answers "not found" for every pool.
    await checkCluster();
    // Only the bill needs it, so its failure does not fail the read.
    const ended = lacksEnd(record) ? cloud.deletedAt?.(record.name).catch(() => undefined) : undefined;
    return { kind: 'absent', generation, endedAt: await ended };
  }

  return {
    async reconcilePool(record, inputs, seen) {
      // What a direct read showed to hold a pool may be a pod that the cache does not keep.
      const { state } = record;
      const wasSpared =
        state.phase === 'Held' ||
        record.health?.degraded?.unrepaired !== undefined ||
        inputs.some(({ kind }) => kind === 'request') ||
        (state.phase === 'Deleting' && !state.operation && !inputs.some(({ kind }) => kind === 'deleting'));
      const cluster = wasSpared ? direct : cache.reader(seen);
      const step = await heartbeating(advancePool({ ...context, cluster }, record, inputs));
      // `createPool` works out its own order, which is too large for every pass's history.
      const action = step.action.do === 'create' ? { do: step.action.do } : step.action;
      return { ...step, action, status: statusOf(step.record), searchable: messenger.searchable };
    },
    markNodes: async (pool, marks) => mark(context, await direct.nodesOfPool(pool), () => marks),
    publish: (pool, effects) => publish(context, pool, effects),

    readPool: (record) => callingCloud(record, read(record)),
    createPool: (record, seen) =>
      callingCloud(record, createOnLease({ ...context, cluster: cache.reader(seen) }, record)),
    deletePool: (record) => callingCloud(record, deleteOnProof(context, record)),
    evictPods: (record) => callingCloud(record, evictOnProof(context, record)),

    async awaitOperation(pool, { id: operationId, startedAt, overdue, failing }, creating) {
      const overdueAt = startedAt + settings.pools.provisioningTimeout;
      const returnAt = Math.min(
        activityInfo().scheduledTimestampMs + WAIT_ROUND,
        overdue ? Infinity : overdueAt,
      );
      const round = new AbortController();
      const timer = setTimeout(() => round.abort(), returnAt - Date.now());
      cancellationSignal().addEventListener('abort', () => round.abort());
      let fault: Fault | undefined;
      if (creating && !failing)
        void lastingFault(cloud, pool, settings.cloudPollInterval, round.signal).then((found) => {
          fault = found;
          if (found) round.abort();
        });
      const inTime = await heartbeating(poller.settled({ pool, operationId }, round.signal));
      clearTimeout(timer);
      round.abort();
      if (!inTime) cancellationSignal().throwIfAborted();
      const isOverdue = Date.now() >= overdueAt;
      const settled =
        inTime ??
        (isOverdue &&
          (await heartbeating(poller.settledByNow({ pool, operationId }, creating !== undefined))));
      return settled ? { kind: 'settled', ...settled } : { kind: 'unsettled', overdue: isOverdue, fault };
    },

    async deleteLeftoverNodes(pool, owner) {
      // A claim's own workflow removes its Node.
      if (owner.kind === 'NodeClaim' && (await kube.get(nodeClaims, owner))) return;
      const leftovers = (await direct.nodesOfPool(pool)).filter((node) => !isDeleting(node));
      await inParallel(leftovers, (node) => kube.delete(nodes, node.metadata));
    },

    async awaitPoolResult(id) {
      const { client } = messenger;
      // The worker's connection ignores abort signals, and a worker cannot stop until its activities have.
      const result = Promise.race([client.workflow.result<() => Promise<string>>(id), cancelled()]);
      return heartbeating(result).catch(async (error: unknown) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
        // It was rebuilt, and the next attempt follows the new run.
        if (error.cause instanceof TerminatedFailure && (await latestRun(client, id))?.open) throw error;
        throw ApplicationFailure.nonRetryable(rootMessageOf(error));
      });
    },

    checkManualInput(input, at) {
      const plan = planManual(input, { settings, clusterUid, now: at });
      if (!plan.ok) throw ApplicationFailure.nonRetryable(plan.refusal.message, 'InvalidInput');
      const { name, ttl } = plan;
      return Promise.resolve({
        owner: { kind: 'Manual', name, expiresAt: at + ttl },
        workflowId: workflowId(settings.clusterId, poolAt(name)),
      });
    },
  };
}
