import assert from 'node:assert/strict';
import { applyCount, countDueAt, touchedBy } from '../../../domain/capacity/count.ts';
import { dropAbsentee, nextChangeAt } from '../../../domain/capacity/exchange.ts';
import { capsOn } from '../../../domain/capacity/limits.ts';
import { capacityStatus } from '../../../domain/capacity/status.ts';
import { askOf, Desk, holdingFor, newRead, offering, POLICY, TPU } from './desk.ts';

const capped = (chips: number, namespace?: string) =>
  new Desk({ limits: [{ accelerator: TPU, chips, namespace }] });

describe('turns', () => {
  it('go to CONCURRENCY pools at once, then by priority and age', () => {
    const desk = new Desk({ concurrency: 1 });
    desk.ask('first');
    const answers = [
      desk.ask('young', { createdAt: 2 }),
      desk.ask('old', { createdAt: 1 }),
      desk.ask('urgent', { createdAt: 3, priority: 1 }),
    ];
    assert.deepEqual(answers, ['Turn', 'Turn', 'Turn']);
    assert.deepEqual(
      capacityStatus(desk.ledger, desk.now).queue.map(({ pool }) => pool),
      ['urgent', 'old', 'young'],
    );
    for (const pool of ['first', 'urgent', 'old']) desk.ready(pool);
    assert.deepEqual(desk.ledger.toWake, ['urgent', 'old', 'young']);
  });

  it('are the same when a pool asks twice, unless it now wants something else', () => {
    const desk = new Desk({ concurrency: 1 });
    assert.deepEqual(
      [desk.ask('p'), desk.ask('p'), desk.ask('p', { offerings: [offering('b')] })],
      ['a', 'a', 'b'],
    );
  });

  it('pass on, with their chips, when nobody comes for them', () => {
    const desk = capped(4);
    desk.ask('first');
    desk.ask('ghost', { createdAt: 1 });
    desk.ask('last', { createdAt: 2 });
    desk.exchange([
      { kind: 'gone', pool: 'first', readAt: newRead() },
      { kind: 'left', owner: 'jobset/first' },
    ]);
    assert.deepEqual(desk.turns, ['ghost']);
    desk.pass(30_000);
    desk.pass(30_000);
    assert.deepEqual(desk.turns, ['last']);
  });

  it('keep their chips once claimed, since the pool may exist', () => {
    const desk = capped(4);
    desk.ask('silent');
    dropAbsentee(desk.ledger, 'silent');
    desk.pass(3_600_000);
    assert.deepEqual([desk.turns, desk.ask('next')], [[], 'Limit']);
  });

  it('stop during a pause, also for a pool that had one', () => {
    const desk = new Desk();
    desk.ask('early');
    desk.ledger.pausedAt = desk.now;
    assert.deepEqual([desk.ask('early'), desk.ask('late')], ['Pause', 'Pause']);
    assert.match(capacityStatus(desk.ledger, desk.now).detail, /^Creates are paused. 0 creating, 2 waiting/);
    desk.ledger.pausedAt = undefined;
    desk.pass(0);
    assert.deepEqual(desk.ledger.toWake, ['early', 'late']);
  });

  it('leave nothing behind, and no timer, without limits', () => {
    const desk = new Desk();
    desk.ask('p');
    desk.ready('p');
    assert.deepEqual([desk.turns, desk.ledger.held, desk.ledger.admitted], [[], {}, {}]);
    assert.equal(nextChangeAt(desk.ledger, desk.now), undefined);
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
    const desk = capped(8);
    assert.deepEqual(
      [
        desk.ask('pair-1', { slices: 2 }),
        desk.ask('urgent', { priority: 9 }),
        desk.ask('pair-2', { slices: 2 }),
      ],
      ['a', 'Limit', 'a'],
    );
    assert.deepEqual(capacityStatus(desk.ledger, desk.now).limits, [{ accelerator: TPU, chips: 8, used: 8 }]);
  });

  it("let a namespace's line hold up no other namespace", () => {
    const desk = capped(4, '*');
    assert.deepEqual(
      [desk.ask('one'), desk.ask('two'), desk.ask('three', { namespace: 'other', createdAt: 1 })],
      ['a', 'Limit', 'a'],
    );
  });

  it('put nobody in line who could not go even first', () => {
    const desk = capped(8);
    desk.ask('giant', { slices: 3 });
    assert.match(desk.detailOf('giant'), /needs 12 chips and can never fit the cluster's limit of 8/);
    desk.ready('displaced-1');
    desk.ask('displaced-2', { chips: 8 });
    assert.match(desk.detailOf('displaced-2'), /with the pools already made for it, it would hold 12 chips/);
    assert.equal(desk.ask('modest', { createdAt: 1 }), 'a');
  });

  it('wake those near the front when their place changes, and nobody else', () => {
    const desk = capped(4);
    desk.ready('holder');
    for (let index = 1; index <= 30; index++) desk.ask(`p${index}`, { createdAt: index });
    assert.deepEqual(desk.ledger.toWake, []);
    desk.ask('urgent', { priority: 1 });
    assert.equal(desk.ledger.toWake.length, 10);
    assert.match(desk.detailOf('p30'), /number 31 in line .* needs 4 with 0 free/);
  });

  it('keep a share between two attempts, and not for long', () => {
    const desk = capped(4);
    desk.ask('unlucky');
    desk.ask('next', { createdAt: 1 });
    desk.fail('unlucky', 'Invalid');
    assert.deepEqual(desk.turns, []);
    desk.pass(Number(nextChangeAt(desk.ledger, desk.now)) - desk.now);
    assert.deepEqual([desk.turns, desk.now], [['next'], 1_030_000]);
  });

  it('free the share of a JobSet that ends before its pools have heard', () => {
    const desk = capped(4);
    desk.ask('quitter', { notBefore: desk.now + POLICY.retryMax });
    desk.ask('next', { createdAt: 1 });
    desk.exchange([{ kind: 'left', owner: 'jobset/quitter' }]);
    assert.deepEqual(desk.turns, ['next']);
  });

  it('grant nothing before a count, which waits out the calls of a lost ledger', () => {
    const desk = capped(8);
    desk.ledger.countedAt = undefined;
    assert.equal(desk.ask('p'), 'Limit');
    assert.equal(countDueAt(desk.ledger), desk.ledger.startedAt + POLICY.callTimeout);
    applyCount(
      desk.ledger,
      { present: { old: holdingFor(askOf('old', { chips: 8 })) }, absent: [] },
      new Set(),
      desk.now,
    );
    desk.pass(0);
    assert.match(desk.detailOf('p'), /with 0 free/);
  });

  it('believe a pool that spoke during a count over the count', () => {
    const desk = capped(16);
    for (const pool of ['remade', 'vanished']) desk.ready(pool);
    desk.ask('starting');
    const count = {
      present: { deleted: holdingFor(askOf('deleted')) },
      absent: ['remade', 'vanished', 'starting'],
    };
    applyCount(desk.ledger, count, new Set(['remade', 'deleted']), desk.now);
    assert.deepEqual(Object.keys(desk.ledger.held), ['remade', 'starting']);
  });

  it('hold a pool that has a turn to what it now asks for', () => {
    const desk = capped(16);
    assert.equal(desk.ask('grown'), 'a');
    assert.equal(desk.ask('grown', { chips: 256 }), 'Limit');
    assert.deepEqual([desk.turns, desk.ledger.held], [[], {}]);
  });

  it('count the creates that were under way when they were set', () => {
    const desk = new Desk();
    desk.ask('early');
    desk.policy.limits = [{ accelerator: TPU, chips: 4 }];
    applyCount(desk.ledger, { present: {}, absent: ['early'] }, new Set(), desk.now);
    assert.equal(desk.ask('late'), 'Limit');
  });
});

describe('a pool that may exist', () => {
  const again = { readAt: newRead() };

  it('keeps its chips when a retry of its create meets a pause', () => {
    const desk = capped(4);
    desk.ask('made', again);
    desk.ask('urgent', { priority: 1 });
    desk.ledger.pausedAt = desk.now;
    assert.equal(desk.ask('made', again), 'Read again');
    desk.ledger.pausedAt = undefined;
    desk.pass(0);
    assert.deepEqual([Object.keys(desk.ledger.held), desk.turns], [['made'], ['made']]);
  });

  it('keeps them when an ask or a report from before its create comes late', () => {
    const desk = capped(4);
    desk.ask('made', again);
    desk.ready('made');
    desk.exchange([{ kind: 'gone', pool: 'made', ...again }]);
    assert.deepEqual([desk.ask('made', again), desk.ask('urgent', { priority: 1 })], ['Read again', 'Limit']);
  });

  it('has to read again if its ask was meant for a ledger that is lost', () => {
    const desk = capped(4);
    desk.ledger.startedAt = newRead();
    assert.deepEqual([desk.ask('made', again), desk.ask('made')], ['Read again', 'a']);
  });

  it('keeps them against a read from before an old attempt was told to go', () => {
    const desk = capped(4);
    const early = { readAt: desk.now - 2000 };
    desk.ask('made', early);
    desk.pass(5000);
    assert.equal(desk.ask('made', early), 'a');
    desk.exchange([{ kind: 'gone', pool: 'made', readAt: desk.now - 1000 }]);
    assert.equal(desk.ask('next'), 'Limit');
  });

  it('keeps them against a read from before the count that found it', () => {
    const desk = capped(4);
    applyCount(desk.ledger, { present: { old: holdingFor(askOf('old')) }, absent: [] }, new Set(), desk.now);
    const answers = [desk.ask('old', { readAt: desk.now - 1000 }), desk.ask('urgent', { priority: 1 })];
    assert.deepEqual(answers, ['Read again', 'Limit']);
  });

  it('is counted although it reported a failure during the count', () => {
    const desk = capped(4);
    const holding = holdingFor(askOf('broken'));
    const fault = { kind: 'Transient', message: 'in error' } as const;
    const touched = new Set(touchedBy([{ kind: 'failed', pool: 'broken', option: holding, fault }]));
    applyCount(desk.ledger, { present: { broken: holding }, absent: [] }, touched, desk.now);
    assert.equal(desk.ask('next'), 'Limit');
  });

  it('gets no second create from a late report of its first', () => {
    const desk = capped(4);
    desk.ask('holder');
    desk.exchange([{ kind: 'creating', pool: 'late', holding: holdingFor(askOf('late')) }]);
    assert.equal(desk.ask('late'), 'Limit');
  });

  it('is charged and woken when a count finds it while it waits in line', () => {
    const desk = capped(8);
    desk.ready('holder', { chips: 8 });
    desk.ask('late');
    applyCount(
      desk.ledger,
      { present: { late: holdingFor(askOf('late')) }, absent: [] },
      new Set(),
      desk.now,
    );
    dropAbsentee(desk.ledger, 'late');
    assert.deepEqual([Object.keys(desk.ledger.held), desk.ledger.toWake], [['holder', 'late'], ['late']]);
  });
});

describe('a share', () => {
  const passTo = (desk: Desk, owner: string, pool: string, namespace?: string) =>
    desk.exchange([{ kind: 'ready', pool, holding: { ...holdingFor(askOf(pool, { namespace })), owner } }]);

  it('buys no second pool over the cap once the first has passed to another JobSet', () => {
    const desk = capped(4);
    desk.ask('first-1');
    passTo(desk, 'jobset/heir', 'first-1');
    assert.equal(desk.ask('first-2'), 'Limit');
    assert.match(desk.detailOf('first-2'), /needs 4 with 0 free/);
    desk.gone('first-1');
    assert.deepEqual(desk.turns, ['first-2']);
  });

  it("that another namespace's pool helped to fill is held to its own cap when that pool goes", () => {
    const desk = capped(8, '*');
    desk.ready('neighbour');
    passTo(desk, 'jobset/pair', 'borrowed', 'other');
    assert.equal(desk.ask('pair-1', { slices: 2 }), 'a');
    desk.gone('borrowed');
    assert.equal(desk.ask('pair-2', { slices: 2 }), 'Limit');
  });
});

describe('a long queue', () => {
  it('has each pool ask less often, and yet before its place lapses', () => {
    const desk = new Desk({ concurrency: 0 });
    const minutesIn = (length: number) => {
      const [answer] = desk.exchange(
        [],
        Array.from({ length }, (_, index) => askOf(`p${index}`)),
      );
      return 'wait' in answer ? answer.askAgainIn / 60_000 : 0;
    };
    assert.deepEqual([1, 120, 1000].map(minutesIn), [2, 4, 8]);
    desk.pass(8 * 60_000);
    assert.equal(Object.keys(desk.ledger.queue).length, 1000);
  });
});

describe('warm pools', () => {
  const causes = {
    'a limit': () => capped(12),
    quota: () => {
      const desk = new Desk();
      desk.fail('needy', 'Quota');
      return desk;
    },
  };
  for (const [cause, makeDesk] of Object.entries(causes)) {
    it(`give way to ${cause}, and no more of them while one is being deleted`, () => {
      const desk = makeDesk();
      for (const pool of ['w1', 'w2', 'w3']) desk.ready(pool, {}, 'idle');
      desk.ask('needy');
      desk.exchange([{ kind: 'exists', pool: 'w1', holding: holdingFor(askOf('w1')) }]);
      desk.gone('w1', offering('a'));
      assert.deepEqual([desk.ledger.toYield, desk.turns], [['w1'], ['needy']]);
    });
  }

  it("give way to another accelerator's lack of quota only if that is the whole region's", () => {
    const yielding = (quotaScope: 'spot' | 'region') => {
      const desk = new Desk();
      const spot = offering('a', 'spot');
      desk.ready('warm', { offerings: [spot] }, 'idle');
      const option = {
        offering: { ...spot, machineType: 'g2-standard-4' },
        accelerator: 'nvidia-l4',
        chips: 1,
      };
      const fault = { kind: 'Quota', message: 'none left', quotaScope } as const;
      desk.exchange(
        [{ kind: 'failed', pool: 'gpu', option, fault }],
        [{ ...askOf('gpu'), options: [option] }],
      );
      return desk.ledger.toYield;
    };
    assert.deepEqual([yielding('spot'), yielding('region')], [[], ['warm']]);
  });

  it("stay when their chips are not under the waiting JobSet's cap", () => {
    const desk = capped(4, '*');
    desk.ready('busy');
    desk.ready('elsewhere', { namespace: 'other' }, 'idle');
    assert.deepEqual([desk.ask('needy'), desk.ledger.toYield], ['Limit', []]);
  });
});
