import { isTrue } from '../../domain/kubernetes.ts';
import { provisioningRequests } from '../../kubernetes/resources.ts';
import { submitJobSet } from '../../sandbox/jobset/actions.ts';
import { QueuedJobSet } from '../../sandbox/kueue/queued-job-set.ts';
import { eventually } from '../../sandbox/wait.ts';
import { submitWorkload } from '../../sandbox/workloads/index.ts';
import type { Burst } from '../burst.ts';
import { alone, PATIENT, times } from '../rig.ts';

const HOSTS = 2;
const TPU_HOST = { machineType: 'ct6e-standard-4t' };

const slices = (count: number): Pick<Burst, 'pools' | 'pods'> => ({
  pools: times(count, () => ({
    initialNodeCount: HOSTS,
    config: TPU_HOST,
    placementPolicy: { type: 'COMPACT', tpuTopology: '2x4' },
  })),
  pods: count * HOSTS,
});

export const oneJobSet = (count: number, target: number): Burst => ({
  title: `${count} slices of one JobSet`,
  target,
  ...slices(count),
  submit: (rig) => rig.submit([{ name: 'big', slices: count }]),
});

/** They all want the same shape, so they take each other's pools. */
export const likeJobSets = (count: number, target: number): Burst => ({
  title: `${count} JobSets`,
  target,
  ...slices(count),
  submit: (rig) => rig.submit(times(count, (index) => ({ name: `job-${index}` }))),
});

/** A JobSet for each host, which is the most workflows that so many hosts can have. */
export function oneHostJobSets(count: number): Burst {
  const all = times(count, (index) => alone(`job${index}`));
  return {
    title: `${count} one-host JobSets`,
    target: 1.25,
    pools: all.map(({ nodeSelector: labels }) => ({ initialNodeCount: 1, config: { ...TPU_HOST, labels } })),
    pods: count,
    submit: (rig) => rig.submit(all),
  };
}

const ONE_GPU = {
  machineType: 'g2-standard-4',
  oauthScopes: ['https://www.googleapis.com/auth/devstorage.read_only'],
  accelerators: [
    {
      acceleratorType: 'nvidia-l4',
      acceleratorCount: 1,
      gpuDriverInstallationConfig: { gpuDriverVersion: 'LATEST' },
    },
  ],
};

export const gpuJob: Burst = {
  title: '500 one-GPU pods of one Job',
  target: 1.25,
  pools: [{ initialNodeCount: 500, config: ONE_GPU }],
  pods: 500,
  env: { WORKLOAD_KINDS: 'JobSet,Job', POD_RESOURCE_TYPE: 'google.com/tpu,nvidia.com/gpu' },
  submit: ({ sandbox }) => submitWorkload(sandbox.kube, 'Job', { name: 'wide', gpu: 'nvidia-l4', pods: 500 }),
};

export const leaderWorkerSet: Burst = {
  title: '64 LeaderWorkerSet groups',
  target: 1.25,
  ...slices(64),
  env: { WORKLOAD_KINDS: 'JobSet,LeaderWorkerSet' },
  crds: ['LeaderWorkerSet'],
  submit: ({ sandbox }) => submitWorkload(sandbox.kube, 'LeaderWorkerSet', { name: 'serve', replicas: 64 }),
};

export const behindKueue: Burst = {
  title: "64 slices behind Kueue's check",
  target: 1.25,
  ...slices(64),
  crds: ['ProvisioningRequest', 'Workload'],
  async submit({ sandbox: { kube } }, made) {
    const jobSet = await submitJobSet(kube, { name: 'queued', slices: 64, suspend: true });
    const queued = await QueuedJobSet.of(kube, jobSet);
    const { metadata } = await queued.ask();
    const isProvisioned = async (): Promise<boolean> =>
      isTrue((await kube.get(provisioningRequests, metadata)) ?? {}, 'Provisioned');
    await (made ?? eventually(isProvisioned, { ...PATIENT, interval: 200 }));
    await queued.admit();
  },
};
