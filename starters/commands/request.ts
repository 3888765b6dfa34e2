// `poolwright replace` and `poolwright delete`.
import { WorkflowUpdateFailedError } from '@temporalio/client';
import { directReader } from '../../activities/cluster/reader.ts';
import type { Messenger } from '../../activities/messenger.ts';
import { messageOf } from '../../domain/errors.ts';
import type { PoolRow } from '../../domain/insight/overview.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { Kube } from '../../kubernetes/client.ts';
import { poolAt } from '../../workflows/ids.ts';
import { adopt, requests } from '../../workflows/messages.ts';
import { Inventory } from '../inventory.ts';
import { ask } from './ask.ts';
import { findPool } from './cloud-pools.ts';
import { podsOn } from './explain-machines.ts';
import { print, printError, printJson, type OutputFormat } from './output.ts';
import { requireWorker } from './require-worker.ts';

const PODS_SHOWN = 20;
const ANSWER_TIMEOUT = 60_000;

export interface RequestOptions {
  yes?: boolean;
  output: OutputFormat;
}

function describe({ name, shape = 'no machines', owner = 'nobody', phase }: PoolRow, pods: string[]): string {
  const more = pods.length > PODS_SHOWN ? [`and ${pods.length - PODS_SHOWN} more`] : [];
  const use =
    pods.length > 0
      ? 'These pods use its accelerators, and will be evicted:'
      : 'No pod uses its accelerators.';
  return [
    `Pool ${name} is ${phase}: ${shape}, for ${owner}. ${use}`,
    ...pods.slice(0, PODS_SHOWN),
    ...more,
  ].join('\n');
}

/** Returns once the pool's workflow has accepted. The exit code is 1 when it, or the person asked, says no. */
export async function runRequest(
  request: 'replace' | 'delete',
  name: string,
  { yes, output }: RequestOptions,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  await requireWorker(messenger, settings);
  const { client } = messenger;
  const inventory = new Inventory(client, settings);
  const pool = await findPool(name, inventory, settings);
  const cluster = directReader(Kube.connect(), settings);
  const pods = await podsOn(cluster, await cluster.nodesOfPool(name));

  printError(describe(pool, pods));
  if (!yes && !process.stdin.isTTY) throw new Error('There is no terminal to ask on. Add --yes to agree.');
  if (!yes && !(await ask(`${request === 'delete' ? 'Delete' : 'Replace'} it?`))) return 1;

  if (pool.noWorkflow) await messenger.signal(poolAt(name), adopt);
  const handle = client.workflow.getHandle(inventory.locate(poolAt(name)).workflowId);
  const detail = await client
    .withDeadline(Date.now() + ANSWER_TIMEOUT, () => handle.executeUpdate(requests[request]))
    .catch((error: unknown) => {
      throw new Error(
        error instanceof WorkflowUpdateFailedError
          ? messageOf(error.cause)
          : `The pool's workflow has not answered, and may still act: ${messageOf(error)}. See \`poolwright explain pool/${name}\`.`,
      );
    });
  if (output === 'json') printJson({ cluster: settings.clusterId, pool: name, request, pods, detail });
  else print(`${detail} Follow it with \`poolwright explain pool/${name}\`.`);
  return 0;
}
