import type { Labels } from '../kubernetes.ts';
import { INSTANCE_TYPE, ZONE } from '../labels.ts';
import { isOwnershipKey } from '../ownership.ts';
import type { Accelerator, FlexStart, Offering, PoolShape, PoolSpec } from '../pool.ts';
import { localSsdsOf } from '../providers/gke/disks.ts';
import { isA4x } from '../providers/gke/gpus.ts';
import { regionOf } from '../settings/locations.ts';
import { reservationParts } from './capacity-list.ts';
import * as keys from './keys.ts';
import { quote, refuse } from './refusal.ts';

/** What is known of a Node's labels. A key that maps to undefined is known to be absent. */
export type KnownLabels = ReadonlyMap<string, string | undefined>;
type Entries = [string, string | undefined][];

export const ZONE_KEYS = [ZONE, 'topology.gke.io/zone', 'failure-domain.beta.kubernetes.io/zone'];
export const REGION_KEYS = ['topology.kubernetes.io/region', 'failure-domain.beta.kubernetes.io/region'];
export const MACHINE_KEYS = [INSTANCE_TYPE, 'beta.kubernetes.io/instance-type'];
const ARCH_KEYS = [keys.ARCH, 'beta.kubernetes.io/arch'];

const ON_EVERY_NODE: Entries = Object.entries({
  'kubernetes.io/os': 'linux',
  'beta.kubernetes.io/os': 'linux',
  'cloud.google.com/gke-os-distribution': 'cos',
  'cloud.google.com/gke-container-runtime': 'containerd',
});

const gpuLabels = (gpu: Accelerator | undefined): Entries => [
  [keys.GPU_ACCELERATOR, gpu?.type],
  ['cloud.google.com/gke-gpu', gpu && 'true'],
  [keys.GPU_DRIVER, gpu && (gpu.driver ?? 'latest')],
  [keys.GPU_PARTITION, gpu?.partition],
  [keys.GPU_SHARING, gpu?.sharing?.strategy],
  [keys.GPU_CLIENTS, gpu?.sharing?.clients.toString()],
];

export const hardwareLabels = (machineType: string, accelerator?: Accelerator): KnownLabels =>
  new Map([
    ...MACHINE_KEYS.map((key) => [key, machineType] as const),
    ...ARCH_KEYS.map((key) => [key, isA4x(machineType) ? 'arm64' : 'amd64'] as const),
    ['cloud.google.com/machine-family', machineType.split('-')[0]],
    ['cloud.google.com/gke-accelerator-count', accelerator && String(accelerator.perNode)],
    ...gpuLabels(accelerator?.kind === 'gpu' ? accelerator : undefined),
    [keys.TPU_ACCELERATOR, accelerator?.kind === 'tpu' ? accelerator.type : undefined],
    // A slice placed by a workload policy may not tell its topology, which is then unknown rather than absent.
    ...(accelerator?.kind === 'tpu' && !accelerator.topology
      ? []
      : [[keys.TPU_TOPOLOGY, accelerator?.kind === 'tpu' ? accelerator.topology : undefined] as const]),
  ]);

function capacityLabels({ capacity, reservation }: Offering, flexStart?: FlexStart): Entries {
  const { project, name, block, subBlock } = reservationParts(reservation ?? '');
  const within: Entries = [
    [keys.RESERVATION_BLOCK, block],
    [keys.RESERVATION_SUB_BLOCK, subBlock],
  ];
  return [
    [keys.SPOT, capacity === 'spot' ? 'true' : undefined],
    [keys.FLEX_START, flexStart && 'true'],
    [keys.QUEUED, flexStart?.queued ? 'true' : undefined],
    [keys.PROVISIONING, capacity === 'spot' || flexStart ? capacity : 'standard'],
    [keys.RESERVATION_AFFINITY, reservation && 'specific'],
    [keys.RESERVATION_NAME, name],
    [keys.RESERVATION_PROJECT, project],
    // A reserved Node is in some block even when its pool names none.
    ...within.filter(([, value]) => value !== undefined || !reservation),
  ];
}

const zoneLabels = (zone: string): Entries => [
  ...ZONE_KEYS.map((key): Entries[number] => [key, zone]),
  ...REGION_KEYS.map((key): Entries[number] => [key, regionOf(zone)]),
];

