import assert from 'node:assert/strict';
import fc from 'fast-check';
import { MAX_POOLS } from '../../../domain/owners/matching.ts';
import { isRetirement } from '../../../domain/protocol.ts';
import { jobSetOf, planOf } from '../planning/workloads.ts';
import { at, MINUTE, NOW, RUNS } from '../pools/world.ts';
import { Scene } from './scene.ts';

describe("a JobSet's demand", () => {
  it('asks for a pool for each waiting Job, once, and repeats that ever more rarely', () => {
    const scene = new Scene(3);
    for (const { pod } of scene.jobs) pod.metadata.creationTimestamp = at(NOW);
    scene.jobs[2].state = 'pending';
    const { requested } = scene.look();
    assert.equal(requested.length, 2);
    for (const pool of requested) scene.hear(pool, 'Waiting');
    const minutes = Array.from({ length: 50 }, (_, index) => index + 1);
    const repeats = minutes.filter(() => scene.look(MINUTE).requested.length > 0);
    assert.deepEqual(repeats, [1, 2, 4, 8, 16, 31, 46]);
  });

  it('warns once that Jobs without exclusive placement can straddle their slices', () => {
    const reasons = (exclusiveTopology?: string) => {
      const scene = new Scene(2);
      scene.jobs = scene.jobs.map((job) => ({ ...job, size: 4, exclusiveTopology }));
      return [...scene.look().events, ...scene.look().events].map(({ reason }) => reason);
    };
    assert.deepEqual(reasons(), ['PodsMayNotSchedule']);
    assert.deepEqual(reasons('cloud.google.com/gke-nodepool'), []);
  });

  it('stands still once every Job runs', () => {
    const scene = new Scene(2);
    scene.provision().forEach((pool, job) => scene.bind(job, pool));
    assert.deepEqual(scene.look().requested, []);
    for (const pool of scene.pools) scene.hear(pool, 'Ready');
    const { done, until, send } = scene.look();
    assert.deepEqual([done, until, send], [false, undefined, []]);
  });

  it('neither adds nor retires a pool while its pods are missing', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.jobs = [];
    assert.deepEqual([scene.look(60 * MINUTE).retired, scene.pools], [[], pools]);
  });

  it('takes the same other name each time that the first is taken', () => {
    const [one, other] = [new Scene(1), new Scene(1)].map((scene) => {
      const [first] = scene.look().requested;
      scene.hear(first, 'NameTaken');
      return [first, ...scene.look().requested];
    });
    assert.equal(new Set(one).size, 2);
    assert.deepEqual(one, other);
  });

  it('leaves a Job the pool of the sibling that took its own', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.bind(0, pools[1]);
    assert.deepEqual([scene.look(MINUTE).retired, scene.pools], [[], pools]);
  });

  it('gives a Job another pool when a stranger has sat on its own for a while', () => {
    const scene = new Scene(1);
    const [first] = scene.provision();
    scene.view(first).taken = true;
    assert.deepEqual(scene.look().requested, []);
    const { requested, retired } = scene.look(5000);
    assert.deepEqual([requested.length, scene.pools.length, retired], [1, 2, [[first, 'Surplus']]]);
  });

  it('stays with the second pool of a Job when the stranger leaves the first, since a create may be on its way', () => {
    const scene = new Scene(1);
    const [first] = scene.provision();
    scene.view(first).taken = true;
    scene.look();
    const [second] = scene.look(5000).requested;
    scene.view(first).taken = false;
    const { retired } = scene.look(1000);
    assert.deepEqual([scene.pool(second).spec?.intent, retired], ['Provision', [[first, 'Surplus']]]);
  });

  it("makes the pool that a Job lacks in the name of the sibling that took the Job's own", () => {
    const scene = new Scene(2);
    const [first, second] = scene.look().requested;
    scene.hear(first, 'Ready');
    scene.bind(1, first);
    scene.hear(second, 'Gone');
    assert.deepEqual(
      [scene.look().requested, scene.pool(second).spec?.group?.key],
      [[second], scene.jobs[1].key],
    );
    assert.deepEqual([scene.look(1000).requested, scene.look(1000).retired], [[], []]);
  });

  it('has no two pools made again for one Job when it has come to have two', () => {
    const scene = new Scene(2);
    const [first, second] = scene.provision();
    scene.hear('followed', 'Ready');
    scene.bind(0, 'followed');
    scene.bind(1, first);
    scene.look();
    scene.hear(second, 'Gone');
    for (const job of scene.jobs) Object.assign(job, { state: 'waiting', pool: undefined });
    const keys = scene.look(MINUTE).requested.map((name) => scene.pool(name).spec?.group?.key);
    assert.deepEqual(
      keys,
      scene.jobs.map(({ key }) => key),
    );
  });

  it('keeps a pool that it finds being made for the Job whose leader has yet to appear', () => {
    const [, second] = new Scene(2).look().requested;
    const scene = new Scene(2);
    const late = scene.jobs.pop()!;
    scene.views.set(second, {
      own: true,
      group: late.name,
      nodes: 0,
      healthy: 0,
    });
    scene.look();
    scene.views.clear();
    scene.jobs.push(late);
    assert.deepEqual(scene.look().requested, [second]);
  });

  it('asks the same pool again when its request may have crossed the news that the pool is gone', () => {
    const scene = new Scene(1);
    scene.hear('followed', 'Ready');
    scene.bind(0, 'followed');
    scene.look();
    const kept = scene.pool('followed').spec?.generation;
    Object.assign(scene.jobs[0], { state: 'waiting', pool: undefined });
    assert.deepEqual(scene.look().requested, ['followed']);
    scene.hear('followed', 'Gone', { observedGeneration: kept });
    assert.deepEqual(scene.look(15_000).requested, ['followed']);
    scene.hear('followed', 'NameTaken');
    assert.match(scene.look().requested.join(), /^demo-\w+$/);
  });

  it('retires the pool of a Job that runs elsewhere, once no sibling could use it', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.bind(0);
    assert.deepEqual(scene.look().retired, []);
    scene.bind(1, pools[1]);
    assert.deepEqual(scene.look().retired, [[pools[0], 'Surplus']]);
  });

  it('retires the pool of a Job that its namesake lacks, and not that of a Job that is restarting', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.bind(0, pools[0]);
    scene.jobs.pop();
    assert.deepEqual(scene.look().retired, []);
    scene.jobSet = jobSetOf({ replicas: 1 });
    scene.jobSet.metadata.uid = 'namesake';
    assert.deepEqual(scene.look().retired, [[pools[1], 'Surplus']]);
  });

  it('gives its pools a new spec for a namesake, and not for a restart', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.bind(0, pool);
    scene.look();
    scene.hear(pool, 'Ready');
    scene.jobSet.status = { restarts: 1 };
    assert.deepEqual(scene.look().send, []);
    scene.jobSet.metadata.uid = 'namesake';
    assert.deepEqual(scene.look().send, [pool]);
  });

  it("takes a namesake's leftover leader for none of its own", () => {
    const scene = new Scene(2);
    scene.provision();
    scene.jobs.shift();
    scene.jobSet = jobSetOf({ replicas: 1 });
    assert.deepEqual(scene.look().retired, []);
  });

  it('retires nothing in a restart when only a webhook gives its pods their accelerators', () => {
    const scene = new Scene(3);
    scene.bind(0, scene.provision()[0]);
    scene.jobs.splice(1);
    scene.jobSet.spec.replicatedJobs![0].template.spec.template.spec.containers = [];
    assert.deepEqual(scene.look().retired, []);
  });

  it('stops giving its slices back once every Job has found room', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.hear(pools[1], 'Gone');
    scene.bind(0, pools[0]);
    scene.pool(pools[0]).retiring = 'PartialCapacity';
    assert.deepEqual(scene.look().retired, [[pools[0], 'PartialCapacity']]);
    scene.bind(1);
    assert.deepEqual(scene.look(MINUTE).retired, []);
  });

  it('stops retiring a slice that has come back', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.pool(pool).retiring = 'Interrupted';
    scene.view(pool).healthy = 3;
    assert.deepEqual(scene.look().retired, [[pool, 'Interrupted']]);
    scene.view(pool).healthy = 4;
    assert.deepEqual(scene.look(MINUTE).retired, []);
  });

  it('serves groups and pools with any name', () => {
    const scene = new Scene(3);
    const names = ['constructor', '__proto__', 'toString'];
    names.forEach((name, job) => Object.assign(scene.jobs[job], { name, key: name }));
    const pools = scene.provision();
    assert.deepEqual(
      pools.map((name) => scene.pool(name).spec?.waiter),
      names,
    );
    for (const name of pools) assert.match(name, /^demo-[a-z0-9]+$/);

    names.forEach((name, job) => {
      scene.hear(name, 'Ready');
      scene.bind(job, name);
    });
    assert.deepEqual(
      scene.look().retired.map(([name]) => name),
      pools,
    );
    assert.deepEqual(scene.pools, [...pools, ...names]);
  });

  it('tells a Job why it gets no pool, and again before the Event expires', () => {
    const scene = new Scene(1, planOf({ tpu: ['tpu-v6e-slice', '3x3', 4] }));
    const { events, requested } = scene.look();
    assert.deepEqual([events[0].on.map(({ kind }) => kind), requested], [['Pod', 'JobSet'], []]);
    assert.deepEqual([scene.look(MINUTE).events, scene.look(30 * MINUTE).events], [[], events]);
  });

  it('gives up on a Ready pool that stays unused, and makes no other for an hour', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    assert.deepEqual(scene.look(9 * MINUTE).retired, []);
    assert.deepEqual(scene.look(MINUTE).retired, [[pool, 'Unusable']]);
    scene.hear(pool, 'Gone');
    const { requested, done } = scene.look(59 * MINUTE);
    assert.deepEqual([requested, done], [[], false]);
    assert.equal(scene.look(MINUTE).requested.length, 1);
  });

  it('does not count time under repair against a pool', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.view(pool).healthy = 3;
    assert.deepEqual(scene.look(60 * MINUTE).retired, []);
    scene.view(pool).healthy = 4;
    assert.deepEqual(scene.look(MINUTE).retired, []);
  });

  it('tells a Job whose pool has been short of Nodes for long', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.view(pool).healthy = 0;
    assert.deepEqual(scene.look(MINUTE).events, []);
    assert.deepEqual(
      scene.look(10 * MINUTE).events.map(({ reason }) => reason),
      ['WaitingForNodes'],
    );
  });

  it('takes its verdict back when the pool is used after all', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.look(10 * MINUTE);
    scene.bind(0, pool);
    assert.deepEqual(scene.look(MINUTE).retired, []);
    scene.hear(pool, 'Gone');
    Object.assign(scene.jobs[0], { state: 'waiting', pool: undefined });
    assert.deepEqual(scene.look().requested, [pool]);
  });

  it('has its pools look again when it is suspended, and asks for none', () => {
    const scene = new Scene(2);
    const pools = scene.provision();
    scene.jobSet.spec.suspend = true;
    const { send, requested } = scene.look();
    assert.deepEqual([send, requested], [pools, []]);
  });

  it('tells every pool when it ends, remembered or only seen, and is done once all have answered', () => {
    const scene = new Scene(1);
    const { requested } = scene.look();
    scene.views.set('forgotten', { own: true, nodes: 1, healthy: 1, schedulable: 1 });
    scene.isGone = true;
    const { send, done } = scene.look();
    assert.deepEqual([send, done], [[...requested, 'forgotten'], false]);
    scene.hear('forgotten', 'Deleting');
    assert.deepEqual(scene.look(15_000).send, requested);
    scene.hear(requested[0], 'Gone');
    assert.ok(scene.look().done);
  });

  it('does not blame a pool for the time that a terminating pod is on it', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    scene.view(pool).occupant = 'default/old';
    const { retired, events } = scene.look(60 * MINUTE);
    assert.deepEqual([retired, scene.record.unusable], [[], []]);
    assert.match(events[0].message, /pod default\/old is still on it/);
    scene.view(pool).occupant = undefined;
    assert.deepEqual([scene.look(MINUTE).retired, scene.look(9 * MINUTE).retired], [[], []]);
    assert.deepEqual(scene.look(MINUTE).retired, [[pool, 'Unusable']]);
  });

  it('refuses the Jobs past its limit on pools, and names the limit', () => {
    const scene = new Scene(MAX_POOLS + 2);
    const { requested, refusal, events } = scene.look();
    assert.equal(requested.length, MAX_POOLS);
    assert.equal(refusal, 'it has 1000 pools, which is the limit for one workload');
    assert.deepEqual(
      events.map(({ on, message }) => [on.map(({ name }) => name), message]),
      [[['demo-workers-1000-0', 'demo-workers-1001-0', 'demo'], refusal]],
    );
  });

  it('gives every waiting Job a free pool, never two, and retires none that a Job is on', () => {
    const MOVES = ['ready', 'ready', 'bind', 'bind', 'elsewhere', 'restart', 'steal', 'lose'] as const;
    const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat(3), fc.nat(9)), {
      maxLength: 25,
      size: 'max',
    });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 4 }), moves, (replicas, story) => {
        const scene = new Scene(replicas);
        const hosts = (pool: string) => scene.jobs.some((job) => job.pool === pool);
        const free = () => scene.pools.filter((pool) => !hosts(pool) && !scene.views.get(pool)?.taken);
        const waiting = () => scene.jobs.filter(({ state }) => state === 'waiting');
        scene.look();

        for (const [move, jobIndex, poolIndex] of story) {
          const job = jobIndex % replicas;
          const pool: string | undefined = free()[poolIndex % free().length];
          const isUp = scene.views.has(pool);
          if (move === 'ready' && pool) scene.hear(pool, 'Ready');
          if (move === 'bind' && isUp) scene.bind(job, pool);
          if (move === 'elsewhere') scene.bind(job);
          if (move === 'restart') Object.assign(scene.jobs[job], { state: 'waiting', pool: undefined });
          if (move === 'steal' && isUp) scene.view(pool).taken = true;
          if (move === 'lose' && pool) scene.hear(pool, 'Gone');

          const known = scene.pools.length;
          const retired = [...scene.look().retired, ...scene.look(5000).retired];
          assert.ok(!retired.some(([name]) => hosts(name)));
          assert.ok(free().length >= waiting().length, 'too few');
          assert.ok(free().length <= replicas, 'more than one for each Job');
          if (scene.pools.length > known) assert.equal(free().length, waiting().length, 'too many');
          if (waiting().length === 0)
            assert.ok(free().every((name) => isRetirement(scene.pool(name).spec?.intent)));
        }
      }),
      { ...RUNS, numRuns: 80 },
    );
  }).timeout(60_000);
});
