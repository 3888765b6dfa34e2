// Flex-start: the pool is made empty, and GKE's autoscaler queues for its Nodes when a pod or a request needs them.
import { formatDuration, parseDuration } from '../../duration.ts';
import { tolerates, type PodSpec, type Taint } from '../../kubernetes.ts';
import * as keys from '../../planning/keys.ts';
import { quote, refuse } from '../../planning/refusal.ts';
import { valuesNamed } from '../../planning/requirements.ts';
import type { FlexStart, PoolSpec } from '../../pool.ts';
import type { Settings } from '../../settings/settings.ts';
import type { PodGroup } from '../../workloads/workload.ts';

const RUN = { least: 30_000, most: 7 * 24 * 3_600_000 };
const QUEUED_TAINT: Taint = { key: keys.QUEUED, value: 'true', effect: 'NoSchedule' };
const WITHOUT_FLEX_START = /^tpu-v[34]/;

export const isQueued = (spec: PodSpec): boolean => valuesNamed(spec, keys.QUEUED).includes('true');

export const selectsFlexStart = (spec: PodSpec): boolean =>
  isQueued(spec) ||
  valuesNamed(spec, keys.FLEX_START).includes('true') ||
  valuesNamed(spec, keys.PROVISIONING).includes('flex-start');

/** What a flex-start pool for this group would have. */
export function flexStartOf({ pod: { spec }, wishes }: PodGroup, { capacity }: Settings): FlexStart {
  const [selected] = valuesNamed(spec, keys.MAX_RUN_SECONDS);
  const maxRun = selected
    ? runOf(keys.MAX_RUN_SECONDS, selected, /^[1-9]\d*$/.test(selected) ? Number(selected) * 1000 : undefined)
    : wishes.maxRun && runOf(keys.MAX_RUN, wishes.maxRun, parseDuration(wishes.maxRun));
  return {
    wait: wishes.flexStartWait ? waitOf(wishes.flexStartWait) : capacity.flexStartWait,
    ...(maxRun && { maxRunSeconds: Math.ceil(maxRun / 1000) }),
    ...(isQueued(spec) && { queued: true }),
  };
}

function runOf(field: string, text: string, duration = NaN): number {
  if (duration >= RUN.least && duration <= RUN.most) return duration;
  const range = `${formatDuration(RUN.least)} to ${formatDuration(RUN.most)}`;
  return refuse('InvalidDuration', `${field} is ${quote(text)}; a flex-start Node runs for ${range}`);
}

function waitOf(text: string): number {
  const wait = parseDuration(text) ?? 0;
  if (wait > 0) return wait;
  return refuse(
    'InvalidDuration',
    `${keys.FLEX_START_WAIT} is ${quote(text)}; it takes a duration above zero, such as 30m or 2h`,
  );
}

/** Why GKE would not fill this pool for that group. */
export function flexStartObjection(
  { flexStart, accelerator, nodeCount }: PoolSpec,
  { pod: { spec }, aheadOfPods }: PodGroup,
): string | undefined {
  if (!flexStart)
    return valuesNamed(spec, keys.MAX_RUN_SECONDS).length > 0
      ? `the pod selects ${keys.MAX_RUN_SECONDS}, which only flex-start pools have`
      : undefined;
  if (WITHOUT_FLEX_START.test(accelerator?.type ?? ''))
    return `GKE sells no ${accelerator?.type ?? ''} as flex-start`;
  if (!flexStart.queued)
    return aheadOfPods
      ? `GKE fills a flex-start pool only for pods that exist; use the class ${keys.GKE_REQUEST_CLASS}`
      : undefined;
  if (accelerator?.kind === 'tpu' && nodeCount === 1)
    return 'GKE queues no single-host TPU slice; select flex-start without queueing';
  // GKE gives the toleration to the pods of a request.
  return aheadOfPods || tolerates(spec.tolerations, QUEUED_TAINT)
    ? undefined
    : `the pod's tolerations lack the taint ${keys.QUEUED}=true:NoSchedule`;
}

/** Where GKE will not do quite what the group asks. */
export function flexStartWarnings(
  { flexStart }: PoolSpec,
  { pod: { spec }, exclusiveTopology, aheadOfPods }: PodGroup,
): string[] {
  if (!flexStart || aheadOfPods) return [];
  if (flexStart.queued)
    return [
      `its pool stays empty until a ProvisioningRequest of class ${keys.GKE_REQUEST_CLASS} asks for the Nodes, as Kueue's admission check does`,
    ];
  const repels = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length;
  return (exclusiveTopology ?? repels)
    ? [
        "GKE's autoscaler disregards anti-affinity and exclusive placement for flex-start, so it may ask for some Nodes only once the others have come, and each time at the back of its queue",
      ]
    : [];
}
