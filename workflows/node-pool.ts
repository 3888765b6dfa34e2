import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import { boolean, object, optional, unknown } from 'superstruct';
import type { PoolActivities } from '../activities/pools/index.ts';
import { Admission } from '../domain/capacity/messages.ts';
import { describeOffering } from '../domain/pool.ts';
import { newRecord, withResult, type Message, type PoolRecord, type Result } from '../domain/pools/state.ts';
import type { PoolStatus } from '../domain/pools/status.ts';
import type { Effect } from '../domain/pools/step.ts';
import { stuckOnError } from '../domain/pools/stuck.ts';
import { Spec } from '../domain/protocol.ts';
import { forNextRun } from '../domain/usage/span.ts';
import { mergeVersions, Versions } from '../domain/versions.ts';
import type { Carried } from './format.ts';
import { Loop, type Next } from './loop.ts';
import { firstRecord, standIn } from './manual-pool.ts';
import * as messages from './messages.ts';
import { indexPool, memoOf } from './pool-listing.ts';
import { PoolRequests } from './pool-requests.ts';
import { activities } from './proxies.ts';
import { onSignal } from './signals.ts';
import { checkStart } from './start.ts';

const { reconcilePool } = activities<PoolActivities>().usuallyQuick({
  reconcilePool: 'Read its owner and Nodes, and decide',
});
const { markNodes, publish, deleteLeftoverNodes } = activities<PoolActivities>().quick({
  markNodes: "Update the marks on the pool's Nodes",
  publish: 'Report to its owner and to capacity',
  deleteLeftoverNodes: 'Delete leftover Nodes',
});
const becauseOf = ({ state }: PoolRecord): string =>
  `Because ${('deletion' in state && state.deletion?.because) || 'it is unwanted'}`;
const { readPool, createPool, evictPods, deletePool } = activities<PoolActivities>().durable({
  readPool: 'Read the pool',
  createPool: 'Take a lease and create the pool',
  evictPods: becauseOf,
  deletePool: becauseOf,
});
const { awaitOperation } = activities<PoolActivities>().durable(
  {
    awaitOperation: (_pool, _operation, creating) =>
      `Wait for ${creating ? describeOffering(creating) : 'the cloud'}`,
  },
  { startToCloseTimeout: '10 minutes', retry: { initialInterval: 500, backoffCoefficient: 1 } },
);

/** When a write meets something other than the read before it showed, the two may go on disagreeing. */
const LOOK_AGAIN_AFTER = 500;

const Adoption = optional(object({ collected: optional(boolean()), seen: optional(Versions) }));

const endsWait = ({ kind }: Message | Result): boolean => kind === 'settled' || kind === 'unsettled';

interface State {
  record: PoolRecord;
  status: PoolStatus;
  inbox: (Message | Result)[];
  seen: Versions;
}

/**
 * The life of one node pool, and the only code that creates or deletes it. Everybody else asks.
 * Started by a signal, its input is the pool's name. Started by hand, its input describes the pool.
 */
