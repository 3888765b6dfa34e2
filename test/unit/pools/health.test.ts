import assert from 'node:assert/strict';
import type { CoolDown } from '../../../domain/capacity/cool-downs.ts';
import type { Node } from '../../../domain/kubernetes.ts';
import { withFailure } from '../../../domain/pools/attempts.ts';
import type { Observation, Prospects } from '../../../domain/pools/observation.ts';
import type { PoolRecord } from '../../../domain/pools/state.ts';
import { statusOf } from '../../../domain/pools/status.ts';
import { transition } from '../../../domain/pools/transition.ts';
import {
  at,
  clusterOf,
  demandOf,
  ENV,
  MINUTE,
  nodeOf,
  NOW,
  occupantOf,
  OWNER,
  POOL,
  recordOf,
  settings,
  specOf,
} from './world.ts';

const REPAIRING = { ...settings, pools: { ...settings.pools, repairAfter: 20 * MINUTE } };
const OPEN: Prospects = { choices: [POOL], coolDowns: [], limits: [] };
const ready = (pool = POOL) => recordOf({ state: { phase: 'Ready', existing: { pool, owner: OWNER } } });
const broken = nodeOf({}, false);

const look = (record: PoolRecord, seen: Partial<Observation>, minutes = 0, chosen = REPAIRING) =>
  transition({ ...record, read: 'fresh' }, clusterOf({}, seen), {
    ...ENV,
    settings: chosen,
    now: NOW + minutes * MINUTE,
  });

/** A pool whose host has been broken for 21 minutes. */
function overdue(seen: Partial<Observation> = {}, record = ready(), chosen = REPAIRING) {
  const all = { nodes: [broken], prospects: OPEN, ...seen };
  return look(look(record, all, 0, chosen).record, all, 21, chosen);
}

describe("a pool's health", () => {
  const problemOf = (nodes: Node[], record = ready(), minutes = 0) =>
    look(record, { nodes }, minutes).record.health?.degraded?.problem;

  it('gives a new host time to come up, but not one that has gone silent', () => {
    const young = nodeOf({ creationTimestamp: at(NOW) }, false);
    assert.equal(problemOf([young]), undefined);
    assert.equal(look(ready(), { nodes: [young] }).action?.do, 'wait');
    assert.equal(problemOf([young], ready(), 10), 'host is not Ready');
    assert.equal(
      problemOf([{ ...young, status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }]),
      'host is not Ready',
    );
  });

  it('names a host that it has seen and that is missing, and counts one that never came', () => {
    const slice = ready({ ...POOL, nodeCount: 3 });
    const hosts = ['gke-a-1', 'gke-a-10', 'gke-a-2'].map((name) => nodeOf({ name }));
    assert.equal(problemOf(hosts.slice(1), look(slice, { nodes: hosts }).record), 'gke-a-1 is missing');
    assert.equal(problemOf(hosts.slice(1), slice, 11), '1 of its 3 hosts is missing');
  });

  it('misses at once a host that it saw before its create had ended', () => {
    const existing = { pool: { ...POOL, state: 'provisioning' as const }, owner: OWNER };
    const creating = recordOf({ state: { phase: 'Creating', existing, operation: { startedAt: NOW } } });
    assert.equal(problemOf([], creating), undefined);
    const { health } = look(creating, {}).record;
    assert.equal(problemOf([], { ...ready(), health }), 'host is missing');
  });

  it('is looked at rarely once the pool is old, since Nodes that join then wake it', () =>
    assert.deepEqual(look(ready(), { nodes: [broken] }, 60, settings).action, {
      do: 'wait',
      until: NOW + 70 * MINUTE,
    }));

  it('misses no host of a flex-start pool', () =>
    assert.equal(problemOf([], look(ready({ ...POOL, flexStart: {} }), {}).record, 60), undefined));

  it('judges GPUs only where some host lists them', () => {
    const gpus = ready({
      ...POOL,
      nodeCount: 2,
      accelerator: { kind: 'gpu', type: 'nvidia-l4', perNode: 2 },
    });
    const offering = (name: string, allocatable: object) =>
      ({ ...nodeOf({ name }), status: { ...nodeOf().status, allocatable } }) as Node;
    assert.equal(problemOf([offering('a', {}), offering('b', {})], gpus), undefined);
    assert.equal(
      problemOf([offering('a', { 'nvidia.com/gpu': '2' }), offering('b', {})], gpus),
      'b offers 0 of 2 chips',
    );
  });
});

