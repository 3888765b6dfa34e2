import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../kubernetes/resources.ts';
import { inParallel } from '../../activities/parallel.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { WorkerProcess } from '../../sandbox/worker-process.ts';
import { figuresOf, limitOf, serve } from '../burst.ts';
import { seconds, under, type Figure } from '../figure.ts';
import { cpuSecondsOf, memoryOf } from '../process.ts';
import { PATIENT, times, withRig } from '../rig.ts';
import { oneHostJobSets } from './bursts.ts';
import { timeCommand } from './commands.ts';

const IDLE_MS = 120_000;
const SETTLE_MS = 15_000;
/** Garbage collection alone moves a worker's size by about this much. */
const NOISE_MB = 10;

export const footprint = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { sandbox } = rig;
    await Promise.all([sandbox.installCrd('LeaderWorkerSet'), sandbox.installCrd('RayCluster')]);
    // With every kind on, the API server cannot filter pods, and the worker is sent them all.
    const env = { WORKLOAD_KINDS: '*' };
    const settled = async (worker: WorkerProcess): Promise<number> =>
      sleep(SETTLE_MS).then(() => memoryOf(worker));
    const worker = await rig.warmWorker(env);
    const idle = await settled(worker);
    const spec = { schedulerName: 'nobody', containers: [{ name: 'app', image: 'example.com/app' }] };
    await inParallel(
      times(10_000, (index) => `unrelated-${index}`),
      (name) => sandbox.kube.create(pods, { metadata: { name, namespace: 'default' }, spec }),
    );
    const watched = await settled(worker);
    await worker.stop();
    const listed = await settled(await rig.warmWorker(env));
    return [
      under('Worker memory, idle', idle, 200, 'MB'),
      under('Worker memory, growth as 10,000 unrelated pods are made', watched - idle, NOISE_MB, 'MB'),
      under('Worker memory, growth when it starts among them', listed - idle, NOISE_MB, 'MB'),
    ];
  });

/** The events in all the histories that are open. */
async function historyEvents({ temporal }: Sandbox): Promise<number> {
  const ids: string[] = [];
  const query = 'ExecutionStatus = "Running" AND WorkflowType != "collectGarbage"';
  for await (const { workflowId } of temporal.workflow.list({ query })) ids.push(workflowId);
  const lengths = await inParallel(
    ids,
    async (id) => (await temporal.workflow.getHandle(id).describe()).historyLength,
  );
  return lengths.reduce((sum, length) => sum + length, 0);
}

async function untilStill(sandbox: Sandbox): Promise<void> {
  let events = -1;
  await eventually(async () => events === (events = await historyEvents(sandbox)), {
    ...PATIENT,
    interval: SETTLE_MS,
  });
}

export async function scale(): Promise<Figure[]> {
  const hundred = await withRig((rig) => serve(rig, oneHostJobSets(100)));
  const burst = oneHostJobSets(1000);
  const limit = await limitOf(burst);
  return withRig(async (rig) => {
    const { sandbox } = rig;
    const thousand = await serve(rig, burst);
    const { worker } = thousand;
    const figures = await figuresOf(rig, burst, thousand, limit);
    await untilStill(sandbox);
    const memory = memoryOf(worker);
    const [events, cpu, calls] = [
      await historyEvents(sandbox),
      await cpuSecondsOf(worker),
      sandbox.cloud.ledger.calls().length,
    ];
    await sleep(IDLE_MS);
    const percent = (((await cpuSecondsOf(worker)) - cpu) * 100_000) / IDLE_MS;
    const idleCalls = sandbox.cloud.ledger.calls().slice(calls);
    const grown = (await historyEvents(sandbox)) - events;
    const sweeps = IDLE_MS / 60_000;
    function linear(program: string): Figure {
      const [small = NaN, large = NaN] = [hundred, thousand].map((each) => each.cpu.get(program));
      return {
        name: `100 against 1,000 JobSets: CPU seconds, ${program}`,
        measured: `${small.toFixed(0)} and ${large.toFixed(0)}, ${(large / small).toFixed(1)} times`,
        limit: 'at most 11 times',
        met: large <= small * 11,
      };
    }
    return [
      ...figures,
      linear('worker'),
      linear('Temporal'),
      {
        name: '1,000 idle pools: history events in 2 min',
        measured: String(grown),
        limit: 'none',
        met: grown === 0,
      },
      {
        name: '1,000 idle pools: cloud calls in 2 min',
        measured: String(idleCalls.length),
        limit: `${sweeps} lists by the sweep`,
        met: idleCalls.length <= sweeps && idleCalls.every(({ verb }) => verb === 'list'),
      },
      under("1,000 idle pools: the worker's CPU", percent, 1, '% of a core'),
      under('Worker memory, 1,000 pools', Math.max(memory, memoryOf(worker)), 350, 'MB'),
      {
        name: '1,000 pools: poolwright status',
        measured: seconds(await timeCommand(['status'], sandbox.env)),
        limit: '',
      },
    ];
  });
}
