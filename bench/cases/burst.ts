import pLimit from 'p-limit';
import { VARIABLES } from '../../domain/settings/variables.ts';
import { jobSets } from '../../kubernetes/resources.ts';
import type { SimulatedCloud } from '../../sandbox/cloud/index.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { eventually } from '../../sandbox/wait.ts';
import { seconds, type Figure } from '../figure.ts';
import { PATIENT, times, withRig } from '../rig.ts';

const CREATE_MS = 20_000;
const HOSTS = 2;
/** The default of CONCURRENCY, so that the limit obeys the same cap as the worker. */
const OPERATION_CAP = Number(VARIABLES.CONCURRENCY.default);

/** The best that any provisioner could do: it knows the pools beforehand, and sees each finish at once. */
async function createDirectly(cloud: SimulatedCloud, slices: number): Promise<void> {
  const { GCP_PROJECT_ID = '', GCP_CLUSTER_LOCATION = '', GCP_CLUSTER = '' } = cloud.env;
  const url = `${cloud.url}/v1/projects/${GCP_PROJECT_ID}/locations/${GCP_CLUSTER_LOCATION}/clusters/${GCP_CLUSTER}/nodePools`;
  await pLimit(OPERATION_CAP).map(
    times(slices, (index) => `direct-${index}`),
    async (name) => {
      const nodePool = {
        name,
        initialNodeCount: HOSTS,
        locations: [cloud.zones[0]],
        config: { machineType: 'ct6e-standard-4t' },
        placementPolicy: { type: 'COMPACT', tpuTopology: '2x4' },
      };
      const ready = new Promise<void>((resolve) =>
        cloud.ledger.listen((entry) => {
          if (entry.type === 'ready' && entry.pool === name) resolve();
        }),
      );
      const response = await fetch(url, {
        method: 'POST',
        headers: { authorization: 'Bearer bench', 'content-type': 'application/json' },
        body: JSON.stringify({ nodePool }),
      });
      if (!response.ok) throw new Error(await response.text());
      await ready;
    },
  );
}

async function burst(
  title: string,
  workloads: JobSetOptions[],
  slices: number,
  target: number,
  maxCalls?: number,
): Promise<Figure[]> {
  const { took: limit, cpu: bareCpu } = await withRig((rig) => {
    rig.sandbox.cloud.setTimings({ createMs: CREATE_MS });
    return rig.timeUntilRunning(slices * HOSTS, () =>
      Promise.all([rig.submit(workloads), createDirectly(rig.sandbox.cloud, slices)]),
    );
  });

  return withRig(async (rig) => {
    const { cloud, kube } = rig.sandbox;
    await rig.warmWorker();
    cloud.setTimings({ createMs: CREATE_MS });
    const [startedAt, earlierCalls] = [Date.now(), cloud.ledger.calls().length];
    const { took, cpu } = await rig.timeUntilRunning(slices * HOSTS, () => rig.submit(workloads));
    await eventually(() => cloud.pools().every(({ state }) => state !== 'provisioning'), PATIENT);

    const calls = (cloud.ledger.calls().length - earlierCalls) / slices;
    const accepted = cloud.ledger
      .lives()
      .map(({ acceptedAt }) => acceptedAt - startedAt)
      .filter((after) => after >= 0);
    const firstWave = Math.max(...accepted.filter((after) => after < CREATE_MS));
    const failed = (await kube.list(jobSets)).filter(({ status }) => status?.terminalState).length;
    return [
      {
        name: `${title}: until all pods run`,
        measured: `${seconds(took)}, ${(took / limit).toFixed(2)} times`,
        limit: `${target} times ${seconds(limit)}`,
        met: took <= limit * target,
      },
      { name: `${title}: CPU seconds`, measured: cpu, limit: bareCpu },
      { name: `${title}: until the first wave of creates is sent`, measured: seconds(firstWave), limit: '' },
      {
        name: `${title}: pools made, workloads failed`,
        measured: `${accepted.length}, ${failed}`,
        limit: `${slices} needed, none failed`,
        met: failed === 0,
      },
      {
        name: `${title}: cloud calls a pool`,
        measured: calls.toFixed(2),
        limit: maxCalls ? `at most ${maxCalls}` : '',
        met: maxCalls ? calls <= maxCalls : undefined,
      },
    ];
  });
}

export const oneJobSet = (): Promise<Figure[]> =>
  burst('64 slices, one JobSet', [{ name: 'big', slices: 64 }], 64, 1.1, 3);

/** They all want the same shape, so they take each other's pools. */
export const manyJobSets = (): Promise<Figure[]> =>
  burst(
    '64 slices, 64 JobSets',
    times(64, (index) => ({ name: `job-${index}` })),
    64,
    1.15,
    3,
  );

export const overTheCap = (): Promise<Figure[]> =>
  burst('256 slices, one JobSet', [{ name: 'huge', slices: 256 }], 256, 1.25);

export const queueOfJobSets = (): Promise<Figure[]> =>
  burst(
    '300 slices, 300 JobSets',
    times(300, (index) => ({ name: `job-${index}` })),
    300,
    1.25,
  );
