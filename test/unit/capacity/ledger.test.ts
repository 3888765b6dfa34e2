import assert from 'node:assert/strict';
import { countDueAt } from '../../../domain/capacity/count.ts';
import { dropUnreachable, nextChangeAt } from '../../../domain/capacity/leases.ts';
import { newLedger, pack, placesOf, unpack, type PackedLedger } from '../../../domain/capacity/ledger.ts';
import { capsOn } from '../../../domain/capacity/limits.ts';
import { LEASE_VALID_FOR, MAX_BATCH } from '../../../domain/capacity/messages.ts';
import { queueOf } from '../../../domain/capacity/status.ts';
import { Capacity, capped, found, holdingFor, offering, POLICY, requestOf, SETTLED, TPU } from './fixture.ts';

const throughJson = (packed: PackedLedger) => unpack(JSON.parse(JSON.stringify(packed)) as PackedLedger);

describe('leases', () => {
  it('go to CONCURRENCY pools at once, then by priority and age', () => {
    const capacity = new Capacity({ concurrency: 1 });
    capacity.ask('first');
    const answers = [
      capacity.ask('young', { createdAt: 2 }),
      capacity.ask('old', { createdAt: 1 }),
      capacity.ask('urgent', { createdAt: 3, priority: 1 }),
    ];
    assert.deepEqual(answers, ['Turn', 'Turn', 'Turn']);
    assert.deepEqual(
      queueOf(capacity.ledger).map(({ pool }) => pool),
      ['urgent', 'old', 'young'],
    );
    for (const pool of ['first', 'urgent', 'old']) capacity.ready(pool);
    assert.deepEqual(capacity.signalled('report'), ['urgent', 'old', 'young']);
  });

  it('are the same when a pool asks twice, unless it now wants something else', () => {
    const capacity = new Capacity({ concurrency: 1 });
    assert.deepEqual(
      [capacity.ask('p'), capacity.ask('p'), capacity.ask('p', { offerings: [offering('b')] })],
      ['a', 'a', 'b'],
    );
  });

  it('pass on, with their chips, when nobody comes for them', () => {
    const capacity = capped(4);
    capacity.ask('first');
    capacity.ask('ghost', { createdAt: 1 });
    capacity.ask('last', { createdAt: 2 });
    capacity.fail('first', 'Invalid');
    assert.deepEqual(capacity.leased, ['ghost']);
    capacity.pass(30_000);
    assert.deepEqual(capacity.leased, ['last']);
  });

  it('keep their chips once claimed, since the pool may exist', () => {
    const capacity = capped(4);
    capacity.ask('silent');
    dropUnreachable(capacity.ledger, 'silent');
    capacity.pass(3_600_000);
    assert.deepEqual([capacity.leased, capacity.ask('next')], [[], 'Line']);
  });

  it('stop during a pause, also for a pool that had one', () => {
    const capacity = new Capacity();
    capacity.ask('early');
    capacity.ledger.pauses = [{}];
    assert.deepEqual([capacity.ask('early'), capacity.ask('late')], ['Pause', 'Pause']);
    assert.match(capacity.summary.detail, /^Creates are paused. 0 creating, 2 waiting/);
    capacity.ledger.pauses = [];
    capacity.pass(0);
    assert.deepEqual(capacity.signalled('report'), ['early', 'late']);
  });

  it('leave nothing behind, and no timer, without limits', () => {
    const capacity = new Capacity();
    capacity.ask('p');
    capacity.ready('p');
    assert.deepEqual(capacity.charged, []);
    assert.equal(nextChangeAt(capacity.ledger, capacity.now), undefined);
    capacity.pass(3 * 60_000);
    assert.equal(capacity.ledger.pools.size, 0);
  });

  it('stop for a pause that only the worker has read', () => {
    const [answer] = new Capacity().request([requestOf('p')], { pauses: [{}] });
    assert.deepEqual('wait' in answer && answer.wait, { kind: 'Pause', pause: {} });
  });

  it('go to pools with any name, also after the ledger is carried over', () => {
    const capacity = capped(8);
    const names = ['constructor', '__proto__', 'toString'];
    assert.deepEqual(
      names.map((name) => capacity.ask(name, { namespace: name })),
      ['a', 'a', 'Line'],
    );
    capacity.ledger = throughJson(pack(capacity.ledger));
    capacity.fail('__proto__', 'Invalid');
    assert.deepEqual(
      [capacity.leased, capacity.signalled('report')],
      [['constructor', 'toString'], ['toString']],
    );
  });
});

