import assert from 'node:assert/strict';
import type { Contender } from '../../../domain/capacity/messages.ts';
import { keepsSlices } from '../../../domain/owners/contention.ts';
import type { LiveObservation } from '../../../domain/owners/observation.ts';
import { isMoving, needsCoolDowns, place } from '../../../domain/owners/placement.ts';
import type { Placement, TrackedPool } from '../../../domain/owners/record.ts';
import { planGroup } from '../../../domain/planning/group-plan.ts';
import type { Offering } from '../../../domain/pool.ts';
import type { PoolReport } from '../../../domain/protocol.ts';
import { jobSetAdapter } from '../../../domain/workloads/job-set.ts';
import { offering } from '../capacity/fixture.ts';
import { CAPACITY, contextOf, jobSetOf, leadersOf, TOLERATE_SPOT, ZONES } from '../planning/workloads.ts';

const MINUTE = 60_000;
const NOW = contextOf().now;
const ago = (minutes: number) => NOW - minutes * MINUTE;
const zone = (letter: string) => `us-east5-${letter}`;

const contender = (owner: string, createdAt: number, letter = 'a'): Contender => ({
  owner,
  createdAt,
  offerings: [offering(letter)],
  until: NOW + MINUTE,
});

describe('contention', () => {
  const self = contender('m', 5);
  const table: [string, Contender[], boolean][] = [
    ['no rival', [self], false],
    ['a younger rival', [self, contender('a', 6)], true],
    ['an older rival among younger ones', [contender('a', 6), contender('z', 4)], false],
    ['an older JobSet in another zone', [contender('a', 6), contender('z', 4, 'b')], true],
    ['a rival of the same age and a later name', [contender('z', 5)], true],
    ['a rival of the same age and an earlier name', [contender('a', 5)], false],
  ];
  for (const [title, contenders, keeps] of table) {
    it(`with ${title}, a JobSet ${keeps ? 'keeps' : 'gives up'} its slices`, () =>
      assert.equal(keepsSlices(self, contenders), keeps));
  }
});

type Pool = Partial<PoolReport & Pick<TrackedPool, 'since' | 'interruptedAt'>>;

interface Scene {
  zones?: string;
  capacity?: string;
  slices?: number;
  placement?: Partial<Placement>;
  pools?: Pool[];
  cooling?: Offering[];
  contenders?: Contender[];
  healthy?: number;
  env?: Record<string, string>;
}

/** Places a JobSet whose Jobs all wait, in zone a unless the scene says otherwise. */
function play(scene: Scene) {
  const {
    zones = 'a,b,c',
    capacity = 'on-demand',
    slices = 2,
    pools = [],
    cooling = [],
    contenders = [],
    healthy = 0,
  } = scene;
  const context = contextOf(scene.env);
  const onJobSet = { [ZONES]: zones.split(',').map(zone).join(), [CAPACITY]: capacity };
  const jobSet = jobSetOf({ replicas: slices, onJobSet, spec: { tolerations: TOLERATE_SPOT } });
  const workload = jobSetAdapter.read(jobSet, leadersOf(jobSet), context.settings);
  const groups = workload.groups.map((group) => ({ ...group, plan: planGroup(group, context) }));
  const tracked = pools.map(({ since = ago(60), interruptedAt, ...status }, index): TrackedPool => {
    const { name: group, signature } = groups[index];
    const name = `pool-${index}`;
    const ready = { name, observedGeneration: 1, version: 1, phase: 'Ready', detail: '' } as const;
    return {
      name,
      group,
      signature,
      since,
      interruptedAt,
      status: { ...ready, offering: offering('a'), ...status },
    };
  });
  const before = { pools: tracked, placement: { zone: zone('a'), ...scene.placement } };
  const coolDowns = cooling.map((scope) => ({
    scope,
    offering: '',
    cause: 'Stockout' as const,
    reason: '',
    until: NOW + MINUTE,
    probeAt: 0,
  }));
  const views = new Map(healthy ? [['pool-0', { own: true, nodes: 4, healthy }]] : []);
  const seen: LiveObservation = { ...context, random: 0.5, workload, slices, groups, views };
  if (needsCoolDowns(before, seen)) seen.capacity = { coolDowns, contenders };

  const after = place(before, seen);
  const retiring = after.pools.flatMap((pool) => pool.retiring ?? []);
  return { ...after, outcome: [after.placement.zone?.at(-1), ...retiring] };
}

const RELEASED = ['PartialCapacity', 'PartialCapacity'];

function outcomes(table: [string, Scene, (string | undefined)[]][]) {
  for (const [title, scene, outcome] of table)
    it(title, () => assert.deepEqual(play(scene).outcome, outcome));
}

