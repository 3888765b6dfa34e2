import { isTrue, qualifiedName, type JobSet } from '../../domain/kubernetes.ts';
import * as actions from '../../sandbox/jobset/actions.ts';
import { tpuJobSet } from '../../sandbox/jobset/builder.ts';
import { QueuedJobSet } from '../../sandbox/kueue/queued-job-set.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Dice } from './dice.ts';
import { randomHardware, runningPods } from './job-sets.ts';
import { NAMESPACES } from './setting.ts';
import type { Stage } from './stage.ts';

/** A JobSet under Kueue, mostly behind an admission check: it is admitted, may be evicted and admitted again, and ends. */
export async function playQueuedJobSet(stage: Stage, dice: Dice, name: string): Promise<void> {
  const { kube } = stage.sandbox;
  const hardware = randomHardware(dice);
  const nodeSelector = { ...hardware.nodeSelector, 'example.com/only-for': name };
  const options = { ...hardware, name, namespace: dice.pick(NAMESPACES), nodeSelector, suspend: true };
  const jobSet = await stage.create<JobSet>(tpuJobSet(options));
  const queued = await eventually(() => QueuedJobSet.of(kube, jobSet));
  const [key, workload] = [qualifiedName(jobSet.metadata), qualifiedName(queued.workload.metadata)];
  const hasCheck = dice.chance(0.75);
  stage.say(`queued ${hasCheck ? 'behind a check ' : ''}${JSON.stringify(options)}`);
  stage.allowances[workload] = options.slices ?? 1;

  async function evict(): Promise<void> {
    const reason = dice.pick(['PodsReadyTimeout', 'AdmissionCheck', 'Preempted']);
    stage.say(`evict ${key}: ${reason}`);
    await eventually(() => queued.evict(reason, reason === 'Preempted' ? undefined : 3000));
    await stage.until(`the pods of JobSet ${key} to stop`, () => runningPods(stage, jobSet).length === 0);
    await dice.wait(0, 4000);
  }

  /** Resolves to whether it ran. */
  async function attempt(): Promise<boolean> {
    if (hasCheck) {
      const { metadata } = await eventually(() => queued.ask());
      // Some requests are withdrawn while their pools are being made.
      if (dice.chance(0.15)) return dice.wait(200, 4000).then(() => false);
      const isProvisioned = (): boolean =>
        isTrue(stage.witness.requests.get(qualifiedName(metadata)) ?? {}, 'Provisioned');
      if (!(await stage.demand(`ProvisioningRequest ${qualifiedName(metadata)}`, isProvisioned)))
        return false;
    }
    await eventually(() => queued.admit());
    const runs = (): boolean => runningPods(stage, jobSet).length >= actions.podCount(jobSet.spec);
    return stage.demand(`JobSet ${key}`, runs);
  }

  let ran = await attempt();
  while (!stage.stuck && dice.chance(0.4)) {
    await dice.wait(200, 2500);
    await evict();
    ran = await attempt();
  }
  await dice.wait(200, 2500);
  stage.say(`end ${key}`);
  if (ran && dice.chance(0.6)) {
    await eventually(() => actions.completeJobSet(kube, jobSet));
    await eventually(() => queued.finish());
  } else await eventually(() => actions.deleteJobSet(kube, jobSet));
}
