// Ordinary workloads end within seconds, before a repair is due. These stay for as long as a replacement takes.
import { messageOf } from '../../domain/errors.ts';
import { qualifiedName, type JobSet } from '../../domain/kubernetes.ts';
import type { Life } from '../../sandbox/cloud/index.ts';
import { completeJobSet } from '../../sandbox/jobset/actions.ts';
import { tpuJobSet } from '../../sandbox/jobset/builder.ts';
import { CLUSTER_ID } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import { apart } from './bad-inputs.ts';
import type { Dice } from './dice.ts';
import type { HostileTenant } from './hostile.ts';
import { runningPods } from './job-sets.ts';
import { NAMESPACES, UNLIMITED_TPU } from './setting.ts';
import type { Stage } from './stage.ts';

/** A pause or another fault can rightly keep the pool, so the wait for its delete may end in vain. */
const REPLACED_WITHIN = 30_000;

/** Resolves to what ends it. */
type Incident = (stage: Stage, dice: Dice, life: Life) => Promise<(() => Promise<void>) | undefined>;

const staying =
  (incident: Incident): HostileTenant =>
  async (stage, dice, name) => {
    const { kube, cloud } = stage.sandbox;
    const jobSet = await stage.create<JobSet>(
      tpuJobSet({
        ...apart(name, dice.pick(NAMESPACES)),
        ...{ accelerator: UNLIMITED_TPU, topology: '2x4', maxRestarts: 1000 },
        shutdownSeconds: dice.pick([0, 3]),
        podSpec: { terminationGracePeriodSeconds: 5 },
      }),
    );
    const runs = (): Promise<boolean> =>
      stage.demand(`JobSet ${qualifiedName(jobSet.metadata)}`, () => runningPods(stage, jobSet).length === 2);
    if (!(await runs())) return;

    const life: Life | undefined = cloud.ledger.lives((pool) => pool.startsWith(`${name}-`)).at(-1);
    if (life && life.deleteAcceptedAt === undefined) {
      const end = await incident(stage, dice, life);
      for (const until = Date.now() + REPLACED_WITHIN; life.goneAt === undefined && Date.now() < until;)
        await dice.wait(200, 200);
      stage.say(`${life.name} ${life.goneAt === undefined ? 'has stayed' : 'has gone'} after its incident`);
      await end?.();
    }
    if (await runs()) await eventually(() => completeJobSet(kube, jobSet));
  };

const breaking: Incident = async ({ sandbox: { cloud } }, dice, { name }) => {
  const host = dice.pick(cloud.pool(name)?.nodes ?? []);
  return host ? cloud.breakHost(host, dice.pick(['not-ready', 'missing', 'chips'])) : undefined;
};

const requesting: Incident = async (stage, dice, life) => {
  const { temporal } = stage.sandbox;
  const { name: pool } = life;
  const request = dice.pick(['replace', 'delete']);
  const handle = temporal.workflow.getHandle(`${CLUSTER_ID}/nodePool/${pool}`);
  // Its pods can run before its workflow has seen the create end, and until then it refuses.
  const until = Date.now() + REPLACED_WITHIN;
  while (Date.now() < until && life.deleteAcceptedAt === undefined) {
    stage.requests.push({ pool, at: Date.now() });
    try {
      const ask = (): Promise<string> => handle.executeUpdate<string, []>(request);
      stage.say(`${request} ${pool}: ${await temporal.withDeadline(Date.now() + 10_000, ask)}`);
      break;
    } catch (error) {
      stage.say(`${request} ${pool}: ${messageOf((error as Error).cause ?? error)}`);
      await dice.wait(1000, 3000);
    }
  }
  return undefined;
};

export const INCIDENTS: Record<string, HostileTenant> = {
  'host that stays broken': staying(breaking),
  'request to replace or delete': staying(requesting),
};
