// What one pool costs, with its share of its owner and of `capacity`. Counts do not depend on the machine.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { inParallel } from '../../activities/parallel.ts';
import { groupBy } from '../../domain/list.ts';
import { completeJobSet } from '../../sandbox/jobset/actions.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Figure } from '../figure.ts';
import { alone, PATIENT, times, withRig } from '../rig.ts';

const POOLS = 10;
const CREATE_MS = 5000;
const SETTLE_MS = 3000;
const QUEUED_MINUTES = 3;
const NO_SWEEP = { GC_INTERVAL: '8760h' };

const TARGETS = { 'workflow tasks': 10, 'history events': 60, 'Kubernetes requests': 15, 'cloud calls': 3 };

interface Recorded {
  events: number;
  signals: number;
  /** The worker of each. */
  tasks: string[];
}

/** Since then, in every run but the collector's, whose cost does not depend on pools coming and going. */
async function recorded({ workflow }: Client, since: number, except?: RegExp): Promise<Recorded> {
  const runs = [];
  for await (const run of workflow.list({ query: 'WorkflowType != "collectGarbage"' }))
    if (!except?.test(run.workflowId)) runs.push(run);
  const histories = await inParallel(runs, ({ workflowId, runId }) =>
    workflow.getHandle(workflowId, runId).fetchHistory(),
  );
  const events = histories
    .flatMap((history) => history.events ?? [])
    .filter(({ eventTime: at }) => Number(at?.seconds) * 1000 + Number(at?.nanos) / 1e6 >= since);
  return {
    events: events.length,
    signals: events.filter((event) => event.workflowExecutionSignaledEventAttributes).length,
    tasks: events.flatMap((event) => event.workflowTaskStartedEventAttributes?.identity ?? []),
  };
}

type Cost = Record<keyof typeof TARGETS | 'signals', number> & { tasks: string[] };

const costOfLife = (workers: number): Promise<Cost> =>
  withRig(async (rig) => {
    const { sandbox } = rig;
    const { cloud, kube, temporal } = sandbox;
    const proxy = await sandbox.startProxy();
    const KUBECONFIG = await sandbox.writeKubeconfig({ server: proxy.url });
    const env = { KUBECONFIG, NODE_MIN_LIFESPAN: '0s', ...NO_SWEEP };
    await Promise.all(times(workers - 1, () => rig.startWorker(env)));
    await rig.warmWorker(env);
    cloud.setTimings({ createMs: CREATE_MS });

    const [since, earlierRequests] = [Date.now(), proxy.requests.length];
    const submitting = rig.submit(times(POOLS, (index) => alone(`job${index}`)));
    await rig.timeUntilRunning(POOLS, () => submitting);
    await sleep(SETTLE_MS);
    await inParallel(await submitting, (jobSet) => completeJobSet(kube, jobSet));
    await eventually(() => cloud.pools().length === 0, PATIENT);
    await sleep(SETTLE_MS);

    const requests = proxy.requests.slice(earlierRequests).filter(({ watch }) => !watch);
    const { tasks, events, signals } = await recorded(temporal, since);
    return {
      'workflow tasks': tasks.length / POOLS,
      'history events': events / POOLS,
      'Kubernetes requests': requests.length / POOLS,
      'cloud calls': cloud.ledger.calls().filter(({ at }) => at >= since).length / POOLS,
      signals: signals / POOLS,
      tasks,
    };
  });

export async function life(): Promise<Figure[]> {
  const cost = await costOfLife(1);
  return Object.entries(TARGETS).map(([name, target]) => {
    const each = cost[name as keyof typeof TARGETS];
    return {
      name: `One pool's life: ${name}`,
      measured: each.toFixed(1),
      limit: `at most ${target}`,
      met: each <= target,
    };
  });
}

export async function threeWorkers(): Promise<Figure[]> {
  const [one, three] = [await costOfLife(1), await costOfLife(3)];
  // The server starts some tasks itself, only to fail them.
  const served = three.tasks.filter((identity) => identity.includes('poolwright/'));
  const shares = [...groupBy(served, (worker) => worker).values()].map(({ length }) => length);
  return [
    {
      name: 'Three workers: the workflow tasks of each',
      measured: shares.join(', '),
      limit: 'a sixth or more each',
      met: shares.length === 3 && Math.min(...shares) >= served.length / 6,
    },
    ...(['cloud calls', 'signals'] as const).map((name) => ({
      name: `Three workers: ${name} a pool`,
      measured: three[name].toFixed(1),
      limit: `under twice one worker's ${one[name].toFixed(1)}`,
      met: three[name] < 2 * one[name],
    })),
  ];
}

/** The only turn goes to a create that does not end. The tasks of all the others, and of `capacity`, are counted. */
export const queued = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { cloud, temporal } = rig.sandbox;
    await rig.warmWorker({ CONCURRENCY: '1', ...NO_SWEEP });
    cloud.faults.hold();
    await rig.submit([alone('ahead')]);
    await eventually(() => cloud.pools().length === 1, PATIENT);
    await rig.submit(times(POOLS, (index) => alone(`job${index}`)));
    await sleep(3 * SETTLE_MS);
    const since = Date.now();
    await sleep(QUEUED_MINUTES * 60_000);
    const { tasks } = await recorded(temporal, since, /\/ahead\b/);
    return [
      {
        name: `A pool in the queue: workflow tasks in its first ${QUEUED_MINUTES} min`,
        measured: (tasks.length / POOLS).toFixed(1),
        limit: 'none',
        met: tasks.length === 0,
      },
    ];
  });
