import assert from 'node:assert/strict';
import type { Condition, PodTemplate } from '../../../domain/kubernetes.ts';
import { forecast } from '../../../domain/planning/manifests/forecast.ts';
import { suspensionEnds } from '../../../domain/pools/suspension.ts';
import { requeueOf, type KueueWorkload } from '../../../domain/workloads/kueue.ts';
import { ownerOfRequest, type ProvisioningRequest } from '../../../domain/workloads/request-object.ts';
import { attemptOf, requestAdapter, type Attempt } from '../../../domain/workloads/request.ts';
import { cgc, contextOf, jobSetOf, type Ask } from '../planning/workloads.ts';
import { at, MINUTE, NOW, settings } from '../pools/world.ts';

const templateOf = (ask: Ask = {}) => jobSetOf(ask).spec.replicatedJobs![0].template.spec.template;
const ONE_HOST = templateOf({ tpu: ['tpu-v6e-slice', '2x2', 4] });
const GPU = templateOf({ gpu: ['nvidia-l4', 1] });
const CPU: PodTemplate = { spec: { containers: [{ name: 'head' }] } };

const metadataOf = (name: string) => ({
  namespace: 'default',
  name,
  uid: name,
  resourceVersion: '1',
  creationTimestamp: at(NOW),
});
const holds = (type: string, reason = type, since = NOW): Condition => ({
  type,
  status: 'True',
  reason,
  lastTransitionTime: at(since),
});

function requestOf(
  counts: number[],
  spec: Partial<ProvisioningRequest['spec']> = {},
  attempt = 1,
): ProvisioningRequest {
  const name = `train-check-${attempt}`;
  const controller = {
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Workload',
    name: 'train',
    uid: 'w',
    controller: true,
  };
  const podSets = counts.map((count, set) => ({ count, podTemplateRef: { name: `ppt-${name}-set${set}` } }));
  return {
    metadata: { ...metadataOf(name), ownerReferences: [controller] },
    spec: { provisioningClassName: 'node-pools.poolwright.dev', podSets, ...spec },
  };
}

const read = (requests: ProvisioningRequest[], parts: Partial<Attempt>, env = {}, now = NOW) =>
  requestAdapter.read(
    attemptOf('train', requests, { templates: [], ...parts })!,
    [],
    contextOf(env).settings,
    now,
  );
const sizes = (count: number, template: PodTemplate, parts: Partial<Attempt> = {}) =>
  read([requestOf([count])], { templates: [template], ...parts }).groups.map(({ size }) => size);

const workloadOf = (conditions: Condition[], status = {}, spec = {}): KueueWorkload => ({
  metadata: metadataOf('train'),
  spec,
  status: { conditions, ...status },
});

