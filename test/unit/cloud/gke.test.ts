import assert from 'node:assert/strict';
import type { NodePool } from '../../../activities/cloud/gke/api.ts';
import { fromNodePool } from '../../../activities/cloud/gke/from-node-pool.ts';
import { toNodePool } from '../../../activities/cloud/gke/to-node-pool.ts';
import type { PoolSpec } from '../../../domain/pool.ts';
import { faultOf, gkeGpus, offered, policySlice, simulate, tpuSlice, waitFor } from './support.ts';

const reserved = offered(tpuSlice, { capacity: 'reserved', reservation: 'projects/lab/reservations/big' });

describe('a GKE request', () => {
  const sent = (spec: PoolSpec) => JSON.parse(JSON.stringify(toNodePool('a', spec, false)));

  it("has tpu-provisioner's fixed fields and every option of the spec", () => {
    const request = sent({
      ...reserved,
      serviceAccount: 'nodes@lab.iam.gserviceaccount.com',
      networks: [{ network: 'net', subnetwork: 'sub' }],
      disk: {
        type: 'hyperdisk-balanced',
        sizeGb: 200,
        kmsKey: 'key',
        confidential: true,
        secondaryImage: 'cache',
      },
      secureBoot: false,
      networkTags: ['tpu'],
      tags: { team: 'vision' },
    });
    assert.deepEqual(request, {
      name: 'a',
      initialNodeCount: 4,
      locations: ['us-east5-a'],
      placementPolicy: { type: 'COMPACT', tpuTopology: '4x4' },
      management: { autoRepair: true, autoUpgrade: false },
      upgradeSettings: { maxSurge: 1 },
      maxPodsConstraint: { maxPodsPerNode: 15 },
      networkConfig: { additionalNodeNetworkConfigs: [{ network: 'net', subnetwork: 'sub' }] },
      config: {
        machineType: 'ct6e-standard-4t',
        spot: false,
        reservationAffinity: {
          consumeReservationType: 'SPECIFIC_RESERVATION',
          key: 'compute.googleapis.com/reservation-name',
          values: ['projects/lab/reservations/big'],
        },
        labels: { 'example.com/team': 'vision' },
        taints: [{ key: 'example.com/dedicated', value: 'vision', effect: 'NO_SCHEDULE' }],
        resourceLabels: { team: 'vision' },
        tags: ['tpu'],
        serviceAccount: 'nodes@lab.iam.gserviceaccount.com',
        oauthScopes: ['https://www.googleapis.com/auth/cloud-platform'],
        shieldedInstanceConfig: { enableIntegrityMonitoring: true, enableSecureBoot: false },
        diskType: 'hyperdisk-balanced',
        diskSizeGb: 200,
        bootDiskKmsKey: 'key',
        enableConfidentialStorage: true,
        secondaryBootDisks: [{ diskImage: 'cache', mode: 'CONTAINER_IMAGE_CACHE' }],
      },
    });
  });

  it('gives GPUs a driver and the scope to download it, and the default account no more', () => {
    const { config, maxPodsConstraint } = sent(gkeGpus);
    assert.deepEqual(config.accelerators, [
      {
        acceleratorType: 'nvidia-tesla-t4',
        acceleratorCount: 2,
        gpuDriverInstallationConfig: { gpuDriverVersion: 'LATEST' },
      },
    ]);
    assert.ok(config.oauthScopes.includes('https://www.googleapis.com/auth/devstorage.read_only'));
    assert.ok(!config.oauthScopes.includes('https://www.googleapis.com/auth/cloud-platform'));
    assert.equal(maxPodsConstraint, undefined);
  });
});

describe('the TPUs of a pool that tpu-provisioner made', () => {
  const compact = (tpuTopology: string) => ({ type: 'COMPACT', tpuTopology }) as const;
  const cases: [string, number, NodePool['placementPolicy'], string | undefined, string | undefined][] = [
    ['ct6e-standard-1t', 1, null, '1x1', undefined],
    ['ct6e-standard-8t', 2, null, '2x4', undefined],
    ['ct5lp-hightpu-4t', 2, compact('2x4'), '2x4', 'compact'],
    ['ct5p-hightpu-4t', 1, compact('2x2x1'), '2x2x1', undefined],
    ['tpu7x-standard-4t', 1, { policyName: 'tpu-provisioner-2x2x1' }, '2x2x1', 'policy'],
    ['tpu7x-standard-4t', 16, { policyName: 'tpu-provisioner-4x4x4' }, '4x4x4', 'policy'],
    ['tpu7x-standard-4t', 16, { policyName: 'theirs' }, undefined, 'policy'],
  ];
  for (const [machineType, initialNodeCount, placementPolicy, topology, placement] of cases) {
    it(`${initialNodeCount} x ${machineType} with ${JSON.stringify(placementPolicy)}`, () => {
      const pool = fromNodePool({ config: { machineType }, initialNodeCount, placementPolicy });
      assert.deepEqual([pool.accelerator?.topology, pool.placement?.type], [topology, placement]);
    });
  }
});

