import assert from 'node:assert/strict';
import type { News } from '../../../domain/capacity/messages.ts';
import { KEEP, RELEASING } from '../../../domain/labels.ts';
import type { CloudPool } from '../../../domain/pool.ts';
import type { Observation } from '../../../domain/pools/observation.ts';
import { newRecord, type Message, type Result } from '../../../domain/pools/state.ts';
import type { Effect } from '../../../domain/pools/step.ts';
import { transition } from '../../../domain/pools/transition.ts';
import type { Spec } from '../../../domain/protocol.ts';
import { planOf } from '../planning/workloads.ts';
import { clusterOf, demandOf, ENV, jobSetNamed, nodeOf, occupantOf, specOf } from './world.ts';
import { at, MINUTE, NOW, OBJECT, OWNER, POOL } from './world.ts';

type Input = Message | Result;

const spec = (changes?: Partial<Spec>): Input => ({ kind: 'spec', spec: specOf(changes) });
const found = (state: CloudPool['state'] = 'running'): Input => ({ kind: 'found', pool: { ...POOL, state } });
const CALL = { generation: NOW, shape: POOL, signature: 'asked' };
const STOCKOUT = { kind: 'Stockout', message: 'None left.' } as const;
const ABSENT: Input = { kind: 'absent', generation: NOW };
const ACCEPTED: Input = { kind: 'accepted', ...CALL, operationId: 'create', owner: OWNER, wantedSince: NOW };
const QUEUED: Input = { kind: 'queued', ...CALL, wait: { kind: 'Pause', pause: {} }, renewAt: NOW + MINUTE };
const SETTLED: Input = { kind: 'settled' };
const DELETING: Input = {
  kind: 'deleting',
  operationId: 'delete',
  deletion: { reason: 'OwnerFinished', because: 'it has ended', since: NOW },
};

const AWAITED = clusterOf({ demand: demandOf() }, { nodes: [] });
const IMPOSSIBLE = clusterOf({ demand: demandOf({ plan: planOf({ tpu: ['tpu-v6e-slice', '3x3', 4] }) }) });
const LIVE = clusterOf();
const ENDED = clusterOf({ state: 'finished', since: NOW });
const KEPT = { ...ENDED, nodes: [nodeOf({ labels: { [KEEP]: 'true' } })] };
const WARM = clusterOf({ state: 'finished', since: NOW, keepWarm: 5 * MINUTE });

/** A pool, taken through passes as its workflow does: what it was told, then a look at the cluster. */
class Pool {
  record = newRecord(POOL.name);
  now = NOW;

  pass(seen: Observation, ...inputs: Input[]) {
    const effects: Effect[] = [];
    const steps = [...inputs, seen].map((input) => {
      const step = transition(this.record, input, { ...ENV, now: this.now });
      this.record = JSON.parse(JSON.stringify(step.record)) as typeof step.record;
      effects.push(...step.effects);
      return step;
    });
    const { state } = this.record;
    return {
      effects,
      outcome: `${state.phase}${'on' in state ? ` on ${state.on}` : ''}, ${steps.at(-1)?.action?.do}`,
      events: effects.flatMap((each) =>
        each.kind === 'event' ? each.event.reason.replace('NodePool', '') : [],
      ),
      news: effects.flatMap((each): News[] => (each.kind === 'news' ? [each.news] : [])),
      reports: effects.flatMap((each) =>
        each.kind === 'report' ? [[each.to.name, each.report.phase, each.report.observedGeneration]] : [],
      ),
    };
  }
}

type Pass = [Observation, ...Input[]];
const pending: Pass[] = [[AWAITED, spec()]];
const queued: Pass[] = [...pending, [AWAITED, QUEUED]];
const creating: Pass[] = [...pending, [AWAITED, ACCEPTED]];
const ready: Pass[] = [...creating, [LIVE, SETTLED]];
const deleting: Pass[] = [...ready, [ENDED], [ENDED, DELETING]];
const PATHS = {
  new: [],
  pending,
  queued,
  'without pods': [...queued, [LIVE, ABSENT]],
  refused: [...pending, [IMPOSSIBLE, ABSENT]],
  creating,
  failed: [...creating, [AWAITED, { kind: 'settled', fault: STOCKOUT }]],
  ready,
  warm: [...ready, [WARM]],
  held: [...ready, [KEPT]],
  unwanted: [...ready, [ENDED]],
  deleting,
  deleted: [...deleting, [ENDED, SETTLED]],
} satisfies Record<string, Pass[]>;

