// What a pod asks for through its JobSet and its annotations.
import type { JobSet, Pod, ReplicatedJob } from '../kubernetes.ts';
import { KEEP_WARM, REPLICATED_JOB } from '../labels.ts';
import { CAPACITY, COPY_LABELS, NETWORKS, SERVICE_ACCOUNT, ZONES } from './keys.ts';

/** The annotations as written, unchecked. A blank one counts as absent. */
export interface Wishes {
  zones?: string;
  capacity?: string;
  networks?: string;
  serviceAccount?: string;
  copyLabels?: string;
  keepWarm?: string;
}

const annotation = ({ metadata }: Pod | JobSet, key: string): string | undefined =>
  metadata.annotations?.[key]?.trim() || undefined;

export const wishesOf = (pod: Pod, jobSet: JobSet): Wishes => ({
  zones: annotation(pod, ZONES) ?? annotation(jobSet, ZONES),
  capacity: annotation(pod, CAPACITY) ?? annotation(jobSet, CAPACITY),
  networks: annotation(pod, NETWORKS),
  serviceAccount: annotation(pod, SERVICE_ACCOUNT),
  copyLabels: annotation(pod, COPY_LABELS),
  keepWarm: annotation(jobSet, KEEP_WARM),
});

export function replicatedJobOf({ metadata }: Pod, jobSet: JobSet): ReplicatedJob | undefined {
  const name = metadata.labels?.[REPLICATED_JOB] ?? metadata.annotations?.[REPLICATED_JOB];
  return jobSet.spec.replicatedJobs?.find((job) => job.name === name);
}

/** How many pods one of its Jobs runs at once. */
export function podsAtOnce({ template }: ReplicatedJob): number {
  const { parallelism = 1, completions = parallelism } = template.spec;
  return Math.min(parallelism, completions);
}

/** How many pods run with this one, itself included. Under exclusive placement the others do not exist yet. */
export function jobSizeOf(pod: Pod, jobSet: JobSet): number {
  const job = replicatedJobOf(pod, jobSet);
  return job ? Math.max(1, podsAtOnce(job)) : 1;
}