describe('a ProvisioningRequest', () => {
  it('cuts a pod set into slices, and gives like GPU pods one pool', () => {
    assert.deepEqual(sizes(12, templateOf()), [4, 4, 4]);
    assert.deepEqual(sizes(3, ONE_HOST), [1, 1, 1]);
    assert.deepEqual(sizes(6, GPU), [6]);
    assert.deepEqual(sizes(1, CPU), []);
  });

  it("takes the size of each Job, and annotations, from Kueue's job", () => {
    const metadata = {
      ...metadataOf('job'),
      annotations: { 'poolwright.dev/capacity': 'spot', 'poolwright.dev/zones': 'a' },
    };
    const job: Attempt['job'] = {
      metadata,
      sizes: [
        ['other', 1],
        ['set0', 2],
      ],
    };
    assert.deepEqual(sizes(6, GPU, { job }), [2, 2, 2]);
    const [{ wishes }] = read([requestOf([1], { parameters: { zones: 'b' } })], {
      templates: [GPU],
      job,
    }).groups;
    assert.deepEqual([wishes.capacity, wishes.zones], ['spot', 'b']);
  });

  it('has the same owner, groups and Node label in each attempt', () => {
    const [first, second] = [1, 2].map((attempt) => {
      const request = requestOf([8], {}, attempt);
      const { groups, request: terms } = read([request], { templates: [templateOf()] });
      return [ownerOfRequest(request), groups.map(({ key }) => key), terms?.label];
    });
    assert.deepEqual(first, second);
  });

  it('gives its templates a moment to come', () => {
    const early = read([requestOf([1])], { templates: [undefined] });
    assert.deepEqual([early.refusal, early.request, early.lookAt], [undefined, undefined, [NOW + 10_000]]);
    assert.equal(
      read([requestOf([1])], { templates: [undefined] }, {}, NOW + MINUTE).refusal?.reason,
      'MissingPodTemplate',
    );
  });

  it('fails where a pod would be ignored, and where two checks would take turns', () => {
    const refusal = (env: object, requests = [requestOf([1])]) =>
      read(requests, { templates: [GPU] }, env).refusal?.message ?? '';
    assert.match(refusal({ POD_RESOURCE_TYPE: 'google.com/tpu' }), /POD_RESOURCE_TYPE does not list/);
    assert.match(refusal({ WORKLOAD_NAMESPACES: 'other' }), /WORKLOAD_NAMESPACES does not list default/);
    assert.match(refusal({}, [requestOf([1]), requestOf([1], {}, 2)]), /two admission checks/);
  });

  it('names the parameters that it does not know, whatever they are called', () => {
    const parameters = { constructor: 'x', ValidUntilSecond: '5' };
    const { request, refusal } = read([requestOf([1], { parameters })], { templates: [GPU] });
    assert.deepEqual(
      [refusal, request?.deadline, request?.unknownParameters],
      [undefined, undefined, Object.keys(parameters)],
    );
  });

  it("of GKE's class gets a pool only if it selects a queued one, and until GKE accepts it", () => {
    const request = requestOf([4], { provisioningClassName: 'queued-provisioning.gke.io' });
    const templates = [templateOf({ selector: { [cgc('gke-queued')]: 'true' } })];
    const queued = read([request], { templates });
    assert.deepEqual([queued.groups.length, queued.request], [1, undefined]);
    assert.deepEqual(read([request], { templates: [templateOf()] }).groups, []);
    assert.deepEqual(
      read([{ ...request, status: { conditions: [holds('Accepted')] } }], { templates }).groups,
      [],
    );
  });

  it('ends when it fails, unless Kueue will try again', () => {
    const failed = [{ ...requestOf([1]), status: { conditions: [holds('Failed')] } }];
    const state = (kueueWorkload?: KueueWorkload) => read(failed, { kueueWorkload }).state;
    assert.equal(state(), 'finished');
    assert.equal(state(workloadOf([holds('QuotaReserved')])), 'suspended');
    assert.equal(state(workloadOf([holds('QuotaReserved'), holds('Admitted')])), 'finished');
    assert.equal(state(workloadOf([holds('Evicted', 'AdmissionCheck'), holds('Finished')])), 'finished');
  });

  it('is planned together with its templates', () => {
    const { spec } = requestOf([8]);
    const manifests = [
      {
        apiVersion: 'v1',
        kind: 'PodTemplate',
        metadata: spec.podSets[0].podTemplateRef,
        template: templateOf(),
      },
      {
        apiVersion: 'autoscaling.x-k8s.io/v1',
        kind: 'ProvisioningRequest',
        metadata: { name: 'train' },
        spec,
      },
    ];
    const { pools } = forecast(manifests.map((each) => JSON.stringify(each)).join('\n---\n'), settings, NOW);
    assert.deepEqual(
      pools.map(({ owner, nodeCount }) => [owner.kind, nodeCount]),
      Array(2).fill(['ProvisioningRequest', 4]),
    );
  });
});

describe('the pools of a job that Kueue has suspended', () => {
  const keptFor = (workload?: KueueWorkload) =>
    suspensionEnds({ requeue: workload && requeueOf(workload) }, NOW, settings) - NOW;
  const timedOut = [holds('Evicted', 'PodsReadyTimeout')];
  const backIn = (minutes: number) => ({ requeueState: { requeueAt: at(NOW + minutes * MINUTE) } });

  const cases: [string, KueueWorkload | undefined, number][] = [
    ['without a Workload', undefined, 30_000],
    ['before its first admission', workloadOf([]), 30_000],
    ['until two minutes after its backoff', workloadOf(timedOut, backIn(1)), 3 * MINUTE],
    ['never past the bound', workloadOf(timedOut, backIn(14)), 15 * MINUTE],
    ['with no hold if it is back only after the bound', workloadOf(timedOut, backIn(16)), 30_000],
    [
      'once Kueue has cleared the backoff',
      workloadOf([...timedOut, holds('Requeued', '', NOW + MINUTE)]),
      3 * MINUTE,
    ],
    ['once it has quota again', workloadOf([holds('QuotaReserved', '', NOW + MINUTE)]), 3 * MINUTE],
    ['briefly after a preemption', workloadOf([holds('Evicted', 'Preempted')]), 10_000],
    ['briefly after a deactivation', workloadOf(timedOut, backIn(1), { active: false }), 10_000],
  ];
  for (const [when, workload, expected] of cases)
    it(`are kept ${when}`, () => assert.equal(keptFor(workload), expected));
});