describe('an ordinary GKE pool', () => {
  it('counts the nodes of all its zones, and has no accelerator or named account', () => {
    const config = { machineType: 'e2-standard-4', serviceAccount: 'default' };
    const locations = ['us-east5-a', 'us-east5-b'];
    assert.deepEqual(
      fromNodePool({ name: 'a', status: 'RECONCILING', initialNodeCount: 3, locations, config }),
      {
        name: 'a',
        state: 'reconciling',
        offering: { capacity: 'on-demand', machineType: 'e2-standard-4' },
        nodeCount: 6,
        labels: {},
        taints: [],
      },
    );
  });
});

describe('the GKE provider', () => {
  const start = simulate('gke');

  const shapes: Record<string, PoolSpec> = {
    'a reserved slice': reserved,
    'a slice under a workload policy': policySlice,
    'attached GPUs': gkeGpus,
    'a single host with its own account and networks': {
      ...gkeGpus,
      offering: { ...gkeGpus.offering, machineType: 'ct6e-standard-8t' },
      nodeCount: 1,
      accelerator: { kind: 'tpu', type: 'tpu-v6e-slice', perNode: 8, topology: '2x4' },
      serviceAccount: 'nodes@lab.iam.gserviceaccount.com',
      networks: [{ network: 'net', subnetwork: 'sub' }],
    },
  };
  for (const [what, spec] of Object.entries(shapes)) {
    it(`creates ${what} and reads it back`, async () => {
      const { cloud, capacity } = await start();
      capacity.addReservation({ name: reserved.offering.reservation!, nodes: 4 });
      capacity.addWorkloadPolicy('tpu-provisioner-2x2x2', '2x2x2');
      assert.equal((await waitFor(cloud, await cloud.createPool('a', spec))).fault, undefined);
      assert.deepEqual(await cloud.getPool('a'), { ...spec, name: 'a', state: 'running' });
    });
  }

  it('gives the command that creates a missing workload policy, if it may not', async () => {
    const { cloud, simulated, faults } = await start();
    faults.error({ verb: 'createPolicy', status: 403, message: 'Denied.' });
    assert.deepEqual(await faultOf(cloud.createPool('a', policySlice)), {
      kind: 'Blocked',
      message:
        'The workload policy tpu-provisioner-2x2x2 does not exist. Create it with: ' +
        'gcloud compute resource-policies create workload-policy tpu-provisioner-2x2x2 --type=HIGH_THROUGHPUT ' +
        `--accelerator-topology=2x2x2 --project=${simulated.env.GCP_PROJECT_ID} --region=us-east5 (Poolwright could not: Denied.)`,
    });
  });

  it('knows when the latest delete of a name ended, and of no other name', async () => {
    const { cloud, faults } = await start();
    const deleted = async () => waitFor(cloud, await cloud.deletePool('a'));
    await waitFor(cloud, await cloud.createPool('a', gkeGpus));
    faults.failOperation({ verb: 'delete', times: 1 });
    assert.ok((await deleted()).fault);
    assert.equal(await cloud.deletedAt!('a'), undefined);
    await deleted();
    await waitFor(cloud, await cloud.createPool('a', gkeGpus));
    const { endedAt } = await deleted();
    assert.ok(endedAt);
    assert.deepEqual([await cloud.deletedAt!('a'), await cloud.deletedAt!('ab')], [endedAt, undefined]);
  });

  it('takes a used-up reservation for a stockout', async () => {
    const { cloud, capacity } = await start();
    capacity.addReservation({ name: reserved.offering.reservation!, nodes: 3 });
    assert.equal((await waitFor(cloud, await cloud.createPool('a', reserved))).fault?.kind, 'Stockout');
  });

  for (const releaseChannel of [undefined, 'REGULAR'] as const) {
    it(`asks once and sets auto-upgrade to suit release channel ${releaseChannel}`, async () => {
      const { cloud, ledger, simulated } = await start({ releaseChannel });
      await Promise.all(['a', 'b', 'c'].map((name) => cloud.createPool(name, tpuSlice)));
      await cloud.createPool('d', tpuSlice);
      assert.equal(ledger.calls({ verb: 'getCluster' }).length, 1);
      assert.equal(ledger.calls({ verb: 'create' }).length, 4);
      for (const { request } of simulated.pools()) {
        assert.equal(Boolean((request as NodePool).management?.autoUpgrade), releaseChannel !== undefined);
      }
    });
  }

  it('learns of the release channel from a refusal when it may not read the cluster', async () => {
    const { cloud, faults, ledger } = await start({ releaseChannel: 'RAPID' });
    faults.error({ verb: 'getCluster', status: 403 });
    await cloud.createPool('a', tpuSlice);
    await cloud.createPool('b', tpuSlice);
    assert.deepEqual(
      ledger.calls({ verb: 'create' }).map(({ status }) => status),
      [400, 200, 200],
    );
  });
});
