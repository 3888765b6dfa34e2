import assert from 'node:assert/strict';
import {
  type Ask,
  bestOf,
  CAPACITY,
  cgc,
  choicesOf,
  INSTANCE_TYPE,
  needs,
  offeringsIn,
  SPOT,
  TOLERATE_SPOT,
  tp,
  ZONE,
  ZONES,
} from './workloads.ts';

const ACCOUNT = 'nodes@p.iam.gserviceaccount.com';
const OWNERSHIP = {
  'google.com/nodepool-manager': 'tpu-provisioner',
  'google.com/tpu-provisioner-jobset-name': 'demo',
  'google.com/tpu-provisioner-jobset-namespace': 'default',
  'google.com/tpu-provisioner-parent-kind': 'job',
  'google.com/tpu-provisioner-parent-name': 'demo-workers-0',
  'google.com/tpu-provisioner-parent-namespace': 'default',
  'poolwright.dev/cluster-uid': 'cluster-uid',
  'poolwright.dev/owner-uid': 'jobset-uid',
  'poolwright.dev/created': '1700000000',
};

describe('planGroup', () => {
  it('gives a complete pool with the settings applied', () => {
    const env = {
      GCP_NODE_SERVICE_ACCOUNT: ACCOUNT,
      GCP_NODE_TAGS: 'a,b',
      GCP_NODE_ADDITIONAL_NETWORKS: 'net:sub',
      GCP_NODE_DISK_TYPE: 'hyperdisk-balanced',
      GCP_NODE_SECURE_BOOT: 'false',
    };
    const [{ disk, ...pool }, ...others] = choicesOf({ env });
    assert.deepEqual(others, []);
    assert.equal(disk?.type, 'hyperdisk-balanced');
    assert.deepEqual(pool, {
      offering: { capacity: 'on-demand', machineType: 'ct6e-standard-4t', zone: 'us-east5-a' },
      nodeCount: 4,
      accelerator: { kind: 'tpu', type: 'tpu-v6e-slice', perNode: 4, topology: '4x4' },
      placement: { type: 'compact' },
      labels: OWNERSHIP,
      taints: [],
      serviceAccount: ACCOUNT,
      networks: [{ network: 'net', subnetwork: 'sub' }],
      networkTags: ['a', 'b'],
      secureBoot: false,
      tags: { 'poolwright-kind': 'jobset', 'poolwright-namespace': 'default', 'poolwright-workload': 'demo' },
    });
  });

  describe('offerings', () => {
    const spec = { tolerations: TOLERATE_SPOT };
    const everything = { [CAPACITY]: 'reservation:r,spot,on-demand' };
    const both = { GCP_ZONES: 'us-east5-b,us-east5-a' };
    const forced = { GCP_FORCE_ON_DEMAND: 'true' };
    const reserved = { [cgc('reservation-name')]: 'r' };
    const cases: [string, Ask, string[]][] = [
      ['no zone anywhere', { env: { GCP_ZONE: '' } }, ['on-demand undefined']],
      ['GCP_ZONES', { env: both }, ['on-demand us-east5-b', 'on-demand us-east5-a']],
      ['a zone selector', { env: both, selector: { [ZONE]: 'us-east5-c' } }, ['on-demand us-east5-c']],
      [
        "GKE's zone selector",
        { selector: { 'topology.gke.io/zone': 'us-east5-c' } },
        ['on-demand us-east5-c'],
      ],
      [
        'affinity to zones',
        { affinity: [[needs(ZONE, 'In', 'us-east5-c', 'us-east5-a')]] },
        ['on-demand us-east5-a', 'on-demand us-east5-c'],
      ],
      [
        'affinity away from a zone',
        { env: both, affinity: [[needs(ZONE, 'NotIn', 'us-east5-b')]] },
        ['on-demand us-east5-a'],
      ],
      [
        'the one affinity term that can hold',
        { affinity: [[needs('x', 'Exists')], [needs(ZONE, 'In', 'us-east5-c')]] },
        ['on-demand us-east5-c'],
      ],
      [
        'the zones annotation',
        { env: both, onJobSet: { [ZONES]: ' us-east5-c , us-east5-c,' } },
        ['on-demand us-east5-c'],
      ],
      [
        'the template over the JobSet',
        {
          onJobSet: { [ZONES]: 'us-east5-b', [CAPACITY]: 'spot' },
          annotations: { [ZONES]: 'us-east5-c', [CAPACITY]: 'on-demand' },
        },
        ['on-demand us-east5-c'],
      ],
      [
        'a selector within the annotation',
        { onJobSet: { [ZONES]: 'us-east5-a,us-east5-b' }, selector: { [ZONE]: 'us-east5-b' } },
        ['on-demand us-east5-b'],
      ],
      [
        'capacity first, then zones',
        { spec, env: both, onJobSet: { [CAPACITY]: 'spot,reservation:r' } },
        ['spot us-east5-b', 'spot us-east5-a', 'reservation:r us-east5-b', 'reservation:r us-east5-a'],
      ],
      [
        'no spot without the toleration',
        { onJobSet: everything },
        ['reservation:r us-east5-a', 'on-demand us-east5-a'],
      ],
      ['GCP_CAPACITY', { spec, env: { GCP_CAPACITY: 'spot' } }, ['spot us-east5-a']],
      ['the spot selector', SPOT, ['spot us-east5-a']],
      ['the spot selector within the annotation', { ...SPOT, onJobSet: everything }, ['spot us-east5-a']],
      [
        'the provisioning selector',
        { spec, selector: { [cgc('gke-provisioning')]: 'spot' } },
        ['spot us-east5-a'],
      ],
      [
        'standard over a spot default',
        { spec, env: { GCP_CAPACITY: 'spot' }, selector: { [cgc('gke-provisioning')]: 'standard' } },
        ['on-demand us-east5-a'],
      ],
      ['affinity to spot', { spec, affinity: [[needs(cgc('gke-spot'), 'In', 'true')]] }, ['spot us-east5-a']],
      ['a toleration alone', { spec }, ['on-demand us-east5-a']],
      [
        'a reservation',
        { selector: { ...reserved, [cgc('reservation-affinity')]: 'specific' } },
        ['reservation:r us-east5-a'],
      ],
      [
        'a shared reservation',
        { selector: { ...reserved, [cgc('reservation-project')]: 'p' } },
        ['reservation:projects/p/reservations/r us-east5-a'],
      ],
      ['forced, over spot', { ...SPOT, env: forced }, ['on-demand us-east5-a']],
      ['forced, over a reservation', { selector: reserved, env: forced }, ['on-demand us-east5-a']],
      ['forced, over the annotation', { spec, onJobSet: everything, env: forced }, ['on-demand us-east5-a']],
    ];
    for (const [name, ask, expected] of cases)
      it(name, () => assert.deepEqual(offeringsIn(choicesOf(ask)), expected));

    it('taints spot pools only', () => {
      const taints = choicesOf({ spec, onJobSet: everything }).map((pool) => pool.taints);
      assert.deepEqual(taints, [[], [{ key: cgc('gke-spot'), value: 'true', effect: 'NoSchedule' }], []]);
    });
  });

  describe('labels beside ownership', () => {
    const copied = {
      team: 'a',
      'jobset.sigs.k8s.io/job-key': 'k',
      [cgc('gke-tpu-ici-resiliency')]: 'false',
      [cgc('gke-location-hint')]: 'cell',
    };
    const fromGke = {
      [ZONE]: 'us-east5-a',
      'topology.kubernetes.io/region': 'us-east5',
      [INSTANCE_TYPE]: 'ct6e-standard-4t',
      'kubernetes.io/os': 'linux',
      'iam.gke.io/gke-metadata-server-enabled': 'true',
    };
    const posing = {
      'google.com/tpu-provisioner-jobset-name': 'x',
      'poolwright.dev/cluster-uid': 'x',
      'poolwright.dev/keep': 'true',
    };
    const cases: [string, Ask, object][] = [
      ['copies selectors', { selector: copied }, copied],
      ['does not copy what GKE sets', { selector: fromGke }, {}],
      [
        'lets a pod select its own ownership',
        { selector: { 'google.com/tpu-provisioner-jobset-name': 'demo' } },
        {},
      ],
      [
        'copies the listed pod labels',
        {
          labels: { a: '1', b: '2', c: '3' },
          annotations: { [tp('copy-labels')]: ' b , absent' },
          env: { GCP_POD_TO_NODE_LABELS: 'a' },
        },
        { a: '1', b: '2' },
      ],
      [
        'prefers the selector to a pod label',
        { labels: { a: '1' }, selector: { a: '2' }, env: { GCP_POD_TO_NODE_LABELS: 'a' } },
        { a: '2' },
      ],
      [
        'never copies a label that steers deletes',
        { labels: posing, annotations: { [tp('copy-labels')]: Object.keys(posing).join() } },
        {},
      ],
      [
        'records keep-warm',
        { onJobSet: { 'poolwright.dev/keep-warm': '1.5h' } },
        { 'poolwright.dev/keep-warm': '1.5h' },
      ],
      [
        'respells keep-warm to suit a label',
        { onJobSet: { 'poolwright.dev/keep-warm': '+.5h' } },
        { 'poolwright.dev/keep-warm': '30m' },
      ],
    ];
    for (const [name, ask, expected] of cases)
      it(name, () => assert.deepEqual(bestOf(ask).labels, { ...expected, ...OWNERSHIP }));
  });

  it("labels and taints the pool for JobSet's node-selector strategy", () => {
    const alpha = (name: string) => `alpha.jobset.sigs.k8s.io/${name}`;
    const pool = bestOf({
      onJobSet: { [alpha('exclusive-topology')]: cgc('gke-nodepool'), [alpha('node-selector')]: '' },
    });
    assert.equal(pool.labels[alpha('namespaced-job')], 'default_demo-workers-0');
    assert.deepEqual(pool.taints, [{ key: alpha('no-schedule'), value: 'true', effect: 'NoSchedule' }]);
  });

  it("puts the pod's networks in place of the setting's", () => {
    const pool = bestOf({
      annotations: { [tp('additional-node-networks')]: 'a:b, c : d' },
      env: { GCP_NODE_ADDITIONAL_NETWORKS: 'x:y' },
    });
    assert.deepEqual(pool.networks, [
      { network: 'a', subnetwork: 'b' },
      { network: 'c', subnetwork: 'd' },
    ]);
  });

  for (const allowed of [ACCOUNT, '*']) {
    it(`takes the pod's service account when the allowed ones are ${allowed}`, () => {
      const pool = bestOf({
        annotations: { [tp('node-service-account')]: ACCOUNT },
        env: { ALLOWED_NODE_SERVICE_ACCOUNTS: allowed },
      });
      assert.equal(pool.serviceAccount, ACCOUNT);
    });
  }
});
