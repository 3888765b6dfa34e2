import { QueryNotRegisteredError, type WorkflowHandle } from '@temporalio/client';
import { status } from '../workflows/messages.ts';

/** Asks again if a worker refuses, as `workflows/query-guard.ts` does. The client has one error for every refusal. */
export async function queryStatus<Status>(handle: WorkflowHandle): Promise<Status> {
  try {
    return await handle.query<Status>(status.name);
  } catch (error) {
    if (!(error instanceof QueryNotRegisteredError)) throw error;
    return handle.query<Status>(status.name);
  }
}
