// What one pool's whole life costs, with its share of its owner and of `capacity`. Counts do not depend on the machine.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { inParallel } from '../../activities/parallel.ts';
import { completeJobSet } from '../../sandbox/jobset/actions.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Figure } from '../figure.ts';
import { alone, PATIENT, times, withRig } from '../rig.ts';

const POOLS = 10;
const CREATE_MS = 5000;
const SETTLE_MS = 3000;

/** Over every run so far but the collector's, whose cost does not depend on pools coming and going. */
async function histories({ workflow }: Client): Promise<{ events: number; tasks: number }> {
  const runs = [];
  for await (const run of workflow.list({ query: 'WorkflowType != "collectGarbage"' })) runs.push(run);
  const all = await inParallel(runs, ({ workflowId, runId }) =>
    workflow.getHandle(workflowId, runId).fetchHistory(),
  );
  const events = all.flatMap((history) => history.events ?? []);
  return {
    events: events.length,
    tasks: events.filter((event) => event.workflowTaskStartedEventAttributes).length,
  };
}

export const life = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { sandbox } = rig;
    const { cloud, kube, temporal } = sandbox;
    const proxy = await sandbox.startProxy();
    const KUBECONFIG = await sandbox.writeKubeconfig({ server: proxy.url });
    await rig.warmWorker({ KUBECONFIG, NODE_MIN_LIFESPAN: '0s', GC_INTERVAL: '8760h' });
    cloud.setTimings({ createMs: CREATE_MS });
    const count = async (): Promise<Record<string, number>> => {
      const { tasks, events } = await histories(temporal);
      return {
        'workflow tasks': tasks,
        'history events': events,
        'Kubernetes requests': proxy.requests.filter(({ watch }) => !watch).length,
        'cloud calls': cloud.ledger.calls().length,
      };
    };

    const before = await count();
    const submitting = rig.submit(times(POOLS, (index) => alone(`job${index}`)));
    await rig.timeUntilRunning(POOLS, () => submitting);
    await sleep(SETTLE_MS);
    await inParallel(await submitting, (jobSet) => completeJobSet(kube, jobSet));
    await eventually(() => cloud.pools().length === 0, PATIENT);
    await sleep(SETTLE_MS);
    const after = await count();

    const targets = {
      'workflow tasks': 10,
      'history events': 60,
      'Kubernetes requests': 15,
      'cloud calls': 3,
    };
    return Object.entries(targets).map(([name, target]) => {
      const each = ((after[name] ?? NaN) - (before[name] ?? NaN)) / POOLS;
      return {
        name: `One pool's life: ${name}`,
        measured: each.toFixed(1),
        limit: `at most ${target}`,
        met: each <= target,
      };
    });
  });
