// The selectors, annotations, resources and taints through which a workload asks for a pool.
import type { Taint } from '../kubernetes.ts';

export const TPU_RESOURCE = 'google.com/tpu';
export const GPU_RESOURCE = 'nvidia.com/gpu';
export const EPHEMERAL_STORAGE = 'ephemeral-storage';

export const TPU_ACCELERATOR = 'cloud.google.com/gke-tpu-accelerator';
export const TPU_TOPOLOGY = 'cloud.google.com/gke-tpu-topology';
export const GPU_ACCELERATOR = 'cloud.google.com/gke-accelerator';
export const GPU_DRIVER = 'cloud.google.com/gke-gpu-driver-version';
export const GPU_PARTITION = 'cloud.google.com/gke-gpu-partition-size';
export const GPU_SHARING = 'cloud.google.com/gke-gpu-sharing-strategy';
export const GPU_CLIENTS = 'cloud.google.com/gke-max-shared-clients-per-gpu';
/** NVIDIA's GPU Feature Discovery sets it, on any cloud. */
export const GPU_PRODUCT = 'nvidia.com/gpu.product';
export const PLACEMENT_GROUP = 'cloud.google.com/gke-placement-group';
export const PLACEMENT_POLICY = 'cloud.google.com/placement-policy-name';

export const SPOT = 'cloud.google.com/gke-spot';
export const PROVISIONING = 'cloud.google.com/gke-provisioning';
export const FLEX_START = 'cloud.google.com/gke-flex-start';
export const QUEUED = 'cloud.google.com/gke-queued';
export const MAX_RUN_SECONDS = 'cloud.google.com/gke-max-run-duration-seconds';
export const RESERVATION_NAME = 'cloud.google.com/reservation-name';
export const RESERVATION_PROJECT = 'cloud.google.com/reservation-project';
export const RESERVATION_AFFINITY = 'cloud.google.com/reservation-affinity';
export const RESERVATION_BLOCK = 'cloud.google.com/reservation-blocks';
export const RESERVATION_SUB_BLOCK = 'cloud.google.com/reservation-subblocks';

export const HOSTNAME = 'kubernetes.io/hostname';
export const ARCH = 'kubernetes.io/arch';

// These hand a pod to another provider of Nodes.
export const COMPUTE_CLASS = 'cloud.google.com/compute-class';
export const SLICE_TOPOLOGY = 'cloud.google.com/gke-tpu-slice-topology';
export const SLICE = 'cloud.google.com/gke-tpu-slice';
export const INJECT_SLICE = 'tpu-provisioner.cloud.google.com/inject-slice-selector';

export const OUR_REQUEST_CLASS = 'node-pools.poolwright.dev';
export const GKE_REQUEST_CLASS = 'queued-provisioning.gke.io';
const REQUEST_PREFIXES = ['autoscaling.x-k8s.io', 'cluster-autoscaler.kubernetes.io'];
export const CONSUMES_REQUEST = REQUEST_PREFIXES.map((prefix) => `${prefix}/consume-provisioning-request`);
export const REQUEST_CLASS = REQUEST_PREFIXES.map((prefix) => `${prefix}/provisioning-class-name`);
/** On the Nodes of a request's pools, so that its pods can select them. */
export const REQUEST_LABEL = 'poolwright.dev/provisioning-request';

/** A pod has one of these when Kueue chooses its Nodes. */
export const KUEUE_TOPOLOGY = [
  'required-topology',
  'preferred-topology',
  'unconstrained-topology',
  'slice-required-topology',
  'slice-required-topology-constraints',
].map((name) => `kueue.x-k8s.io/podset-${name}`);
/** On a pod that Kueue has admitted, the name of its Workload. */
export const KUEUE_WORKLOAD = 'kueue.x-k8s.io/workload';

export const CLASS = 'poolwright.dev/class';
export const ZONES = 'poolwright.dev/zones';
export const CAPACITY = 'poolwright.dev/capacity';
export const MAX_RUN = 'poolwright.dev/max-run-duration';
export const FLEX_START_WAIT = 'poolwright.dev/flex-start-wait';
export const DISABLED = 'tpu-provisioner.cloud.google.com/disable-autoprovisioning';
export const COPY_LABELS = 'tpu-provisioner.cloud.google.com/copy-labels';
export const NETWORKS = 'tpu-provisioner.cloud.google.com/additional-node-networks';
export const SERVICE_ACCOUNT = 'tpu-provisioner.cloud.google.com/node-service-account';

export const SPOT_TAINT: Taint = { key: SPOT, value: 'true', effect: 'NoSchedule' };
export const ARM_TAINT: Taint = { key: ARCH, value: 'arm64', effect: 'NoSchedule' };

/** Under JobSet's node-selector strategy, a Job's pods select this label and tolerate this taint. */
export const NAMESPACED_JOB = 'alpha.jobset.sigs.k8s.io/namespaced-job';
export const ONE_JOB_TAINT: Taint = {
  key: 'alpha.jobset.sigs.k8s.io/no-schedule',
  value: 'true',
  effect: 'NoSchedule',
};
