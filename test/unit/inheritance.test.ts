import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import fc from 'fast-check';
import { pastRun, type HistoryEvent } from '../../activities/inheritance/past-run.ts';
import {
  capacityInheritance,
  drainInheritance,
  poolInheritance,
  workloadInheritance,
} from '../../activities/inheritance/readers.ts';

const PREDECESSOR = '2dedea20-2f9e-4181-8b40-52d673339865';
const UNDECODABLE = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"cut') };

/** What the release recorded, up to and including one event. */
function released(type: string, lastEvent = Infinity) {
  const text = readFileSync(new URL(`../fixtures/format-1/histories/${type}.json`, import.meta.url), 'utf8');
  return historyFromJSON(JSON.parse(text)).events!.slice(0, lastEvent);
}

const encode = (value: unknown) =>
  value === UNDECODABLE ? UNDECODABLE : defaultPayloadConverter.toPayload(value);
const payloads = (...values: unknown[]) => ({ payloads: values.map(encode) });
const eventTime = { seconds: 1000 as never };

const started = (args: unknown[], format?: number): HistoryEvent => ({
  eventTime,
  workflowExecutionStartedEventAttributes: {
    input: payloads(...args),
    memo: { fields: format ? { format: encode(format) } : {} },
  },
});
const signal = (signalName: string, ...args: unknown[]): HistoryEvent => ({
  eventTime,
  workflowExecutionSignaledEventAttributes: { signalName, input: payloads(...args) },
});
const local = (type: string, result?: unknown, failure?: object): HistoryEvent => ({
  markerRecordedEventAttributes: {
    details: { data: payloads({ activity_type: type }), result: payloads(result) },
    failure,
  },
});
const remote = (name: string, result: unknown): HistoryEvent[] => [
  { eventId: 900 as never, activityTaskScheduledEventAttributes: { activityType: { name } } },
  { activityTaskCompletedEventAttributes: { scheduledEventId: 900 as never, result: payloads(result) } },
];
const memo = (key: string, value: unknown): HistoryEvent => ({
  workflowPropertiesModifiedEventAttributes: { upsertedMemo: { fields: { [key]: encode(value) } } },
});
const run = (...events: (HistoryEvent | HistoryEvent[])[]) => pastRun(events.flat());

