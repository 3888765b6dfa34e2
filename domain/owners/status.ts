import { groupBy } from '../list.ts';
import { isRequest, type WorkloadOwner } from '../owner.ts';
import type { PoolReport } from '../protocol.ts';
import { plain } from '../text.ts';
import { clockTime } from '../time.ts';
import type { Lifecycle } from '../workloads/workload.ts';
import type { WorkloadObservation } from './observation.ts';
import type { WorkloadStep } from './reconcile.ts';
import type { Placement, TrackedPool, WorkloadRecord } from './record.ts';

const LONGEST_STATUS = 1000;

export interface WorkloadSummary {
  detail: string;
  jobs: { waiting: number; bound: number };
}

/** The answer to the `status` query of a workload's workflow. */
export interface WorkloadStatus extends WorkloadSummary, Omit<Placement, 'turnedDown'> {
  pools: (Pick<PoolReport, 'name' | 'phase' | 'detail' | 'offering' | 'failure'> & {
    /** Of the latest spec for it. */
    generation?: number;
    jobKey?: string;
    borrowed?: boolean;
  })[];
  /** Why the latest pass failed, until one succeeds. */
  error?: string;
}

function listed({
  name,
  spec,
  status,
  groupKey: jobKey,
  borrowed,
}: TrackedPool): WorkloadStatus['pools'][number] {
  if (borrowed) return { name, phase: 'Ready', detail: 'Made for another owner.', jobKey, borrowed };
  const { phase = 'Pending', detail = 'It has yet to answer.', offering, failure } = status ?? {};
  return { name, phase, detail, generation: spec?.generation, jobKey, offering, failure };
}

export function workloadStatus(
  { pools, placement }: WorkloadRecord,
  summary: WorkloadSummary,
): WorkloadStatus {
  const { zone, started, shortSince, notBefore } = placement;
  return { ...summary, pools: pools.map(listed), zone, started, shortSince, notBefore };
}

function whenPoolsGo({ requeue }: Lifecycle): string {
  if (!requeue) return 'its pools go after the deletion delay';
  return requeue.expected
    ? 'Kueue is to admit it again, so any pools are kept, within KUEUE_REQUEUE_HOLD'
    : 'Kueue has preempted or stopped it, so its pools go';
}

/** In the words of a pool that has no machines coming. */
export const whyWaiting = ({ pools }: WorkloadRecord): string | undefined =>
  pools.find(
    ({ borrowed, status }) =>
      !borrowed &&
      (status?.phase === 'Waiting' ||
        status?.phase === 'Refused' ||
        (status?.phase === 'Ready' && status.scarce)),
  )?.status?.detail;

/** The status annotation that a workload should have now, if that is a change. Null takes it off. */
export function statusToShow(
  { record, done, refusal }: WorkloadStep,
  { workload }: WorkloadObservation,
  { detail }: WorkloadSummary,
): { on: WorkloadOwner; sentence: string | null } | undefined {
  // A request has its conditions.
  if (!workload || isRequest(workload.owner)) return undefined;
  const sentence =
    workload.state === 'finished' || (done && !refusal) ? null : plain(detail).slice(0, LONGEST_STATUS);
  return sentence === (record.shown ?? null) ? undefined : { on: workload.owner, sentence };
}

export function summarise(
  { record, refusal, reply }: WorkloadStep,
  { workload, groups, now }: WorkloadObservation,
): WorkloadSummary {
  const count = (state: string): number => groups.filter((group) => group.state === state).length;
  const jobs = { waiting: count('waiting'), bound: count('bound') };
  const { zone, notBefore = 0 } = record.placement;
  if (!workload || workload.state === 'finished')
    return {
      jobs,
      detail: `The ${record.owner.kind} ${workload ? 'has finished' : 'is gone'}, and its pools have been told.`,
    };
  if (workload.state === 'suspended') return { jobs, detail: `Suspended: ${whenPoolsGo(workload)}.` };
  if (reply) return { jobs, detail: reply.sentence };
  if (refusal) return { jobs, detail: `No pool: ${refusal}` };

  const pools = record.pools.map(listed);
  const phases = [...groupBy(pools, ({ phase }) => phase)].map(([phase, some]) => `${some.length} ${phase}`);
  const why =
    now < notBefore
      ? `It gave its slices back, and tries again at ${clockTime(notBefore)}.`
      : whyWaiting(record);
  const counts = `${workload.gang ? 'Jobs' : 'Pod groups'}: ${jobs.bound} running, ${jobs.waiting} waiting. Pools${zone ? ` in ${zone}` : ''}: ${phases.join(', ') || 'none'}.`;
  const [first, ...others] = record.pools.filter(({ status }) => status?.degraded);
  const more = others.length > 0 ? ` So are ${others.length} more.` : '';
  const degraded = first && `Pool ${first.name} is degraded: ${first.status?.degraded ?? ''}.${more}`;
  return { jobs, detail: [counts, why, degraded].filter(Boolean).join(' ') };
}