/** Each is unknown rather than absent when it is not asked for, since the cluster may have it as a default. */
function optionLabels({
  offering,
  disk = {},
  node = {},
}: Pick<PoolSpec, 'offering' | 'disk' | 'node'>): Entries {
  const isOn = {
    'gke-ephemeral-storage-local-ssd': localSsdsOf(offering.machineType, disk) > 0,
    'gke-image-streaming': node.imageStreaming,
    'private-node': node.privateNodes,
  };
  return Object.entries(isOn).flatMap(([name, on]): Entries =>
    on ? [[`cloud.google.com/${name}`, 'true']] : [],
  );
}

/** The labels of a GKE pool's Nodes: the ones that GKE derives from its shape, and the pool's own. */
export const nodeLabelsOf = ({ offering, accelerator, placement, labels, ...rest }: PoolShape): KnownLabels =>
  new Map([
    ...ON_EVERY_NODE,
    ...hardwareLabels(offering.machineType, accelerator),
    ...capacityLabels(offering, rest.flexStart),
    ...optionLabels({ ...rest, offering }),
    ...(offering.zone ? zoneLabels(offering.zone) : []),
    [keys.PLACEMENT_POLICY, placement?.type === 'policy' ? placement.name : undefined],
    ...Object.entries(labels),
  ]);

// Subdomains of k8s.io, where JobSet's labels are, go to GKE to judge, as they do under tpu-provisioner.
const SYSTEM_KEY = /^(k8s\.io|([^/]+\.)?(kubernetes\.io|cloud\.google\.com|gke\.io|gke\.networks\.io))\//;
const OPEN_TO_CALLERS =
  /^cloud\.google\.com\/gke-(tpu-ici-resiliency|location-hint|workload-type|networking-dra-driver|tpu-auto-restart|nodepool-group-name|placement-group|max-run-duration-seconds)$/;

/** A label that only Kubernetes or GKE puts on a Node. */
export const isSystemKey = (key: string): boolean => SYSTEM_KEY.test(key) && !OPEN_TO_CALLERS.test(key);

/** A label that steers deletes. A workload that could set one could keep its pool for ever. */
export const isOurKey = (key: string): boolean => isOwnershipKey(key) || key.startsWith('poolwright.dev/');

/** What a cloud accepts as a pool's node labels. */
export interface LabelRules {
  /** The cloud's name in a sentence. */
  cloud: string;
  /** A label that is not a workload's to put on a Node. */
  isReserved: (key: string) => boolean;
  mostBytes: number;
}

export const GKE_LABEL_RULES: LabelRules = { cloud: 'GKE', isReserved: isSystemKey, mostBytes: 1024 };

const NAME = /^[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const NAME_RULE =
  'at most 63 letters, digits, dashes, underscores and dots, starting and ending with a letter or digit';

export const isLabelValue = (value: string): boolean => value === '' || NAME.test(value);

function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  const prefixIsValid =
    slash < 0 ||
    (slash <= 253 &&
      key
        .slice(0, slash)
        .split('.')
        .every((part) => DNS_LABEL.test(part)));
  return prefixIsValid && NAME.test(key.slice(slash + 1));
}

/** Why a pool cannot carry these node labels, if it cannot. */
function labelProblem(labels: Labels, { cloud, mostBytes }: LabelRules): string | undefined {
  const entries = Object.entries(labels);
  for (const [key, value] of entries) {
    if (!isLabelKey(key))
      return `node label key ${quote(key)} must be an optional DNS prefix and ${NAME_RULE}`;
    if (!isLabelValue(value)) return `node label ${key} is ${quote(value)}; a value is ${NAME_RULE}`;
  }
  // GKE does not say whether separators count, so they do here.
  const bytes = entries.map((entry) => entry.join('=')).join(',').length;
  return bytes > mostBytes
    ? `the node labels take ${bytes} bytes, ownership labels included, and ${cloud} allows ${mostBytes}; select or copy fewer labels`
    : undefined;
}

export function checkedLabels(labels: Labels, rules: LabelRules = GKE_LABEL_RULES): Labels {
  const problem = labelProblem(labels, rules);
  return problem === undefined ? labels : refuse('InvalidLabels', problem);
}
