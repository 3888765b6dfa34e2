import { POOL_CLASS } from '../claims/keys.ts';
import { formatDuration, parseDuration } from '../duration.ts';
import type { Labels, Pod } from '../kubernetes.ts';
import { KEEP_WARM } from '../labels.ts';
import { splitList } from '../list.ts';
import { OLD_JOBSET, ownershipLabels } from '../ownership.ts';
import type { PlanContext } from '../plan.ts';
import { providerOf } from '../providers/index.ts';
import type { PodGroup } from '../workloads/workload.ts';
import { COPY_LABELS, REQUEST_LABEL } from './keys.ts';
import { checkedLabels, isLabelValue, isOurKey, type LabelRules } from './node-labels.ts';
import { quote, refuse } from './refusal.ts';

/** The node labels of a group's pool. Later sources win, so the pod can run there and cannot pose as another. */
export function poolLabels(
  { owner, name, partOf, pod, wishes, poolClass }: PodGroup,
  { settings, clusterUid, now }: PlanContext,
): Labels {
  const { copyLabels = '', keepWarm } = wishes;
  const { labelRules, hasTpuProvisioner } = providerOf(settings);
  const labels = {
    ...copiedLabels(pod, [...settings.defaults.podToNodeLabels, ...splitList(copyLabels)], labelRules),
    ...selectedLabels(pod, labelRules),
    ...(keepWarm && { [KEEP_WARM]: keepWarmLabel(keepWarm) }),
    ...(poolClass && { [POOL_CLASS]: poolClass.name }),
    ...ownershipLabels(owner, { clusterUid, now, group: partOf ?? name, hasTpuProvisioner }),
  };
  return checkedLabels(labels, labelRules);
}

function copiedLabels(
  { metadata: { labels = {} } }: Pod,
  keys: string[],
  { cloud, isReserved }: LabelRules,
): Labels {
  const copied = Object.entries(labels).filter(([key]) => keys.includes(key) && !isOurKey(key));
  const [reserved] = copied.find(([key]) => isReserved(key)) ?? [];
  if (reserved) {
    refuse(
      'InvalidLabels',
      `${COPY_LABELS} or GCP_POD_TO_NODE_LABELS lists ${reserved}, a node label that only ${cloud} may set; use a prefix of your own`,
    );
  }
  return Object.fromEntries(copied);
}

// AXLearn selects the older ownership label. That is safe, since the newer one, which we always set, outranks it.
const selectedLabels = ({ spec: { nodeSelector = {} } }: Pod, { isReserved }: LabelRules): Labels =>
  Object.fromEntries(
    Object.entries(nodeSelector).filter(
      ([key]) => key === OLD_JOBSET || key === REQUEST_LABEL || !(isReserved(key) || isOurKey(key)),
    ),
  );

function keepWarmLabel(text: string): string {
  const duration = parseDuration(text);
  if (duration === undefined || duration < 0) {
    refuse(
      'InvalidKeepWarm',
      `${KEEP_WARM} is ${quote(text)}; it takes a duration, such as 90s, 10m or 1h30m`,
    );
  }
  return isLabelValue(text) ? text : formatDuration(duration);
}
