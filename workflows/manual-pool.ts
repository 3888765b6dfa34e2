import {
  ApplicationFailure,
  condition,
  setCurrentDetails,
  setHandler,
  startChild,
  TerminatedFailure,
  getExternalWorkflowHandle,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import type { InheritanceActivities } from '../activities/inheritance/index.ts';
import type { ManualStart, PoolActivities } from '../activities/pools/index.ts';
import { newRecord, type PoolRecord } from '../domain/pools/state.ts';
import { escapeMarkdown } from '../domain/text.ts';
import { FORMAT } from './format.ts';
import { poolAt, workflowId } from './ids.ts';
import * as messages from './messages.ts';
import { activities } from './proxies.ts';
import { invalidInput } from './start.ts';

const { checkManualInput } = activities<PoolActivities>().quick({ checkManualInput: 'Check the input' });
const { readPool } = activities<PoolActivities>().durable({ readPool: 'See whether the name is free' });
const { inheritPool, awaitPoolResult } = activities<PoolActivities & InheritanceActivities>().durable(
  { inheritPool: 'Read what the earlier run knew', awaitPoolResult: "Wait for the pool's own workflow" },
  { startToCloseTimeout: '1 day', retry: { maximumInterval: '30 seconds' } },
);

/** A workflow that was started by hand under another ID than its pool's. */
interface StandIn extends ManualStart {
  /** The pool's own workflow was started by an earlier run. */
  started: boolean;
  released: boolean;
}

/** Our own starts carry the pool's name and nothing else, under the pool's own ID. */
function bareName(input: unknown): string | undefined {
  const { name, ...rest } = Object(input) as { name?: unknown };
  const isBare = typeof name === 'string' && Object.keys(rest).length === 0;
  const id = workflowInfo().workflowId;
  const [cluster = ''] = id.split('/');
  return isBare && id === workflowId(cluster, poolAt(name)) ? name : undefined;
}

/** What a pool's first run starts from. Fails the workflow, with the bare message, when what was typed is wrong. */
export async function firstRecord(
  input: unknown,
  predecessor: string | undefined,
  signalled: boolean,
): Promise<PoolRecord | StandIn> {
  const { manual: inherited, released = false } = predecessor ? await inheritPool(predecessor) : {};
  const bare = bareName(input);
  if (bare && !inherited && (signalled || predecessor))
    return { ...newRecord(bare), adopted: predecessor !== undefined, released };

  const manual = inherited ?? { input: input ?? null, at: Date.now() };
  const start = await checkManualInput(manual.input, manual.at).catch((error: unknown) => {
    throw error instanceof ApplicationFailure && error.type === 'InvalidInput'
      ? invalidInput(error.message)
      : error;
  });
  const { owner, workflowId: poolsId } = start;
  const { name } = owner;
  const ownId = workflowInfo().workflowId;
  // Under another pool's ID, this workflow would swallow every message for that pool.
  if (ownId !== poolsId && ownId.startsWith(poolsId.slice(0, -name.length)))
    throw invalidInput(`name is "${name}", but the workflow ID is another pool's; use ${poolsId}`);
  if (!inherited && (await readPool(newRecord(name))).kind === 'found')
    throw invalidInput(`name is "${name}"; a pool of that name exists already`);

  if (ownId !== poolsId) return { ...start, started: inherited !== undefined, released };
  return {
    ...newRecord(name),
    manual,
    released,
    spec: { owner, generation: manual.at, intent: 'Provision', revision: '' },
  };
}

/** A pool has one writer, so a workflow under any other ID starts that one, and shares its outcome. */
export async function standIn(input: unknown, pool: StandIn, isReleased: () => boolean): Promise<string> {
  const {
    owner: { name },
    workflowId: id,
  } = pool;
  const detail = `Pool ${name} is run by workflow ${id}. Signal release, here or there, to delete it early.`;
  setHandler(messages.status, () => ({ detail, name, workflowId: id }));
  const validator = (): never => {
    throw invalidInput(`Send this to the pool's own workflow, ${id}.`);
  };
  for (const update of Object.values(messages.requests)) setHandler(update, () => detail, { validator });
  setCurrentDetails(escapeMarkdown(detail));
  upsertMemo({ format: FORMAT });

  const child = pool.started
    ? undefined
    : await startChild<(input: unknown) => Promise<string>>('nodePool', {
        workflowId: id,
        args: [input],
        memo: { format: FORMAT },
        staticSummary: poolAt(name).summary,
        parentClosePolicy: 'ABANDON',
        cancellationType: 'ABANDON',
      }).catch((error: unknown) => {
        throw error instanceof WorkflowExecutionAlreadyStartedError
          ? invalidInput(`name is "${name}"; workflow ${id} is running already`)
          : error;
      });
  const result =
    child?.result().catch((error: unknown) => {
      // A rebuild ends the child too, for a run that is nobody's child.
      if (error instanceof Error && error.cause instanceof TerminatedFailure) return awaitPoolResult(id);
      throw error;
    }) ?? awaitPoolResult(id);
  // A pool that has just ended needs no release.
  const release = (): Promise<void> =>
    getExternalWorkflowHandle(id)
      .signal(messages.release)
      .catch(() => undefined);
  await Promise.race([result, condition(() => pool.released || isReleased()).then(release)]);
  return result;
}
