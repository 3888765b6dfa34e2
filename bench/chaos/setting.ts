// The cluster that a run takes place in: the workers' settings, the limits, and pools that are not ours.
import type { Env } from '../../sandbox/child.ts';
import type { CloudOptions, Seed } from '../../sandbox/cloud/index.ts';
import type { Limit } from './evidence.ts';

export type Provider = CloudOptions['provider'];

export const NAMESPACES = ['red', 'green', 'blue'] as const;
/** A namespace whose limit is no chips. */
export const CAPPED = 'grey';
export const NOTICE = 6000;
export const PARTIAL_TIMEOUT = 8000;
export const TPU = 'tpu-v6e-slice';
export const UNLIMITED_TPU = 'tpu-v5-lite-podslice';
export const OTHER_TPU = 'tpu-v5p-slice';
export const GPU = 'nvidia-l4';

/** On the pods of every other kind than JobSet, so that the checker knows whose they are without asking `domain/`. */
export const WORKLOAD_LABEL = 'example.com/workload';

/** Not the JobSets' GPU, whose pods would land on the claims' Nodes. */
export const CLAIM_MACHINES = {
  gke: { machineType: 'a2-highgpu-1g', accelerator: 'nvidia-tesla-a100' },
  aks: { machineType: 'Standard_NC24ads_A100_v4', accelerator: 'nvidia-a100-80gb' },
};

export const POOL_CLASS = {
  apiVersion: 'poolwright.dev/v1alpha1',
  kind: 'PoolClass',
  metadata: { name: 'default' },
  spec: {},
};

/** Tight enough that this many workloads often queue, and wide enough for the largest of them. */
export function limitsFor(provider: Provider, atOnce: number): Limit[] {
  const share = (chipsEach: number, least: number): number => Math.max(least, Math.round(chipsEach * atOnce));
  if (provider === 'aks') return [{ ...CLAIM_MACHINES.aks, chips: share(0.7, 2) }];
  return [
    { ...CLAIM_MACHINES.gke, chips: share(0.3, 2) },
    { accelerator: GPU, chips: share(0.5, 6) },
    { accelerator: OTHER_TPU, chips: share(0.8, 16) },
    { accelerator: TPU, chips: share(5, 48) },
    { namespace: CAPPED, accelerator: TPU, chips: 0 },
    ...NAMESPACES.map((namespace) => ({ namespace, accelerator: TPU, chips: share(2, 32) })),
  ];
}

/** Waits that take minutes in production take seconds here, so that a run goes through all of them. */
export const settingsFor = (limits: Limit[]): Env => ({
  WORKLOAD_KINDS: '*',
  POD_RESOURCE_TYPE: 'google.com/tpu,nvidia.com/gpu',
  CHIP_LIMITS: limits
    .map(({ namespace, accelerator, chips }) => `${namespace ? `${namespace}/` : ''}${accelerator}=${chips}`)
    .join(),
  NODE_MIN_LIFESPAN: '1s',
  NODEPOOL_DELETION_DELAY: '2s',
  KUEUE_REQUEUE_HOLD: '15s',
  FLEX_START_WAIT: '6s',
  NODE_REPAIR_AFTER: '6s',
  CLOUD_POLL_INTERVAL: '300ms',
  CLOUD_CALL_TIMEOUT: '4s',
  CAPACITY_RETRY_INITIAL: '1s',
  CAPACITY_RETRY_MAX: '3s',
  OFFERING_COOLDOWN: '4s',
  PARTIAL_CAPACITY_TIMEOUT: `${PARTIAL_TIMEOUT}ms`,
  INTERRUPTION_NOTICE: `${NOTICE}ms`,
  INTERRUPTION_REPLACE_AFTER: '8s',
  CLAIM_REGISTRATION_TIMEOUT: '40s',
  CLAIM_INITIALIZATION_TIMEOUT: '40s',
  GC_INTERVAL: '10s',
  GC_GRACE: '2s',
  WATCH_TIMEOUT: '5s',
});

/** Each looks abandoned, and lacks one thing that a delete needs. */
export function baitFor(provider: Provider): Seed[] {
  const elsewhere = { 'poolwright.dev/cluster-uid': 'another-cluster', 'poolwright.dev/created': '1' };
  const jobSet = {
    'google.com/tpu-provisioner-jobset-name': 'gone',
    'google.com/tpu-provisioner-jobset-namespace': 'red',
  };
  const managed = { 'google.com/nodepool-manager': 'tpu-provisioner' };
  const labels: Record<string, Seed['labels']> = {
    plain: {},
    theirclaim: { ...elsewhere, 'poolwright.dev/nodeclaim': 'theirclaim' },
    ...(provider === 'aks'
      ? { halfkaito: { 'kaito.sh/workspace': 'gone' } }
      : { theirslice: { ...elsewhere, ...managed, ...jobSet }, unmanaged: jobSet, ownerless: managed }),
  };
  return Object.entries(labels).map(([name, labels]) => ({
    name,
    labels,
    taints: [{ key: 'example.com/bait', value: 'true', effect: 'NoSchedule' }],
  }));
}
