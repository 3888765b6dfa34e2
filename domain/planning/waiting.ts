import { conditionOf, isDeleting, type Pod, type PodTemplate } from '../kubernetes.ts';
import { plannerOf, PLANNERS } from '../providers/planners.ts';
import type { PoolDefaults, Settings } from '../settings/settings.ts';
import { whyPinned } from './pinned.ts';
import { timeOf } from '../time.ts';
import {
  CONSUMES_REQUEST,
  DISABLED,
  GPU_RESOURCE,
  KUEUE_TOPOLOGY,
  KUEUE_WORKLOAD,
  OUR_REQUEST_CLASS,
  REQUEST_CLASS,
  TPU_RESOURCE,
} from './keys.ts';
import { requestOf } from './requests.ts';

const requested = (pod: PodTemplate, resources: string[]): string[] =>
  resources.filter((resource) => requestOf(pod.spec, resource) > 0);

export const usesAccelerator = (pod: PodTemplate, { resourceTypes }: PoolDefaults): boolean =>
  requested(pod, [TPU_RESOURCE, GPU_RESOURCE, ...resourceTypes]).length > 0;

/** Whether it can run only on Nodes that have accelerators, whether or not it asks for any. */
export const selectsAccelerator = ({ spec }: Pod): boolean =>
  Object.values(PLANNERS).some((planner) => planner.selectsAccelerator(spec));

export const waitingSince = (pod: Pod): number =>
  timeOf(conditionOf(pod, 'PodScheduled')?.lastTransitionTime) ?? timeOf(pod.metadata.creationTimestamp) ?? 0;

/** Why a pod is not of a sort that we make pools for. */
export function whyNoPool(pod: Pod, settings: Settings): string | undefined {
  const { resourceTypes } = settings.defaults;
  const { labels, annotations } = pod.metadata;
  if ([labels, annotations].some((map) => map?.[DISABLED] === 'true')) return `it sets ${DISABLED} to "true"`;

  const resources = requested(pod, resourceTypes);
  const pinned = resources.length > 0 && !selectsAccelerator(pod) && whyPinned(pod.spec);
  if (pinned) return pinned;
  if (resources.length === 0) {
    const [unlisted] = requested(pod, [TPU_RESOURCE, GPU_RESOURCE]);
    return unlisted
      ? `it requests ${unlisted}, which POD_RESOURCE_TYPE does not list`
      : `it requests no ${resourceTypes.join(' or ')}`;
  }
  const isOurs = REQUEST_CLASS.some((key) => annotations?.[key] === OUR_REQUEST_CLASS);
  if (!isOurs && CONSUMES_REQUEST.some((key) => annotations?.[key]))
    return 'it consumes a ProvisioningRequest, whose provider supplies its Nodes';
  return plannerOf(settings).whyNotServed(pod, resources, settings.defaults);
}

export function whyNotWaiting(pod: Pod): string | undefined {
  if (isDeleting(pod)) return 'it is being deleted';
  if (pod.spec.nodeName) return `it is already scheduled, on ${pod.spec.nodeName}`;
  if (pod.status?.phase !== 'Pending') return `its phase is ${pod.status?.phase ?? 'not set'}, not Pending`;

  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.reason === 'SchedulingGated') return 'a scheduling gate holds it back';
  const { annotations = {} } = pod.metadata;
  if (KUEUE_WORKLOAD in annotations && KUEUE_TOPOLOGY.some((key) => key in annotations))
    return 'Kueue has chosen its Node, and chooses again if that one fails';
  const unschedulable = scheduled?.status === 'False' && scheduled.reason === 'Unschedulable';
  return unschedulable ? undefined : 'the scheduler has not marked it Unschedulable';
}