function poolThatIs(path: keyof typeof PATHS) {
  const pool = new Pool();
  for (const pass of PATHS[path] as Pass[]) pool.pass(...pass);
  return pool;
}

describe("a pool's transitions", () => {
  const guest = { ...ENDED, occupants: [occupantOf({ of: 'guest' })] };
  const foreign: Input = { kind: 'found', pool: { ...POOL, labels: {} } };
  const table: [keyof typeof PATHS, string, Pass, outcome: string, ...events: string[]][] = [
    ['new', 'a spec', [AWAITED, spec()], 'Pending, create'],
    ['new', 'a spec to keep it', [LIVE, spec({ intent: 'Keep' })], 'Pending, read'],
    ['pending', 'no lease', [AWAITED, QUEUED], 'Waiting on Lease, wait', 'ProvisioningPaused'],
    ['pending', 'an accepted create', [AWAITED, ACCEPTED], 'Creating, await', 'CreationStarted'],
    [
      'pending',
      'a rejected create',
      [AWAITED, { kind: 'rejected', ...CALL, fault: STOCKOUT }],
      'Waiting on Retry, create',
      'CreationFailed',
    ],
    ['pending', 'a create that was called off', [AWAITED, { kind: 'calledOff' }], 'Pending, create'],
    ['pending', 'no plan', [IMPOSSIBLE, ABSENT], 'Refused, wait', 'CreationFailed'],
    ['pending', 'a pool of ours', [LIVE, found()], 'Ready, wait'],
    ['pending', 'a create under way', [AWAITED, found('provisioning')], 'Creating, await'],
    ['pending', 'a delete under way', [AWAITED, found('stopping')], 'Deleting, await'],
    ['pending', 'a broken pool', [AWAITED, found('errored')], 'Deleting, delete', 'CreationFailed'],
    ['pending', "somebody else's pool", [AWAITED, foreign], 'Gone, finish'],
    ['queued', 'nothing new', [AWAITED], 'Waiting on Lease, wait'],
    ['queued', 'its turn', [AWAITED, { kind: 'report' }], 'Waiting on Lease, create'],
    ['queued', 'a new spec', [AWAITED, spec({ generation: 2 })], 'Waiting on Lease, create'],
    ['queued', 'the end of its owner', [ENDED], 'Waiting on Lease, read'],
    ['queued', 'that end, and a read', [ENDED, ABSENT], 'Gone, finish'],
    ['queued', 'no pod, and a read', [LIVE, ABSENT], 'Waiting on Pods, wait'],
    ['without pods', 'nothing new', [LIVE], 'Waiting on Pods, wait'],
    ['without pods', 'a pod', [AWAITED], 'Waiting on Pods, create'],
    ['refused', 'a pod that has a plan', [AWAITED], 'Refused, create'],
    ['refused', 'the end of its owner', [ENDED, ABSENT], 'Gone, finish'],
    ['creating', 'the end of its owner', [ENDED], 'Deleting, delete'],
    [
      'creating',
      'a slow cloud',
      [AWAITED, ...Array<Input>(2).fill({ kind: 'unsettled', overdue: true })],
      'Creating, await',
      'OperationSlow',
    ],
    ['creating', 'success', [AWAITED, SETTLED], 'Ready, wait', 'CreationSucceeded'],
    [
      'creating',
      'failure',
      [AWAITED, { kind: 'settled', fault: STOCKOUT }],
      'Waiting on Retry, create',
      'CreationFailed',
    ],
    ['failed', 'what the create left', [AWAITED, found('degraded')], 'Deleting, delete'],
    ['failed', 'a pool that came up after all', [AWAITED, found()], 'Ready, wait'],
    ['ready', 'a change to its Nodes', [LIVE, { kind: 'changed' }], 'Ready, read'],
    ['ready', 'a repair', [LIVE, found('reconciling')], 'Ready, await'],
    ['ready', 'its loss', [AWAITED, ABSENT], 'Pending, create', 'NotFound'],
    ['ready', 'the end of its owner', [ENDED], 'Deleting, delete'],
    ['ready', 'that end, and the keep label', [KEPT], 'Held, wait', 'Held'],
    ['ready', 'that end, and keep-warm', [WARM], 'Warm, wait', 'Warm'],
    ['warm', 'another workload', [guest], 'Ready, again', 'Taken', 'Borrowed'],
    ['warm', 'a namesake', [LIVE], 'Ready, wait'],
    ['warm', 'a call to give way', [WARM, { kind: 'giveWay' }], 'Deleting, delete'],
    [
      'warm',
      'the end of its time',
      [clusterOf({ state: 'finished', since: NOW - MINUTE, keepWarm: MINUTE })],
      'Deleting, delete',
    ],
    ['held', 'nothing new', [KEPT], 'Held, wait'],
    ['held', 'the label gone', [ENDED], 'Deleting, delete'],
    ['unwanted', 'a proof that fails', [LIVE, { kind: 'calledOff', pool: POOL }], 'Ready, wait'],
    ['unwanted', 'a proof that lapses', [ENDED, { kind: 'calledOff' }], 'Deleting, read'],
    ['unwanted', 'an accepted delete', [ENDED, DELETING], 'Deleting, await', 'DeletionStarted'],
    ['deleting', 'a namesake', [AWAITED, spec({ generation: 2 })], 'Deleting, await'],
    ['deleting', 'success', [ENDED, SETTLED], 'Deleting, read'],
    [
      'deleting',
      'failure',
      [ENDED, { kind: 'settled', fault: STOCKOUT }, found()],
      'Deleting, wait',
      'DeletionFailed',
    ],
    ['deleted', 'a read', [ENDED, ABSENT], 'Gone, finish', 'DeletionSucceeded'],
    ['deleted', 'a read, and a waiting pod', [AWAITED, ABSENT], 'Pending, create', 'DeletionSucceeded'],
  ];
  for (const [path, cause, pass, ...expected] of table) {
    it(`${path}, on ${cause}: ${expected[0]}`, () => {
      const { outcome, events } = poolThatIs(path).pass(...pass);
      assert.deepEqual([outcome, ...events], expected);
    });
  }

  it('leave nothing of a delete that the pool was spared, its taint included', () => {
    const pool = poolThatIs('unwanted');
    const node = { ...nodeOf(), spec: { taints: [{ key: RELEASING, effect: 'NoSchedule' as const }] } };
    const { effects } = pool.pass({ ...LIVE, nodes: [node] }, { kind: 'calledOff', pool: POOL });
    assert.ok(effects.some((each) => each.kind === 'marks' && !each.marks.releasing));
    assert.deepEqual(pool.pass(AWAITED, ABSENT).events, ['NotFound']);
  });
});

