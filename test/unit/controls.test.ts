import assert from 'node:assert/strict';
import { editFor } from '../../domain/controls/edits.ts';
import { followKeepLabel } from '../../domain/controls/keep.ts';
import { pauseFrom, pauseOn } from '../../domain/controls/pause.ts';
import { controlsIn, pausePatch, resumePatch } from '../../domain/controls/stored.ts';
import { nearMisses, SETTING_NAMES } from '../../domain/settings/near-misses.ts';
import { at, MINUTE, nodeOf, NOW } from './pools/world.ts';

describe('a pause', () => {
  const offering = {
    capacity: 'reserved',
    machineType: 'ct6e',
    zone: 'us-east5-a',
    reservation: 'big/reservationBlocks/1',
  } as const;
  const covers = (pause: object) =>
    pauseOn([pause], { namespace: 'red', accelerator: 'v6e', offering }, NOW) !== undefined;

  it('covers what matches every field of its scope, until its end', () => {
    for (const pause of [
      {},
      { zone: 'us-east5-a', namespace: 'red' },
      { reservation: 'big' },
      { until: at(NOW + 1) },
    ])
      assert.ok(covers(pause));
    for (const pause of [
      { zone: 'us-east5-a', namespace: 'blue' },
      { reservation: 'bi' },
      { zone: 'us-east5' },
      { until: at(NOW) },
    ])
      assert.ok(!covers(pause));
  });

  it('is stored as the plain switch when it has no details', () => {
    assert.deepEqual(pausePatch({}, pauseFrom({}, NOW), NOW), { paused: 'true' });
    assert.deepEqual(resumePatch({ paused: 'true' }, {}, NOW), { paused: 'false' });
  });

  it('is neither shortened nor thawed by another of its scope', () => {
    const data = pausePatch(
      {},
      pauseFrom({ deletes: true, for: '2h', reason: 'incident' }, NOW),
      NOW,
    ) as Record<string, string>;
    const { paused } = pausePatch(data, pauseFrom({ for: '1m' }, NOW), NOW);
    assert.deepEqual(JSON.parse(paused!), {
      deletes: true,
      until: at(NOW + 120 * MINUTE),
      reason: 'incident',
    });
  });

  it('ends by its scope under any key, and takes along those that have run out', () => {
    const data = {
      paused: 'true',
      'paused.mine': '{"zone":"a"}',
      'paused.old': `{"zone":"b","until":"${at(NOW)}"}`,
      limits: 'x=1',
    };
    assert.deepEqual(resumePatch(data, { zone: 'a' }, NOW), { 'paused.mine': null, 'paused.old': null });
    assert.equal(Object.keys(resumePatch(data, 'all', NOW)).length, 3);
  });

  it('counts as on when it cannot be read, unless that would take a guess at its scope', () => {
    const { pauses, kept, unreadable } = controlsIn({
      paused: 'yes',
      'paused.a': '{"zoen":"a"}',
      'paused.b': 'true',
      'keep.p': '?',
      'keep.q': 'false',
    });
    assert.deepEqual(
      [pauses, [...kept.keys()], unreadable],
      [[{}], ['p'], ['paused', 'paused.a', 'paused.b', 'keep.p']],
    );
  });

  it('errs on the side of pausing when its signal is malformed', () => {
    assert.deepEqual(editFor('pause', 'junk', NOW), editFor('pause', undefined, NOW));
    assert.deepEqual(editFor('resume', 'done', NOW), { kind: 'resume', scope: {} });
    assert.equal(editFor('resume', { zoen: 'us-east5-a' }, NOW), undefined);
    assert.deepEqual(
      editFor('pause', { deletes: true, for: '2 hours' }, NOW),
      editFor('pause', { deletes: true }, NOW),
    );
    assert.equal(editFor('keep', { pool: '../limits' }, NOW), undefined);
  });
});

describe('the keep label', () => {
  const [labelled, plain] = [
    nodeOf({ uid: 'a', labels: { 'poolwright.dev/keep': 'true' } }),
    nodeOf({ uid: 'b' }),
  ];

  it('is recorded with its Node', () => {
    assert.equal(
      (followKeepLabel(undefined, [plain, labelled], NOW) as { store: { node: string } }).store.node,
      'a',
    );
    assert.equal(followKeepLabel({ node: 'a' }, [plain, labelled], NOW), undefined);
  });

  it('passes to another Node when its own has gone, and ends when it is taken off', () => {
    assert.equal(followKeepLabel({ node: 'a' }, [], NOW), undefined);
    assert.deepEqual(followKeepLabel({ node: 'a' }, [plain], NOW), { label: plain });
    assert.deepEqual(followKeepLabel({ node: 'b' }, [plain], NOW), { store: undefined });
  });

  it("has no say in a command's protection", () =>
    assert.equal(followKeepLabel({}, [plain], NOW), undefined));
});

describe("a near miss of a setting's name", () => {
  for (const [given, meant] of [
    ['CONCURENCY', 'CONCURRENCY'],
    ['GC_DRYRUN', 'GC_DRY_RUN'],
    ['CHIP_LIMTIS', 'CHIP_LIMITS'],
    ['NODE_POOL_DELETE_DELAY', ''],
    ['POOLWRIGHT_KEEP_WARM', 'KEEP_WARM'],
    ['NODES_REPAIRS_AFTER', 'NODE_REPAIR_AFTER'],
  ])
    it(`${given} is ${meant ? `taken for ${meant}` : 'too far off'}`, () =>
      assert.deepEqual(
        nearMisses({ [given]: '1' }),
        meant ? [`${given} is not a setting, and has no effect. Did you mean ${meant}?`] : [],
      ));

  it("is neither a setting itself, nor another program's variable", () => {
    const others = [
      'PATH',
      'HOME',
      'HOSTNAME',
      'NODE_OPTIONS',
      'NODE_VERSION',
      'AZURE_CLIENT_ID',
      'KUBECONFIG',
      'TEMPORAL_TLS_SERVER_NAME',
    ];
    assert.deepEqual(
      nearMisses(Object.fromEntries([...SETTING_NAMES, ...others].map((name) => [name, '1']))),
      [],
    );
  });
});
