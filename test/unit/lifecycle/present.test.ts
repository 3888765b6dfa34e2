import assert from 'node:assert/strict';
import fc from 'fast-check';
import { KEEP, RELEASING } from '../../../domain/labels.ts';
import type { PoolMemory } from '../../../domain/pool-life/memory.ts';
import { decidePresent } from '../../../domain/pool-life/present.ts';
import type { Retirement } from '../../../domain/pool-life/report.ts';
import type { PoolFacts } from '../../../domain/pool-life/step.ts';
import { weigh, type Evidence } from '../../../domain/pool-life/weigh.ts';
import type { PoolState } from '../../../domain/pool.ts';
import { at, demandOf, factsOf, memoryOf, nodeOf, occupantOf } from './world.ts';
import { MINUTE, NOW, OBJECT, OWNER, POOL, RUNS, settings } from './world.ts';

type Situation = Partial<PoolFacts & Evidence> & { memory?: Partial<PoolMemory> };

function decide({ memory: known, occupants = [], spare, whole, ...changes }: Situation) {
  const [memory, facts] = [memoryOf(known), factsOf(changes)];
  const verdict = decidePresent(memory, facts);
  return verdict.do === 'weigh' ? weigh(verdict, facts, { occupants, spare, whole }, memory.review) : verdict;
}

/** The reason of a delete, the phase of a pool that stays, or the step's name. */
function outcomeOf(situation: Situation) {
  const step = decide(situation);
  return step.do === 'delete' ? step.reason : step.do === 'keep' ? step.phase : step.do;
}

const inState = (state: PoolState) => ({ pool: { ...POOL, state } });
const told = (retire: Retirement, uid = OBJECT.uid) => ({ memory: { review: { retire, by: { uid } } } });
const housing = (...tenants: Parameters<typeof occupantOf>[0][]) => ({ occupants: tenants.map(occupantOf) });
const suspended = (ago: number): Situation => ({ standing: { state: 'suspended', since: NOW - ago } });
const deleted = (ago: number): Situation => ({
  standing: { state: 'finished', abrupt: true, since: NOW - ago },
});

const finished: Situation = { standing: { state: 'finished' } };
const waiting: Situation = { standing: { state: 'live', object: OBJECT, demand: demandOf() } };
const misfit: Situation = { standing: { state: 'live', demand: demandOf({ misfit: () => 'too small' }) } };
const inherited: Situation = { ownership: { ours: true, owner: OWNER, inherited: true } };
const interrupted: Situation = { ...told('Interrupted'), nodes: [nodeOf({}, false)] };
const doomed = nodeOf({ labels: { 'cloud.google.com/gke-spot': 'true' } });
doomed.spec.taints = [RELEASING, 'cloud.google.com/impending-node-termination'].map((key) => ({
  key,
  effect: 'NoSchedule',
}));
const leftover = { of: 'demo', live: false };

