// Much work at once, with a worker and without one.
import { jobSets } from '../kubernetes/resources.ts';
import type { Env } from '../sandbox/child.ts';
import type { CustomKind } from '../sandbox/control-plane/crds.ts';
import { eventually } from '../sandbox/wait.ts';
import type { WorkerProcess } from '../sandbox/worker-process.ts';
import { createDirectly } from './direct.ts';
import { seconds, type Figure } from './figure.ts';
import { describeCpu } from './process.ts';
import { PATIENT, withRig, type Rig, type Span } from './rig.ts';

const CREATE_MS = 20_000;

export interface Burst {
  title: string;
  /** In multiples of the limit. */
  target: number;
  /** What it needs, as GKE describes a pool. */
  pools: object[];
  pods: number;
  env?: Env;
  crds?: CustomKind[];
  /** With no worker, `made` says when the pools are ready. */
  submit: (rig: Rig, made?: Promise<void>) => Promise<unknown>;
}

export const limitOf = ({ pools, pods, submit, crds }: Burst): Promise<Span> =>
  withRig((rig) => {
    rig.sandbox.cloud.setTimings({ createMs: CREATE_MS });
    return rig.timeUntilRunning(pods, () => {
      const made = createDirectly(rig.sandbox.cloud, pools);
      return Promise.all([submit(rig, made), made]);
    });
  }, crds);

export interface Served extends Span {
  worker: WorkerProcess;
  startedAt: number;
}

export async function serve(rig: Rig, { pods, submit, env }: Burst): Promise<Served> {
  const { cloud } = rig.sandbox;
  const worker = await rig.warmWorker(env);
  cloud.setTimings({ createMs: CREATE_MS });
  const startedAt = Date.now();
  const span = await rig.timeUntilRunning(pods, () => submit(rig));
  await eventually(() => cloud.pools().every(({ state }) => state !== 'provisioning'), PATIENT);
  return { ...span, worker, startedAt };
}

export async function figuresOf(
  { sandbox: { cloud, kube } }: Rig,
  { title, target, pools }: Burst,
  { took, cpu, startedAt }: Served,
  limit: Span,
): Promise<Figure[]> {
  const calls = cloud.ledger.calls().filter(({ at }) => at >= startedAt).length;
  const accepted = cloud.ledger
    .lives()
    .map(({ acceptedAt }) => acceptedAt - startedAt)
    .filter((after) => after >= 0);
  const firstWave = accepted.filter((after) => after < Math.min(...accepted) + CREATE_MS);
  const failed = (await kube.list(jobSets)).filter(({ status }) => status?.terminalState).length;
  return [
    {
      name: 'until all pods run',
      measured: `${seconds(took)}, ${(took / limit.took).toFixed(2)} times`,
      limit: `${target} times ${seconds(limit.took)}`,
      met: took <= limit.took * target,
    },
    { name: 'CPU seconds', measured: describeCpu(cpu), limit: describeCpu(limit.cpu) },
    { name: 'until the first wave of creates is sent', measured: seconds(Math.max(...firstWave)), limit: '' },
    {
      name: 'pools made, workloads failed',
      measured: `${accepted.length}, ${failed}`,
      limit: `${pools.length} needed, none failed`,
      met: failed === 0,
    },
    { name: 'cloud calls a pool', measured: (calls / pools.length).toFixed(2), limit: '' },
  ].map((figure) => ({ ...figure, name: `${title}: ${figure.name}` }));
}

export const measure = (burst: Burst) => async (): Promise<Figure[]> => {
  const limit = await limitOf(burst);
  return withRig(async (rig) => figuresOf(rig, burst, await serve(rig, burst), limit), burst.crds);
};
