import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';

/**
 * When a query reaches a cold worker ahead of a pending task, the SDK applies that task's signals early, on
 * the clock of the task before, and keeps the result. What the run then writes to history does not replay.
 * Failing the query drops the run from the cache first.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let replayedTo: number | null | undefined;
  return {
    internals: [
      {
        activate(input, next) {
          const { jobs, isReplaying, historyLength } = input.activation;
          const query = jobs?.find((job) => job.queryWorkflow)?.queryWorkflow;
          if (!query) replayedTo = isReplaying ? historyLength : undefined;
          // A history with no task pending goes on past the last event that gave the workflow work.
          else if (query.queryId === 'legacy_query' && historyLength === replayedTo)
            throw new Error('The query overtook a workflow task. Ask again.');
          next(input);
        },
      },
    ],
  };
};
