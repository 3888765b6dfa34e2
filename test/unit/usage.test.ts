import assert from 'node:assert/strict';
import type { Observation } from '../../domain/pools/observation.ts';
import type { Creating, PoolRecord, PoolState } from '../../domain/pools/state.ts';
import { withCreateCall, withDeleteEnd, withUsage } from '../../domain/pools/usage.ts';
import { spansOf } from '../../domain/usage/history.ts';
import { parsePrices } from '../../domain/usage/prices.ts';
import { incrementsOf, rowsOf } from '../../domain/usage/report.ts';
import type { Span } from '../../domain/usage/span.ts';
import { formatCsv } from '../../starters/commands/output.ts';
import { clusterOf, NOW, occupantOf, OWNER, POOL, recordOf } from './pools/world.ts';

const HOUR = 3_600_000;
const existing = (state = POOL.state) => ({ pool: { ...POOL, state }, owner: OWNER });
const CREATING: PoolState = {
  phase: 'Creating',
  existing: existing('provisioning'),
  operation: { startedAt: NOW },
};
const READY: PoolState = { phase: 'Ready', existing: existing() };
const NO_NODES = { nodes: [] };

class Life {
  record: PoolRecord = recordOf();
  ends: unknown[] = [];

  at(hour: number, state: PoolState, seen?: Partial<Observation>) {
    const step = withUsage(
      { record: { ...this.record, state }, effects: [] },
      clusterOf({}, seen),
      NOW + hour * HOUR,
    );
    this.record = JSON.parse(JSON.stringify(step.record));
    this.ends.push(...step.effects.map((effect) => 'chipHours' in effect && effect.chipHours));
    return this;
  }

  get spans() {
    return this.record.usage!.spans.map(({ state, from, to }) => [
      state,
      (from - NOW) / HOUR,
      to && (to - NOW) / HOUR,
    ]);
  }
}

describe("a pool's record of its usage", () => {
  it('runs from the create call to the end that the cloud reports, however late each is heard', () => {
    const life = new Life();
    life.record.usage = withCreateCall(life.record, NOW);
    life
      .at(0.5, CREATING, NO_NODES)
      .at(1, READY)
      .at(2, READY, { occupants: [occupantOf({ of: 'demo' })] });
    life
      .at(5, { phase: 'Warm', existing: existing(), until: 0 })
      .at(6, { phase: 'Deleting', existing: existing() });
    life.record = withDeleteEnd(withDeleteEnd(life.record, NOW + 7 * HOUR), NOW - HOUR);
    life.at(9, { phase: 'Gone' }).at(10, { phase: 'Gone' });
    assert.deepEqual(life.spans, [
      ['starting', 0, 1],
      ['idle', 1, 2],
      ['busy', 2, 5],
      ['warm', 5, 6],
      ['idle', 6, 7],
    ]);
    assert.deepEqual(life.ends, [{ starting: 4, idle: 8, busy: 12, warm: 4 }]);
  });

  it('keeps the start of a pool that turns out to be made as its create is about to be withdrawn', () => {
    const unfinished = { ...existing('provisioning'), createFailed: true };
    const life = new Life()
      .at(0, CREATING, NO_NODES)
      .at(1, { phase: 'Deleting', existing: unfinished, creating: CREATING as Creating })
      .at(2, READY);
    assert.deepEqual(life.spans, [
      ['starting', 0, 2],
      ['idle', 2, undefined],
    ]);
  });

  it('has nothing for a create that fails', () => {
    const life = new Life()
      .at(0, CREATING, NO_NODES)
      .at(1, { phase: 'Deleting', existing: existing('errored') }, NO_NODES);
    assert.deepEqual([life.at(2, { phase: 'Pending' }).spans, life.ends], [[['starting', 0, 0]], []]);
  });

  it('has only the Nodes that a failed create left, also when an earlier run saw it start', () => {
    const life = new Life().at(0, CREATING, NO_NODES);
    const earlier = { pool: 'p', memo: { usage: life.record.usage!.spans }, closedAt: NOW + HOUR / 2 };
    life
      .at(1, { phase: 'Deleting', existing: { ...existing('errored'), createFailed: true } })
      .at(2, { phase: 'Pending' });
    const spans = spansOf([earlier, { pool: 'p', memo: { usage: life.record.usage!.spans } }]);
    const [{ starting, idle }] = rowsOf(spans, [], { since: 0, until: Infinity });
    assert.deepEqual([starting, idle], [0, 4]);
  });

  it("takes the start from the pool's label after a lost reply, but not of a pool that it adopts", () => {
    assert.deepEqual(new Life().at(-1, { phase: 'Pending' }).at(1, READY).spans, [
      ['starting', 0, 1],
      ['idle', 1, undefined],
    ]);
    assert.deepEqual(new Life().at(1, READY).spans, [['idle', 1, undefined]]);
  });

  it("charges another namespace's pod, and counts a flex-start pool by its Nodes", () => {
    const guest = occupantOf();
    guest.pod.metadata.namespace = 'other';
    const open = (life: Life) => life.record.usage!.spans.at(-1)!;
    assert.equal(open(new Life().at(1, READY, { occupants: [guest] })).user, 'pod/other/tenant');
    const flex: PoolState = { phase: 'Ready', existing: { pool: { ...POOL, flexStart: {} }, owner: OWNER } };
    assert.deepEqual(
      [open(new Life().at(1, flex, NO_NODES)).chips, open(new Life().at(1, flex)).chips],
      [0, 4],
    );
  });
});

