import assert from 'node:assert/strict';
import { MISHAPS, OUTAGES } from '../../bench/chaos/faults.ts';
import { hostileTenantsOn } from '../../bench/chaos/hostile.ts';
import { INCIDENTS } from '../../bench/chaos/incidents.ts';
import { runChaos } from '../../bench/chaos/run.ts';
import { KINDS } from '../../bench/chaos/workloads.ts';

describe('chaos', function () {
  this.timeout(480_000);

  it('breaks no invariant in a short run with every kind of workload and fault', async () => {
    const report = await runChaos({
      seed: 1,
      cloud: 'gke',
      lifecycles: 16,
      kills: 3,
      atOnce: 8,
      faults: true,
    });
    assert.deepEqual(report.violations, []);
    assert.ok(report.lifecycles >= 16 && report.deletesInspected > 0);
    assert.deepEqual(Object.keys(report.workloads).sort(), ['JobSet', 'Kueue', ...KINDS].sort());
    // Whether a spot pool is up at the right moment depends on timing.
    const expected = Object.keys({ ...OUTAGES, ...MISHAPS, ...INCIDENTS, ...hostileTenantsOn('gke') }).filter(
      (name) => name !== 'spot notice',
    );
    const missed = [...expected, 'one worker killed', 'both workers killed'].filter(
      (name) => !report.faults[name],
    );
    assert.deepEqual(missed, []);
  });
});