describe("a pool's answers", () => {
  it('are one for each new spec, and none while nothing changes', () => {
    const pool = poolThatIs('ready');
    assert.deepEqual(pool.pass(LIVE).effects, []);
    assert.deepEqual(pool.pass(LIVE, spec({ generation: 2 })).reports, [['demo', 'Ready', 2]]);
  });

  for (const path of ['queued', 'creating', 'ready', 'deleting'] as const) {
    it(`come again for a repeated spec, and an older one changes nothing, when it is ${path}`, () => {
      const pool = poolThatIs(path);
      const seen = path === 'ready' ? LIVE : AWAITED;
      pool.pass(seen, spec({ generation: 5 }), ...(path === 'queued' ? [QUEUED] : []));
      const { state, spec: held } = pool.record;
      for (const late of [spec({ generation: 5 }), spec({ generation: 4, intent: 'PartialCapacity' })]) {
        assert.deepEqual(pool.pass(seen, late).reports, [['demo', state.phase, 5]]);
        assert.deepEqual([pool.record.state, pool.record.spec], [state, held]);
      }
    });
  }

  it('reach an owner that has ended only when it asks', () => {
    const pool = poolThatIs('ready');
    assert.deepEqual(pool.pass(KEPT).reports, []);
    assert.deepEqual(pool.pass(KEPT, spec({ generation: 2, intent: 'Keep' })).reports, [['demo', 'Held', 2]]);
  });

  it('turn a stranger away, and tell it from the owner by name, whatever the UID', () => {
    const pool = poolThatIs('ready');
    const from = (owner: Spec['owner']) => pool.pass(LIVE, spec({ owner, generation: 9 })).reports;
    assert.deepEqual(from(jobSetNamed('other')), [['other', 'NameTaken', 9]]);
    assert.deepEqual(from({ ...OWNER, uid: 'restored' }), [['demo', 'Ready', 9]]);
  });

  it('lose no spec that came while the cloud was being read', () => {
    const pool = new Pool();
    pool.pass(LIVE, spec({ intent: 'Keep' }));
    assert.equal(pool.pass(AWAITED, spec({ generation: 2 }), ABSENT).outcome, 'Pending, create');
  });

  it('rest on no earlier read while a pod waits and Nodes are missing', () => {
    assert.equal(poolThatIs('ready').pass(AWAITED, spec({ generation: 2 })).outcome, 'Ready, read');
  });

  it('end a retirement when the owner takes it back', () => {
    const pool = poolThatIs('ready');
    const young = { ...LIVE, spare: true, nodes: [nodeOf({ creationTimestamp: at(NOW) })] };
    assert.equal(pool.pass(young, spec({ generation: 2, intent: 'Surplus' })).outcome, 'Held, wait');
    pool.now += 60 * MINUTE;
    assert.equal(pool.pass(young, spec({ generation: 3, intent: 'Keep' })).outcome, 'Ready, wait');
  });
});