describe('the report of usage', () => {
  const span = (from: number, to?: number, more?: Partial<Span>): Span => ({
    ...{ user: 'jobset/red/train', accelerator: 'v6e', capacity: 'spot', chips: 4, state: 'busy' },
    ...{ from: from * HOUR, ...(to !== undefined && { to: to * HOUR, closedAt: to * HOUR }), ...more },
  });
  const hours = (since: number, until: number) => ({ since: since * HOUR, until: until * HOUR });

  it('counts a span once across runs, and ends it with a run that was terminated', () => {
    const runs = [
      { pool: 'a', memo: { usage: [span(0, 1), span(1)] }, closedAt: 2 * HOUR },
      { pool: 'a', memo: { usage: [span(1)] } },
      { pool: 'b', memo: { usage: [span(1)] }, closedAt: 2 * HOUR },
      { pool: 'c', memo: { usage: 'junk' } },
    ];
    const ends = spansOf(runs).map(({ pool, to }) => [pool, to]);
    assert.deepEqual(ends, [
      ['a', HOUR],
      ['a', undefined],
      ['b', 2 * HOUR],
    ]);
  });

  it('cuts spans to the period, and gives no cost for what has no price', () => {
    const spans = [
      span(0, 4),
      span(4, undefined, { state: 'idle' }),
      span(0, 9, { user: 'nodeclaim/gpu', accelerator: 'l4', chips: 1 }),
    ];
    assert.deepEqual(rowsOf(spans, ['namespace', 'workload'], hours(3, 6), parsePrices('v6e: { spot: 2 }')), [
      { namespace: '', workload: 'nodeclaim/gpu', chipHours: 3, busy: 3, starting: 0, idle: 0, warm: 0 },
      {
        namespace: 'red',
        workload: 'jobset/train',
        chipHours: 12,
        busy: 4,
        starting: 0,
        idle: 8,
        warm: 0,
        cost: 24,
      },
    ]);
  });

  it('gives a counter a create only once it has succeeded, and then whole', () => {
    const gained = (spans: Span[], since: number, until: number) =>
      incrementsOf(spans, hours(since, until))[0].chipSeconds / 3600;
    const [open, closed] = [span(0, undefined, { provisional: true }), span(0, 2, { provisional: true })];
    assert.deepEqual([gained([open], 0, 1), gained([closed], 1, 3), gained([closed], 3, 4)], [0, 8, 0]);
  });

  it('names the mistake in a price list', () => {
    assert.throws(() => parsePrices('v6e: { ondemand: 2 }'), /v6e.*(on-demand|ondemand)/);
    assert.throws(() => parsePrices('v6e,2.7'), /map from accelerators to prices/);
  });

  it('writes CSV in which no cell is a formula', () => {
    assert.equal(formatCsv([['=cmd()', '@a', 'a,"b"', '-1+1', 2]]), `'=cmd(),'@a,"a,""b""",'-1+1,2`);
  });
});