export async function nodePool(input?: unknown, carried?: Carried<State>): Promise<string> {
  checkStart(input, unknown(), carried);
  let inbox = carried?.state?.inbox ?? [];
  let record = carried?.state?.record ?? newRecord('');
  let status: PoolStatus = carried?.state?.status ?? {
    name: '',
    phase: 'Pending',
    detail: 'Reading the cluster and the cloud.',
    attempts: [],
  };
  let waiting: CancellationScope | undefined;
  /** The read between two failed deletes succeeds, and so clears the loop's own error. */
  let deleteError: string | undefined;

  const loop = new Loop(
    () => status,
    (shown) => {
      const error = shown.error ?? deleteError;
      const failing = error ? { ...shown, error, stuck: stuckOnError(record) } : shown;
      return { ...memoOf(failing), usage: record.usage?.spans };
    },
  );
  const receive = (received: Message | Result, seen?: Versions): void => {
    inbox.push(received);
    loop.seen = mergeVersions(loop.seen, seen);
    loop.wake();
  };
  loop.seen = carried?.state?.seen ?? {};
  onSignal(messages.spec, Spec, ({ seen, ...spec }) => receive({ kind: 'spec', spec }, seen));
  onSignal(messages.adopt, Adoption, (sent) =>
    receive({ kind: 'adopt', collected: sent?.collected }, sent?.seen),
  );
  onSignal(messages.admission, Admission, (kind) => receive({ kind }));
  onSignal(messages.release, unknown(), () => receive({ kind: 'release' }));
  onSignal(messages.changed, unknown(), () => receive({ kind: 'changed' }));
  const requests = new PoolRequests((request) => receive({ kind: 'request', request }));

  if (!carried?.state) {
    const first = await firstRecord(input, carried?.predecessor, loop.woken);
    if ('workflowId' in first)
      return standIn(input, first, () => inbox.some(({ kind }) => kind === 'release'));
    record = first;
  }

  if ((await loop.run(pass)) === 'full') {
    waiting?.cancel();
    requests.refuseAll("The pool's workflow is starting a new run. Ask again.");
    inbox = inbox.filter((each) => each.kind !== 'request' || each.request.id === undefined);
    await loop.continueAsNew({ name: record.name }, {
      record: { ...record, unanswered: undefined, usage: record.usage && forNextRun(record.usage) },
      status,
      inbox,
      seen: loop.seen,
    } satisfies State);
  }
  if (status.phase === 'Refused') throw ApplicationFailure.nonRetryable(status.detail, 'Refused');
  return status.detail;

  async function pass(): Promise<Next> {
    const received = [...inbox];
    const step = await reconcilePool(record, received, loop.seen);
    await apply(step.effects);
    inbox.splice(0, received.length);
    record = step.record;
    // Only now, since a pass that fails judges its requests again.
    for (const effect of step.effects) if (effect.kind === 'answer') requests.answer(effect);
    if (received.some(endsWait)) waiting = undefined;
    deleteError =
      record.state.phase === 'Deleting' && !record.state.operation ? (loop.error ?? deleteError) : undefined;

    const { action } = step;
    // It is not Deleting until the proof is in.
    if (action.do !== 'delete' && !(action.do === 'read' && status.phase !== 'Pending')) status = step.status;
    if (step.searchable) indexPool(status);
    loop.publish();

    switch (action.do) {
      case 'read':
        return take(await readPool(record));
      case 'create':
        return take(await createPool(record, loop.seen));
      case 'delete':
        stopWaiting();
        return take(await deletePool(record));
      case 'evict': {
        const result = await evictPods(record);
        return result ? take(result) : { until: action.until, why: status.detail };
      }
      case 'await':
        if (!inbox.some(endsWait)) waiting ??= followOperation(record);
        return { until: action.until, why: status.detail };
      case 'wait':
        return { until: action.until, why: status.detail };
      case 'again':
        return 'again';
      case 'finish':
        return 'done';
    }
  }

  async function apply(effects: Effect[]): Promise<void> {
    for (const effect of effects) {
      if (effect.kind === 'marks') await markNodes(record.name, effect.marks);
      if (effect.kind === 'deleted') await deleteLeftoverNodes(record.name, effect.owner);
    }
    if (effects.some(({ kind }) => kind !== 'marks' && kind !== 'answer'))
      await publish(record.name, effects);
  }

  function take(result: Result): Next {
    inbox = withResult(inbox, result);
    const disagrees = result.kind === 'calledOff' && result.pool?.state !== 'stopping';
    return disagrees
      ? { until: Date.now() + LOOK_AGAIN_AFTER, why: 'The last look showed something new' }
      : 'again';
  }

  /** The end of a create must not be taken for that of the delete which cuts it short. */
  function stopWaiting(): void {
    waiting?.cancel();
    waiting = undefined;
    inbox = inbox.filter((each) => !endsWait(each));
  }

  /** Beside the loop, so that the pool goes on answering while the cloud takes its minutes. */
  function followOperation({ name, state }: PoolRecord): CancellationScope | undefined {
    if (!('operation' in state) || !state.operation) return undefined;
    const { operation, existing, phase } = state;
    const scope = new CancellationScope();
    void scope
      .run(() => awaitOperation(name, operation, phase === 'Creating' ? existing.pool.offering : undefined))
      .catch((): Result => ({ kind: 'unsettled', overdue: operation.overdue ?? false }))
      .then((result) => {
        if (waiting === scope) receive(result);
      });
    return scope;
  }
}
