import assert from 'node:assert/strict';
import { misfit } from '../../../domain/planning/fit.ts';
import { forecast } from '../../../domain/planning/manifests/forecast.ts';
import { requestOf } from '../../../domain/planning/requests.ts';
import { whyNoPool } from '../../../domain/planning/waiting.ts';
import { warningsFor } from '../../../domain/planning/warnings.ts';
import { ownerIn } from '../../../domain/ownership.ts';
import type { PoolSpec } from '../../../domain/pool.ts';
import { trimPod } from '../../../domain/trim.ts';
import { jobSetAdapter } from '../../../domain/workloads/job-set.ts';
import {
  type Ask,
  bestOf,
  CAPACITY,
  cgc,
  choicesOf,
  contextOf,
  groupOf,
  jobSetOf,
  needs,
  offeringsIn,
  planOf,
  running,
  SPOT,
  tp,
  ZONE,
} from './workloads.ts';

const { settings } = contextOf();
const L4: Ask = { gpu: ['nvidia-l4', 1] };
const GB200: Ask = { gpu: ['nvidia-gb200', 4], onJobSet: { [CAPACITY]: 'reservation:r' } };
const ARM = { 'kubernetes.io/arch': 'arm64' };
const exclusive = (key: string): Ask => ({
  onJobSet: { 'alpha.jobset.sigs.k8s.io/exclusive-topology': key },
});
const l4With = (key: string, value: string): Ask => ({ ...L4, selector: { [cgc(key)]: value } });
const scratch = (size: string): Ask => ({ requests: { 'ephemeral-storage': size } });

describe('no pool is bought for a pod that could not run on it', () => {
  const cases: [what: string, ask: Ask, reason: string, message: RegExp][] = [
    [
      'no driver',
      l4With('gke-gpu-driver-version', 'autoinstall-disabled'),
      'InvalidAccelerator',
      /default, latest/,
    ],
    [
      'a partition of an L4',
      l4With('gke-gpu-partition-size', '1g.5gb'),
      'InvalidAccelerator',
      /none for nvidia-l4/,
    ],
    [
      'an unknown strategy',
      l4With('gke-gpu-sharing-strategy', 'fair'),
      'InvalidAccelerator',
      /time-sharing, mps/,
    ],
    ['too many clients', l4With('gke-max-shared-clients-per-gpu', '49'), 'InvalidAccelerator', /2 to 48/],
    [
      'two time-shared GPUs',
      { ...l4With('gke-gpu-sharing-strategy', 'time-sharing'), gpu: ['nvidia-l4', 2] },
      'InvalidChipCount',
      /must be 1/,
    ],
    [
      'more memory than a TPU host has',
      { requests: { memory: '700Gi' } },
      'NoMachineFits',
      /memory 700Gi.*memory 68\dGi/,
    ],
    ['more CPU than a TPU host has', { requests: { cpu: 180 } }, 'NoMachineFits', /cpu 180.*cpu 179/],
    ['more storage than any disk', scratch('64Ti'), 'NoMachineFits', /ephemeral-storage 65536Gi/],
    [
      'more storage than the bundled SSDs',
      { gpu: ['nvidia-h100-80gb', 8], ...scratch('6Ti') },
      'NoMachineFits',
      /ephemeral-storage/,
    ],
    ['Arm without the toleration', GB200, 'NoUsableOffering', /lack the taint kubernetes.io\/arch=arm64/],
    ['more than a rack', { ...GB200, selector: ARM, parallelism: 19 }, 'TooManyNodes', /at most 18/],
    ['a GB200 on demand', { gpu: GB200.gpu, selector: ARM }, 'NoUsableOffering', /only as reserved/],
    [
      'a block of no reservation',
      { selector: { [cgc('reservation-blocks')]: 'b' } },
      'NoUsableOffering',
      /reservation-blocks/,
    ],
    [
      'exclusive placement over a missing label',
      exclusive('example.com/rack'),
      'NoUsableOffering',
      /exclusive-topology/,
    ],
    [
      'exclusive placement over a label known to be absent',
      exclusive(cgc('gke-accelerator')),
      'NoUsableOffering',
      /exclusive-topology/,
    ],
  ];
  for (const [what, ask, reason, message] of cases) {
    it(what, () => {
      const plan = planOf(ask);
      assert.ok(!plan.ok);
      assert.equal(plan.refusal.reason, reason);
      assert.match(plan.refusal.message, message);
    });
  }

  it('allows exclusive placement over a label that the Nodes have or may have', () => {
    for (const key of [cgc('gke-nodepool'), ZONE, cgc('gce-topology-block'), 'example.com/rack'])
      assert.ok(planOf({ ...exclusive(key), selector: { 'example.com/rack': 'a' } }).ok, key);
  });

  it("counts a pod's own requests and its overhead", () => {
    const memory = (spec: Ask['spec']) =>
      requestOf(trimPod(groupOf({ requests: { memory: 5 }, spec }).pod).spec, 'memory');
    assert.equal(memory({ overhead: { memory: 2 } }), 7);
    assert.equal(memory({ resources: { requests: { memory: 9 } }, overhead: { memory: 2 } }), 11);
    assert.equal(memory({ resources: { limits: { memory: 9 } } }), 5);
  });
});

