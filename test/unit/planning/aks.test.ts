import assert from 'node:assert/strict';
import type { PoolClassSpec } from '../../../domain/claims/classes.ts';
import type { Labels } from '../../../domain/kubernetes.ts';
import { nodeSelectorOf, ownershipOf } from '../../../domain/ownership.ts';
import type { Plan } from '../../../domain/plan.ts';
import { misfit } from '../../../domain/planning/fit.ts';
import { planGroup } from '../../../domain/planning/group-plan.ts';
import { forecast } from '../../../domain/planning/manifests/forecast.ts';
import { poolName } from '../../../domain/planning/pool-name.ts';
import { smallestPoolFor } from '../../../domain/planning/smallest-pool.ts';
import { volumeNeeds, type Mount } from '../../../domain/planning/volumes.ts';
import { selectsAccelerator, whyNoPool } from '../../../domain/planning/waiting.ts';
import { describeOffering, describeShape, type CloudPool, type PoolSpec } from '../../../domain/pool.ts';
import { VM_SIZES } from '../../../domain/providers/aks/machines.ts';
import { providerOf, servesWorkloads } from '../../../domain/providers/index.ts';
import { parsePlanSettings } from '../../../domain/settings/parse.ts';
import { fromAgentPool, toAgentPool } from '../../../activities/cloud/aks/agent-pool.ts';
import { admit } from '../../../sandbox/cloud/arm/agent-pool.ts';
import { vmSizeOf } from '../../../sandbox/cloud/arm/catalog.ts';
import {
  type Ask,
  CAPACITY,
  contextOf,
  groupOf,
  INSTANCE_TYPE,
  jobSetOf,
  needs,
  tp,
  ZONE,
  ZONES,
} from './workloads.ts';

const azure = (name: string) => `kubernetes.azure.com/${name}`;
const sku = (name: string) => `karpenter.azure.com/sku-${name}`;
const PRODUCT = 'nvidia.com/gpu.product';
const EXCLUSIVE = 'alpha.jobset.sigs.k8s.io/exclusive-topology';
const A100 = 'Standard_NC24ads_A100_v4';
const T4 = 'Standard_NC4as_T4_v3';
const TOLERATES = {
  tolerations: [{ key: azure('scalesetpriority'), value: 'spot', effect: 'NoSchedule' as const }],
};
const DEFAULT_T4 = { DEFAULT_GPU_TYPE: 'nvidia-tesla-t4' };
const RESERVATION =
  '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/capacityReservationGroups/r';

/** As differences from one pod that asks for one GPU of an A100 size. `only` replaces that selector. */
interface OnAks extends Ask {
  only?: Labels;
  gpus?: number;
  poolClass?: PoolClassSpec;
}

const contextFor = ({ env }: OnAks) => contextOf({ PROVIDER: 'aks', LOCATION: 'eastus2', ...env });

const askOf = ({ only = { [INSTANCE_TYPE]: A100 }, gpus = 1, ...ask }: OnAks): Ask => ({
  ...ask,
  gpu: ['', gpus],
  spec: { nodeSelector: { ...only, ...ask.selector }, ...ask.spec },
});

function groupFor(ask: OnAks) {
  const metadata = { name: 'gpus', uid: 'u', resourceVersion: '1', creationTimestamp: '' };
  const object = { metadata, spec: { namespaces: ['*'], ...ask.poolClass } };
  return { ...groupOf(askOf(ask)), ...(ask.poolClass && { poolClass: { name: 'gpus', object } }) };
}

const planFor = (ask: OnAks): Plan => planGroup(groupFor(ask), contextFor(ask));

function choicesFor(ask: OnAks): PoolSpec[] {
  const plan = planFor(ask);
  return plan.ok ? plan.choices : assert.fail(plan.refusal.message);
}

const readBack = (spec: PoolSpec): CloudPool =>
  fromAgentPool({ ...toAgentPool(spec), name: 'demo1', provisioningState: 'Succeeded' }, 'eastus2');

