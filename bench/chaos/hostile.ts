import { jobSets } from '../../kubernetes/resources.ts';
import { qualifiedName, type JobSet } from '../../domain/kubernetes.ts';
import { eventsOn } from '../../sandbox/events.ts';
import type { FullJobSet } from '../../sandbox/jobset/api.ts';
import { tpuJobSet } from '../../sandbox/jobset/builder.ts';
import { eventually } from '../../sandbox/wait.ts';
import { apart, jobsKeyedConstructor, OVERSIZED } from './bad-inputs.ts';
import { playClaim } from './claims.ts';
import type { Dice } from './dice.ts';
import { CAPPED, NAMESPACES, type Provider } from './setting.ts';
import type { Stage } from './stage.ts';

export type HostileTenant = (stage: Stage, dice: Dice, name: string) => Promise<void>;

const oversized =
  (manifestOf: (typeof OVERSIZED)[keyof typeof OVERSIZED]): HostileTenant =>
  async (stage, dice, name) => {
    const { kube } = stage.sandbox;
    const { metadata } = await stage.create<JobSet>(manifestOf(apart(name, dice.pick(NAMESPACES))));
    stage.oversized.push(qualifiedName(metadata));
    await stage.until(`the refusal of JobSet ${qualifiedName(metadata)}`, async () => {
      const events = await eventsOn(kube, metadata).catch(() => []);
      return events.some(({ reason }) => reason === 'NodePoolCreationFailed');
    });
    await dice.wait(1000, 4000);
    await eventually(() => kube.delete(jobSets, metadata));
  };

const keyedConstructor: HostileTenant = async (stage, dice, name) => {
  const options = { ...apart(name, dice.pick(NAMESPACES)), unmanaged: true };
  const jobSet = await stage.create<FullJobSet>(tpuJobSet(options));
  for (const job of jobsKeyedConstructor(jobSet)) await stage.create(job);
  await dice.wait(4000, 8000);
  await eventually(() => stage.sandbox.kube.delete(jobSets, jobSet.metadata));
};

/** It fits the pools of others, and can have none of its own. */
const overItsLimit: HostileTenant = async (stage, dice, name) => {
  const { metadata } = await stage.create<JobSet>(
    tpuJobSet({ name, namespace: CAPPED, topology: '2x2', slices: 2, maxRestarts: 1000 }),
  );
  await dice.wait(10_000, 30_000);
  await eventually(() => stage.sandbox.kube.delete(jobSets, metadata));
};

/** They come one at a time, beside the ordinary workloads, which must not notice. */
export const hostileTenantsOn = (provider: Provider): Record<string, HostileTenant> => ({
  'claim named constructor': (stage, dice) => playClaim(stage, dice, 'constructor', { empty: true }),
  ...(provider === 'gke' && {
    'tenant over its limit': overItsLimit,
    'job-key constructor': keyedConstructor,
    ...Object.fromEntries(
      Object.entries(OVERSIZED).map(([name, manifestOf]) => [name, oversized(manifestOf)]),
    ),
  }),
});