describe('the spot taint', () => {
  it('stays for a pod that tolerates it', () => assert.equal(bestOf(SPOT).taints.length, 1));

  it('still keeps a pod that merely allows spot off it', () => {
    const affinity = [[needs(cgc('gke-provisioning'), 'In', 'spot', 'standard')]];
    assert.deepEqual(offeringsIn(choicesOf({ affinity })), ['on-demand us-east5-a']);
  });
});

it('a pod that selects the older ownership label cannot pose as another JobSet', () => {
  const { labels } = bestOf({ selector: { 'provisioner-nodepool-id': 'victim' } });
  assert.deepEqual([labels['provisioner-nodepool-id'], ownerIn('a', labels)?.name], ['victim', 'demo']);
});

describe('an existing pool', () => {
  const why = (pool: PoolSpec, ask: Ask) => misfit(running(pool), groupOf(ask), settings);

  it('does not fit a pod that selects another driver', () =>
    assert.match(why(bestOf(L4), l4With('gke-gpu-driver-version', 'default')) ?? '', /"latest"/));

  it('does not fit a pod that outgrows its disk', () => {
    assert.match(why(bestOf(), scratch('300Gi')) ?? '', /no room/);
    assert.match(why(bestOf(L4), { ...L4, ...scratch('300Gi') }) ?? '', /room for 0/);
  });

  it('has the benefit of the doubt about memory and disk', () => {
    const gpu: Ask['gpu'] = ['nvidia-a100-80gb', 1];
    assert.equal(why(bestOf({ gpu }), { gpu, requests: { memory: '159Gi' } }), undefined);
    assert.equal(why(bestOf(), scratch('45Gi')), undefined);
  });

  it("in a reservation's block fits a pod that selects only the reservation", () => {
    const pool = bestOf({ onJobSet: { [CAPACITY]: 'reservation:r/reservationBlocks/b' } });
    assert.equal(why(pool, { selector: { [cgc('reservation-name')]: 'r' } }), undefined);
    assert.match(why(pool, { selector: { [cgc('reservation-blocks')]: 'c' } }) ?? '', /"b"/);
  });
});

it('a signature changes with requests only when they change the plan', () => {
  const same = (ask: Ask) => groupOf(ask).signature === groupOf().signature;
  const asks = [
    scratch('40Gi'),
    { requests: { memory: '600Gi' } },
    scratch('50Gi'),
    { requests: { memory: '700Gi' } },
  ];
  assert.deepEqual(asks.map(same), [true, true, false, false]);
});

describe('pods whose Nodes come from elsewhere', () => {
  const why = (ask: Ask) => whyNoPool(trimPod(groupOf(ask).pod), settings) ?? '';
  const annotations = { [cgc('gke-tpu-slice-topology')]: '4x4x8' };

  const cases: [string, Ask, RegExp][] = [
    ['a compute class in affinity', { affinity: [[needs(cgc('compute-class'), 'In', 'c')]] }, /autoscaler/],
    [
      'a ProvisioningRequest',
      { annotations: { 'autoscaling.x-k8s.io/consume-provisioning-request': 'r' } },
      /ProvisioningRequest/,
    ],
    ['a dynamic slice with no topology', { annotations, spec: { nodeSelector: {} } }, /dynamic slice/],
    [
      'a dynamic slice, once selected',
      { annotations, selector: { [cgc('gke-tpu-slice')]: 's' } },
      /dynamic slice/,
    ],
    ['not an ordinary slice with the same annotation', { annotations }, /^$/],
  ];
  for (const [what, ask, reason] of cases) it(what, () => assert.match(why(ask), reason));

  it('a Job labelled for a dynamic slice', () => {
    const jobSet = jobSetOf({ annotations });
    jobSet.spec.replicatedJobs![0].template.metadata = { labels: { [tp('inject-slice-selector')]: 'true' } };
    assert.deepEqual(jobSetAdapter.read(jobSetAdapter.trim(jobSet), [], settings).declared, []);
    const { ignored, ...rest } = forecast(
      JSON.stringify({ ...jobSetAdapter.resource, ...jobSet }),
      settings,
      0,
    );
    assert.deepEqual(rest, { pools: [], claims: [], refused: [], warnings: [] });
    assert.match(ignored[0].message, /dynamic slice/);
  });
});

it('only a multi-host Job that is not kept to one pool is warned of straddling', () => {
  const asks: Ask[] = [
    {},
    exclusive(ZONE),
    exclusive(cgc('gke-nodepool')),
    { tpu: ['tpu-v6e-slice', '2x4', 8] },
    L4,
  ];
  assert.deepEqual(
    asks.map((ask) => warningsFor(groupOf({ ...ask, parallelism: 4 }), planOf(ask)).length),
    [1, 1, 0, 0, 0],
  );
});
