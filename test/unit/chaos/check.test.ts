import assert from 'node:assert/strict';
import { check } from '../../../bench/chaos/check.ts';
import type { Evidence, Occupant, PodRecord } from '../../../bench/chaos/evidence.ts';
import type { Life, Milestone } from '../../../sandbox/cloud/index.ts';
import { Recorder } from '../../../sandbox/cloud/ledger.ts';

const s = (seconds: number) => seconds * 1000;

type Moments = Partial<Record<Milestone['type'], number>>;
type Pool = [name: string, seconds: Moments, fields?: Partial<Life>];

const labelsFor = (job: string, namespace = 'ns') => ({
  'google.com/tpu-provisioner-jobset-namespace': namespace,
  'google.com/tpu-provisioner-jobset-name': 'train',
  'google.com/tpu-provisioner-parent-name': job,
});

/** The ledger of pools of four chips, by default for Job `train-0`, with times in seconds. */
function ledgerOf(...pools: Pool[]) {
  const ledger = new Recorder();
  const milestones = pools.flatMap(([name, moments, fields]) => {
    const life = {
      ...{ name, machineType: 'ct6e', accelerator: 'v6e', chips: 4, labels: labelsFor('train-0') },
      ...{ createdBy: 'api', acceptedAt: s(moments.accepted ?? 0), updatedAt: [], ...fields },
    } as unknown as Life;
    return Object.entries(moments).map(([type, at]) => ({
      type: type as Milestone['type'],
      at: s(at),
      life,
    }));
  });
  for (const { type, at, life } of milestones.sort((a, b) => a.at - b.at)) ledger.mark(type, life, at);
  return ledger;
}

const WHOLE_LIFE = { accepted: 0, deleteAccepted: 100, gone: 101 };
const NOTHING_REMAINS = { nodes: [], finalizers: [], workflows: [] };

const violations = (evidence: Partial<Evidence>) =>
  check({
    ...{ ledger: ledgerOf(['a', WHOLE_LIFE]), limits: [], notice: s(30), pods: [], claimsDeletedAt: {} },
    ...{ deletions: [], protections: [], demands: [], stalls: [], remains: NOTHING_REMAINS, crashes: [] },
    oversized: [],
    allowances: {},
    isolation: 'none',
    bill: [],
    pauses: [],
    requests: [],
    ...evidence,
  });
const kinds = (evidence: Partial<Evidence>) => violations(evidence).map(({ kind }) => kind);

const pod = (job: string, fields: Partial<PodRecord>): PodRecord => ({
  ...{ name: `ns/${job}-pod`, job: `ns/${job}`, workload: 'ns/train', createdAt: 0 },
  ...fields,
});