describe('GPU workloads on AKS', () => {
  it('are served only where the operator lists nvidia.com/gpu', () => {
    const serves = (env: Labels) => servesWorkloads(parsePlanSettings({ PROVIDER: 'aks', ...env }));
    assert.equal(serves({}), false);
    assert.equal(serves({ WORKLOAD_KINDS: '*', ...DEFAULT_T4 }), false);
    assert.equal(serves({ POD_RESOURCE_TYPE: 'nvidia.com/gpu' }), true);
  });

  describe('a pod is left alone when it', () => {
    const cases: [string, OnAks, RegExp][] = [
      ['selects agentpool', { selector: { agentpool: 'gpu' } }, /selects agentpool, so whoever/],
      ['names pools in its affinity', { affinity: [[needs(azure('agentpool'), 'In', 'a', 'b')]] }, /whoever/],
      ['selects a NodePool', { selector: { 'karpenter.sh/nodepool': 'gpu' } }, /Karpenter supplies/],
      ["is KAITO's", { labels: { 'kaito.sh/workspace': 'phi' } }, /KAITO's claims supply/],
      ['names no type', { only: { accelerator: 'nvidia' } }, /DEFAULT_GPU_TYPE is not set/],
      [
        "names GKE's type",
        { only: { 'cloud.google.com/gke-accelerator': 'nvidia-l4' }, env: DEFAULT_T4 },
        /chooses no GPU on AKS/,
      ],
      [
        'asks for TPUs',
        { spec: { containers: [{ name: 'c', resources: { limits: { 'google.com/tpu': 4 } } }] } },
        /requests no nvidia.com\/gpu/,
      ],
    ];
    for (const [name, ask, why] of cases)
      it(name, () => assert.match(whyNoPool(groupFor(ask).pod, contextFor(ask).settings) ?? '', why));
  });

  describe('the size', () => {
    const cases: [string, OnAks, string][] = [
      ['by instance type', { parallelism: 3 }, `3 x ${A100}`],
      ["by Karpenter's name", { only: { [sku('name')]: T4 } }, `1 x ${T4}`],
      ['by model', { only: { [sku('gpu-name')]: 'A100' }, gpus: 2 }, '1 x Standard_NC48ads_A100_v4'],
      [
        'by model and count',
        { only: { [sku('gpu-name')]: 'T4', [sku('gpu-count')]: '4' }, parallelism: 5 },
        '2 x Standard_NC64as_T4_v3',
      ],
      ['by product', { only: { [PRODUCT]: 'NVIDIA-A100-SXM4-80GB' } }, '1 x Standard_ND96amsr_A100_v4'],
      [
        'never part of a GPU for a model',
        { only: { [sku('gpu-name')]: 'A10' } },
        '1 x Standard_NV36ads_A10_v5',
      ],
      [
        'part of a GPU by name',
        { only: { [INSTANCE_TYPE]: 'Standard_NV6ads_A10_v5' } },
        '1 x Standard_NV6ads_A10_v5',
      ],
      ['the default type', { only: { [azure('accelerator')]: 'nvidia' }, env: DEFAULT_T4 }, `1 x ${T4}`],
      ['a named type over the default', { env: DEFAULT_T4 }, `1 x ${A100}`],
      [
        'larger, for all of 4 vCPUs',
        { only: {}, env: DEFAULT_T4, requests: { cpu: 4 } },
        '1 x Standard_NC8as_T4_v3',
      ],
      [
        'larger, for 24Gi of 28',
        { only: {}, env: DEFAULT_T4, requests: { memory: '24Gi' } },
        '1 x Standard_NC8as_T4_v3',
      ],
      [
        'not one that is ruled out',
        { only: {}, env: DEFAULT_T4, affinity: [[needs(INSTANCE_TYPE, 'NotIn', T4)]] },
        '1 x Standard_NC8as_T4_v3',
      ],
      [
        'a Node each on the host network',
        { only: { [INSTANCE_TYPE]: 'Standard_NC64as_T4_v3' }, parallelism: 2, spec: { hostNetwork: true } },
        '2 x Standard_NC64as_T4_v3',
      ],
      [
        'the second term, when the first cannot be met',
        {
          only: {},
          affinity: [
            [needs(INSTANCE_TYPE, 'In', T4), needs('team', 'Exists')],
            [needs(INSTANCE_TYPE, 'In', A100)],
          ],
        },
        `1 x ${A100}`,
      ],
      [
        'off the system pool',
        {
          affinity: [
            [
              needs(azure('mode'), 'NotIn', 'system'),
              needs('agentpool', 'NotIn', 'system'),
              needs(azure('cluster'), 'Exists'),
            ],
          ],
        },
        `1 x ${A100}`,
      ],
      ['with exclusive placement', { onJobSet: { [EXCLUSIVE]: azure('agentpool') } }, `1 x ${A100}`],
    ];
    for (const [name, ask, shape] of cases) {
      it(name, () => {
        const [group, { settings }] = [groupFor(ask), contextFor(ask)];
        const [best] = choicesFor(ask);
        assert.equal(whyNoPool(group.pod, settings), undefined);
        assert.equal(describeShape(best), shape);
        assert.equal(misfit(readBack(best), group, settings), undefined);
        const { nodeLabels, nodeTaints, vmSize } = toAgentPool(best);
        admit('demo1', { properties: { nodeLabels, nodeTaints, vmSize } });
      });
    }

    it('is the same machine in the simulator', () => {
      for (const { name, cpus, memoryGib, accelerator } of VM_SIZES)
        assert.deepEqual(vmSizeOf(name), { cpus, memoryGiB: memoryGib, gpus: accelerator.perNode }, name);
    });

    it('says how many replicas share a machine', () => {
      const ask = { only: { [INSTANCE_TYPE]: 'Standard_NC96ads_A100_v4' }, requests: { cpu: 30 } };
      assert.deepEqual(smallestPoolFor(groupFor(ask).pod.spec, contextFor(ask).settings), {
        hosts: 1,
        podsPerHost: 3,
      });
    });
  });

  describe('the offerings', () => {
    const [spot, onDemand] = [`spot ${A100}`, `on-demand ${A100}`];
    const both = { [CAPACITY]: 'spot,on-demand' };
    const cases: [string, OnAks, string[]][] = [
      ['on-demand in no zone', { spec: TOLERATES }, [onDemand]],
      [
        'spot by scalesetpriority',
        { selector: { [azure('scalesetpriority')]: 'spot' }, spec: TOLERATES },
        [spot],
      ],
      ['spot by priority', { selector: { [azure('priority')]: 'spot' }, spec: TOLERATES }, [spot]],
      [
        'spot by capacity type',
        { selector: { 'karpenter.sh/capacity-type': 'spot' }, spec: TOLERATES },
        [spot],
      ],
      ['the annotation', { annotations: both, spec: TOLERATES }, [spot, onDemand]],
      ['no spot without the toleration', { annotations: both }, [onDemand]],
      ["the operator's list", { env: { GCP_CAPACITY: 'spot,on-demand' }, spec: TOLERATES }, [spot, onDemand]],
      [
        "regular, against the operator's list",
        { env: { GCP_CAPACITY: 'spot' }, selector: { [azure('priority')]: 'regular' }, spec: TOLERATES },
        [onDemand],
      ],
      ['a selected zone', { selector: { [ZONE]: 'eastus2-2' } }, [`${onDemand} in eastus2-2`]],
      ['zone 0', { selector: { [ZONE]: '0' } }, [onDemand]],
      [
        'zones in order',
        { annotations: { [ZONES]: 'eastus2-3,eastus2-1' } },
        [`${onDemand} in eastus2-3`, `${onDemand} in eastus2-1`],
      ],
      [
        'only zones of the region',
        { affinity: [[needs(ZONE, 'In', 'westus-1', 'eastus2-1')]] },
        [`${onDemand} in eastus2-1`],
      ],
      [
        'listed sizes that hold as many pods',
        { only: {}, affinity: [[needs(INSTANCE_TYPE, 'In', A100, 'Standard_ND96asr_v4', T4)]] },
        [onDemand, `on-demand ${T4}`],
      ],
      [
        "a class's reservation and zone",
        { poolClass: { capacityReservationGroupId: RESERVATION, zones: ['eastus2-1'] } },
        [`reservation ${RESERVATION} ${A100} in eastus2-1`, `${onDemand} in eastus2-1`],
      ],
    ];
    for (const [name, ask, offerings] of cases)
      it(name, () =>
        assert.deepEqual(
          choicesFor(ask).map(({ offering }) => describeOffering(offering)),
          offerings,
        ),
      );

    it("follow an Azure Disk's zone", () => {
      const mount = (zone: string) => {
        const nodeSelectorTerms = [
          { matchExpressions: [needs('topology.disk.csi.azure.com/zone', 'In', zone)] },
        ];
        return {
          name: 'data',
          claim: { metadata: {}, spec: { volumeName: 'v' } },
          volume: { spec: { nodeAffinity: { required: { nodeSelectorTerms } } } },
        } as Mount;
      };
      assert.deepEqual(volumeNeeds([mount('eastus2-2')]), { zones: ['eastus2-2'] });
      assert.deepEqual(volumeNeeds([mount('')]), { zones: ['0'] });
    });

    it('are told apart in the signature by the spot toleration', () =>
      assert.notEqual(groupFor({ spec: TOLERATES }).signature, groupFor({}).signature));
  });

  describe('a pod that would not run is refused:', () => {
    const cases: [string, OnAks, string, RegExp][] = [
      [
        'spot without the toleration',
        { selector: { [azure('scalesetpriority')]: 'spot' } },
        'NoUsableOffering',
        /lack the taint kubernetes.azure.com\/scalesetpriority=spot:NoSchedule/,
      ],
      [
        'scalesetpriority=regular, which no Node has',
        { selector: { [azure('scalesetpriority')]: 'regular' } },
        'NoUsableOffering',
        /no such label/,
      ],
      [
        'a size with no GPU',
        { only: { [INSTANCE_TYPE]: 'Standard_D4s_v5' } },
        'InvalidAccelerator',
        /"Standard_D4s_v5"; valid values: Standard_NC4as_T4_v3/,
      ],
      [
        'an unknown model',
        { only: { [sku('gpu-name')]: 'L4' } },
        'InvalidAccelerator',
        /valid values: T4, V100, A10, A100, H100, H200$/,
      ],
      [
        'a label that a pool cannot have',
        { only: { [azure('sku-gpu-name')]: 'A100' } },
        'InvalidAccelerator',
        /select karpenter.azure.com\/sku-gpu-name/,
      ],
      [
        'more GPUs than the size has',
        { gpus: 2 },
        'NoMachineFits',
        /nvidia.com\/gpu 2.*NC24ads_A100_v4 \(1 GPU, 24 vCPUs, 220Gi\)/,
      ],
      [
        'a size of another model',
        { selector: { [sku('gpu-name')]: 'T4' } },
        'NoMachineFits',
        /meets the pod's selectors/,
      ],
      [
        'more storage than a disk holds',
        { requests: { 'ephemeral-storage': '2Ti' } },
        'NoMachineFits',
        /ephemeral-storage 2048Gi/,
      ],
      [
        'a fact about the GPU that we cannot vouch for',
        { selector: { 'nvidia.com/gpu.memory': '81920' } },
        'NoUsableOffering',
        /no such label/,
      ],
      ['Windows', { selector: { 'kubernetes.io/os': 'windows' } }, 'NoUsableOffering', /have "linux"/],
      [
        'another region',
        { selector: { 'topology.kubernetes.io/region': 'westus' } },
        'NoUsableOffering',
        /have "eastus2"/,
      ],
      [
        "GKE's zone",
        { annotations: { [ZONES]: 'us-east5-a' } },
        'InvalidZone',
        /not a zone such as eastus2-1/,
      ],
      [
        'a zone outside its class',
        { selector: { [ZONE]: 'eastus2-2' }, poolClass: { zones: ['eastus2-1'] } },
        'NoUsableOffering',
        /spec.zones are eastus2-1/,
      ],
      [
        "GKE's reservation",
        { annotations: { [CAPACITY]: 'reservation:r' } },
        'InvalidCapacity',
        /capacityReservationGroupId/,
      ],
      [
        "GKE's exclusive placement",
        { onJobSet: { [EXCLUSIVE]: 'cloud.google.com/gke-nodepool' } },
        'NoUsableOffering',
        /kubernetes.azure.com\/agentpool/,
      ],
      [
        "GKE's networks",
        { annotations: { [tp('additional-node-networks')]: 'a:b' } },
        'InvalidNetworks',
        /no meaning on AKS/,
      ],
      ["a class with GKE's fields", { poolClass: { gvnic: true } }, 'NodeClassNotReady', /no meaning on AKS/],
      [
        'a copy of a reserved label',
        { labels: { agentpool: 'x' }, annotations: { [tp('copy-labels')]: 'agentpool' } },
        'InvalidLabels',
        /only AKS may set/,
      ],
      ['one Node', { selector: { 'kubernetes.io/hostname': 'n' } }, 'Pinned', /pins the pod/],
      ['1,001 Nodes', { parallelism: 1001 }, 'TooManyNodes', /at most 1000/],
    ];
    for (const [name, ask, reason, message] of cases) {
      it(name, () => {
        const plan = planFor(ask);
        assert.ok(!plan.ok);
        assert.equal(plan.refusal.reason, reason);
        assert.match(plan.refusal.message, message);
      });
    }
  });

  describe('the pool', () => {
    it('has the selected labels that AKS does not set, and a taint that keeps other pods off', () => {
      const only = { [sku('gpu-name')]: 'T4', [PRODUCT]: 'Tesla-T4', accelerator: 'nvidia', team: 'a' };
      const { nodeLabels = {}, nodeTaints } = toAgentPool(choicesFor({ only })[0]);
      const labels = Object.entries(nodeLabels).filter(([key]) => !key.startsWith('poolwright.dev/'));
      assert.deepEqual(Object.fromEntries(labels), {
        [sku('gpu-name')]: 'T4',
        [PRODUCT]: 'Tesla-T4',
        team: 'a',
      });
      assert.deepEqual(nodeTaints, ['nvidia.com/gpu=present:NoSchedule']);
    });

    it('names its JobSet without the labels by which an earlier release would take it', () => {
      const [{ labels }] = choicesFor({});
      const { owner } = groupFor({});
      assert.deepEqual(
        Object.keys(labels).filter((key) => !key.startsWith('poolwright.dev/')),
        [],
      );
      const read = ownershipOf({ name: 'demo1', labels }, 'cluster-uid');
      assert.deepEqual(read.ours && [read.owner, read.job], [owner, 'demo-workers-0']);
      const selector = nodeSelectorOf(owner, providerOf(contextFor({}).settings).hasTpuProvisioner);
      for (const [key, value] of selector.split(',').map((pair) => pair.split('=')))
        assert.equal(labels[key], value);
    });

    it("takes its class's fields, the selected OS, and a disk that has room", () => {
      const poolClass = { tags: { team: 'a' }, maxPodsPerNode: 30, disk: { type: 'Managed', sizeGb: 200 } };
      const request = (ask: OnAks) => toAgentPool(choicesFor({ poolClass, ...ask })[0]);
      const { tags, maxPods, osDiskType, osDiskSizeGB, osSKU } = request({
        selector: { [azure('os-sku')]: 'AzureLinux' },
      });
      assert.deepEqual(
        [tags, maxPods, osDiskType, osDiskSizeGB, osSKU],
        [
          {
            team: 'a',
            'poolwright-kind': 'jobset',
            'poolwright-namespace': 'default',
            'poolwright-workload': 'demo',
          },
          30,
          'Managed',
          200,
          'AzureLinux',
        ],
      );
      assert.equal(request({ requests: { 'ephemeral-storage': '340Gi' } }).osDiskSizeGB, 400);
    });

    it('has a name that AKS takes, and that no namesake shares', () => {
      const made = ['train', '9-lives', 'a.b', 'x'.repeat(253), '-'].flatMap((name) =>
        ['one', 'two'].flatMap((namespace) =>
          [0, 1].map((generation) => poolName({ namespace, name }, 'key', generation, 'aks')),
        ),
      );
      for (const name of made) assert.match(name, /^[a-z][a-z0-9]{8,11}$/);
      assert.equal(new Set(made).size, made.length);
    });

    it('is shown by plan with that name and those labels', () => {
      const jobSet = jobSetOf(askOf({ only: { [sku('gpu-name')]: 'T4' } }));
      const text = JSON.stringify({ apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', ...jobSet });
      const [{ name, labels }] = forecast(text, contextFor({}).settings, 0).pools;
      assert.match(name, /^demo[a-z0-9]{8}$/);
      assert.equal(labels[sku('gpu-name')], 'T4');
    });
  });

  describe('an on-demand A100 pool in zone 1', () => {
    const cases: [string, OnAks, RegExp | undefined][] = [
      ['fits a pod with no type, whatever the default', { only: {}, env: DEFAULT_T4 }, undefined],
      ['fits a pod that selects it by name', { selector: { agentpool: 'demo1' } }, undefined],
      ['may get a label from AKS', { selector: { [azure('storagetier')]: 'Premium_LRS' } }, undefined],
      [
        'may get its product from GPU Feature Discovery',
        { only: { [PRODUCT]: 'NVIDIA-A100-80GB-PCIe' } },
        undefined,
      ],
      ['may have room for more than a new one is sure to', { requests: { memory: '215Gi' } }, undefined],
      ['gets no other product', { only: { [PRODUCT]: 'Tesla-T4' } }, /have "NVIDIA-A100-80GB-PCIe"/],
      ["never gets Karpenter's labels", { only: { [sku('gpu-name')]: 'A100' } }, /no such label/],
      ['is no other size', { only: { [INSTANCE_TYPE]: T4 } }, /have "Standard_NC24ads_A100_v4"/],
      ['is too small for two pods', { parallelism: 2 }, /has room for 1/],
      ['has too small a disk', { requests: { 'ephemeral-storage': '300Gi' } }, /has room for 0/],
      ['is not in zone 2', { annotations: { [ZONES]: 'eastus2-2' } }, /is in eastus2-1/],
      ['is not spot', { annotations: { [CAPACITY]: 'spot' } }, /is on-demand/],
    ];
    for (const [name, ask, why] of cases) {
      it(name, () => {
        const pool = readBack(choicesFor({ selector: { [ZONE]: 'eastus2-1' } })[0]);
        const found = misfit(pool, groupFor(ask), contextFor(ask).settings);
        if (why) assert.match(found ?? '', why);
        else assert.equal(found, undefined);
      });
    }

    it('fits the pod that its disk was grown for', () => {
      const ask = { requests: { 'ephemeral-storage': '300Gi' } };
      assert.equal(misfit(readBack(choicesFor(ask)[0]), groupFor(ask), contextFor(ask).settings), undefined);
    });
  });

  it('knows which selectors only a GPU Node meets', () => {
    const selects = (only: Labels) => selectsAccelerator(groupFor({ only }).pod);
    const selectors: Labels[] = [
      { [INSTANCE_TYPE]: A100 },
      { accelerator: 'nvidia' },
      { [INSTANCE_TYPE]: 'Standard_D4s_v5' },
      {},
    ];
    assert.deepEqual(selectors.map(selects), [true, true, false, false]);
  });
});