describe("a multislice JobSet's zone", () => {
  const placement = { zone: undefined };
  outcomes([
    ['is the first listed', { placement, zones: 'c,a' }, ['c']],
    ['is the first that is not cooling down', { placement, cooling: [offering('a')] }, ['b']],
    [
      'is the first again when all are',
      { placement, zones: 'a,b', cooling: [offering('a'), offering('b')] },
      ['a'],
    ],
    [
      'goes by capacity type first',
      { placement, capacity: 'spot,on-demand', cooling: [offering('a', 'spot')] },
      ['b'],
    ],
    ['is where a slice already is', { placement, pools: [{ offering: offering('c') }] }, ['c']],
    ['is not set for a single slice', { placement, slices: 1 }, [undefined]],
  ]);
});

describe('a JobSet that is short of slices', () => {
  const short: Pool = { phase: 'Waiting', scarce: true };
  const half = { pools: [{}, short], placement: { shortSince: ago(15) } };
  const blocked: Pool = {
    phase: 'Waiting',
    failure: { at: NOW, offering: offering('a'), outcome: 'Blocked' },
  };
  const turnedDown = [{ offering: 'on-demand ct6e-standard-4t in us-east5-a', at: ago(1) }];

  outcomes([
    ['waits until the timeout', { ...half, placement: { shortSince: ago(14) } }, ['a']],
    ['then moves whole to the next zone', half, ['b', ...RELEASED]],
    ['passes over a zone that is cooling down', { ...half, cooling: [offering('b')] }, ['c', ...RELEASED]],
    [
      'goes round from the last zone',
      { ...half, placement: { ...half.placement, zone: zone('c') } },
      ['a', ...RELEASED],
    ],
    [
      'keeps its slices once it has started',
      { ...half, placement: { ...half.placement, started: true } },
      ['a'],
    ],
    ['keeps them against a younger rival', { ...half, contenders: [contender('rival', NOW)] }, ['a']],
    ['gives them up to an older rival', { ...half, contenders: [contender('rival', 0)] }, ['b', ...RELEASED]],
    [
      'keeps a first slice that came after a long wait',
      { ...half, pools: [{ phase: 'Creating', since: ago(1) }, short] },
      ['a'],
    ],
    [
      'moves at once when it holds nothing',
      { pools: [short, short], placement: { shortSince: NOW }, cooling: [offering('a')] },
      ['b', ...RELEASED],
    ],
    ['leaves a zone that turns it down', { pools: [blocked, blocked] }, ['b', ...RELEASED]],
    [
      'does not bounce back to that zone',
      {
        zones: 'a,b',
        pools: [short, short],
        cooling: [offering('b')],
        placement: { zone: zone('b'), shortSince: NOW, turnedDown },
      },
      ['b'],
    ],
  ]);

  it('backs off with jitter when it has one zone, and stays a rival until it has had its next turn', () => {
    const { placement, news, outcome } = play({ ...half, zones: 'a' });
    assert.deepEqual([outcome, placement.notBefore], [['a', ...RELEASED], NOW + 0.75 * 15 * MINUTE]);
    assert.deepEqual(
      news.map((each) => each.kind === 'contending' && each.contender.until),
      [NOW + 1.75 * 15 * MINUTE],
    );
    assert.deepEqual(
      [isMoving({ placement, pools: [] }, NOW), isMoving({ placement, pools: [] }, ago(-15))],
      [true, false],
    );
  });
});

describe('an interrupted slice', () => {
  const lost = { offering: offering('a', 'spot'), interruptedAt: ago(5) };
  const single = { capacity: 'spot', slices: 1, pools: [lost] };
  const several = { capacity: 'spot', pools: [lost, {}] };

  outcomes([
    ['gets time to come back', { ...single, pools: [{ ...lost, interruptedAt: ago(4) }] }, ['a']],
    ['stays when it is back', { ...single, healthy: 4 }, ['a']],
    ['is replaced when one host is still away', { ...single, healthy: 3 }, ['a', 'Interrupted']],
    [
      'is never replaced with the setting at 0',
      { ...single, env: { INTERRUPTION_REPLACE_AFTER: '0' } },
      ['a'],
    ],
    ['stays when nothing else is allowed', { ...single, zones: 'a' }, ['a']],
    [
      'stays while the alternative cools down',
      { ...single, zones: 'a,b', cooling: [offering('b', 'spot')] },
      ['a'],
    ],
    [
      "is replaced alone when its siblings' zone has an alternative",
      { ...several, capacity: 'spot,on-demand' },
      ['a', 'Interrupted'],
    ],
    ['otherwise takes its siblings along', several, ['b', ...RELEASED]],
  ]);
});