describe('a pool that exists', () => {
  const table: [string, Situation[], string][] = [
    ['serving its JobSet', [], 'Ready'],
    ['with no Nodes for now', [waiting, { nodes: [] }], 'Ready'],
    ['provisioning, though its JobSet has ended', [finished, inState('provisioning')], 'await'],
    ['reconciling', [inState('reconciling')], 'await'],
    ['stopping', [inState('stopping')], 'await'],
    ['running with errors', [waiting, inState('degraded')], 'Ready'],
    [
      'short of Nodes after its create failed',
      [inState('degraded'), { nodes: [], memory: { createFailed: true } }],
      'Errored',
    ],
    ['errored and empty', [inState('errored'), { nodes: [] }], 'Errored'],
    ['errored while its Job waits', [waiting, inState('errored')], 'Errored'],
    ['errored under a running pod', [waiting, inState('errored'), housing({ of: 'demo' })], 'Held'],
    ['in a state that has no name', [waiting, inState('unknown'), { nodes: [] }], 'Ready'],
    [
      'in that state for too long',
      [waiting, inState('unknown'), { nodes: [], now: NOW + 10 * MINUTE }],
      'Errored',
    ],
    ['whose JobSet has ended', [finished], 'OwnerFinished'],
    ['whose JobSet was just suspended', [suspended(29_000)], 'Ready'],
    ['whose JobSet was suspended for the delay', [suspended(30_000)], 'Suspended'],
    ['that the waiting pod cannot use', [misfit], 'WrongShape'],
    ['that seems not to fit what it was made for', [misfit, { memory: { madeToOrder: 'asked' } }], 'Ready'],
    ['called surplus, with proof', [told('Surplus'), { spare: true }], 'Surplus'],
    ['called surplus, without', [told('Surplus')], 'Ready'],
    ['called surplus by a namesake', [told('Surplus', 'older'), { spare: true }], 'Ready'],
    ['called unusable', [waiting, told('Unusable')], 'Unusable'],
    ['called unusable with nobody waiting', [told('Unusable')], 'Ready'],
    ['called unusable under repair', [waiting, told('Unusable'), { nodes: [nodeOf({}, false)] }], 'Ready'],
    ["interrupted under its owner's pod", [interrupted, housing({ of: 'demo' })], 'Interrupted'],
    ["interrupted under another's pod", [interrupted, housing({})], 'Held'],
    ['Ready under its notice, with our taint on', [told('Interrupted'), { nodes: [doomed] }], 'Interrupted'],
    [
      'given back by a JobSet that is short',
      [told('PartialCapacity'), housing({ of: 'demo' })],
      'PartialCapacity',
    ],
    ['given back by a JobSet that is whole since', [told('PartialCapacity'), { whole: true }], 'Ready'],
    ['called interrupted, and back since', [told('Interrupted'), housing({ of: 'demo' })], 'Ready'],
    ['with the keep label', [finished, { nodes: [nodeOf({ labels: { [KEEP]: 'true' } })] }], 'Held'],
    ['with young Nodes', [finished, { nodes: [nodeOf({ creationTimestamp: at(NOW - 1000) })] }], 'Held'],
    ['inherited', [finished, inherited], 'OwnerFinished'],
    ['inherited, with no Node in sight', [finished, inherited, { nodes: [] }], 'Held'],
    ["under another JobSet's pod", [finished, housing({ of: 'guest' })], 'follow'],
    ['under a bare pod', [finished, housing({})], 'Held'],
    ["under another finished JobSet's pod", [finished, housing({ of: 'guest', live: false })], 'Held'],
    ["under its owner's leftover", [finished, housing(leftover)], 'OwnerFinished'],
    ['under a pod that is about to be told to stop', [deleted(0), housing(leftover)], 'Held'],
    ['under a pod that nobody told to stop', [deleted(MINUTE), housing(leftover)], 'OwnerFinished'],
    ['under a terminating pod', [finished, housing({ ...leftover, stopping: [0, MINUTE] })], 'Held'],
    ['under a pod past its grace', [finished, housing({ stopping: [MINUTE, MINUTE] })], 'OwnerFinished'],
    [
      'under a pod past the cap',
      [finished, housing({ stopping: [10 * MINUTE, 60 * MINUTE] })],
      'OwnerFinished',
    ],
  ];
  for (const [title, parts, expected] of table) {
    it(`${title}: ${expected}`, () => assert.equal(outcomeOf(Object.assign({}, ...parts)), expected));
  }

  const maybe = <T>(...values: T[]) => fc.constantFrom<T | undefined>(undefined, ...values);
  const worlds = fc.record({
    state: fc.constantFrom<PoolState>(
      'running',
      'running',
      'degraded',
      'errored',
      'unknown',
      'provisioning',
      'stopping',
    ),
    owner: fc.constantFrom('live' as const, 'suspended' as const, 'finished' as const),
    ago: fc.constantFrom(0, 29_000, 60 * MINUTE),
    demand: maybe('fits', 'misfit'),
    retire: maybe<Retirement>('Surplus', 'Unusable', 'Interrupted', 'PartialCapacity', 'GiveWay'),
    spare: fc.boolean(),
    createFailed: fc.boolean(),
    inherited: fc.boolean(),
    hosts: fc.array(fc.record({ keep: maybe('true', 'false'), ready: fc.boolean() }), { maxLength: 2 }),
    tenants: fc.array(fc.record({ of: maybe('demo', 'guest'), stopped: maybe(0, 60 * MINUTE) }), {
      maxLength: 2,
    }),
  });

  function stepIn(world: typeof worlds extends fc.Arbitrary<infer T> ? T : never) {
    const { owner, demand, ago, hosts, tenants, retire, createFailed } = world;
    const misfit = () => (demand === 'misfit' ? 'too small' : undefined);
    return decide({
      ...inState(world.state),
      standing: {
        state: owner,
        since: owner === 'live' ? undefined : NOW - ago,
        object: OBJECT,
        demand: owner === 'live' && demand ? demandOf({ misfit, since: NOW - ago }) : undefined,
      },
      ownership: { ours: true, owner: OWNER, inherited: world.inherited },
      nodes: hosts.map(({ keep, ready }) => nodeOf({ labels: keep ? { [KEEP]: keep } : {} }, ready)),
      occupants: tenants.map(({ of, stopped }) =>
        occupantOf({
          of,
          live: of !== 'demo' || owner !== 'finished',
          stopping: stopped === undefined ? undefined : [stopped, MINUTE],
        }),
      ),
      spare: world.spare,
      memory: { createFailed, review: { retire, by: OBJECT } },
    });
  }

  it('is never deleted while kept, changing or in use, nor without a reason that holds', () => {
    const reasons = new Set<string>();
    fc.assert(
      fc.property(worlds, (world) => {
        const step = stepIn(world);
        if (step.do !== 'delete') return;
        const { state, owner, hosts, tenants, demand, retire } = world;
        reasons.add(step.reason);
        assert.ok(state !== 'provisioning' && state !== 'stopping');
        assert.ok(hosts.every(({ keep }) => keep !== 'true'));
        assert.ok(!world.inherited || state === 'errored' || hosts.length > 0);

        const evicts = step.reason === 'Interrupted' || step.reason === 'PartialCapacity';
        for (const { of, stopped } of tenants) {
          const isLeftover = owner === 'finished' && stopped === undefined;
          assert.ok((stopped ?? 0) > MINUTE || (of === 'demo' && (evicts || isLeftover)));
        }

        const holds: Record<string, boolean> = {
          OwnerFinished: owner === 'finished',
          Suspended: owner === 'suspended' && world.ago >= settings.pools.deletionDelay,
          Errored: state !== 'running',
          WrongShape: demand === 'misfit',
          Surplus: retire === 'Surplus' && world.spare,
          Unusable: retire === 'Unusable' && demand !== undefined && hosts.every(({ ready }) => ready),
          Interrupted: retire === 'Interrupted' && (hosts.length === 0 || hosts.some(({ ready }) => !ready)),
          PartialCapacity: retire === 'PartialCapacity',
        };
        assert.ok(holds[step.reason], step.reason);
      }),
      { ...RUNS, numRuns: 8000 },
    );
    assert.equal(reasons.size, 8, 'the worlds reach every reason');
  }).timeout(60_000);

  it('is never left with no time to look again once its JobSet has ended', () => {
    fc.assert(
      fc.property(worlds, (world) => {
        const step = stepIn({ ...world, owner: 'finished' });
        if (step.do === 'keep') assert.ok(step.until! > NOW && step.until! <= NOW + MINUTE);
        else assert.ok(['delete', 'await', 'follow'].includes(step.do));
      }),
      RUNS,
    );
  });
});
