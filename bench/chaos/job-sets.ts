import { pods } from '../../kubernetes/resources.ts';
import { isDeleting, qualifiedName, type JobSet, type Pod } from '../../domain/kubernetes.ts';
import { JOBSET_UID, KEEP_WARM } from '../../domain/labels.ts';
import * as actions from '../../sandbox/jobset/actions.ts';
import { RESTART_ATTEMPT } from '../../sandbox/jobset/api.ts';
import { tpuJobSet, type JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Dice } from './dice.ts';
import { GPU, NAMESPACES } from './setting.ts';
import type { Stage } from './stage.ts';

const ONE_HOST = { topology: '2x2' };
const TWO_HOSTS = { topology: '2x4' };
const ONE_GPU = {
  pods: 1,
  limits: { 'nvidia.com/gpu': 1 },
  nodeSelector: {
    'cloud.google.com/gke-accelerator': GPU,
    'cloud.google.com/gke-tpu-accelerator': undefined,
    'cloud.google.com/gke-tpu-topology': undefined,
  },
};

/** One JobSet's story: it runs, perhaps restarts or is suspended, ends, and may be submitted again. */
export async function playJobSet(stage: Stage, dice: Dice, name: string): Promise<void> {
  const { kube } = stage.sandbox;
  const namespace = dice.pick(NAMESPACES);
  let options = { name, namespace, ...randomJobSet(stage, dice, name) };
  for (;;) {
    const jobSet = await stage.create<JobSet>(tpuJobSet(options));
    const act = (action: (client: typeof kube, target: JobSet) => Promise<void>): Promise<void> => {
      stage.say(`${action.name} ${namespace}/${name}`);
      return eventually(() => action(kube, jobSet));
    };
    stage.say(`submitted ${JSON.stringify(options)}`);

    // Some are given up while their pools are being made.
    if (dice.chance(0.1)) await dice.wait(200, 4000);
    else if (!(await live(stage, dice, jobSet, act))) return;

    const bare = dice.chance(0.1) && (await addBarePod(stage, jobSet));
    await act(dice.pick([actions.completeJobSet, actions.failJobSet, actions.deleteJobSet]));
    await dice.wait(0, bare ? 8000 : 1500);
    if (bare) await eventually(() => kube.delete(pods, bare.metadata));

    if (!dice.chance(0.2)) return;
    await act(actions.deleteJobSet);
    if (dice.chance(0.3)) options = { name, namespace, ...randomJobSet(stage, dice, name) };
  }
}

/** Resolves to whether the JobSet ran each time that it should have. */
async function live(
  stage: Stage,
  dice: Dice,
  jobSet: JobSet,
  act: (action: typeof actions.restartJobSet) => Promise<void>,
): Promise<boolean> {
  const key = qualifiedName(jobSet.metadata);
  const old = new Set<string>();
  for (;;) {
    const runs = (): boolean =>
      runningPods(stage, jobSet).filter((uid) => !old.has(uid)).length >= actions.podCount(jobSet.spec);
    if (!(await stage.demand(`JobSet ${key}`, runs))) return false;
    await dice.wait(200, 2500);
    if (!dice.chance(0.25)) return true;

    for (const uid of runningPods(stage, jobSet)) old.add(uid);
    if (dice.chance(0.5)) await act(actions.restartJobSet);
    else {
      await act(actions.suspendJobSet);
      await stage.until(`the pods of JobSet ${key} to stop`, () => runningPods(stage, jobSet).length === 0);
      // On either side of the deletion delay.
      await dice.wait(0, 4000);
      await act(actions.resumeJobSet);
    }
  }
}

/** The UIDs of the running pods of its current attempt. */
export function runningPods({ witness }: Stage, { metadata }: JobSet): string[] {
  const attempt = String(witness.jobSets.get(qualifiedName(metadata))?.status?.restarts ?? 0);
  return [...witness.pods.values()]
    .filter((pod) => pod.status?.phase === 'Running' && !isDeleting(pod))
    .filter(
      ({ metadata: { labels = {} } }) =>
        labels[JOBSET_UID] === metadata.uid && labels[RESTART_ATTEMPT] === attempt,
    )
    .map((pod) => pod.metadata.uid);
}

/** A pod of no JobSet, which takes a host as soon as one is free. */
const addBarePod = (stage: Stage, { metadata, spec }: JobSet): Promise<Pod> =>
  stage.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace: metadata.namespace, name: `bare-${metadata.uid}` },
    spec: spec.replicatedJobs?.[0]?.template.spec.template.spec,
  });

export const randomHardware = (dice: Dice): Omit<JobSetOptions, 'name'> => ({
  ...dice.pick([ONE_HOST, ONE_HOST, ONE_HOST, TWO_HOSTS, ONE_GPU]),
  slices: dice.pick([1, 1, 1, 2, 2, 3]),
  shutdownSeconds: dice.pick([0, 0, 0, 6]),
  maxRestarts: 1000,
});

function randomJobSet({ sandbox }: Stage, dice: Dice, name: string): Omit<JobSetOptions, 'name'> {
  const options: Omit<JobSetOptions, 'name'> = {
    ...randomHardware(dice),
    annotations: {
      ...(dice.chance(0.2) && { [KEEP_WARM]: `${dice.between(3, 10)}s` }),
      ...(dice.chance(0.3) && { 'poolwright.dev/zones': dice.deal(sandbox.cloud.zones, 2).join() }),
    },
  };
  // The others can land on each other's pools.
  if (dice.chance(0.6)) options.nodeSelector = { ...options.nodeSelector, 'example.com/only-for': name };
  const roll = dice.roll();
  if (roll < 0.3) {
    options.annotations = { ...options.annotations, 'poolwright.dev/capacity': 'spot,on-demand' };
    options.tolerations = [{ key: 'cloud.google.com/gke-spot', operator: 'Exists' }];
  } else if (roll < 0.5) {
    const capacity = dice.pick(['flex-start', 'flex-start,on-demand']);
    options.annotations = { ...options.annotations, 'poolwright.dev/capacity': capacity };
  }
  return options;
}
