// Owners, pools and `capacity` on a fake clock, under the faults that their protocol has to survive.
// MODEL_SEEDS=1-5000 runs other seeds, and MODEL_TRACE=1 prints what happens in them.
import assert from 'node:assert/strict';
import type { WorkloadOwner } from '../../../domain/owner.ts';
import { MINUTE, SECOND, type Violation } from './clock.ts';
import { ACCELERATOR } from './cluster.ts';
import { runScenario, type Script } from './scenario.ts';
import type { Sabotage, World } from './world.ts';

const [FIRST, LAST = FIRST] = (process.env.MODEL_SEEDS ?? '1-13').split('-').map(Number);
const print = process.env.MODEL_TRACE ? console.log : undefined;

const LIMITED = { CHIP_LIMITS: `${ACCELERATOR}=12` };

async function submit(
  { cluster, clock }: World,
  name: string,
  slices: number,
  wait = 3 * MINUTE,
): Promise<void> {
  const owner: WorkloadOwner = { kind: 'JobSet', namespace: 'blue', name };
  cluster.submit(owner, '2x2', slices);
  await clock.run(wait);
}

const SABOTAGES: [Sabotage, Violation['kind'], when: string, Script][] = [
  [
    'no resending',
    'stuck',
    'a waiting pool loses its state',
    {
      env: LIMITED,
      async play(world) {
        await submit(world, 'a', 1, 10 * SECOND);
        for (const [, run] of world.pools.running()) run.ended = true;
      },
    },
  ],
  [
    'no fence',
    'limit',
    'the ledger is restored from a backup',
    {
      env: LIMITED,
      async play(world) {
        await submit(world, 'a', 1);
        world.backUpLedger();
        await submit(world, 'b', 2);
        world.loseLedger(true);
        await submit(world, 'c', 2);
      },
    },
  ],
  [
    'restamped specs',
    'noise',
    'a JobSet is submitted',
    { env: {}, play: (world) => submit(world, 'a', 3, 0) },
  ],
  [
    'hidden pods',
    'delete',
    'a JobSet lands on a warm pool',
    {
      env: { KEEP_WARM: '3m' },
      async play(world) {
        await submit(world, 'a', 1);
        world.cluster.complete(world.cluster.live()[0]);
        await submit(world, 'b', 1);
      },
    },
  ],
];

describe('the protocol, as a model', () => {
  for (let seed = FIRST; seed <= LAST; seed++)
    it(`keeps the limits and ends with the desired pools, with seed ${seed}`, () =>
      runScenario(seed, { print }));

  it('leaves pools in the queue, and their owners, asleep until they renew their places', () =>
    runScenario(1, {
      script: {
        env: LIMITED,
        async play(world) {
          await submit(world, 'holder', 3);
          await submit(world, 'waiter', 2, 30 * SECOND);
          const passes = () =>
            [...world.owners.running(), ...world.pools.running()].map(([name, run]) => [name, run.passes]);
          const before = passes();
          await world.clock.run(7 * MINUTE);
          assert.equal(before.length, 7);
          assert.deepEqual(passes(), before);
        },
      },
    }));

  for (const [sabotage, kind, when, script] of SABOTAGES)
    it(`holds when ${when}, and fails with ${sabotage}`, async () => {
      await runScenario(1, { script, print });
      await assert.rejects(runScenario(1, { script, sabotage }), { kind });
    });
});
