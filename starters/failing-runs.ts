import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { decode } from '../activities/inheritance/past-run.ts';
import { inParallel } from '../activities/parallel.ts';
import { clusterRuns, latestRun, newestFirst, type Cluster, type Run } from '../activities/runs.ts';
import type { FailingRun, FailingRuns } from '../domain/insight/failing.ts';

const ATTEMPTS = 3;
const TIME_LIMIT = 10_000;
/** The server gives a call up a little ahead of its deadline. */
const GRACE = 1000;
const LONGEST_ERROR = 500;
const RECENT = 3600_000;
/** Causes for which the server turns a sound task down: a signal came first, a forced close, a failover, a reset. */
const HARMLESS_CAUSES: unknown[] = [1, 17, 18, 20];

const Rebuilt = z.object({ at: z.number(), error: z.string(), times: z.number().default(1) });

/** The memo of a run that was rebuilt in the last hour. */
export function recentRebuild({ info }: Run): z.infer<typeof Rebuilt> | undefined {
  const rebuilt = Rebuilt.safeParse(decode(info.memo?.fields?.rebuilt)).data;
  return rebuilt && rebuilt.at > Date.now() - RECENT ? rebuilt : undefined;
}

/** Why the run's workflow task has failed since one last completed, and whether it keeps failing. */
export async function taskFailure(client: Client, run: Run): Promise<{ error?: string; repeated: boolean }> {
  if (run.attempt === undefined || !run.running) return { repeated: false };
  // The history leaves out retries. But a signal starts the count of attempts again, and then it shows each.
  const errors: string[] = [];
  for await (const event of newestFirst(client, run)) {
    if (event.workflowTaskCompletedEventAttributes || errors.length === ATTEMPTS) break;
    const failed = event.workflowTaskFailedEventAttributes;
    if (failed && !HARMLESS_CAUSES.includes(failed.cause))
      errors.push(failed.failure?.message?.slice(0, LONGEST_ERROR) ?? 'The workflow task failed');
  }
  return { error: errors[0], repeated: Math.max(run.attempt, errors.length) >= ATTEMPTS };
}

/** Runs that keep failing their task, or were rebuilt in the last hour. It looks at as many as time allows. */
export function failingRuns(client: Client, cluster: Cluster): Promise<FailingRuns> {
  const deadline = Date.now() + TIME_LIMIT;
  let unchecked: number | undefined;

  async function errorOf(workflowId: string): Promise<string | undefined> {
    if (Date.now() < deadline) {
      try {
        const run = await latestRun(client, workflowId);
        const failure = run && (await taskFailure(client, run));
        return failure?.repeated ? failure.error : undefined;
      } catch (error) {
        if (Date.now() < deadline - GRACE) throw error;
      }
    }
    unchecked = (unchecked ?? 0) + 1;
    return undefined;
  }

  return client.withDeadline(deadline, async () => {
    // `capacity` goes first, since every create depends on it.
    const runs = (await clusterRuns(client, cluster)).sort(
      (a, b) => Number(b.type === 'capacity') - Number(a.type === 'capacity'),
    );
    const found = await inParallel(runs, async (run): Promise<FailingRun[]> => {
      const { workflowId } = run;
      const error = await errorOf(workflowId);
      if (error !== undefined) return [{ workflowId, error }];
      const rebuilt = recentRebuild(run);
      return rebuilt ? [{ workflowId, error: rebuilt.error, rebuiltAt: rebuilt.at }] : [];
    });
    return { failing: found.flat(), unchecked };
  });
}
