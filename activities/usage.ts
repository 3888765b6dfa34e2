import type { Client } from '@temporalio/client';
import type { PoolRun } from '../domain/usage/history.ts';
import { workflowId } from '../workflows/ids.ts';

/** A page has to fit one gRPC message, and these memos can be long. */
const PAGE_SIZE = 200;

/** Every run of a pool's workflow that was open at some time since then, as far as Temporal still keeps it. */
export async function listPoolRuns(client: Client, cluster: string, since: number): Promise<PoolRun[]> {
  const prefix = workflowId(cluster, { type: 'nodePool', name: '' });
  const open = `ExecutionStatus = "Running" OR CloseTime >= "${new Date(since).toISOString()}"`;
  const query = `WorkflowId STARTS_WITH ${JSON.stringify(prefix)} AND (${open})`;
  const runs: PoolRun[] = [];
  for await (const { workflowId: id, memo, closeTime } of client.workflow.list({
    query,
    pageSize: PAGE_SIZE,
  }))
    runs.push({
      pool: id.slice(prefix.length),
      memo: { usage: memo?.usage, format: memo?.format },
      closedAt: closeTime?.getTime(),
    });
  return runs;
}
