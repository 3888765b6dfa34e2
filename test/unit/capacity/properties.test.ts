import assert from 'node:assert/strict';
import fc from 'fast-check';
import { nextChangeAt } from '../../../domain/capacity/leases.ts';
import { newLedger, placesOf } from '../../../domain/capacity/ledger.ts';
import { Capacity, holdingFor, offering, requestOf, SETTLED, TPU, type Unsent } from './fixture.ts';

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

const requestsOf = (wants: JobSets): Unsent[] =>
  wants.flatMap((want, createdAt) =>
    Array.from({ length: want.slices }, (_, slice) =>
      requestOf(`j${createdAt}-${slice}`, { ...want, createdAt }),
    ),
  );
const chipsIn = (asks: Unsent[]) => asks.reduce((sum, { options }) => sum + options[0].chips, 0);

function assertWithinLimits(asks: Unsent[]) {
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
    'backup',
    'restore',
    'wait',
    'count',
    'lose',
  ] as const;
  const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat()), { minLength: 40, maxLength: 120 });

  it('never lets the cloud hold more than a cap, nor sets a timer in the past', () => {
    let granted = 0;
    const check = fc.property(jobSets, moves, (wants, script) => {
      const capacity = new Capacity({ limits: LIMITS });
      const asks = requestsOf(wants);
      const cloud = new Set<Unsent>();
      let backup = structuredClone(capacity.ledger);
      for (const [move, pick] of script) {
        const ask = asks[pick % asks.length];
        const { pool } = ask;
        const holding = holdingFor(ask);
        const isNew = move === 'ask' && !cloud.has(ask);
        if (isNew) ask.generation = capacity.read();
        if ((isNew || (move === 'repeat' && ask.generation)) && 'lease' in capacity.request([ask])[0]) {
          cloud.add(ask);
          granted++;
        }
        if (move === 'follow' && cloud.has(ask))
          capacity.holds(pool, { ...holding, owner: asks[(pick >> 8) % asks.length].owner });
        if (move === 'pause') capacity.ledger.pauses = pick % 4 === 0 ? [{}] : [];
        if (move === 'ready' && cloud.has(ask)) capacity.holds(pool, holding);
        if (move === 'warm' && cloud.has(ask)) capacity.holds(pool, { ...holding, warm: 'idle' });
        if (move === 'leave' && cloud.has(ask)) capacity.holds(pool, holding, 'running', false);
        if (move === 'fail' && cloud.delete(ask)) capacity.fail(pool);
        if (move === 'delete' && cloud.delete(ask)) capacity.gone(pool, offering('a'));
        if (move === 'vanish') cloud.delete(ask);
        if (move === 'wait') capacity.pass(pick % 900_000);
        if (move === 'lose') capacity.ledger = newLedger(capacity.now);
        if (move === 'backup') backup = structuredClone(capacity.ledger);
        if (move === 'restore') capacity.ledger = structuredClone(backup);
        if (move === 'count') {
          capacity.pass(SETTLED);
          const present = new Map([...cloud].map((each) => [each.pool, holdingFor(each)]));
          capacity.count({
            present: [...present],
            absent: capacity.charged.filter((name) => !present.has(name)),
          });
          assert.ok((nextChangeAt(capacity.ledger, capacity.now) ?? Infinity) > capacity.now);
        }
        assertWithinLimits([...cloud]);
      }
    });
    fc.assert(check, { ...RUNS, numRuns: 500 });
    assert.ok(granted > 500, 'the scripts hardly made a pool');
  });

  it('admits JobSets whole or not at all, and in the end all that can fit', () => {
    const check = fc.property(jobSets, fc.infiniteStream(fc.nat()), (wants, random) => {
      const capacity = new Capacity({ limits: LIMITS });
      const ranked = requestsOf(wants).map((ask) => ({ ask, rank: random.next().value as number }));
      let left = ranked.sort((a, b) => a.rank - b.rank).map(({ ask }) => ask);
      for (const ask of left) capacity.request([ask]);

      while (capacity.leased.length > 0) {
        const going = left.filter(({ pool }) => capacity.leased.includes(pool));
        assertWithinLimits(going);
        for (const { owner, whole } of going)
          assert.equal(chipsIn(going.filter((ask) => ask.owner === owner)), whole[TPU]);
        const [{ owner }] = going;
        for (const { pool } of going.filter((ask) => ask.owner === owner)) capacity.fail(pool, 'Invalid');
        left = left.filter((ask) => ask.owner !== owner);
      }
      assert.ok(left.every(({ whole }) => whole[TPU] > NAMESPACE_CAP));
    });
    fc.assert(check, RUNS);
  });

  it('lets no JobSet pass one of higher priority, or an older one of the same', () => {
    const check = fc.property(jobSets, (wants) => {
      const capacity = new Capacity({ limits: LIMITS.slice(0, 1) });
      const asks = requestsOf(wants).reverse();
      capacity.request(asks);
      for (const going of asks.filter(({ pool }) => capacity.leased.includes(pool))) {
        for (const { priority, createdAt } of placesOf(capacity.ledger).map(({ request }) => request))
          assert.ok(
            going.priority > priority || (going.priority === priority && going.createdAt < createdAt),
          );
      }
      assert.notDeepEqual(capacity.leased, []);
    });
    fc.assert(check, RUNS);
  });
});
