import assert from 'node:assert/strict';
import { poolRows } from '../../../domain/insight/overview.ts';
import { chipsByAccelerator, type PoolListing } from '../../../domain/insight/pools.ts';
import { formatOverview } from '../../../starters/commands/status-text.ts';

const NOW = 1_700_000_000_000;

const pool = (name: string, changes: Partial<PoolListing> = {}): PoolListing => ({
  name,
  phase: 'Ready',
  accelerator: 'tpu7x',
  chips: 16,
  createdAt: NOW - 90 * 60_000,
  ...changes,
});

describe('the overview of a cluster', () => {
  it('counts chips and chip-hours only where the cloud has machines', () => {
    const pools = [
      pool('a'),
      pool('b', { phase: 'Warm', createdAt: undefined }),
      pool('c', { phase: 'Waiting' }),
    ];
    assert.deepEqual(chipsByAccelerator(pools), { tpu7x: 32 });
    assert.deepEqual(
      poolRows(pools, NOW).map(({ chipHours }) => chipHours),
      [24, undefined, 0],
    );
  });

  it('ends a list of a thousand pools with the stuck ones and a summary', () => {
    const healthy = Array.from({ length: 998 }, (_, index) => pool(`p${index}`));
    const pools = poolRows(
      [
        pool('a', { phase: 'Held' }),
        pool('b', { phase: 'Waiting' }),
        pool('c', { phase: 'Gone' }),
        ...healthy,
      ],
      NOW,
    );
    pools.at(-1)!.detail = 'No capacity.';
    const text = formatOverview({ cluster: 'c', workerAnswers: true, pools, drains: [], failing: [] }, NOW);
    assert.deepEqual(text.replace(/ +/g, ' ').split('\n').slice(999), [
      'a - - - Held 1h30m 24.00 - -',
      'b - - - Waiting 1h30m 0.00 - -',
      '',
      'b: No capacity.',
      'For the other 1, use `poolwright explain`.',
      '',
      'Pools in cluster c: 1 Waiting, 998 Ready, 1 Held. Chips held: 15984.',
    ]);
  });

  it('says when its list of failing workflows is not whole', () => {
    const overview = { cluster: 'c', workerAnswers: true, pools: [], drains: [], failing: [], unchecked: 7 };
    assert.match(formatOverview(overview, NOW), /no time to check 7 running workflows/);
  });
});
