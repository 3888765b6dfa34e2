import { type PodSpec, type Taint, tolerates } from '../kubernetes.ts';
import type { PoolShape } from '../pool.ts';
import type { PoolDefaults } from '../settings/settings.ts';
import * as keys from './keys.ts';
import { isSystemKey, type KnownLabels, nodeLabelsOf, REGION_KEYS } from './node-labels.ts';
import { quote, refuse } from './refusal.ts';
import { alternativesOf, describeRequirement, unmetRequirement, valuesNamed } from './requirements.ts';

export const CAPACITY_KEYS = [
  keys.SPOT,
  keys.PROVISIONING,
  keys.RESERVATION_NAME,
  keys.RESERVATION_PROJECT,
  keys.RESERVATION_AFFINITY,
  keys.RESERVATION_BLOCK,
  keys.RESERVATION_SUB_BLOCK,
];

/** Labels that follow from the cluster's configuration, which we do not see. */
const CLUSTER_KEYS = [
  ...REGION_KEYS,
  'iam.gke.io/gke-metadata-server-enabled',
  'cloud.google.com/gke-netd-ready',
];

/** On GKE and AKS, an admission plugin gives the toleration to every pod that requests the resource. */
const ACCELERATOR_TAINTS = [keys.TPU_RESOURCE, keys.GPU_RESOURCE];

const gkeMaySet = (key: string): boolean => isSystemKey(key) || key === keys.PLACEMENT_GROUP;

/**
 * Why the scheduler would keep a pod off a pool's Nodes, going by labels and taints.
 *
 * GKE sets more labels than we know of. Doubt about one must neither buy a pool nor delete one, so the caller
 * says whether a requirement on such a label counts as `unmet` or `met`.
 */
export function whyUnschedulable(
  shape: PoolShape,
  spec: PodSpec,
  { forceOnDemand }: PoolDefaults,
  inDoubt: 'met' | 'unmet',
): string | undefined {
  const labels = nodeLabelsOf(shape);
  const waived = (key: string): boolean =>
    labels.has(key)
      ? forceOnDemand && CAPACITY_KEYS.includes(key)
      : CLUSTER_KEYS.includes(key) || (inDoubt === 'met' && gkeMaySet(key));

  // GKE taints Arm Nodes unless told not to, and gives the toleration to a pod that selects Arm.
  const armTainted =
    inDoubt === 'unmet' &&
    labels.get(keys.ARCH) === 'arm64' &&
    !valuesNamed(spec, keys.ARCH).includes('arm64');
  return (
    whyNotSelected(spec, labels, waived) ??
    whyNotTolerated(spec, [...shape.taints, ...(armTainted ? [keys.ARM_TAINT] : [])])
  );
}

export function whyNotSelected(
  spec: PodSpec,
  labels: KnownLabels,
  waived: (key: string) => boolean,
): string | undefined {
  const unmet = unmetRequirement(spec, labels, waived);
  if (!unmet) return undefined;
  const actual = labels.get(unmet.key);
  const has = actual === undefined ? 'no such label' : `"${actual}"`;
  return `the pod requires ${describeRequirement(unmet)}, and the pool's Nodes have ${has}`;
}

export function whyNotTolerated(spec: PodSpec, taints: Taint[]): string | undefined {
  const taint = taints.find(
    (each) =>
      each.effect !== 'PreferNoSchedule' &&
      !ACCELERATOR_TAINTS.includes(each.key) &&
      !tolerates(spec.tolerations, each),
  );
  return taint && `the pod's tolerations lack the taint ${taint.key}=${taint.value ?? ''}:${taint.effect}`;
}

/** Exclusive placement is pod affinity over a label, and the scheduler rejects a Node without it. */
export function whyNotExclusive(shape: PoolShape, key: string | undefined): string | undefined {
  if (!key) return undefined;
  const labels = nodeLabelsOf(shape);
  const mayHave = labels.has(key) ? labels.get(key) !== undefined : gkeMaySet(key);
  return mayHave ? undefined : `exclusive-topology is ${quote(key)}, and the pool's Nodes have no such label`;
}

/** Refuses a pod that can run only on pools or Nodes that it names by any of these labels. */
export function refusePinned(spec: PodSpec, pinning: string[]): void {
  const pins = alternativesOf(spec).map((requirements) =>
    requirements.find(({ key, operator }) => operator === 'In' && pinning.includes(key)),
  );
  const [pin] = pins;
  if (!pin || pins.includes(undefined)) return;
  const never = 'so it could not run on a new pool';
  const selected = spec.nodeSelector?.[pin.key];
  if (selected === undefined)
    refuse('NoUsableOffering', `the pod requires ${describeRequirement(pin)}, ${never}`);
  refuse('Pinned', `${pin.key} pins the pod to ${quote(selected)}, ${never}; remove the selector`);
}

const STANDARD = new Map([
  [keys.SPOT, undefined],
  [keys.PROVISIONING, 'standard'],
]);

export const requiresSpot = (spec: PodSpec): boolean =>
  unmetRequirement(spec, STANDARD, (key) => !STANDARD.has(key)) !== undefined;
