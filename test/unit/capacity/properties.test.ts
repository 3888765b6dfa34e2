import assert from 'node:assert/strict';
import fc from 'fast-check';
import { applyCount } from '../../../domain/capacity/count.ts';
import { nextChangeAt } from '../../../domain/capacity/exchange.ts';
import { emptyLedger, type Ask } from '../../../domain/capacity/ledger.ts';
import { askOf, Desk, holdingFor, newRead, offering, TPU } from './desk.ts';

const RUNS = { seed: 58, numRuns: 100 };
const CLUSTER_CAP = 24;
const NAMESPACE_CAP = 16;
const LIMITS = [
  { accelerator: TPU, chips: CLUSTER_CAP },
  { accelerator: TPU, chips: NAMESPACE_CAP, namespace: '*' },
];

const jobSets = fc.array(
  fc.record({
    chips: fc.constantFrom(4, 8),
    slices: fc.integer({ min: 1, max: 3 }),
    namespace: fc.constantFrom('red', 'blue'),
    priority: fc.nat(2),
  }),
  { minLength: 2, maxLength: 7 },
);
type JobSets = typeof jobSets extends fc.Arbitrary<infer T> ? T : never;

const asksOf = (wants: JobSets): Ask[] =>
  wants.flatMap((want, createdAt) =>
    Array.from({ length: want.slices }, (_, slice) =>
      askOf(`j${createdAt}-${slice}`, { ...want, createdAt }),
    ),
  );
const chipsIn = (asks: Ask[]) => asks.reduce((sum, { options }) => sum + options[0].chips, 0);

function assertWithinLimits(asks: Ask[]) {
  assert.ok(chipsIn(asks) <= CLUSTER_CAP);
  for (const name of ['red', 'blue'])
    assert.ok(chipsIn(asks.filter(({ namespace }) => namespace === name)) <= NAMESPACE_CAP);
}

describe('the ledger, for any workloads', function () {
  this.timeout(60_000);
  const MOVES = [
    'ask',
    'ask',
    'ask',
    'ready',
    'warm',
    'follow',
    'repeat',
    'pause',
    'fail',
    'delete',
    'vanish',
    'leave',
    'wait',
    'count',
    'lose',
  ] as const;
  const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat()), { minLength: 40, maxLength: 120 });

  it('never lets the cloud hold more than a cap, nor sets a timer in the past', () => {
    let granted = 0;
    const check = fc.property(jobSets, moves, (wants, script) => {
      const desk = new Desk({ limits: LIMITS });
      const asks = asksOf(wants);
      const cloud = new Set<Ask>();
      for (const [move, pick] of script) {
        const ask = asks[pick % asks.length];
        const { pool, owner } = ask;
        const isNew = move === 'ask' && !cloud.has(ask);
        if (isNew) ask.readAt = newRead();
        if ((isNew || move === 'repeat') && 'go' in desk.exchange([], [{ ...ask }])[0]) {
          cloud.add(ask);
          granted++;
        }
        if (move === 'follow' && cloud.has(ask)) {
          const heir = asks[(pick >> 8) % asks.length].owner;
          desk.exchange([{ kind: 'ready', pool, holding: { ...holdingFor(ask), owner: heir } }]);
        }
        if (move === 'pause') desk.ledger.pausedAt = pick % 4 === 0 ? desk.now : undefined;
        if ((move === 'ready' || move === 'warm') && cloud.has(ask))
          desk.exchange([
            {
              kind: 'ready',
              pool,
              holding: { ...holdingFor(ask), warm: move === 'warm' ? 'idle' : undefined },
            },
          ]);
        if (move === 'fail' && cloud.delete(ask)) desk.fail(pool);
        if (move === 'delete' && cloud.delete(ask)) desk.gone(pool, offering('a'));
        if (move === 'vanish') cloud.delete(ask);
        if (move === 'leave') desk.exchange([{ kind: 'left', owner }]);
        if (move === 'wait') desk.pass(pick % 900_000);
        if (move === 'lose') Object.assign(desk.ledger, emptyLedger(newRead()), { countedAt: undefined });
        if (move === 'count') {
          const present = Object.fromEntries([...cloud].map((each) => [each.pool, holdingFor(each)]));
          const absent = Object.keys(desk.ledger.held).filter((name) => !(name in present));
          applyCount(desk.ledger, { present, absent }, new Set(), desk.now);
          desk.pass(0);
          assert.ok((nextChangeAt(desk.ledger, desk.now) ?? Infinity) > desk.now);
        }
        assertWithinLimits([...cloud]);
      }
    });
    fc.assert(check, { ...RUNS, numRuns: 500 });
    assert.ok(granted > 500, 'the scripts hardly made a pool');
  });

  it('admits JobSets whole or not at all, and in the end all that can fit', () => {
    const check = fc.property(jobSets, fc.infiniteStream(fc.nat()), (wants, random) => {
      const desk = new Desk({ limits: LIMITS });
      const ranked = asksOf(wants).map((ask) => ({ ask, rank: random.next().value as number }));
      let left = ranked.sort((a, b) => a.rank - b.rank).map(({ ask }) => ask);
      for (const ask of left) desk.exchange([], [ask]);

      while (desk.turns.length > 0) {
        const going = left.filter(({ pool }) => desk.turns.includes(pool));
        assertWithinLimits(going);
        for (const { owner, whole } of going)
          assert.equal(chipsIn(going.filter((ask) => ask.owner === owner)), whole[TPU]);
        const [{ owner }] = going;
        for (const { pool } of going.filter((ask) => ask.owner === owner)) desk.gone(pool);
        desk.exchange([{ kind: 'left', owner }]);
        left = left.filter((ask) => ask.owner !== owner);
      }
      assert.ok(left.every(({ whole }) => whole[TPU] > NAMESPACE_CAP));
    });
    fc.assert(check, RUNS);
  });

  it('lets no JobSet pass one of higher priority, or an older one of the same', () => {
    const check = fc.property(jobSets, (wants) => {
      const desk = new Desk({ limits: LIMITS.slice(0, 1) });
      const asks = asksOf(wants).reverse();
      desk.exchange([], asks);
      for (const going of asks.filter(({ pool }) => desk.turns.includes(pool))) {
        for (const { priority, createdAt } of Object.values(desk.ledger.queue))
          assert.ok(
            going.priority > priority || (going.priority === priority && going.createdAt < createdAt),
          );
      }
      assert.notDeepEqual(desk.turns, []);
    });
    fc.assert(check, RUNS);
  });
});
