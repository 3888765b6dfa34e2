import { setTimeout as sleep } from 'node:timers/promises';
import { jobSets, pods } from '../../kubernetes/resources.ts';
import { conditionOf } from '../../domain/kubernetes.ts';
import { KEEP_WARM } from '../../domain/labels.ts';
import type { Verb } from '../../sandbox/cloud/index.ts';
import { completeJobSet, podsOf, submitJobSet, untilRunning } from '../../sandbox/jobset/actions.ts';
import { finishPod } from '../../sandbox/kubelet/pod-status.ts';
import { eventually } from '../../sandbox/wait.ts';
import { poolAt, workflowId } from '../../workflows/ids.ts';
import { seconds, under, type Figure } from '../figure.ts';
import { alone, median, PATIENT, withRig } from '../rig.ts';

const SAMPLES = 20;
const CREATE_MS = 20_000;

/** One JobSet at a time. Each clock starts when a watch of our own sees the change. */
export const reactions = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { kube, cloud } = rig.sandbox;
    // These pools would otherwise wait to be ten seconds old.
    await rig.warmWorker({ NODE_MIN_LIFESPAN: '0s' });
    const unschedulable = await rig.firstSeen(
      pods,
      (pod) => conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable',
    );
    const ended = await rig.firstSeen(jobSets, ({ status }) => Boolean(status?.terminalState));
    const calledAt = (verb: Verb, name: string): Promise<number> =>
      eventually(
        () => cloud.ledger.calls({ verb, pool: (pool) => pool.startsWith(`${name}-`) })[0]?.at ?? false,
        PATIENT,
      );

    const [toCreate, toDelete]: [number[], number[]] = [[], []];
    for (let index = 0; index < SAMPLES; index++) {
      const name = `job${index}`;
      const jobSet = await submitJobSet(kube, alone(name));
      const createdAt = await calledAt('create', name);
      await untilRunning(kube, jobSet, PATIENT);
      await sleep(1200);
      for (const pod of await podsOf(kube, jobSet)) {
        toCreate.push(createdAt - (unschedulable.get(pod.metadata.name) ?? NaN));
        await finishPod(kube, pod);
      }
      toDelete.push((await calledAt('delete', name)) - (ended.get(name) ?? NaN));
      await sleep(1500);
    }
    return [
      under('Unschedulable pod to create call, median', median(toCreate), 80, 'ms'),
      under("JobSet's end to delete call, median", median(toDelete), 150, 'ms'),
    ];
  });

/** The worker that waits on a create is killed, with another standing by. */
export const failover = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { sandbox } = rig;
    const first = await rig.warmWorker();
    sandbox.cloud.faults.hold();
    await submitJobSet(sandbox.kube, alone('held'));
    const { name } = await eventually(() => sandbox.cloud.pools()[0] ?? false, PATIENT);
    const handle = sandbox.temporal.workflow.getHandle(
      workflowId(sandbox.env.CLUSTER_ID ?? '', poolAt(name)),
    );
    const waitsOn = async (pid: number | undefined): Promise<boolean> =>
      ((await handle.describe()).raw.pendingActivities ?? []).some(({ lastWorkerIdentity }) =>
        lastWorkerIdentity?.startsWith(`${String(pid)}@`),
      );
    await eventually(() => waitsOn(first.pid), PATIENT);
    const second = await rig.startWorker();

    const killedAt = Date.now();
    await first.kill();
    await eventually(() => waitsOn(second.pid), PATIENT);
    return [
      under(
        'Worker killed mid-create, to the wait resuming on another',
        (Date.now() - killedAt) / 1000,
        15,
        's',
      ),
    ];
  });

export const warmSlice = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { kube, cloud } = rig.sandbox;
    await rig.warmWorker();
    cloud.setTimings({ createMs: CREATE_MS });
    const run = async (name: string): Promise<number> => {
      const { took } = await rig.timeUntilRunning(2, () =>
        submitJobSet(kube, { name, annotations: { [KEEP_WARM]: '10m' } }),
      );
      await sleep(2000);
      for (const jobSet of await kube.list(jobSets))
        if (jobSet.metadata.name === name) await completeJobSet(kube, jobSet);
      await sleep(3000);
      return took;
    };
    const [cold, warm] = [await run('first'), await run('second')];
    return [
      {
        name: 'Submit to running, on a warm slice',
        measured: seconds(warm),
        limit: `${seconds(cold)} on a cold one`,
      },
    ];
  });