describe('a repair', () => {
  it('is off by default', () => assert.equal(overdue({}, ready(), settings).record.state.phase, 'Ready'));

  it("evicts the owner's pods, waits for their grace with the taint on, and then deletes", () => {
    assert.equal(overdue({ occupants: [occupantOf({ of: 'demo' })] }).action?.do, 'evict');
    const stopping = overdue({ occupants: [occupantOf({ of: 'demo', stopping: [-21 * MINUTE, MINUTE] })] });
    assert.equal(stopping.action?.do, 'wait');
    assert.ok(stopping.effects.some((effect) => effect.kind === 'marks' && effect.marks.releasing));
    assert.equal(overdue().action?.do, 'delete');
  });

  const stockout: CoolDown = {
    scope: POOL.offering,
    cause: 'Stockout',
    reason: '',
    until: NOW + 60 * MINUTE,
    probeAt: 0,
  };
  const lowered = { accelerator: 'tpu-v6e-slice', chips: 0, used: 4, inUse: 4, idle: 0, setAside: 0 };
  const heldBack: [Partial<Observation>, RegExp][] = [
    [{ occupants: [occupantOf()] }, /pod .*tenant uses its accelerators/],
    [{ keep: {} }, /protected/],
    [{ pauses: [{ deletes: true }] }, /because creates and automatic deletes are paused/],
    [{ pauses: [{ zone: POOL.offering.zone }] }, /no replacement could be made: creates are paused for zone/],
    [{ prospects: { ...OPEN, coolDowns: [stockout] } }, /lately had no capacity/],
    [{ prospects: { ...OPEN, limits: [lowered] } }, /4 chips are held under the cluster's limit of 0/],
    [{ prospects: { ...OPEN, choices: [], refusal: 'its class is gone' } }, /its class is gone/],
    [{ prospects: { ...OPEN, peers: { degraded: 2, all: 6 } } }, /2 of 6 pools/],
    [
      { nodes: [nodeOf({ labels: { 'cloud.google.com/active-node-maintenance': 'ONGOING' } }, false)] },
      /maintenance/,
    ],
  ];
  for (const [seen, why] of heldBack)
    it(`is held back, and the pool stays Ready: ${why.source}`, () => {
      const { phase, detail } = statusOf(overdue(seen).record);
      assert.equal(phase, 'Ready');
      assert.match(detail, why);
    });

  it('is looked at ever more rarely while it is held back', () =>
    assert.deepEqual(overdue({ keep: {} }).action, { do: 'wait', until: NOW + 26.25 * MINUTE }));

  it('goes ahead while a fifth of the pools are degraded, or another zone is open', () => {
    assert.equal(overdue({ prospects: { ...OPEN, peers: { degraded: 2, all: 10 } } }).action?.do, 'delete');
    const elsewhere = { ...POOL, offering: { ...POOL.offering, zone: 'us-east5-c' } };
    const seen = {
      pauses: [{ zone: POOL.offering.zone }],
      prospects: { ...OPEN, choices: [POOL, elsewhere] },
    };
    assert.equal(overdue(seen).action?.do, 'delete');
  });

  it('waits twice as long after each of its last', () => {
    const after = (count: number) => overdue({}, { ...ready(), replaced: { count, at: NOW } }).action;
    assert.equal(after(1)?.do, 'wait');
    assert.equal(
      look(
        look({ ...ready(), replaced: { count: 2, at: NOW } }, { nodes: [broken] }).record,
        { nodes: [broken] },
        79,
      ).action?.do,
      'wait',
    );
    assert.equal(
      look(
        look({ ...ready(), replaced: { count: 2, at: NOW } }, { nodes: [broken] }).record,
        { nodes: [broken] },
        80,
      ).action?.do,
      'delete',
    );
  });
});

describe('a pool that is being replaced', () => {
  const deletion = { reason: 'ReplaceRequested', because: '', since: NOW } as const;
  const whole = look(ready(), {}).record;
  const deleted = [{ kind: 'deleting', deletion, operationId: '1' }, { kind: 'settled' }] as const;
  const settled = deleted.reduce((record, input) => transition(record, input, ENV).record, whole);

  it('is not called degraded as its hosts go', () =>
    assert.equal(transition(settled, clusterOf({}, { nodes: [] }), ENV).record.health?.degraded, undefined));

  it('forgets the request when its owner ends, so that the next workload is not evicted', () => {
    const asked = { ...whole, request: { do: 'replace' } } as const;
    assert.ok(look(asked, { occupants: [occupantOf({ of: 'demo' })] }).record.request);
    assert.equal(
      transition(asked, clusterOf({ state: 'finished', keepWarm: MINUTE }), ENV).record.request,
      undefined,
    );
  });

  it('keeps its workflow, and so its backoff, until the evicted pods are back', () => {
    const absent = {
      ...transition(settled, { kind: 'absent', generation: 1 }, ENV).record,
      spec: specOf({ intent: 'Keep' }),
    };
    assert.equal(look(absent, { nodes: [] }).action?.do, 'wait');
    assert.equal(look(absent, { nodes: [] }, 31).action?.do, 'finish');
  });
});

describe('a request for a pool that has not been read', () => {
  it('is answered after a read, and before any create', () => {
    const asked = transition(
      recordOf({ read: 'due' }),
      { kind: 'request', request: { do: 'delete', id: '1' } },
      ENV,
    );
    assert.equal(transition(asked.record, clusterOf({ demand: demandOf() }), ENV).action?.do, 'read');
  });
});

describe('a request for the pool of a claim that is being drained', () => {
  for (const asked of ['delete', 'replace'] as const) {
    it(`to ${asked} it is refused, since it goes anyway`, () => {
      const owner = { kind: 'NodeClaim', name: 'last' } as const;
      const record = recordOf({
        state: { phase: 'Ready', existing: { pool: POOL, owner } },
        spec: specOf({ owner, intent: 'Keep' }),
        read: 'fresh',
        unanswered: [{ do: asked, id: '1' }],
      });
      const { effects } = transition(record, clusterOf({ id: owner, state: 'leaving' }), ENV);
      assert.deepEqual(
        effects.flatMap((effect) => (effect.kind === 'answer' ? [[effect.refused, effect.message]] : [])),
        [[true, `Cannot ${asked} pool ${record.name}: it already goes once NodeClaim last is drained.`]],
      );
    });
  }
});

describe('what a pool is stuck on while it is being created', () => {
  const stuckAfter = (lease?: number) => {
    const failure = {
      offering: POOL.offering,
      signature: '',
      fault: { kind: 'Blocked', message: '' },
      lease,
    } as const;
    const state = {
      phase: 'Creating',
      existing: { pool: POOL, owner: OWNER },
      operation: { startedAt: NOW },
    } as const;
    return statusOf({ ...withFailure(recordOf(), failure, NOW).record, state }).stuck;
  };

  it('is nothing, if only the last call was refused', () => assert.equal(stuckAfter(1), undefined));
  it('is the last failure, if that call had been accepted too', () =>
    assert.equal(stuckAfter(), 'CreateFailing'));
});

describe('an isolated pool that its waiting pod cannot reach is made again', () => {
  const tainted = {
    ...POOL,
    taints: [{ key: 'poolwright.dev/workload', value: 'another', effect: 'NoSchedule' as const }],
  };
  const reasonOf = (pool: typeof POOL, isolation: 'none' | 'workload', misfit?: string) => {
    const record = recordOf({
      state: { phase: 'Ready', existing: { pool, owner: OWNER, madeFor: 'asked' } },
    });
    const seen = clusterOf({ demand: demandOf({ misfit: () => misfit }) }, pool.flexStart && { nodes: [] });
    const { state } = transition(record, seen, {
      ...ENV,
      settings: { ...settings, tenants: { ...settings.tenants, isolation } },
    }).record;
    return 'deletion' in state ? state.deletion?.reason : undefined;
  };

  it('once isolation is off', () => {
    assert.equal(reasonOf(tainted, 'workload', 'a taint'), undefined);
    assert.equal(reasonOf(tainted, 'none', 'a taint'), 'WrongShape');
  });

  it("when it is an empty flex-start pool with another workload's taint", () =>
    assert.equal(reasonOf({ ...tainted, flexStart: {} }, 'workload'), 'WrongShape'));
});

describe('a preempted slice that its owner has given up', () => {
  const retired = { ...ready(), spec: specOf({ intent: 'Interrupted' }) };

  it('is held if a pause has come since', () => {
    assert.equal(look(retired, { nodes: [broken], prospects: OPEN }).action?.do, 'delete');
    assert.equal(
      look(retired, { nodes: [broken], prospects: OPEN, pauses: [{}] }).record.state.phase,
      'Held',
    );
  });
});
