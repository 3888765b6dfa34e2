import type { Labels, Taint } from './kubernetes.ts';
import type { NodeOptions } from './node-options.ts';

export type CapacityType = 'reserved' | 'spot' | 'flex-start' | 'on-demand';

/** One thing that a cloud sells. Scarcity is remembered per offering. */
export interface Offering {
  capacity: CapacityType;
  machineType: string;
  /** As in `topology.kubernetes.io/zone`. Absent when the cloud chooses. */
  zone?: string;
  /** `NAME`, or `projects/P/reservations/NAME` for a shared one. A block's path may follow. */
  reservation?: string;
}

export interface Accelerator {
  kind: 'tpu' | 'gpu';
  /** The value of the node label that pods select, such as `tpu-v6e-slice` or `nvidia-l4`. */
  type: string;
  perNode: number;
  /** A TPU slice's, or the NVLink domain of GPUs that need a workload policy. */
  topology?: string;
  /** GPUs only. Absent means the latest. */
  driver?: 'default' | 'latest' | 'disabled';
  /** The size of the parts that each GPU is split into, such as `1g.5gb`. */
  partition?: string;
  /** How many containers share each GPU or partition. */
  sharing?: { strategy: 'time-sharing' | 'mps'; clients: number };
}

export interface Disk {
  type?: string;
  sizeGb?: number;
  /** How many local SSDs hold the pods' ephemeral storage, in place of the boot disk. */
  localSsds?: number;
  kmsKey?: string;
  confidential?: boolean;
  secondaryImage?: string;
}

export interface FlexStart {
  /** How long each Node runs. Absent means the cloud's longest. */
  maxRunSeconds?: number;
  /** Its Nodes come only through a ProvisioningRequest of the cloud's own class, and all at once. */
  queued?: boolean;
  /** How long to wait for Nodes before the next capacity type is tried. The cloud does not store it. */
  wait?: number;
}

/** What a pool is, in the terms that decide whether a workload can run on it. */
export interface PoolShape {
  offering: Offering;
  /** Of a flex-start pool, the most that it can have. */
  nodeCount: number;
  /** Present when that is its capacity type. */
  flexStart?: FlexStart;
  accelerator?: Accelerator;
  /** Absent on single-host slices and most GPU pools. */
  placement?: { type: 'compact' } | { type: 'policy'; name: string };
  /** Node labels that we set, ownership included. The cloud adds its own to the Nodes. */
  labels: Labels;
  taints: Taint[];
  serviceAccount?: string;
  networks?: { network: string; subnetwork: string }[];
  /** Read back from a cloud, it has only the sizes that are not the default. */
  disk?: Disk;
}

/** Everything that a create call needs but the name. */
export interface PoolSpec extends PoolShape {
  /** GKE only. */
  secureBoot?: boolean;
  networkTags?: string[];
  node?: NodeOptions;
  /** Billing tags: resource labels on GKE, tags on AKS. */
  tags?: Labels;
  maxPodsPerNode?: number;
  /** AKS only. */
  osSku?: 'Ubuntu' | 'AzureLinux';
  /** AKS only. One that is left out is the system pool's. */
  subnetId?: string;
  podSubnetId?: string;
}

/** `degraded` is GKE's RUNNING_WITH_ERROR; `unknown` is any state that we have no name for. */
export type PoolState =
  'provisioning' | 'running' | 'degraded' | 'reconciling' | 'stopping' | 'errored' | 'unknown';

export const isChanging = (
  state: PoolState | undefined,
): state is 'provisioning' | 'reconciling' | 'stopping' =>
  state === 'provisioning' || state === 'reconciling' || state === 'stopping';

/** A pool as the cloud reports it. It may be anybody's. */
export interface CloudPool extends PoolShape {
  name: string;
  state: PoolState;
  /** The cloud is upgrading its machines, and deletes each Node before it registers it again. */
  upgrading?: boolean;
  /** The cloud is repairing a host. Asked only of a degraded pool, and only when repairs are on. */
  repairing?: boolean;
  /** The cluster autoscaler resizes it. Of ours, only flex-start pools are. */
  autoscaled?: boolean;
  /** Why it is errored or degraded, when the cloud says. */
  fault?: Fault;
}

/** Cloud errors, named for the caller's next move. */
export type FaultKind =
  /** Try another offering, or later. */
  | 'Stockout'
  /** Try an offering outside the quota, or later. */
  | 'Quota'
  /** Repeating the request cannot help; wait for the workload to change. */
  | 'Invalid'
  /** An operator has to supply something (a policy, a permission, IP space); say so and retry slowly. */
  | 'Blocked'
  /** Conflicts, rate limits, outages, and whatever we do not know: retry with backoff. */
  | 'Transient';

export const isScarcity = (kind: string | undefined): kind is 'Stockout' | 'Quota' =>
  kind === 'Stockout' || kind === 'Quota';

export interface Fault {
  kind: FaultKind;
  /** Safe for Events and history: short, with no credentials, headers or query strings. */
  message: string;
  /** What a quota covers in its region: all spot machines, one family at one capacity type, or everything. */
  quotaScope?: 'spot' | 'family' | 'region';
  retryAfterMs?: number;
  /** A rate limit or another operation is in the way, which says nothing about an offering. */
  busy?: true;
}

export const describeOffering = ({ capacity, machineType, zone, reservation }: Offering): string =>
  `${reservation ? `reservation ${reservation}` : capacity} ${machineType}${zone ? ` in ${zone}` : ''}`;

export const describeShape = ({ nodeCount, offering, accelerator }: PoolShape): string =>
  `${nodeCount} x ${offering.machineType}${accelerator?.topology ? ` (${accelerator.topology})` : ''}`;

export const chipsOf = ({ nodeCount, accelerator }: PoolShape): number =>
  nodeCount * (accelerator?.perNode ?? 0);
