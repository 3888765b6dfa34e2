import { activityInfo } from '@temporalio/activity';
import type {
  CapacityInheritance,
  DrainInheritance,
  PoolInheritance,
  WorkloadInheritance,
} from '../../domain/inheritance.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { unlessNotFound } from '../runs.ts';
import { pastRun, valuesOf, type PastRun } from './past-run.ts';
import { capacityInheritance, drainInheritance, poolInheritance, workloadInheritance } from './readers.ts';

/** Each reads a terminated run of the calling workflow's ID. */
export interface InheritanceActivities {
  inheritPool: (runId: string) => Promise<PoolInheritance>;
  inheritCapacity: (runId: string) => Promise<CapacityInheritance>;
  inheritWorkload: (runId: string) => Promise<WorkloadInheritance>;
  inheritDrain: (runId: string) => Promise<DrainInheritance>;
}

export function inheritanceActivities({ messenger, log }: Context): InheritanceActivities {
  async function read(runId: string): Promise<PastRun> {
    const workflowId = activityInfo().workflowExecution?.workflowId ?? '';
    const handle = messenger.client.workflow.getHandle(workflowId, runId);
    const history = await messenger.withDeadline(() => unlessNotFound(handle.fetchHistory()));
    if (!history) log.warn({ workflowId, runId }, 'Nothing is inherited from a run whose history is gone');
    return pastRun(history?.events ?? []);
  }

  async function inherit<T>(reader: (run: PastRun, earlier?: T) => T, runId: string): Promise<T> {
    const run = await read(runId);
    // A run's record of what it inherited outlasts its predecessor's history.
    const [recorded] = valuesOf(run, 'activity', activityInfo().activityType) as T[];
    return reader(run, recorded ?? (run.predecessor ? await inherit(reader, run.predecessor) : undefined));
  }

  return {
    inheritPool: (runId) => heartbeating(inherit(poolInheritance, runId)),
    inheritWorkload: (runId) => heartbeating(inherit(workloadInheritance, runId)),
    inheritDrain: (runId) => heartbeating(inherit(drainInheritance, runId)),
    async inheritCapacity(runId) {
      const { edits, coolDowns } = await heartbeating(inherit(capacityInheritance, runId));
      return { edits, coolDowns: coolDowns.filter(({ until }) => until > Date.now()) };
    },
  };
}