describe('limits', () => {
  it("apply the cluster's cap, and a namespace's own in place of the one for each", () => {
    const limits = [
      { accelerator: TPU, chips: 64 },
      { accelerator: TPU, chips: 8, namespace: '*' },
      { accelerator: TPU, chips: 32, namespace: 'big' },
    ];
    const caps = (type: string, namespace?: string) =>
      capsOn(limits, type, namespace).map(({ chips }) => chips);
    assert.deepEqual(
      [caps(TPU), caps(TPU, 'any'), caps(TPU, 'big'), caps('tpu7x', 'big')],
      [[64], [64, 8], [64, 32], []],
    );
  });

  it("set a JobSet's whole share aside at its first ask", () => {
    const capacity = capped(8);
    assert.deepEqual(
      [
        capacity.ask('pair-1', { slices: 2 }),
        capacity.ask('urgent', { priority: 9 }),
        capacity.ask('pair-2', { slices: 2 }),
      ],
      ['a', 'Line', 'a'],
    );
    assert.deepEqual(capacity.summary.limits, [
      { accelerator: TPU, chips: 8, used: 8, inUse: 0, idle: 8, setAside: 0 },
    ]);
  });

  it("let a namespace's line hold up no other namespace", () => {
    const capacity = capped(4, '*');
    assert.deepEqual(
      [capacity.ask('one'), capacity.ask('two'), capacity.ask('three', { namespace: 'other', createdAt: 1 })],
      ['a', 'Line', 'a'],
    );
  });

  it('put nobody in line who could not go even first', () => {
    const capacity = capped(8);
    capacity.ask('giant', { slices: 3 });
    assert.match(capacity.detailOf('giant'), /needs 12 chips and can never fit the cluster's limit of 8/);
    capacity.ready('displaced-1');
    capacity.ask('displaced-2', { chips: 8 });
    assert.match(
      capacity.detailOf('displaced-2'),
      /with the pools already made for it, it would hold 12 chips/,
    );
    assert.equal(capacity.ask('modest', { createdAt: 1 }), 'a');
  });

  it('wake those near the front when their place changes, and nobody else', () => {
    const capacity = capped(4);
    capacity.ready('holder');
    for (let index = 1; index <= 30; index++) capacity.ask(`p${index}`, { createdAt: index });
    assert.deepEqual(capacity.signalled('report'), []);
    capacity.ask('urgent', { priority: 1 });
    assert.equal(capacity.signalled('report').length, 10);
    assert.match(capacity.detailOf('p30'), /number 31 in line .* needs 4 with 0 free/);
  });

  it('keep a share between two attempts, for a workload younger than a cool-down', () => {
    const capacity = capped(4);
    const young = { createdAt: capacity.now };
    capacity.ask('unlucky', young);
    capacity.ask('urgent', { priority: 1 });
    capacity.tell(capacity.refusal('unlucky', 'Blocked'));
    assert.deepEqual(capacity.leased, []);
    assert.equal(capacity.ask('unlucky', { ...young, notBefore: capacity.now + 1000 }), 'Capacity');
    capacity.pass(1000);
    assert.deepEqual(capacity.leased, ['unlucky']);
  });

  it('take it from a pool that never tries again, at the next count', () => {
    const capacity = capped(4);
    capacity.ask('unlucky');
    capacity.ask('next', { createdAt: 1 });
    capacity.tell(capacity.refusal('unlucky', 'Invalid'));
    capacity.pass(Number(nextChangeAt(capacity.ledger, capacity.now)) - capacity.now);
    assert.equal(countDueAt(capacity.ledger), capacity.now);
    capacity.count({ absent: ['unlucky'] });
    assert.deepEqual([capacity.leased, Math.round(capacity.now)], [['next'], 1_060_000]);
  });

  it('free the share of a JobSet as soon as its pools say that it has ended', () => {
    const capacity = capped(12);
    capacity.ask('quitter-1', { slices: 3 });
    capacity.ready('quitter-1');
    capacity.ask('quitter-2', { slices: 3, notBefore: capacity.now + 300_000 });
    capacity.ask('next', { createdAt: 1 });
    capacity.gone('quitter-2');
    assert.deepEqual(capacity.leased, []);
    capacity.holds(...found('quitter-1'), 'running', false);
    assert.deepEqual(capacity.leased, ['next']);
  });

  it('grant nothing before a count, which waits out the calls of a lost ledger', () => {
    const capacity = capped(8);
    capacity.ledger = newLedger(capacity.now);
    assert.equal(capacity.ask('p'), 'Count');
    const wait = POLICY.callTimeout + LEASE_VALID_FOR;
    assert.equal(countDueAt(capacity.ledger), capacity.now + wait);
    capacity.pass(wait - 1);
    capacity.count();
    assert.equal(capacity.ask('p'), 'Count');
    capacity.pass(1);
    capacity.count({ present: [found('old', { chips: 8 })] });
    assert.match(capacity.detailOf('p'), /with 0 free/);
  });

  it('believe a pool that spoke during a count over the count', () => {
    const capacity = capped(16);
    capacity.ready('vanished');
    capacity.ask('starting');
    const startedAt = capacity.read();
    capacity.ready('remade');
    capacity.gone('deleted');
    capacity.count({ startedAt, present: [found('deleted')], absent: ['remade', 'vanished', 'starting'] });
    assert.deepEqual(capacity.charged, ['starting', 'remade']);
  });

  it('hold a pool that has a lease to what it now asks for, once that lease is sure to be unused', () => {
    const capacity = capped(16);
    assert.equal(capacity.ask('grown'), 'a');
    assert.deepEqual([capacity.ask('grown', { chips: 256 }), capacity.charged], ['Count', ['grown']]);
    capacity.pass(SETTLED);
    assert.deepEqual([capacity.ask('grown', { chips: 256 }), capacity.charged], ['TooLarge', []]);
  });

  it('count the creates that were under way when they were set', () => {
    const capacity = new Capacity();
    capacity.ask('early');
    capacity.policy.limits = [{ accelerator: TPU, chips: 4 }];
    capacity.tell();
    capacity.count({ absent: ['early'] });
    assert.deepEqual([capacity.ask('late'), capacity.charged], ['Count', ['early']]);
  });
});

describe('a pool that may exist', () => {
  it('keeps its chips when a retry of its create meets a pause', () => {
    const capacity = capped(4);
    capacity.ask('made');
    capacity.ask('urgent', { priority: 1 });
    capacity.ledger.pauses = [{}];
    assert.equal(capacity.ask('made'), 'Pause');
    capacity.ledger.pauses = [];
    capacity.pass(0);
    assert.deepEqual([capacity.charged, capacity.leased], [['made'], ['made']]);
  });

  it('keeps them when a request or a report from before its create comes late', () => {
    const capacity = capped(4);
    const generation = capacity.read();
    capacity.ask('made', { generation });
    capacity.ready('made');
    capacity.tell({ kind: 'report', pool: 'made', generation });
    assert.deepEqual(
      [capacity.ask('made', { generation }), capacity.ask('urgent', { priority: 1 })],
      ['Stale', 'Line'],
    );
  });

  it('gets no second lease for a request that was meant for a ledger that is lost', () => {
    const capacity = capped(8);
    const generation = capacity.read();
    capacity.ask('made', { generation });
    capacity.ledger = newLedger(capacity.now);
    assert.equal(capacity.ask('made', { generation }), 'Count');
    capacity.pass(SETTLED);
    capacity.count({ present: [found('made')] });
    assert.deepEqual([capacity.ask('made', { generation }), capacity.leased], ['Stale', []]);
  });

  it("keeps them against a read from before an old attempt's call can have arrived", () => {
    const capacity = capped(4);
    const generation = capacity.read();
    capacity.ask('made', { generation });
    capacity.pass(5000);
    assert.equal(capacity.ask('made', { generation }), 'a');
    capacity.pass(SETTLED - 1);
    capacity.gone('made');
    assert.equal(capacity.ask('next'), 'Line');
    capacity.pass(1);
    capacity.gone('made');
    assert.equal(capacity.ask('next'), 'a');
  });

  it('keeps them against a late refusal of an earlier lease', () => {
    const capacity = capped(4);
    capacity.ask('made');
    const refusal = capacity.refusal('made', 'Blocked');
    capacity.tell(refusal);
    capacity.ask('made');
    capacity.tell(refusal);
    capacity.gone('made');
    assert.equal(capacity.ask('next'), 'Line');
  });

  it('keeps them against a read from before the count that found it', () => {
    const capacity = capped(4);
    capacity.count({ present: [found('old')] });
    const answers = [
      capacity.ask('old', { generation: capacity.now - 1000 }),
      capacity.ask('urgent', { priority: 1 }),
    ];
    assert.deepEqual(answers, ['Stale', 'Line']);
  });

  it('is counted although it reported a failure during the count', () => {
    const capacity = capped(4);
    const startedAt = capacity.read();
    capacity.tell(capacity.refusal('broken', 'Transient'));
    capacity.count({ startedAt, present: [found('broken')] });
    assert.equal(capacity.ask('next'), 'Line');
  });

  it('gets no second create from a late report of its first', () => {
    const capacity = capped(4);
    capacity.ask('holder');
    capacity.holds(...found('late'), 'creating');
    assert.equal(capacity.ask('late'), 'Line');
  });

  it('is charged and woken when a count finds it while it waits in line', () => {
    const capacity = capped(8);
    capacity.ready('holder', { chips: 8 });
    capacity.ask('late');
    capacity.count({ present: [found('late')] });
    dropUnreachable(capacity.ledger, 'late');
    assert.deepEqual([capacity.charged, capacity.signalled('report')], [['holder', 'late'], ['late']]);
  });
});

describe('a ledger that is rolled back', () => {
  /** It has missed the grant of the whole cap to `missed`. */
  function rolledBack(before?: (capacity: Capacity) => void) {
    const capacity = capped(16);
    before?.(capacity);
    const backup = throughJson(pack({ ...capacity.ledger, resync: false }));
    if (before) capacity.fail('early', 'Invalid');
    assert.equal(capacity.ask('missed', { chips: 16 }), 'a');
    capacity.ledger = backup;
    return capacity;
  }

  it('grants nothing under a limit until it has counted, and has every pool report', () => {
    const capacity = rolledBack();
    assert.deepEqual([capacity.ask('next', { chips: 16 }), capacity.ledger.resync], ['Count', true]);
    capacity.count();
    assert.equal(capacity.ask('next', { chips: 16 }), 'Count', 'the missed call may still be on its way');
    capacity.pass(SETTLED);
    capacity.count({ present: [found('missed', { chips: 16 })] });
    assert.equal(capacity.ask('next', { chips: 16 }), 'Line');
    capacity.gone('missed');
    assert.equal(capacity.ask('next', { chips: 16 }), 'a');
  });

  it('does not repeat a grant from before the backup', () => {
    assert.equal(rolledBack((capacity) => capacity.ask('early')).ask('early'), 'Count');
  });

  it('learns of it from a count too', () => {
    const capacity = rolledBack();
    capacity.count();
    assert.equal(capacity.ledger.countedAt, undefined);
  });

  it('goes on granting what no limit covers', () => {
    const options = [{ offering: offering('a'), accelerator: 'nvidia-l4', chips: 1 }];
    assert.deepEqual(rolledBack().request([{ ...requestOf('gpu'), options, whole: {} }]), [
      { lease: offering('a') },
    ]);
  });

  it('is not suspected when a worker fails to store the fence', () => {
    const capacity = capped(16);
    const { fence } = capacity;
    capacity.ask('first');
    capacity.fence = fence;
    assert.equal(capacity.ask('second'), 'a');
  });
});

describe('a ledger that is carried over', () => {
  it('loses nothing when it is small', () => {
    const capacity = capped(4);
    for (const pool of ['leased', 'waiting']) capacity.ask(pool);
    assert.deepEqual(unpack(pack(capacity.ledger)), capacity.ledger);
  });

  it('stays under 2 MB with 2,000 requests of 100 options, and keeps every lease and small request', () => {
    const capacity = new Capacity();
    const offerings = Array.from({ length: 100 }, (_, index) => ({
      ...offering('a', 'reserved'),
      reservation: `projects/shared-project/reservations/reservation-${index}`,
    }));
    const requests = Array.from({ length: 2000 }, (_, index) => requestOf(`p${index}`, { offerings }));
    capacity.request([...requests, requestOf('small', { createdAt: 1 })]);
    assert.ok(JSON.stringify([...capacity.ledger.pools]).length > 20_000_000);

    const [leased, packed] = [capacity.leased, pack(capacity.ledger)];
    assert.ok(Buffer.byteLength(JSON.stringify(packed)) < 2_000_000);
    capacity.ledger = throughJson(packed);
    assert.deepEqual([capacity.leased, leased.length], [leased, POLICY.concurrency]);
    assert.ok(capacity.ledger.pools.get('small')?.place);
    assert.ok(Buffer.byteLength(JSON.stringify(requests.slice(0, MAX_BATCH))) < 2_000_000);
  });
});

describe('a share', () => {
  const passTo = (capacity: Capacity, owner: string, pool: string, namespace?: string) =>
    capacity.holds(pool, { ...holdingFor(requestOf(pool, { namespace })), owner });

  it('buys no second pool over the cap once the first has passed to another JobSet', () => {
    const capacity = capped(4);
    capacity.ask('first-1');
    passTo(capacity, 'jobset/heir', 'first-1');
    assert.equal(capacity.ask('first-2'), 'Line');
    assert.match(capacity.detailOf('first-2'), /needs 4 with 0 free/);
    capacity.gone('first-1');
    assert.deepEqual(capacity.leased, ['first-2']);
  });

  it("that another namespace's pool helped to fill is held to its own cap when that pool goes", () => {
    const capacity = capped(8, '*');
    capacity.ready('neighbour');
    passTo(capacity, 'jobset/pair', 'borrowed', 'other');
    assert.equal(capacity.ask('pair-1', { slices: 2 }), 'a');
    capacity.gone('borrowed');
    assert.equal(capacity.ask('pair-2', { slices: 2 }), 'Line');
  });
});

describe('a long queue', () => {
  it('has each pool ask again before its place lapses', () => {
    const capacity = new Capacity({ concurrency: 0 });
    const [answer] = capacity.request(Array.from({ length: 1000 }, (_, index) => requestOf(`p${index}`)));
    assert.deepEqual(answer, { wait: { kind: 'Turn', concurrency: 0 }, renewIn: 8 * 60_000 });
    capacity.pass(8 * 60_000);
    assert.equal(placesOf(capacity.ledger).length, 1000);
  });
});

describe('warm pools', () => {
  const causes = {
    'a limit': () => capped(12),
    quota: () => {
      const capacity = new Capacity();
      capacity.fail('needy', 'Quota');
      return capacity;
    },
  };
  for (const [cause, start] of Object.entries(causes)) {
    it(`give way to ${cause}, and no more of them while one is being deleted`, () => {
      const capacity = start();
      for (const pool of ['w1', 'w2', 'w3']) capacity.ready(pool, {}, 'idle');
      capacity.ask('needy');
      capacity.holds('w1', { ...holdingFor(requestOf('w1')), warm: 'yielding' });
      capacity.gone('w1', offering('a'));
      assert.deepEqual([capacity.signalled('giveWay'), capacity.leased], [['w1'], ['needy']]);
    });
  }

  it("give way to another accelerator's lack of quota only if that is the whole region's", () => {
    const yielding = (quotaScope: 'spot' | 'region') => {
      const capacity = new Capacity();
      const spot = offering('a', 'spot');
      capacity.ready('warm', { offerings: [spot] }, 'idle');
      const option = {
        offering: { ...spot, machineType: 'g2-standard-4' },
        accelerator: 'nvidia-l4',
        chips: 1,
      };
      const fault = { kind: 'Quota', message: 'none left', quotaScope } as const;
      capacity.tell({ kind: 'failed', pool: 'gpu', offering: option.offering, fault });
      capacity.request([{ ...requestOf('gpu'), options: [option] }]);
      return capacity.signalled('giveWay');
    };
    assert.deepEqual([yielding('spot'), yielding('region')], [[], ['warm']]);
  });

  it('give way after the ledger is lost, once they have reported', () => {
    const capacity = capped(4);
    capacity.ledger = newLedger(capacity.now);
    capacity.ask('needy');
    assert.ok(capacity.ledger.resync);
    capacity.ready('warm', {}, 'idle');
    capacity.pass(SETTLED);
    capacity.count({ present: [found('warm')] });
    assert.deepEqual(capacity.signalled('giveWay'), ['warm']);
  });

  it("stay when their chips are not under the waiting JobSet's cap", () => {
    const capacity = capped(4, '*');
    capacity.ready('busy');
    capacity.ready('elsewhere', { namespace: 'other' }, 'idle');
    assert.deepEqual([capacity.ask('needy'), capacity.signalled('giveWay')], ['Line', []]);
  });
});