describe('what a pool tells capacity', () => {
  const gist = (news: News[]) =>
    news.map((each) =>
      each.kind === 'report' ? [each.state, each.keepsShare, each.holding?.warm] : each.kind,
    );

  const table: [keyof typeof PATHS, string, Pass, unknown[]][] = [
    ['pending', 'that it is creating', [AWAITED, ACCEPTED], [['creating', true, undefined]]],
    ['creating', 'that it runs', [LIVE, SETTLED], [['running', true, undefined]]],
    ['creating', 'that it failed', [AWAITED, { kind: 'settled', fault: STOCKOUT }], ['failed']],
    ['ready', 'all again when asked', [LIVE, { kind: 'report' }], [['running', true, undefined]]],
    [
      'ready',
      'that a namesake has no claim to the share of its predecessor',
      [clusterOf({ object: { ...OBJECT, uid: 'namesake' } })],
      [['running', false, undefined]],
    ],
    ['ready', 'that it is warm', [WARM], [['running', false, 'idle']]],
    ['warm', 'that it gives way', [WARM, { kind: 'giveWay' }, DELETING], [['running', false, 'yielding']]],
    [
      'ready',
      'that a workload that steps back gives up its share',
      [LIVE, spec({ generation: 2, intent: 'PartialCapacity' }), DELETING],
      [['running', false, undefined]],
    ],
    [
      'deleted',
      'that its machines are back',
      [ENDED, ABSENT],
      ['returned', [undefined, undefined, undefined]],
    ],
  ];
  for (const [path, title, pass, expected] of table)
    it(title, () => assert.deepEqual(gist(poolThatIs(path).pass(...pass).news), expected));

  it('that it is absent, as of the read that showed it', () => {
    const pool = poolThatIs('queued');
    pool.now += MINUTE;
    const { news } = pool.pass(ENDED, { kind: 'absent', generation: NOW + 1 });
    assert.deepEqual(news, [{ kind: 'report', pool: POOL.name, generation: NOW + 1 }]);
  });
});

describe('a pool that the collector finds without an owner', () => {
  it('counts as a leak only if no owner has sent it a spec', () => {
    const isLeak = (changes: object) =>
      transition({ ...newRecord('p'), ...changes }, { kind: 'adopt', collected: true }, ENV).record.collected;
    assert.deepEqual([isLeak({}), isLeak({ spec: specOf() })], [true, false]);
  });
});