describe('what a run inherits', () => {
  describe('a pool', () => {
    const input = { name: 'mine', ttl: '1h' };
    const manual = { input, at: 7 };

    it('nothing from the pool of a JobSet', () =>
      assert.deepEqual(poolInheritance(run(released('nodePool'))), { manual: undefined, released: false }));

    it('manual input only once it was accepted', () => {
      const manualOf = (...events: HistoryEvent[]) => poolInheritance(run(started([input]), events)).manual;
      assert.equal(manualOf(), undefined);
      assert.equal(manualOf(local('checkManualInput', undefined, { message: 'No' })), undefined);
      assert.deepEqual(manualOf(local('checkManualInput', { request: { manual } })), manual);

      const checked = [memo('format', 2), local('checkManualInput', {})];
      assert.equal(manualOf(...checked), undefined);
      assert.equal(manualOf(...checked, ...remote('readPool', { kind: 'found' })), undefined);
      assert.deepEqual(manualOf(...checked, ...remote('readPool', { kind: 'absent' })), {
        input,
        at: 1_000_000,
      });

      const forAnother = local('checkManualInput', { request: { manual }, workflowId: 'c/nodePool/mine' });
      assert.equal(manualOf(forAnother), undefined);
      assert.deepEqual(manualOf(forAnother, { childWorkflowExecutionStartedEventAttributes: {} }), manual);
    });

    it('its input and release from the state of either format, from a signal, or from an earlier run', () => {
      const wanted = { manual, released: true };
      const name = { name: 'mine' };
      assert.deepEqual(
        poolInheritance(run(started([name, { request: { manual }, released: true }]))),
        wanted,
      );
      assert.deepEqual(
        poolInheritance(run(started([name, { format: 2, state: { record: wanted } }]))),
        wanted,
      );
      const state = { record: { manual }, inbox: [{ kind: 'release' }] };
      assert.deepEqual(poolInheritance(run(started([name, { format: 2, state }]))), wanted);
      const rebuilt = started([name, { format: 2, predecessor: PREDECESSOR }]);
      assert.equal(run(rebuilt).predecessor, PREDECESSOR);
      assert.deepEqual(poolInheritance(run(rebuilt), wanted), wanted);
      assert.deepEqual(poolInheritance(run(rebuilt, signal('release')), { manual, released: false }), wanted);
    });
  });

  describe('capacity', () => {
    const spot = { capacity: 'spot', machineType: 'ct6e-standard-4t', zone: 'us-east5-a' } as const;
    const coolDown = {
      scope: spot,
      cause: 'Stockout',
      reason: 'None left',
      until: 9e12,
      probeAt: 1,
    } as const;
    const pausedOf = (...events: HistoryEvent[]) => {
      const last = capacityInheritance(run(events)).edits.at(-1);
      return last && last.kind === 'pause';
    };
    const coolDownsOf = (...events: (HistoryEvent | HistoryEvent[])[]) =>
      capacityInheritance(run(...events)).coolDowns;
    const news = (...items: object[]) =>
      signal('news', { policy: { cooldown: 500, retryInitial: 100 }, news: items });

    it("the release's last word on the pause", () => {
      assert.equal(pausedOf(...released('capacity')), false);
      assert.equal(pausedOf(...released('capacity'), signal('pause')), true);
      assert.equal(pausedOf(started([{}, { pausedAt: 5 }])), true);
      assert.equal(pausedOf(started([{}, { pausedAt: 5 }]), signal('resume')), false);
    });

    it('no word from a run that was started by hand and never used', () =>
      assert.equal(pausedOf(started([{}]), signal('changed')), undefined));

    it('from format 2, only a pause or resume that is not in the ConfigMap yet', () => {
      const first = started([{}], 2);
      assert.equal(pausedOf(first, news()), undefined);
      assert.equal(pausedOf(first, signal('pause')), true);
      assert.equal(pausedOf(first, signal('pause'), local('saveEdit')), undefined);
      assert.equal(pausedOf(first, signal('pause'), local('saveEdit', undefined, { message: 'No' })), true);
      assert.equal(pausedOf(first, signal('pause'), local('saveEdit'), signal('resume')), false);
      assert.equal(
        pausedOf(started([{}, { format: 2, state: { edits: [{ kind: 'pause', pause: {} }] } }])),
        true,
      );
    });

    it('a cool-down from its stockout until a probe succeeds', () => {
      const [{ scope, cause, until, probeAt }, ...others] = coolDownsOf(released('capacity', 49));
      assert.deepEqual(
        [scope, cause, until - probeAt, others],
        [{ ...spot, capacity: 'on-demand' }, 'Stockout', 4000, []],
      );
      assert.deepEqual(coolDownsOf(released('capacity', 50)), []);
    });

    it('a cool-down that neither an older pool nor a returned one disproves', () => {
      const ready = news({ kind: 'ready', pool: 'p', holding: { offering: spot } });
      const carrying = (turns: object) => started([{}, { coolDowns: [coolDown], turns }]);
      assert.deepEqual(coolDownsOf(carrying({}), ready), [coolDown]);
      assert.equal(coolDownsOf(carrying({ p: {} }), news({ kind: 'gone', freed: spot }), ready).length, 1);
      assert.deepEqual(coolDownsOf(carrying({ p: {} }), ready), []);
    });

    it('the scope of a quota, and an interruption', () => {
      const fault = { kind: 'Quota', message: 'Over', quotaScope: 'spot' };
      const told = news(
        { kind: 'failed', option: { offering: spot }, fault },
        { kind: 'interrupted', offering: spot, reason: 'Taken' },
      );
      assert.deepEqual(coolDownsOf(started([{}]), told), [
        {
          scope: { region: 'us-east5', capacity: 'spot' },
          cause: 'Quota',
          reason: 'Over',
          until: 1_000_500,
          probeAt: 1_000_100,
        },
        { scope: spot, cause: 'Interruption', reason: 'Taken', until: 1_000_500, probeAt: 1_000_000 },
      ]);
    });

    it('cool-downs that no sound filter has cleared', () => {
      const left = (...filter: unknown[]) =>
        coolDownsOf(started([{}, { coolDowns: [coolDown] }]), signal('clearCoolDowns', ...filter)).length;
      assert.deepEqual([left(), left({ capacity: 'spot' })], [0, 0]);
      assert.deepEqual(
        [{ capacity: 'on-demand' }, { capacity: ['spot'] }, { zoen: 'a' }, UNDECODABLE].map((filter) =>
          left(filter),
        ),
        [1, 1, 1, 1],
      );
    });

    it('from format 2, the latest memo that was written after inheriting', () => {
      const carrying = started([{}, { format: 2, state: { ledger: { coolDowns: [coolDown] } } }]);
      const none = memo('status', { coolDowns: [] });
      assert.deepEqual(coolDownsOf(carrying), [coolDown]);
      assert.deepEqual(coolDownsOf(carrying, none), []);
      assert.deepEqual(
        coolDownsOf(started([{}], 2), memo('status', { coolDowns: [{ ...coolDown, offering: 'Text' }] })),
        [coolDown],
      );

      const earlier = { coolDowns: [coolDown] };
      const rebuilt = started([{}, { format: 2, predecessor: PREDECESSOR }]);
      assert.deepEqual(capacityInheritance(run(rebuilt, none), earlier).coolDowns, [coolDown]);
      assert.deepEqual(
        capacityInheritance(run(rebuilt, remote('inheritCapacity', earlier), none), earlier).coolDowns,
        [],
      );
    });
  });

  describe('a workload', () => {
    const pool = { name: 'training-ccd3d', groupKey: 'ccd3d390d6c18e19b26c3d865bbc3c700c8f5c66' };
    const plain = (value: object) => JSON.parse(JSON.stringify(value));

    it('its pools as of the last decision, with the news since', () => {
      const poolsOf = (...events: HistoryEvent[]) =>
        plain(workloadInheritance(run(released('jobSet', 7), events)).pools);
      assert.equal(
        workloadInheritance(run(released('jobSet', 7))).uid,
        '774e5bf1-be55-4418-8139-2c85c233c8d9',
      );
      assert.deepEqual(poolsOf(), [pool]);
      assert.deepEqual(poolsOf(signal('sliceInterrupted', { pool: pool.name, at: 3 })), [
        { ...pool, interruptedAt: 3 },
      ]);
      const reports = signal(
        'poolChanged',
        { name: pool.name, phase: 'Gone' },
        { name: 'other', phase: 'Ready', jobKey: 'k' },
      );
      assert.deepEqual(poolsOf(reports), [{ name: 'other', groupKey: 'k' }]);
    });

    it('its zone, wait and verdicts, and no borrowed pool', () => {
      const facts = { uid: 'u', zone: 'z', started: true, notBefore: 4 };
      const memory = {
        ...facts,
        pools: { theirs: { borrowed: true } },
        unusable: { s: { pool: 'p', verdict: 'No' } },
      };
      const wanted = { ...facts, pools: [], unusable: [{ signature: 's', pool: 'p', verdict: 'No' }] };
      assert.deepEqual(workloadInheritance(run(started([{}, memory]))), wanted);
      assert.deepEqual(workloadInheritance(run(started([{}]), remote('assessJobSet', { memory }))), wanted);
    });

    it('from format 2, only what that run never got to inherit', () => {
      const earlier = { pools: [pool], unusable: [] };
      const rebuilt = started([{}, { format: 2, predecessor: PREDECESSOR }]);
      assert.deepEqual(workloadInheritance(run(rebuilt), earlier), earlier);
      assert.deepEqual(
        workloadInheritance(run(rebuilt, remote('inheritWorkload', earlier)), earlier).pools,
        [],
      );
    });
  });

  it('a drain: the earliest deadline from anywhere', () => {
    const deadlineOf = (...events: HistoryEvent[]) => drainInheritance(run(events)).deadline;
    const sent = signal('deadline', '1970-01-01T00:00:09Z');
    assert.ok(deadlineOf(...released('drain'))! > 1.7e12);
    assert.equal(deadlineOf(...released('drain'), sent), 9000);
    assert.equal(deadlineOf(started([{ by: 8000 }]), sent), 8000);
    assert.equal(deadlineOf(started([{}], 2), memo('status', { deadline: 7000 }), sent), 7000);
    assert.equal(deadlineOf(started([{}]), signal('deadline', '5'), signal('deadline', 5)), undefined);
    assert.equal(drainInheritance(run(started([{}]), sent), { deadline: 6000 }).deadline, 6000);
  });

  it('the same, whatever junk was sent', () => {
    const junk = fc.oneof(fc.jsonValue(), fc.constant(UNDECODABLE));
    const names = fc.constantFrom(
      'news',
      'poolChanged',
      'sliceInterrupted',
      'deadline',
      'request',
      'saveEdit',
      'constructor',
    );
    const readers = [
      [released('nodePool'), poolInheritance],
      [released('capacity', 49), capacityInheritance],
      [released('jobSet', 7), workloadInheritance],
      [released('drain'), drainInheritance],
    ] as const;
    const property = fc.property(fc.array(fc.tuple(names, junk)), junk, junk, (signals, input, state) => {
      const sent = signals.map(([name, value]) => signal(name, value));
      for (const [history, read] of readers) {
        assert.deepEqual(read(run(history, sent)), read(run(history)));
        assert.doesNotThrow(() => JSON.stringify(read(run(started([input, state]), sent))));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
