import { createHash } from 'node:crypto';
import type { JobSet, Labels, Pod, PodSpec, ReplicatedJob } from '../kubernetes.ts';
import {
  COMPLETION_INDEX,
  JOB_KEY,
  JOBSET_NAME,
  JOBSET_UID,
  REPLICATED_JOB,
  RESTART_ATTEMPT,
} from '../labels.ts';
import type { PlanContext } from '../plan.ts';
import { chipsOf } from '../pool.ts';
import { planJob } from './job-plan.ts';
import { NAMESPACED_JOB, ONE_JOB_TAINT } from './keys.ts';
import { wantsPool } from './waiting.ts';
import { podsAtOnce } from './workload.ts';

const EXCLUSIVE_TOPOLOGY = 'alpha.jobset.sigs.k8s.io/exclusive-topology';
const NODE_SELECTOR_STRATEGY = 'alpha.jobset.sigs.k8s.io/node-selector';

/** The first pod of each Job, as the controllers would make it and the scheduler would mark it without Nodes. */
export const leadersOf = (jobSet: JobSet): Pod[] =>
  withPods(jobSet).flatMap((job) =>
    Array.from({ length: replicasOf(job) }, (_, index) => leaderOf(jobSet, job, index)),
  );

export interface WholeDemand {
  slices: number;
  /** By accelerator type. */
  chips: Record<string, number>;
}

/** What the Jobs that would get a pool need between them. Replicas are alike, so one speaks for all. */
export function wholeDemand(jobSet: JobSet, context: PlanContext): WholeDemand {
  const demand: WholeDemand = { slices: 0, chips: {} };
  for (const job of withPods(jobSet)) {
    const leader = leaderOf(jobSet, job, 0);
    const plan = wantsPool(leader, context.settings.defaults) ? planJob(leader, jobSet, context) : undefined;
    const pool = plan?.ok ? plan.choices[0] : undefined;
    if (!pool?.accelerator) continue;
    const { type } = pool.accelerator;
    demand.slices += replicasOf(job);
    demand.chips[type] = (demand.chips[type] ?? 0) + replicasOf(job) * chipsOf(pool);
  }
  return demand;
}

export const replicasOf = ({ replicas = 1 }: ReplicatedJob): number => replicas;

const withPods = ({ spec }: JobSet): ReplicatedJob[] =>
  (spec.replicatedJobs ?? []).filter((job) => replicasOf(job) > 0 && podsAtOnce(job) > 0);

function leaderOf(jobSet: JobSet, job: ReplicatedJob, index: number): Pod {
  const { namespace = 'default', name, creationTimestamp } = jobSet.metadata;
  const { template, completionMode = 'Indexed' } = job.template.spec;
  const jobName = `${name}-${job.name}-${index}`;
  const placement = { ...jobSet.metadata.annotations, ...job.template.metadata?.annotations };
  const exclusive = placement[EXCLUSIVE_TOPOLOGY];
  const identity = {
    ...jobLabels(jobSet, job, index),
    [JOB_KEY]: createHash('sha1').update(`${namespace}/${jobName}`).digest('hex'),
    ...(completionMode === 'Indexed' && { [COMPLETION_INDEX]: '0' }),
  };
  return {
    metadata: {
      namespace,
      name: `${jobName}-0`,
      uid: '',
      resourceVersion: '',
      creationTimestamp,
      labels: {
        ...template.metadata?.labels,
        ...identity,
        'batch.kubernetes.io/job-name': jobName,
        'job-name': jobName,
      },
      annotations: {
        ...template.metadata?.annotations,
        ...identity,
        ...(exclusive && { [EXCLUSIVE_TOPOLOGY]: exclusive }),
      },
      ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: jobName, uid: '', controller: true }],
    },
    spec:
      exclusive && NODE_SELECTOR_STRATEGY in placement
        ? pinned(template.spec, `${namespace}_${jobName}`)
        : template.spec,
    status: {
      phase: 'Pending',
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
    },
  };
}

function jobLabels({ metadata, spec, status }: JobSet, job: ReplicatedJob, index: number): Labels {
  const jobs = spec.replicatedJobs ?? [];
  const total = (some: ReplicatedJob[]): number => some.reduce((sum, each) => sum + replicasOf(each), 0);
  return {
    [JOBSET_NAME]: metadata.name,
    [JOBSET_UID]: metadata.uid,
    [REPLICATED_JOB]: job.name,
    'jobset.sigs.k8s.io/job-index': String(index),
    'jobset.sigs.k8s.io/job-global-index': String(total(jobs.slice(0, jobs.indexOf(job))) + index),
    'jobset.sigs.k8s.io/replicatedjob-replicas': String(replicasOf(job)),
    'jobset.sigs.k8s.io/global-replicas': String(total(jobs)),
    [RESTART_ATTEMPT]: String(status?.restarts ?? 0),
  };
}

const pinned = (spec: PodSpec, job: string): PodSpec => ({
  ...spec,
  nodeSelector: { ...spec.nodeSelector, [NAMESPACED_JOB]: job },
  tolerations: [
    ...(spec.tolerations ?? []),
    { key: ONE_JOB_TAINT.key, operator: 'Exists', effect: 'NoSchedule' },
  ],
});