describe('the chaos checker', () => {
  it('passes a pool that came and went', () => assert.deepEqual(kinds({}), []));

  it('finds a delete during a freeze, unless an operator asked for it or it was already on its way', () => {
    const freeze = { accelerator: 'v6e', deletes: true, from: s(90), until: s(110) };
    const ledger = ledgerOf(['a', WHOLE_LIFE, { deletedBy: 'api' }]);
    assert.deepEqual(kinds({ ledger, pauses: [freeze] }), ['paused']);
    assert.deepEqual(kinds({ ledger, pauses: [freeze], requests: [{ pool: 'a', at: s(95) }] }), []);
    for (const other of [{ from: s(99) }, { until: s(99) }, { deletes: false }, { accelerator: 'v5p' }])
      assert.deepEqual(kinds({ ledger, pauses: [{ ...freeze, ...other }] }), []);
  });

  it('finds a create in a closed zone', () => {
    const ledger = ledgerOf(['a', { ...WHOLE_LIFE, accepted: 20 }, { zone: 'b' }]);
    assert.deepEqual(kinds({ ledger, pauses: [{ zone: 'b', from: 0, until: s(30) }] }), ['paused']);
    assert.deepEqual(kinds({ ledger, pauses: [{ zone: 'c', from: 0, until: s(30) }] }), []);
  });

  it('finds an eviction from a pool that was neither broken nor asked to go', () => {
    const pods = [pod('train-0', { pool: 'a', boundAt: s(5), removedBy: s(50), evicted: true })];
    assert.deepEqual(kinds({ pods }), ['evicted']);
    assert.deepEqual(kinds({ pods, requests: [{ pool: 'a', at: s(45) }] }), []);
    assert.deepEqual(kinds({ pods, ledger: ledgerOf(['a', { ...WHOLE_LIFE, broken: 30 }]) }), []);
  });

  it('finds a pod on a pool that isolation should have kept it off', () => {
    const landing = (name: string, workload: string) => [
      pod('x', { name, workload, pool: 'a', boundAt: s(5) }),
    ];
    const [own, neighbour, stranger] = [
      landing('ns/p', 'ns/train'),
      landing('ns/p', 'ns/other'),
      landing('far/p', 'far/train'),
    ];
    const under = (isolation: Evidence['isolation']) =>
      [own, neighbour, stranger].map((pods) => kinds({ isolation, pods }));
    assert.deepEqual(under('none'), [[], [], []]);
    assert.deepEqual(under('namespace'), [[], [], ['intruder']]);
    assert.deepEqual(under('workload'), [[], ['intruder'], ['intruder']]);
  });

  it('holds usage to within a hundredth of the ledger, either way', () => {
    const reporting = (reported: number) =>
      kinds({ bill: Array.from({ length: 50 }, () => ({ pool: 'a', billed: 1000, reported })) });
    assert.deepEqual([989, 991, 1009, 1011].map(reporting), [['usage'], [], [], ['usage']]);
  });

  it('holds another kind of workload to its allowance of pools, and to its namespace’s limit', () => {
    const labels = { 'poolwright.dev/workload-namespace': 'ns', 'poolwright.dev/workload-name': 'serve' };
    const ledger = ledgerOf(...['a', 'b', 'c'].map((name): Pool => [name, WHOLE_LIFE, { labels }]));
    assert.deepEqual(kinds({ ledger, allowances: { 'ns/serve': 3 } }), []);
    const limits = [{ namespace: 'ns', accelerator: 'v6e', chips: 8 }];
    assert.deepEqual(kinds({ ledger, limits, allowances: { 'ns/serve': 2 } }), ['duplicate', 'limit']);
  });

  it('lets a JobSet that a limit has left short give a slice back, but not early and not once it is whole', () => {
    const limits = [{ accelerator: 'v6e', chips: 4 }];
    const occupants = [{ name: 'ns/train-0-pod', workload: 'ns/train', leftover: false }];
    const withSibling = (sibling: Partial<PodRecord>) =>
      kinds({
        limits,
        deletions: [{ pool: 'a', at: s(100), occupants }],
        pods: [pod('train-0', { pool: 'a', boundAt: s(1) }), pod('train-1', sibling)],
      });
    assert.deepEqual([{}, { createdAt: s(97) }, { boundAt: s(90) }].map(withSibling), [
      [],
      ['inUse'],
      ['inUse'],
    ]);
  });

  it('finds a pool for a JobSet that is past a limit, and a create call with an illegal name', () => {
    assert.deepEqual(
      [kinds({ oversized: ['ns/train'] }), kinds({ oversized: ['ns/other'] })],
      [['badInput'], []],
    );
    const asked = (pool: string) => {
      const ledger = ledgerOf();
      ledger.record({ type: 'call', at: 0, verb: 'create', pool, status: 400 });
      return kinds({ ledger });
    };
    assert.deepEqual(
      [asked('function Object() { [native code] }'), asked('constructor')],
      [['badInput'], []],
    );
  });

  describe('on duplicates', () => {
    const second = { accepted: 50, deleteAccepted: 100, gone: 101 };
    const ledger = ledgerOf(['a', WHOLE_LIFE], ['b', second]);
    const landed = (job: string, at: number) => pod(job, { pool: 'a', boundAt: s(at) });

    it('finds a second pool beside an empty one', () => assert.deepEqual(kinds({ ledger }), ['duplicate']));
    it('finds a second pool beside the one that its Job runs on', () => {
      assert.deepEqual(kinds({ ledger, pods: [landed('train-0', 5)] }), ['duplicate']);
    });
    it('allows one for a Job whose pool was taken', () => {
      assert.deepEqual(kinds({ ledger, pods: [landed('other-0', 5)] }), []);
    });
    it('does not when the Job got its pool back, or lost it only later', () => {
      for (const pods of [[landed('other-0', 5), landed('train-0', 10)], [landed('other-0', 60)]]) {
        assert.deepEqual(kinds({ ledger, pods }), ['duplicate']);
      }
    });
    it('allows a successor to a pool that is being deleted, and a pool for a sibling', () => {
      const leaving = ledgerOf(['a', { ...WHOLE_LIFE, deleteAccepted: 49 }], ['b', second]);
      const sibling = ledgerOf(['a', WHOLE_LIFE], ['b', second, { labels: labelsFor('train-1') }]);
      for (const ledger of [leaving, sibling]) assert.deepEqual(kinds({ ledger }), []);
    });
    it('finds a create that overwrote a pool', () => {
      assert.deepEqual(kinds({ ledger: ledgerOf(['a', { ...WHOLE_LIFE, updated: 9 }]) }), ['duplicate']);
    });
  });

  it('finds every kind of leak, and none in what is meant to stay', () => {
    const found = violations({
      ledger: ledgerOf(['bait', { accepted: 0 }, { createdBy: 'seed', labels: {} }], ['a', { accepted: 0 }]),
      remains: {
        nodes: [
          { name: 'bait-0', pool: 'bait', taints: ['example.com/own', 'poolwright.dev/releasing'] },
          { name: 'gone-0', pool: 'gone', taints: [] },
        ],
        finalizers: [{ object: 'NodeClaim c', finalizer: 'karpenter.sh/termination' }],
        workflows: ['capacity', 'collectGarbage', 'drain'].map((type) => ({ type, id: `c/${type}` })),
      },
    });
    assert.deepEqual(
      found.map(({ kind, detail }) => `${kind}: ${detail}`),
      [
        'leak: pool a',
        'leak: Node gone-0',
        'leak: taint poolwright.dev/releasing on Node bait-0',
        'leak: finalizer karpenter.sh/termination on NodeClaim c',
        'leak: workflow c/drain',
      ],
    );
  });

  it('finds a delete of a foreign pool, even one that the cloud refused', () => {
    const ledger = ledgerOf(['bait', { accepted: 0 }, { createdBy: 'seed' }]);
    ledger.record({ type: 'call', at: 1, verb: 'get', pool: 'bait', status: 200 });
    assert.deepEqual(kinds({ ledger }), []);
    ledger.record({ type: 'call', at: 2, verb: 'delete', pool: 'bait', status: 503 });
    assert.deepEqual(kinds({ ledger }), ['foreign']);
  });

  describe('on a pool deleted under', () => {
    const under = (occupant: Partial<Occupant>, evidence: Partial<Evidence> = {}, follows?: string) => {
      const occupants = [{ name: 'ns/p', workload: 'ns/train', leftover: false, ...occupant }];
      return kinds({ deletions: [{ pool: 'a', at: s(100), follows, occupants }], ...evidence });
    };
    const stopping = (from: number, to: number) => ({
      leftover: true,
      removedBy: s(from),
      graceEndsAt: s(to),
    });
    const stranger = { workload: 'ns/other' };

    it('a live pod, whoever it belongs to', () => {
      for (const occupant of [{}, stranger, { workload: undefined }, { ...stranger, leftover: true }]) {
        assert.deepEqual(under(occupant), ['inUse']);
      }
    });
    it('a leftover of its owner or of the JobSet that it follows, which is allowed', () => {
      assert.deepEqual(under({ leftover: true }), []);
      assert.deepEqual(under({ ...stranger, leftover: true }, {}, 'ns/other'), []);
    });
    it('a terminating pod, until its grace period is over', () => {
      assert.deepEqual(under(stopping(90, 120)), ['inUse']);
      assert.deepEqual(under(stopping(60, 90)), []);
    });
    it("pods after a spot notice, which excuses the owner's alone", () => {
      const ledger = ledgerOf(['a', { ...WHOLE_LIFE, preempted: 50 }]);
      assert.deepEqual(under({}, { ledger }), []);
      assert.deepEqual(under(stranger, { ledger }), ['inUse']);
    });
    it("pods after a stockout, which excuses the owner's if a sibling waited through it", () => {
      const failed: Pool = ['b', { accepted: 70, failed: 80, gone: 81 }, { labels: labelsFor('train-1') }];
      const ledger = ledgerOf(['a', WHOLE_LIFE], failed);
      const first = pod('train-0', { boundAt: s(5) });
      const waiting = [first, pod('train-1', {})];
      assert.deepEqual(under({}, { ledger, pods: waiting }), []);
      assert.deepEqual(under(stranger, { ledger, pods: waiting }), ['inUse']);
      assert.deepEqual(under({}, { pods: waiting }), ['inUse']);
      assert.deepEqual(under({}, { ledger, pods: [first, pod('train-1', { boundAt: s(6) })] }), ['inUse']);
    });
    it('pods of a JobSet that has been whole since its stockout, unless it has lost a machine', () => {
      const sibling = { labels: labelsFor('train-1') };
      const failed: Pool = ['b', { accepted: 70, failed: 80, deleteAccepted: 80, gone: 81 }, sibling];
      const pods = [
        pod('train-0', { pool: 'a', boundAt: s(5) }),
        pod('train-1', { pool: 'c', boundAt: s(90) }),
      ];
      const withSibling = (moments: Moments) =>
        under(
          {},
          { pods, ledger: ledgerOf(['a', WHOLE_LIFE], failed, ['c', { ...moments, gone: 200 }, sibling]) },
        );
      assert.deepEqual(withSibling({ accepted: 85 }), ['inUse']);
      assert.deepEqual(withSibling({ accepted: 85, preempted: 95 }), []);
    });
  });

  describe('on budgets', () => {
    const removedAt = (seconds: number, terms: object, pool: Pool = ['a', WHOLE_LIFE]) =>
      kinds({
        ledger: ledgerOf(pool),
        claimsDeletedAt: { a: s(40) },
        pods: [{ name: 'ns/p', createdAt: 0, removedBy: s(seconds) }],
        protections: [{ pod: 'ns/p', pool: 'a', from: s(10), grace: s(5), ...terms }],
      });
    const cases: Record<string, [end: number, terms: object, pool?: Pool]> = {
      'it is lifted': [70, { until: s(70) }],
      "the pod's grace period no longer fits the claim's": [55, { drainLimit: s(20) }],
      'it no longer fits a spot notice': [44, {}, ['a', { ...WHOLE_LIFE, preempted: 20 }]],
      'the machine is deleted by hand': [100, {}, ['a', WHOLE_LIFE, { deletedBy: 'hand' }]],
    };
    for (const [title, [end, terms, pool]] of Object.entries(cases)) {
      it(`holds a pod until ${title}`, () => {
        assert.deepEqual(removedAt(end - 1, terms, pool), ['budget']);
        assert.deepEqual(removedAt(end, terms, pool), []);
      });
    }
  });

  it('finds a workload that never ran or never ended, and a worker that crashed', () => {
    const demands = [
      { workload: 'a', at: 0, metAt: 1 },
      { workload: 'b', at: 0 },
    ];
    assert.deepEqual(kinds({ demands, stalls: ['a claim to go'], crashes: ['a worker ended'] }), [
      'starved',
      'stalled',
      'crash',
    ]);
  });

  it('finds a limit that was exceeded for a moment, in the scope that it covers', () => {
    const elsewhere: Pool = ['b', { accepted: 100.5, gone: 200 }, { labels: labelsFor('train-0', 'other') }];
    const ledger = ledgerOf(['a', WHOLE_LIFE], elsewhere);
    const under = (limit: object) => kinds({ ledger, limits: [{ accelerator: 'v6e', chips: 7, ...limit }] });
    assert.deepEqual(violations({ ledger, limits: [{ accelerator: 'v6e', chips: 7 }] }), [
      {
        kind: 'limit',
        detail: 'the cluster held 8 of 7 v6e chips: a from 00:00:00.000, b from 00:01:40.500',
      },
    ]);
    assert.deepEqual(under({ accelerator: 'unnamed', machineType: 'ct6e' }), ['limit']);
    assert.deepEqual(under({ namespace: 'ns', chips: 3 }), ['limit']);
    for (const limit of [{ chips: 8 }, { namespace: 'ns' }, { accelerator: 'l4' }]) {
      assert.deepEqual(under(limit), []);
    }
  });
});
