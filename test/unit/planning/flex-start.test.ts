import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fromNodePool } from '../../../activities/cloud/gke/from-node-pool.ts';
import { toNodePool } from '../../../activities/cloud/gke/to-node-pool.ts';
import { misfit } from '../../../domain/planning/fit.ts';
import { forecast } from '../../../domain/planning/manifests/forecast.ts';
import { planManual } from '../../../domain/planning/manual.ts';
import {
  bestOf,
  CAPACITY,
  cgc,
  choicesOf,
  contextOf,
  groupOf,
  offeringsIn,
  planOf,
  running,
  type Ask,
} from './workloads.ts';

const FLEX = { [cgc('gke-flex-start')]: 'true' };
const QUEUED: Ask = {
  selector: { [cgc('gke-queued')]: 'true' },
  spec: { tolerations: [{ key: cgc('gke-queued'), operator: 'Exists' }] },
};
const MAX_RUN = cgc('gke-max-run-duration-seconds');
const HOUR = 3_600_000;

describe('planning flex-start', () => {
  const ways: Record<string, Ask> = {
    'its selector': { selector: FLEX },
    'the provisioning model': { selector: { [cgc('gke-provisioning')]: 'flex-start' } },
    'the annotation': { onJobSet: { [CAPACITY]: 'flex-start' } },
    GCP_CAPACITY: { env: { GCP_CAPACITY: 'flex-start' } },
    queueing: QUEUED,
  };
  for (const [way, ask] of Object.entries(ways))
    it(`makes a pool that fits a pod which asks by ${way}, and adds nothing dearer`, () => {
      assert.deepEqual(offeringsIn(choicesOf(ask)), ['flex-start us-east5-a']);
      const stored = fromNodePool({ ...toNodePool('pool', bestOf(ask), false), status: 'RUNNING' });
      assert.deepEqual([stored.offering, stored.nodeCount], [bestOf(ask).offering, 4]);
      assert.equal(misfit(stored, groupOf(ask), contextOf().settings), undefined);
    });

  it('takes the wait and the run from annotations, and lets a selector outrank them', () => {
    const onJobSet = { 'poolwright.dev/flex-start-wait': '2h', 'poolwright.dev/max-run-duration': '1h' };
    assert.deepEqual(bestOf({ selector: FLEX }).flexStart, { wait: HOUR });
    assert.deepEqual(bestOf({ selector: FLEX, onJobSet }).flexStart, { wait: 2 * HOUR, maxRunSeconds: 3600 });
    const selecting = bestOf({ selector: { ...FLEX, [MAX_RUN]: '600' }, onJobSet });
    assert.deepEqual([selecting.flexStart?.maxRunSeconds, selecting.labels[MAX_RUN]], [600, '600']);
  });

  it('asks for an empty pool that may grow to the size of the slice, or of the Job', () => {
    const slice = toNodePool('pool', bestOf({ selector: FLEX }), false);
    assert.deepEqual(
      [slice.initialNodeCount, slice.autoscaling, slice.management?.autoRepair],
      [0, { enabled: true, locationPolicy: 'ANY', maxNodeCount: 4 }, false],
    );
    const gpus = toNodePool(
      'pool',
      bestOf({ selector: FLEX, gpu: ['nvidia-b200', 8], parallelism: 3 }),
      false,
    );
    assert.equal(gpus.autoscaling?.totalMaxNodeCount, 3);
  });

  it('keeps a pod that makes no request off a queued pool', () => {
    assert.match(
      misfit(running(bestOf(QUEUED)), groupOf(), contextOf().settings) ?? '',
      /only through a request/,
    );
  });

  const refused: [string, Ask, RegExp][] = [
    ['a run of ten days', { selector: { ...FLEX, [MAX_RUN]: '864000' } }, /"864000"; .* 30s to 168h/],
    ['a run in words', { selector: FLEX, onJobSet: { 'poolwright.dev/max-run-duration': 'long' } }, /"long"/],
    ['no wait', { selector: FLEX, onJobSet: { 'poolwright.dev/flex-start-wait': '0s' } }, /above zero/],
    ['a run without flex-start', { selector: { [MAX_RUN]: '600' } }, /only flex-start pools have/],
    [
      'TPU v4',
      { selector: FLEX, tpu: ['tpu-v4-podslice', '2x2x2', 4] },
      /sells no tpu-v4-podslice as flex-start/,
    ],
    ['one queued host', { ...QUEUED, tpu: ['tpu-v6e-slice', '2x2', 4] }, /queues no single-host TPU/],
    [
      'queueing without the toleration',
      { selector: QUEUED.selector },
      /tolerations lack the taint .*gke-queued/,
    ],
  ];
  for (const [what, ask, message] of refused)
    it(`refuses ${what}`, () => {
      const plan = planOf(ask);
      assert.match(plan.ok ? 'planned' : plan.refusal.message, message);
    });

  it('passes over flex-start for a pool that is started by hand', () => {
    const input = { name: 'scratch', ttl: '1h', accelerator: 'nvidia-l4', capacity: 'flex-start,on-demand' };
    const plan = planManual(input, contextOf());
    assert.deepEqual(plan.ok && offeringsIn(plan.choices), ['on-demand us-east5-a']);
  });

  it('plans examples/flex-start.yaml, and says what GKE does with exclusive placement', () => {
    const text = readFileSync(new URL('../../../examples/flex-start.yaml', import.meta.url), 'utf8');
    const { pools, warnings } = forecast(text, contextOf().settings, 0);
    assert.deepEqual(
      pools.map(({ offering, fallbacks }) => [offering, ...fallbacks].map(({ capacity }) => capacity)),
      [['reserved', 'flex-start', 'on-demand']],
    );
    assert.match(warnings.map(({ message }) => message).join(), /disregards anti-affinity/);
  });
});
