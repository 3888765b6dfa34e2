import { conditionOf, isDeleting, type Pod } from '../kubernetes.ts';
import { COMPLETION_INDEX, JOBSET_NAME } from '../labels.ts';
import type { PoolDefaults } from '../settings/settings.ts';
import { DISABLED, GPU_ACCELERATOR, GPU_RESOURCE, TPU_RESOURCE, TPU_TOPOLOGY } from './keys.ts';
import { requestOf } from './requests.ts';

/** The first pod of its Job. It asks for the pool on behalf of the rest. */
const isLeader = (pod: Pod): boolean => pod.metadata.annotations?.[COMPLETION_INDEX] === '0';

const requested = (pod: Pod, resources: string[]): string[] =>
  resources.filter((resource) => requestOf(pod.spec, resource) > 0);

export const usesAccelerator = (pod: Pod, { resourceTypes }: PoolDefaults): boolean =>
  requested(pod, [TPU_RESOURCE, GPU_RESOURCE, ...resourceTypes]).length > 0;

/** The leader of a Job that we provision for, whether or not it is waiting now. */
export const wantsPool = (pod: Pod, defaults: PoolDefaults): boolean =>
  whyNoPool(pod, defaults) === undefined;

/** Completes "we ignore this pod because ...". Undefined when the pod is asking for a pool. */
export const whyIgnored = (pod: Pod, defaults: PoolDefaults): string | undefined =>
  whyNoPool(pod, defaults) ?? whyNotWaiting(pod);

function whyNoPool(pod: Pod, { resourceTypes }: PoolDefaults): string | undefined {
  const { labels, annotations } = pod.metadata;
  if (!annotations?.[JOBSET_NAME]) return 'it is not part of a JobSet';
  if ([labels, annotations].some((map) => map?.[DISABLED] === 'true')) return `it sets ${DISABLED} to "true"`;

  const resources = requested(pod, resourceTypes);
  if (resources.length === 0) {
    const [unlisted] = requested(pod, [TPU_RESOURCE, GPU_RESOURCE]);
    return unlisted
      ? `it requests ${unlisted}, which POD_RESOURCE_TYPE does not list`
      : `it requests no ${resourceTypes.join(' or ')}`;
  }
  const selectors = resources.map((resource) => (resource === GPU_RESOURCE ? GPU_ACCELERATOR : TPU_TOPOLOGY));
  if (selectors.every((key) => pod.spec.nodeSelector?.[key] === undefined)) {
    return `its node selector has no ${selectors.join(' or ')}`;
  }
  if (annotations[COMPLETION_INDEX] === undefined)
    return "its Job's completionMode is not Indexed, so it has no leader";
  return isLeader(pod)
    ? undefined
    : 'only the leader of its Job, the pod with completion index 0, asks for a pool';
}

function whyNotWaiting(pod: Pod): string | undefined {
  if (isDeleting(pod)) return 'it is being deleted';
  if (pod.spec.nodeName) return `it is already scheduled, on ${pod.spec.nodeName}`;
  if (pod.status?.phase !== 'Pending') return `its phase is ${pod.status?.phase ?? 'not set'}, not Pending`;

  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.reason === 'SchedulingGated') return 'a scheduling gate holds it back';
  const unschedulable = scheduled?.status === 'False' && scheduled.reason === 'Unschedulable';
  return unschedulable ? undefined : 'the scheduler has not marked it Unschedulable';
}
