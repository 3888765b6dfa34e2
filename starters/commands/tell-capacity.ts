import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError, type WorkflowHandle } from '@temporalio/client';
import type { Struct } from 'superstruct';
import { CONTROLS } from '../../activities/capacity/config-maps.ts';
import type { Messenger } from '../../activities/messenger.ts';
import type { DataPatch } from '../../domain/controls/stored.ts';
import type { CapacityMemo } from '../../domain/insight/memos.ts';
import { mismatchOf } from '../../domain/schema.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { capacityAt, workflowId } from '../../workflows/ids.ts';
import { Inventory } from '../inventory.ts';
import { printError } from './output.ts';

/** Long enough for a worker to take `capacity` over from one that has died. */
const SAVE_TIMEOUT = 8000;
const POLL_INTERVAL = 200;

export const neverRan = ({ clusterId }: Settings, cause?: unknown): Error =>
  new Error(`No worker has run for cluster ${clusterId} in this Temporal namespace. Check CLUSTER_ID.`, {
    cause,
  });

/** Sends a plain signal, so that a wrong CLUSTER_ID is an error and starts nothing. It needs no worker, and resolves to the memo once one has saved the change. */
export async function tellCapacity(
  messenger: Messenger,
  settings: Settings,
  what: string,
  signal: (handle: WorkflowHandle) => Promise<void>,
  isSaved: (memo: CapacityMemo) => boolean,
): Promise<CapacityMemo | undefined> {
  const handle = messenger.client.workflow.getHandle(workflowId(settings.clusterId, capacityAt));
  await messenger
    .withDeadline(() => signal(handle))
    .catch((error: unknown) => {
      throw error instanceof WorkflowNotFoundError ? neverRan(settings, error) : error;
    });

  const inventory = new Inventory(messenger.client, settings);
  const giveUpAt = Date.now() + ((await inventory.workers()).length > 0 ? SAVE_TIMEOUT : 0);
  for (;;) {
    const memo = await inventory.capacity();
    if (memo && isSaved(memo)) return memo;
    if (Date.now() >= giveUpAt) break;
    await sleep(POLL_INTERVAL);
  }
  printError(
    `poolwright: The ${what} is not saved yet. Temporal has it, and it is saved in the cluster once a worker runs.`,
  );
  return undefined;
}

/** `capacity` would take input that it cannot read for none. */
export function checked<Input>(input: Input, schema: Struct<Input>): Input {
  const mismatch = mismatchOf(input, schema);
  if (mismatch)
    throw new Error(
      `The ${mismatch.path.join('.')} is not valid. ${mismatch.message.replace(/^At path: \S+ -- /, '')}`,
    );
  return input;
}

/** A worker that starts could delete a pool before it has saved the change. Returns the exit code. */
export function warnUnprotected(data: DataPatch, { namespace }: Settings): number {
  const patch = JSON.stringify({ data }).replaceAll("'", String.raw`'\''`);
  printError(
    `poolwright: Until then it stops no delete. To save it now:\nkubectl -n ${namespace} create configmap ${CONTROLS}; kubectl -n ${namespace} patch configmap ${CONTROLS} -p '${patch}'`,
  );
  return 1;
}
