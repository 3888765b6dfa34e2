import assert from 'node:assert/strict';
import { type Ask, CAPACITY, cgc, INSTANCE_TYPE, needs, planOf, SPOT, tp, ZONE, ZONES } from './workloads.ts';

const many = (count: number, entry: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => entry(index));
const onNode = { nodeSelectorTerms: [{ matchFields: [needs('metadata.name', 'In', 'n1')] }] };

const REFUSALS: Record<string, [string, Ask, RegExp][]> = {
  InvalidAccelerator: [
    [
      'an unknown TPU',
      { tpu: ['tpu-v9', '2x2', 4] },
      /gke-tpu-accelerator is "tpu-v9"; valid values: .*tpu-v6e-slice/,
    ],
    ['a name that every object has', { tpu: ['constructor', '2x2', 4] }, /is "constructor"/],
    [
      'no TPU type',
      { spec: { nodeSelector: { [cgc('gke-tpu-topology')]: '2x2' } } },
      /gke-tpu-accelerator is missing/,
    ],
    ['an unknown GPU', { gpu: ['nvidia-x', 1] }, /gke-accelerator is "nvidia-x"; valid values: .*nvidia-l4/],
  ],
  InvalidTopology: [
    ...['3x3', '2x2x1', '4x2', '04x4', '4X4', '', '32x32'].map((topology): [string, Ask, RegExp] => [
      `v6e "${topology}"`,
      { tpu: ['tpu-v6e-slice', topology, 4] },
      /gke-tpu-topology is ".*"; valid values for tpu-v6e-slice: 1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16$/,
    ]),
    ...['4x4', '2x2x8', '8x4x4', '4x4x6', '0x4x4', '4x4x260', '4x4x4x4'].map(
      (topology): [string, Ask, RegExp] => [
        `v5p ${topology}`,
        { tpu: ['tpu-v5p-slice', topology, 4] },
        /2x2x1, 2x2x2, 2x2x4, 2x4x4, or AxBxC in multiples of 4/,
      ],
    ),
  ],
  InvalidChipCount: [
    ['half a host', { tpu: ['tpu-v6e-slice', '4x4', 2] }, /google.com\/tpu request is 2; it must be 4,/],
    ['neither reading of 2x4', { tpu: ['tpu-v6e-slice', '2x4', 1] }, /must be 8 or 4/],
  ],
  NoMachineFits: [
    ['too many GPUs', { gpu: ['nvidia-l4', 16] }, /nvidia.com\/gpu 16.*8 GPUs on g2-standard-96/],
    ['too much memory', { gpu: ['nvidia-l4', 1], requests: { memory: '1Ti' } }, /memory 1024Gi/],
    [
      "another GPU's machine",
      { gpu: ['nvidia-l4', 1], selector: { [INSTANCE_TYPE]: 'a2-highgpu-1g' } },
      /"a2-highgpu-1g".*1 GPU on g2-standard-4/,
    ],
    ['both kinds', { requests: { 'nvidia.com/gpu': 1 } }, /both google.com\/tpu and nvidia.com\/gpu/],
  ],
  TooManyNodes: [
    ['a vast Job', { gpu: ['nvidia-l4', 1], parallelism: 1001 }, /parallelism 1001.*at most 1000/],
  ],
  UnsupportedProvisioning: [
    [
      'flex-start where all is on-demand',
      { selector: { [cgc('gke-flex-start')]: 'true' }, env: { GCP_FORCE_ON_DEMAND: 'true' } },
      /selects flex-start, and GCP_FORCE_ON_DEMAND/,
    ],
  ],
  Pinned: [
    ['to a pool', { selector: { [cgc('gke-nodepool')]: 'mine' } }, /gke-nodepool pins the pod to "mine"/],
    ['to a Node', { selector: { 'kubernetes.io/hostname': 'n1' } }, /hostname pins/],
  ],
  InvalidZone: [
    [
      'a region in the annotation',
      { onJobSet: { [ZONES]: 'us-east5' } },
      /poolwright.dev\/zones is "us-east5"; .*us-east5-a/,
    ],
    ['only commas', { onJobSet: { [ZONES]: ',' } }, /zones is ","/],
    [
      'a region in the selector',
      { selector: { [ZONE]: 'us-east5' } },
      /topology.kubernetes.io\/zone is "us-east5"/,
    ],
  ],
  InvalidCapacity: [
    [
      'an unknown entry',
      { annotations: { [CAPACITY]: 'spot,flex' } },
      /capacity is "spot,flex"; .*reservation:NAME, spot, flex-start and on-demand/,
    ],
    [
      'a bad reservation',
      { selector: { [cgc('reservation-name')]: 'My_R' } },
      /reservation-name names "My_R"/,
    ],
  ],
  TooManyOfferings: [
    ['a vast list', { onJobSet: { [ZONES]: many(101, (i) => `us-east5-a${i}`).join() } }, /more than 100/],
  ],
  InvalidNetworks: [
    [
      'no subnet',
      { annotations: { [tp('additional-node-networks')]: 'a:b,c' } },
      /additional-node-networks is "a:b,c"; .*NETWORK:SUBNET/,
    ],
    [
      'a long annotation',
      { annotations: { [tp('additional-node-networks')]: 'x'.repeat(16_000) } },
      /x\.\.\."/,
    ],
  ],
  InvalidKeepWarm: ['10', 'soon', '-5m'].map((text) => [
    text,
    { onJobSet: { 'poolwright.dev/keep-warm': text } },
    /keep-warm is .*10m/,
  ]),
  ServiceAccountNotAllowed: [
    [
      'with none allowed',
      { annotations: { [tp('node-service-account')]: 'root@p.com' } },
      /"root@p.com"; ALLOWED_NODE_SERVICE_ACCOUNTS allows none/,
    ],
    [
      'with another allowed',
      {
        annotations: { [tp('node-service-account')]: 'root@p.com' },
        env: { ALLOWED_NODE_SERVICE_ACCOUNTS: 'a@p.iam.gserviceaccount.com' },
      },
      /allows a@p/,
    ],
  ],
  InvalidLabels: [
    [
      'too many bytes',
      { selector: Object.fromEntries(many(10, (i) => `key${i}`).map((key) => [key, 'v'.repeat(63)])) },
      /take \d{4} bytes.*allows 1024/,
    ],
    ['a bad key', { selector: { 'a/b/c': 'v' } }, /key "a\/b\/c"/],
    ['a bad value', { selector: { team: 'a b' } }, /team is "a b"/],
    [
      "copying Kubernetes' label",
      {
        labels: { 'app.kubernetes.io/name': 'a' },
        annotations: { [tp('copy-labels')]: 'app.kubernetes.io/name' },
      },
      /copy-labels .*app.kubernetes.io\/name/,
    ],
  ],
  NoUsableOffering: [
    [
      'nothing dearer than the listed spot',
      { onJobSet: { [CAPACITY]: 'spot' } },
      /tolerations lack the taint cloud.google.com\/gke-spot=true:NoSchedule/,
    ],
    ['nothing dearer than the default spot', { env: { GCP_CAPACITY: 'spot' } }, /tolerations lack/],
    [
      'spot and a reservation',
      { ...SPOT, selector: { ...SPOT.selector, [cgc('reservation-name')]: 'r' } },
      /gke-spot.*reservation-name/,
    ],
    [
      'gke-spot false, which no Node has',
      { selector: { [cgc('gke-spot')]: 'false' } },
      /gke-spot = "false".*no such label/,
    ],
    [
      'a selector outside the listed zones',
      { selector: { [ZONE]: 'us-east5-c' }, onJobSet: { [ZONES]: 'us-east5-a' } },
      /"us-east5-c".*have "us-east5-a"/,
    ],
    ['another region', { selector: { 'topology.kubernetes.io/region': 'us-west1' } }, /have "us-east5"/],
    ['another machine', { selector: { [INSTANCE_TYPE]: 'ct6e-standard-8t' } }, /have "ct6e-standard-4t"/],
    ['another system', { selector: { 'kubernetes.io/os': 'windows' } }, /have "linux"/],
    ['a label of GKE that we cannot give', { selector: { [cgc('compute-class')]: 'x' } }, /compute-class/],
    [
      'a policy on a single host',
      { tpu: ['tpu7x', '2x2x1', 4], selector: { [cgc('placement-policy-name')]: 'p' } },
      /placement-policy-name/,
    ],
    ["another JobSet's pool", { selector: { 'google.com/tpu-provisioner-jobset-name': 'x' } }, /have "demo"/],
    ['a pool that is never deleted', { selector: { 'poolwright.dev/keep': 'true' } }, /poolwright.dev\/keep/],
    [
      'affinity to a label that nothing sets',
      { affinity: [[needs('team', 'In', 'a', 'b')]] },
      /team In "a, b"/,
    ],
    [
      'affinity to a Node',
      { spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: onNode } } } },
      /hostname = "n1"/,
    ],
    [
      'affinity to a pool, ahead of any fault in its hardware',
      {
        tpu: ['unknown', '4x4', 4],
        affinity: [[{ key: cgc('gke-nodepool'), operator: 'In', values: ['mine'] }]],
      },
      /gke-nodepool = "mine", so it could not run on a new pool/,
    ],
    [
      'one H100 on demand',
      { gpu: ['nvidia-h100-80gb', 1] },
      /a3-highgpu-1g only as spot or flex-start \(as on-demand it sells 8 GPUs on a3-highgpu-8g\)/,
    ],
    ['B200s on demand', { gpu: ['nvidia-b200', 8] }, /only as reserved or spot or flex-start$/],
  ],
};

describe('planGroup refuses', () => {
  for (const [reason, cases] of Object.entries(REFUSALS)) {
    for (const [name, ask, message] of cases) {
      it(`${reason}: ${name}`, () => {
        const plan = planOf(ask);
        assert.ok(!plan.ok, 'it was planned');
        assert.match(plan.refusal.message, message);
        assert.equal(plan.refusal.reason, reason);
        assert.ok(plan.refusal.message.length < 1024, 'too long for an Event');
      });
    }
  }
});
