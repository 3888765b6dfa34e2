import assert from 'node:assert/strict';
import { conditionOf, type JobSet } from '../../domain/kubernetes.ts';
import type { ProvisioningRequest } from '../../domain/workloads/request-object.ts';
import { nodes, pods, provisioningRequests } from '../../kubernetes/resources.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { QueuedJobSet } from '../../sandbox/kueue/queued-job-set.ts';
import { consuming, submitRequest, type RequestOptions } from '../../sandbox/kueue/requests.ts';
import { deleteWorkload, untilReady } from '../../sandbox/workloads/index.ts';
import { poolAt } from '../../workflows/ids.ts';
import { poolwright } from '../support/cli.ts';
import {
  completeJobSet,
  concurrently,
  consistently,
  podsOf,
  suspendJobSet,
  tpuJobSet,
  useSandbox,
} from '../support/index.ts';
import { jobSetSteps, NO_COLLECTOR } from '../support/job-set-steps.ts';

const BOOKING = 25_000;
const FLEX = { 'cloud.google.com/gke-flex-start': 'true' };
const HOLD = 40_000;
/** Well past the deletion delay. */
const A_WHILE = { duration: 6000, interval: 500 };

type Options = Omit<JobSetOptions, 'name'>;

describe('Kueue, requests and flex-start', () => {
  const rig = useSandbox({
    crds: ['JobSet', 'ProvisioningRequest', 'Workload'],
    env: {
      ...NO_COLLECTOR,
      POD_RESOURCE_TYPE: 'google.com/tpu,nvidia.com/gpu',
      POOL_UNUSED_TIMEOUT: `${BOOKING}ms`,
      KUEUE_REQUEUE_HOLD: `${HOLD}ms`,
      FLEX_START_NOTICE: '20s',
      CHIP_LIMITS: 'tpu-v5p-slice=4',
    },
  });
  const { submit, until, untilRuns, untilEvent, untilWaiting, untilPhase } = jobSetSteps(rig);

  const lives = (name: string) => rig.cloud.ledger.lives().filter(({ labels }) => labels.case === name);
  const standing = (name: string) => lives(name).filter((life) => life.readyAt && !life.deleteAcceptedAt);
  const made = (name: string) => lives(name).filter(({ readyAt }) => readyAt).length;
  const untilLeft = (name: string, count: number) => until(() => assert.equal(standing(name).length, count));
  const staysAt = (name: string, count: number) =>
    consistently(() => assert.deepEqual([made(name), standing(name).length], [count, count]), A_WHILE);
  const stock = (name: string, nodes: number, scope = {}) =>
    rig.cloud.capacity.setStock({ pool: new RegExp(`^(jobset-)?${name}-`), nodes, ...scope });

  const queue = async (name: string, options?: Options) =>
    QueuedJobSet.of(rig.kube, await submit(name, { ...options, suspend: true }));

  /** A request that somebody wrote by hand, for pods like those of such a JobSet. */
  function request(name: string, count: number, options: Options = {}, more: Partial<RequestOptions> = {}) {
    const like = { name, topology: '2x2', ...options, nodeSelector: { case: name, ...options.nodeSelector } };
    const { template } = (tpuJobSet(like) as unknown as JobSet).spec.replicatedJobs![0].template.spec;
    return submitRequest(rig.kube, {
      name,
      namespace: 'default',
      podSets: [{ name: 'main', count, template }],
      ...more,
    });
  }

  const reread = async ({ metadata }: ProvisioningRequest) =>
    (await rig.kube.get(provisioningRequests, metadata))!;
  const untilSays = (asked: ProvisioningRequest, type: string, status: string, message = /(?:)/) =>
    until(async () => {
      const now = await reread(asked);
      const condition = conditionOf(now, type);
      assert.equal(condition?.status, status, JSON.stringify(now.status));
      assert.match(condition.message ?? '', message);
      return condition;
    });
  const provisioned = (asked: ProvisioningRequest) => untilSays(asked, 'Provisioned', 'True');

  const untilServes = (name: string, kind: string) =>
    until(async () => {
      for (const pool of standing(name))
        assert.equal((await rig.status<{ owner: { kind: string } }>(poolAt(pool.name))).owner.kind, kind);
    });

  async function start(queued: QueuedJobSet, added?: Parameters<QueuedJobSet['admit']>[0]) {
    await queued.admit(added);
    return untilRuns(queued.jobSet);
  }

  async function evict(queued: QueuedJobSet, reason: string, backoff?: number) {
    await queued.evict(reason, backoff);
    await until(async () => (await podsOf(rig.kube, queued.jobSet)).length === 0);
  }

  async function end(jobSet: JobSet, created: number) {
    await completeJobSet(rig.kube, jobSet);
    await untilLeft(jobSet.metadata.name, 0);
    assert.equal(made(jobSet.metadata.name), created);
  }

  describe('capacity first', () => {
    concurrently(
      {
        async 'provisions every slice before any pod, and passes them to the job'() {
          const queued = await queue('first', { slices: 2, topology: '2x4' });
          const short = stock('first', 2);
          const asked = await queued.ask();
          await untilSays(asked, 'Provisioned', 'False', /^1 of 2 pools are Ready\. Waiting for capacity/);
          await untilSays(asked, 'Accepted', 'True');
          const { stdout } = await poolwright(rig.env, 'explain', `provreq/${asked.metadata.name}`);
          assert.match(stdout, /before any pod is made[^]*1 of 2 pools are Ready/);

          short();
          await provisioned(asked);
          assert.deepEqual(
            standing('first').map(({ nodeCount }) => nodeCount),
            [2, 2],
          );
          const { status } = (await reread(asked)) as {
            status: { provisioningClassDetails: Record<string, string> };
          };
          const { NodeLabel, SelectedZone } = status.provisioningClassDetails;
          assert.equal(SelectedZone, 'us-east5-a');

          await start(queued, { nodeSelector: { 'poolwright.dev/provisioning-request': NodeLabel } });
          assert.equal((await untilSays(asked, 'BookingExpired', 'True')).reason, 'NoPoolsLeft');
          await untilServes('first', 'JobSet');
          await rig.kube.delete(provisioningRequests, asked.metadata);
          await staysAt('first', 2);
          await end(queued.jobSet, 2);
        },

        async 'fails at its deadline, and gives the next attempt the slices that it won'() {
          const queued = await queue('again', { slices: 2 });
          const short = stock('again', 1);
          const first = await queued.ask({ parameters: { ValidUntilSeconds: '25' } });
          const { reason } = await untilSays(
            first,
            'Failed',
            'True',
            /waited for 25s.*1 of 2 pools are Ready/,
          );
          assert.equal(reason, 'DeadlineExceeded');
          await evict(queued, 'AdmissionCheck', 5000);
          await staysAt('again', 1);

          short();
          await provisioned(await queued.ask());
          await start(queued);
          await end(queued.jobSet, 2);
        },

        async 'takes the pools back from a job that is requeued, for its next request'() {
          const queued = await queue('back', { slices: 2 });
          await provisioned(await queued.ask());
          await start(queued);
          await untilServes('back', 'JobSet');

          await evict(queued, 'PodsReadyTimeout', 5000);
          await untilServes('back', 'ProvisioningRequest');
          await provisioned(await queued.ask());
          await start(queued);
          await untilServes('back', 'JobSet');
          await end(queued.jobSet, 2);
        },

        async 'releases the pools of an admitted job that is preempted, with no hold'() {
          const queued = await queue('outranked');
          await provisioned(await queued.ask());
          await start(queued);
          const since = Date.now();
          await evict(queued, 'Preempted');
          await untilLeft('outranked', 0);
          assert.ok(lives('outranked')[0].deleteAcceptedAt! < since + HOLD);
        },

        async 'keeps its pool under the pods of a kind that is off, and deletes it after them'() {
          const asked = await request('unserved', 1);
          await provisioned(asked);
          const like = {
            topology: '2x2',
            nodeSelector: { case: 'unserved' },
            podAnnotations: consuming(asked),
          };
          const job = await rig.submitWorkload('Job', { name: 'unserved', namespace: 'default', ...like });
          await untilReady(rig.kube, job);
          await rig.kube.delete(provisioningRequests, asked.metadata);
          await staysAt('unserved', 1);
          await deleteWorkload(rig.kube, job);
          await untilLeft('unserved', 0);
        },

        async 'fails at once, buying nothing, when it can never be met'() {
          const v5p = { accelerator: 'tpu-v5p-slice', topology: '2x2x1' };
          const cases: [ProvisioningRequest, string, RegExp][] = [
            [await request('shape', 1, { topology: '3x3' }), 'InvalidTopology', /3x3/],
            [await request('large', 2, v5p), 'OverChipLimit', /needs 8 chips and can never fit/],
            [await request('huge', 2 ** 31 - 1), 'TooLarge', /the limit is 1000/],
            [
              await request('soon', 1, {}, { parameters: { ValidUntilSeconds: 'soon' } }),
              'InvalidParameter',
              /"soon"/,
            ],
            [
              await request('flex', 1, { nodeSelector: FLEX }),
              'NoUsableOffering',
              /queued-provisioning\.gke\.io/,
            ],
          ];
          for (const [asked, reason, message] of cases) {
            assert.equal((await untilSays(asked, 'Failed', 'True', message)).reason, reason);
            assert.deepEqual(lives(asked.metadata.name), []);
          }
        },

        async 'deletes the pools of a request that is withdrawn'() {
          const asked = await request('withdrawn', 2);
          await provisioned(asked);
          assert.equal(made('withdrawn'), 2);
          await rig.kube.delete(provisioningRequests, asked.metadata);
          await untilLeft('withdrawn', 0);
        },

        async 'deletes the pools of a request whose pods never come'() {
          const asked = await request('absent', 1);
          const { lastTransitionTime = '' } = await provisioned(asked);
          await untilSays(asked, 'BookingExpired', 'True');
          await untilLeft('absent', 0);
          assert.ok(lives('absent')[0].deleteAcceptedAt! >= Date.parse(lastTransitionTime) + BOOKING);
        },

        async 'makes no second set for pods that do not wait for their request'() {
          const short = stock('eager', 1);
          const asked = await request('eager', 2);
          const jobSet = await submit('eager', { slices: 2, podAnnotations: consuming(asked) });
          await untilLeft('eager', 1);
          await untilWaiting(jobSet);
          await staysAt('eager', 1);
          short();
          await untilRuns(jobSet);
          await untilServes('eager', 'JobSet');
          assert.ok(
            lives('eager').every(
              ({ labels }) => labels['poolwright.dev/workload-kind'] === 'provisioningrequest',
            ),
          );
          await end(jobSet, 2);
        },

        async 'leaves a request of another class alone'() {
          const asked = await request('other', 1, {}, { className: 'check-capacity.autoscaling.x-k8s.io' });
          await staysAt('other', 0);
          assert.equal((await reread(asked)).status, undefined);
        },

        async 'runs pods that Kueue pins to hosts, and leaves one whose host is gone to Kueue'() {
          const queued = await queue('pinned');
          await provisioned(await queued.ask());
          const [host] = rig.cloud.pool(standing('pinned')[0].name)!.nodes;
          const annotations = {
            'kueue.x-k8s.io/workload': queued.workload.metadata.name,
            'kueue.x-k8s.io/podset-unconstrained-topology': 'true',
          };
          await start(queued, { annotations, nodeSelector: { 'kubernetes.io/hostname': host } });
          await untilServes('pinned', 'JobSet');

          const stray = await submit('stray', {
            podAnnotations: annotations,
            nodeSelector: { 'kubernetes.io/hostname': 'gone' },
          });
          await untilWaiting(stray);
          await staysAt('stray', 0);
          for (const jobSet of [queued.jobSet, stray])
            assert.deepEqual(
              (await rig.events(jobSet)).filter(({ type }) => type === 'Warning'),
              [],
            );
          await end(queued.jobSet, 1);
        },
      },
      { atOnce: 4 },
    );
  });

  describe('without an admission check', () => {
    concurrently({
      async 'keeps the slices that a job has won through a requeue'() {
        const queued = await queue('requeued', { slices: 2 });
        const short = stock('requeued', 1);
        await queued.admit();
        await untilLeft('requeued', 1);
        await evict(queued, 'PodsReadyTimeout', 5000);
        await staysAt('requeued', 1);
        short();
        await start(queued);
        await end(queued.jobSet, 2);
      },

      async 'keeps them no longer than KUEUE_REQUEUE_HOLD'() {
        const queued = await queue('bounded');
        await start(queued);
        const since = Date.now() - 1000;
        await evict(queued, 'PodsReadyTimeout', 5000);
        await untilLeft('bounded', 0);
        assert.ok(lives('bounded')[0].deleteAcceptedAt! >= since + HOLD);
      },

      async 'releases them without a hold on preemption, on deactivation and where Kueue has no part'() {
        const [preempted, deactivated] = await Promise.all([queue('preempted'), queue('deactivated')]);
        const plain = await submit('plain');
        await Promise.all([start(preempted), start(deactivated), untilRuns(plain)]);
        await Promise.all([evict(preempted, 'Preempted'), evict(deactivated, 'PodsReadyTimeout', 5000)]);
        await suspendJobSet(rig.kube, plain);
        await staysAt('deactivated', 1);
        await deactivated.deactivate();
        for (const jobSet of [preempted.jobSet, deactivated.jobSet, plain])
          await untilEvent(jobSet, 'NodePoolDeletionSucceeded', /has been suspended for 2s/);
      },
    });
  });

  describe('flex-start', () => {
    concurrently({
      async 'waits in the queue with an empty pool, which counts against limits and goes with its owner'() {
        const v5p = { accelerator: 'tpu-v5p-slice', topology: '2x2x1', nodeSelector: FLEX };
        stock('empty', 0);
        const jobSet = await submit('empty', v5p);
        await untilEvent(jobSet, 'WaitingForCapacity', /Waiting in the cloud's queue for flex-start/);
        await untilEvent(jobSet, 'PodsMayNotSchedule', /disregards anti-affinity/);
        const next = await submit('next', v5p);
        await untilEvent(next, 'WaitingForChipLimit', /needs 4 with 0 free/);
        await consistently(() => assert.equal(standing('empty').length, 1), { duration: BOOKING + 5000 });
        assert.deepEqual(await rig.events(jobSet, 'WaitingForNodes'), []);

        await end(jobSet, 1);
        await untilRuns(next);
        await end(next, 1);
      },

      async 'tries a reservation, waits its stated time in the queue, and moves on'() {
        rig.cloud.capacity.addReservation({ name: 'full', nodes: 0 });
        stock('onward', 0, { capacityType: 'flex-start' });
        const annotations = {
          'poolwright.dev/capacity': 'reservation:full,flex-start,on-demand',
          'poolwright.dev/zones': 'us-east5-a,us-east5-b',
          'poolwright.dev/flex-start-wait': '8s',
        };
        const jobSet = await submit('onward', { annotations });
        await untilRuns(jobSet);
        const [flex, last, ...more] = lives('onward').filter(({ readyAt }) => readyAt);
        assert.deepEqual([flex.capacityType, last.capacityType, more], ['flex-start', 'on-demand', []]);
        assert.ok(flex.deleteAcceptedAt! - flex.acceptedAt >= 7000);
        await untilEvent(
          jobSet,
          'NodePoolCreationFailed',
          /No Node has come from the flex-start queue in 8s/,
        );
        await end(jobSet, 2);
      },

      async 'records the use of every Node that comes, for as long a run as its annotation asks'() {
        const short = stock('single', 1);
        const jobSet = await submit('single', {
          pods: 2,
          exclusive: false,
          limits: { 'nvidia.com/gpu': 1 },
          annotations: { 'poolwright.dev/capacity': 'flex-start', 'poolwright.dev/max-run-duration': '2h' },
          nodeSelector: {
            'cloud.google.com/gke-accelerator': 'nvidia-l4',
            'cloud.google.com/gke-tpu-accelerator': undefined,
            'cloud.google.com/gke-tpu-topology': undefined,
          },
        });
        await until(() => lives('single').length === 1);
        short();
        await untilRuns(jobSet);
        const [{ name, request: sent }] = lives('single');
        assert.equal((sent.config as { maxRunDuration: string }).maxRunDuration, '7200s');
        await until(async () => {
          const { memo } = await rig.workflow(poolAt(name)).describe();
          assert.equal((memo?.usage as { chips: number }[]).at(-1)?.chips, 2);
        });
        await end(jobSet, 1);
      },

      async 'warns before a run ends, and has the same pool filled again'() {
        const nodeSelector = { ...FLEX, 'cloud.google.com/gke-max-run-duration-seconds': '40' };
        const jobSet = await submit('expiring', { topology: '2x4', nodeSelector, maxRestarts: 5 });
        const [{ spec }] = await untilRuns(jobSet);
        const host = { name: spec.nodeName! };
        await untilEvent(jobSet, 'NodeRunEnding', /ends at \d\d:\d\d:\d\d UTC/);
        assert.ok(await rig.kube.get(nodes, host));

        await until(async () => !(await rig.kube.get(nodes, host)));
        for (const pod of await podsOf(rig.kube, jobSet))
          if (pod.spec.nodeName === host.name)
            await rig.kube.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
        await until(async () => (await untilRuns(jobSet)).every((pod) => pod.spec.nodeName !== host.name));
        await end(jobSet, 1);
      },

      async 'makes a queued pool for pods that have no request, and warns that it stays empty'() {
        const queued = 'cloud.google.com/gke-queued';
        const jobSet = await submit('unasked', {
          topology: '2x4',
          nodeSelector: { [queued]: 'true' },
          tolerations: [{ key: queued, operator: 'Exists' }],
        });
        await untilEvent(jobSet, 'PodsMayNotSchedule', /ProvisioningRequest/);
        await untilLeft('unasked', 1);
        assert.deepEqual(lives('unasked')[0].request.queuedProvisioning, { enabled: true });
        await end(jobSet, 1);
      },

      async "makes the pool for a request of GKE's class, and leaves the answer to GKE"() {
        const queuedTaint = 'cloud.google.com/gke-queued';
        const queued = await queue('dws', {
          topology: '2x4',
          nodeSelector: { [queuedTaint]: 'true' },
          tolerations: [{ key: queuedTaint, operator: 'Exists' }],
        });
        const asked = await queued.ask({
          className: 'queued-provisioning.gke.io',
          parameters: { maxRunDurationSeconds: '600' },
        });
        await provisioned(asked);
        assert.equal(conditionOf(await reread(asked), 'Accepted')?.reason, 'SuccessfullyQueued');
        const [{ request: sent }] = lives('dws');
        assert.deepEqual(
          [sent.queuedProvisioning, (sent.config as { maxRunDuration: string }).maxRunDuration],
          [{ enabled: true }, '600s'],
        );
        await start(queued);
        await staysAt('dws', 1);
        await completeJobSet(rig.kube, queued.jobSet);
        await queued.finish();
        await untilLeft('dws', 0);
      },
    });
  });

  it("carries a waiting request, a requeue, a hand-over and a place in the queue through the loss of Temporal's database", async () => {
    const [waiting, between, passed] = await Promise.all([
      queue('lost-waiting', { slices: 2 }),
      queue('lost-between'),
      queue('lost-passed'),
    ]);
    const lifts = [stock('lost-waiting', 1), stock('lost-flex', 0)];
    const flex = await submit('lost-flex', { nodeSelector: FLEX });
    const asked = await waiting.ask();
    await Promise.all([between, passed].map(async (queued) => provisioned(await queued.ask())));
    await Promise.all([
      start(passed),
      untilSays(asked, 'Provisioned', 'False', /^1 of 2/),
      untilLeft('lost-flex', 1),
    ]);
    await untilServes('lost-passed', 'JobSet');

    await rig.sandbox.stopTemporal();
    await between.evict('AdmissionCheck', 5000);
    await rig.sandbox.startTemporal({ loseDatabase: true });
    await untilPhase(poolAt(standing('lost-between')[0].name), 'Ready');
    await provisioned(await between.ask());
    for (const lift of lifts) lift();
    await provisioned(asked);
    await Promise.all([start(waiting), start(between), untilRuns(flex)]);
    await untilServes('lost-passed', 'JobSet');

    await Promise.all([end(waiting.jobSet, 2), end(between.jobSet, 1), end(passed.jobSet, 1), end(flex, 1)]);
  });

  describe('with flex-start in GCP_CAPACITY', () => {
    it('queues for the Nodes of a workload that names no capacity', async () => {
      await rig.restartWorker({ GCP_CAPACITY: 'flex-start,on-demand' });
      const jobSet = await submit('default');
      await untilRuns(jobSet);
      assert.equal(lives('default')[0].capacityType, 'flex-start');
      await end(jobSet, 1);
    });
  });
});
