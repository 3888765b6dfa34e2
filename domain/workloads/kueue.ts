// Kueue suspends a job in the same way whatever the cause. Only its Workload says whether the job will be back.
import {
  conditionOf,
  isDeleting,
  isTrue,
  type Condition,
  type KubeObject,
  type PodTemplate,
} from '../kubernetes.ts';
import { usesAccelerator } from '../planning/waiting.ts';
import type { Settings } from '../settings/settings.ts';
import { timeOf } from '../time.ts';
import { isTemplate } from './group.ts';
import { trimMetadata } from './trim.ts';
import type { Requeue, WorkloadAdapter } from './workload.ts';

export const KUEUE_GROUP = 'kueue.x-k8s.io';
export const JOB_UID = `${KUEUE_GROUP}/job-uid`;

export interface KueueWorkload extends KubeObject {
  spec: { active?: boolean; podSets?: { template?: PodTemplate }[] };
  status?: {
    conditions?: Condition[];
    requeueState?: { requeueAt?: string };
    admissionChecks?: { name: string }[];
  };
}

/** An object together with its Workload, which is read only while that can matter. */
export type Queued<T = KubeObject> = T & { kueueWorkload?: KueueWorkload };

/** Evictions after which nobody else is waiting for the capacity. */
const RETRIED = ['PodsReadyTimeout', 'AdmissionCheck', 'NodeFailures'];

export const isOver = (workload: KueueWorkload): boolean =>
  isDeleting(workload) || isTrue(workload, 'Finished');

/** Undefined while it is admitted, and before it first has quota. */
export function requeueOf(workload: KueueWorkload): Requeue | undefined {
  const since = (type: string): number | undefined =>
    isTrue(workload, type) ? timeOf(conditionOf(workload, type)?.lastTransitionTime) : undefined;

  if (isOver(workload) || workload.spec.active === false) return { expected: false };
  if (isTrue(workload, 'Evicted'))
    return RETRIED.includes(conditionOf(workload, 'Evicted')?.reason ?? '')
      ? { expected: true, at: timeOf(workload.status?.requeueState?.requeueAt) ?? since('Requeued') }
      : { expected: false };
  // New quota clears the eviction, a moment before the job resumes or its next request is made.
  return isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Admitted')
    ? { expected: true, at: since('QuotaReserved') }
    : undefined;
}

/** The adapter, with Kueue's word on a workload that is suspended. */
export function underKueue(adapter: WorkloadAdapter): WorkloadAdapter {
  const said = ({ kueueWorkload }: Queued): { requeue?: Requeue } =>
    kueueWorkload ? { requeue: requeueOf(kueueWorkload) } : {};
  return {
    ...adapter,
    lifecycleOf: (object) => ({ ...adapter.lifecycleOf(object), ...said(object) }),
    read: (object, ...rest) => ({ ...adapter.read(object, ...rest), ...said(object) }),
  };
}

/** Undefined unless it asks for accelerators. */
export function trimKueueWorkload(
  { metadata, spec, status }: KueueWorkload,
  { defaults }: Settings,
): KueueWorkload | undefined {
  if (!spec.podSets?.some(({ template }) => isTemplate(template) && usesAccelerator(template, defaults)))
    return undefined;
  return {
    metadata: trimMetadata(metadata),
    spec: { active: spec.active },
    status: {
      conditions: status?.conditions?.map((condition) => ({ ...condition, message: undefined })),
      requeueState: status?.requeueState,
      admissionChecks: status?.admissionChecks?.map(({ name }) => ({ name })),
    },
  };
}
