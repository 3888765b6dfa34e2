import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { controllerOf, isTrue, type Pod } from '../../domain/kubernetes.ts';
import { GKE_POOL } from '../../domain/labels.ts';
import {
  crashPod,
  deleteWorkload,
  finishWorkload,
  killPodOf,
  LWS,
  podsOfWorkload,
  RAY,
  recoverPod,
  replicaOf,
  reread,
  RESOURCES,
  restartsOf,
  resumeWorkload,
  rollOutWorkload,
  scaleWorkload,
  suspendWorkload,
  triggerCronJob,
  untilReady,
  type Workload,
} from '../../sandbox/workloads/index.ts';
import { concurrently, consistently, eventually, registerNode, useSandbox } from '../support/index.ts';

const patience = { timeout: 60_000, interval: 300 };
const sha1 = (text: string) => createHash('sha1').update(text).digest('hex');
const labels = (pods: Pod[], key: string) => pods.map(({ metadata }) => metadata.labels?.[key]);
const distinct = (values: unknown[]) => new Set(values).size;
const pools = (pods: Pod[]) => pods.map(({ spec }) => spec.nodeName?.replace(/-\d+$/, ''));
const survivors = (before: Pod[], after: Pod[]) =>
  after.filter((pod) => before.some(({ metadata }) => metadata.uid === pod.metadata.uid));

describe('workloads in the sandbox', () => {
  const rig = useSandbox({ cloud: 'none', worker: false, crds: ['LeaderWorkerSet'] });
  const ready = (workload: Workload) => untilReady(rig.kube, workload, patience);
  const podsOf = (workload: Workload) => podsOfWorkload(rig.kube, workload);
  const until = <T>(check: () => Promise<T | false>) => eventually(check, patience);

  /** Options for a workload that runs only on the Nodes of `addPools(name)`. */
  const on = (name: string) => ({
    name,
    nodeSelector: { case: name, 'cloud.google.com/gke-tpu-accelerator': undefined },
  });

  let poolsAdded = 0;
  async function addPools(name: string, count: number, topology = '2x4') {
    const hosts = topology === '2x4' ? 2 : 1;
    const first = poolsAdded;
    poolsAdded += count;
    const added = Array.from({ length: count * hosts }, (_, index) => {
      const pool = `${name}-${first + Math.floor(index / hosts)}`;
      return registerNode(rig.kube, {
        name: `${pool}-${index}`,
        labels: { case: name, [GKE_POOL]: pool, 'cloud.google.com/gke-tpu-topology': topology },
        capacity: { 'google.com/tpu': 4, 'nvidia.com/gpu': 1 },
        spec: {
          taints: [
            { key: name.startsWith('gpu') ? 'nvidia.com/gpu' : 'google.com/tpu', effect: 'NoSchedule' },
          ],
        },
      });
    });
    await Promise.all(added);
  }

  /** Waits until only `kept` of these pods are left and the workload is whole again. */
  const replaced = (workload: Workload, before: Pod[], kept: number) =>
    until(async () => {
      const after = await ready(workload);
      assert.equal(survivors(before, after).length, kept);
      return after;
    });

  it('serves a kind only once it is installed', async () => {
    await assert.rejects(rig.kube.list(RESOURCES.RayCluster), /404|not find|not found/i);
    await rig.sandbox.installCrd('RayCluster');
    assert.deepEqual(await rig.kube.list(RESOURCES.RayCluster), []);
    await registerNode(rig.kube, { name: 'cpu' });
  });

  concurrently({
    async 'holds back the workers of an exclusive group, and recreates the group when one crashes'() {
      const set = await rig.submitWorkload('LeaderWorkerSet', { ...on('groups'), replicas: 2 });
      await until(async () => (await podsOf(set)).length === 2);
      await consistently(
        async () => assert.deepEqual(labels(await podsOf(set), LWS.workerIndex), ['0', '0']),
        { duration: 1000 },
      );

      await addPools('groups', 2);
      const pods = await ready(set);
      const [leader, worker, otherLeader] = pods;
      const { namespace } = set.metadata;
      assert.deepEqual(
        pods.map((pod) => [pod.metadata.name, controllerOf(pod)?.name, replicaOf(pod)]),
        [
          ['groups-0', 'groups', 0],
          ['groups-0-1', 'groups-0', 0],
          ['groups-1', 'groups', 1],
          ['groups-1-1', 'groups-1', 1],
        ],
      );
      assert.equal(worker.metadata.labels?.[LWS.groupKey], sha1(`${namespace}/groups-0`));
      assert.deepEqual(
        [worker.spec.nodeSelector?.[GKE_POOL], worker.spec.affinity],
        [pools([leader])[0], undefined],
      );
      assert.equal(distinct(pools([leader, otherLeader])), 2);

      await crashPod(rig.kube, worker);
      assert.deepEqual(survivors(pods, await replaced(set, pods, 2)).map(replicaOf), [1, 1]);
      await scaleWorkload(rig.kube, set, 1);
      assert.deepEqual((await ready(set)).map(replicaOf), [0, 0]);
      await deleteWorkload(rig.kube, set);
      await until(async () => (await podsOf(set)).length === 0);
    },

    async 'gives each subgroup a pool, and leaves an excluded leader out'() {
      await addPools('subgroups', 2);
      const set = await rig.submitWorkload('LeaderWorkerSet', {
        ...on('subgroups'),
        size: 5,
        subGroupSize: 2,
        leader: 'cpu',
      });
      const pods = await ready(set);
      assert.deepEqual(labels(pods, LWS.subGroupIndex), [undefined, '0', '0', '1', '1']);
      assert.equal(labels(pods, LWS.subGroupKey)[4], sha1('subgroups-0/1'));
      const [leader, first, second, third, fourth] = pools(pods);
      assert.deepEqual([leader, first, third], ['cpu', second, fourth]);
    },

    async 'waits for a Ready leader, and replaces only the lost pod under restart policy None'() {
      const options = {
        leader: 'chipless',
        exclusive: false,
        startupPolicy: 'LeaderReady',
        restartPolicy: 'None',
      } as const;
      const set = await rig.submitWorkload('LeaderWorkerSet', { ...on('patient'), ...options });
      await until(async () => (await podsOf(set)).length === 1);
      await consistently(async () => (await podsOf(set)).length === 1, { duration: 1000 });
      await addPools('patient', 1);
      const pods = await ready(set);
      await killPodOf(rig.kube, set);
      assert.equal((await replaced(set, pods, 2)).length, 3);
    },

    async 'keeps its old groups until a surge group is ready, and then drops the surge'() {
      await addPools('surge', 2);
      const set = await rig.submitWorkload('LeaderWorkerSet', {
        ...on('surge'),
        replicas: 2,
        maxSurge: 1,
        maxUnavailable: 0,
      });
      const before = await ready(set);
      await rollOutWorkload(rig.kube, set);
      await until(async () => (await podsOf(set)).some((pod) => replicaOf(pod) === 2));
      await consistently(async () => survivors(before, await podsOf(set)).length === 4, { duration: 1000 });
      assert.ok(isTrue(await reread(rig.kube, set), 'UpdateInProgress'));

      await addPools('surge', 1);
      // While group 0 is between its pods, the surge makes up the count.
      await until(async () =>
        assert.deepEqual((await replaced(set, before, 0)).map(replicaOf), [0, 0, 1, 1]),
      );
      await until(async () => isTrue(await reread(rig.kube, set), 'Available'));
    },

    async 'takes down one group at a time, from the highest'() {
      await addPools('rolling', 2);
      const set = await rig.submitWorkload('LeaderWorkerSet', { ...on('rolling'), replicas: 2 });
      const before = await ready(set);
      await until(async () => isTrue(await reread(rig.kube, set), 'Available'));
      await rollOutWorkload(rig.kube, set, { nodeSelector: { case: 'rolled' } });
      const kept = async () => assert.deepEqual(survivors(before, await podsOf(set)).map(replicaOf), [0, 0]);
      await until(kept);
      await consistently(kept, { duration: 1000 });
      await addPools('rolled', 2);
      await replaced(set, before, 0);
    },

    async 'replaces a Ray replica whole, under its index and a new name'() {
      await addPools('ray', 2);
      const cluster = await rig.submitWorkload('RayCluster', { ...on('ray'), replicas: 2 });
      const before = await ready(cluster);
      const second = (pods: Pod[]) => pods.filter((pod) => replicaOf(pod) === 1);
      assert.deepEqual(labels(second(before), RAY.hostIndex).sort(), ['0', '1']);
      assert.deepEqual(labels(second(before), RAY.tpuReplica), [undefined, undefined]);
      assert.deepEqual([distinct(pools(second(before))), distinct(pools(before))], [1, 2]);

      await killPodOf(rig.kube, cluster, 1);
      const after = await replaced(cluster, before, 2);
      assert.equal(distinct(labels([...second(before), ...second(after)], RAY.replicaName)), 2);

      await scaleWorkload(rig.kube, cluster, 1);
      assert.equal(distinct(labels(await ready(cluster), RAY.replicaName)), 1);
      await suspendWorkload(rig.kube, cluster);
      await until(async () => (await reread(rig.kube, cluster)).status?.state === 'suspended');
      assert.deepEqual(await podsOf(cluster), []);
      await resumeWorkload(rig.kube, cluster);
      await until(async () => (await reread(rig.kube, cluster)).status?.state === 'ready');
      await deleteWorkload(rig.kube, cluster);
      await until(async () => (await podsOf(cluster)).length === 0);
    },

    async 'numbers unindexed Ray pods as the TPU webhook does, and replaces them singly'() {
      await addPools('unindexed', 2);
      const cluster = await rig.submitWorkload('RayCluster', {
        ...on('unindexed'),
        replicas: 2,
        unindexed: true,
      });
      const before = await ready(cluster);
      await killPodOf(rig.kube, cluster, 0);
      const after = await replaced(cluster, before, 3);
      assert.deepEqual(labels(after, RAY.tpuReplica).sort(), [
        'workers-0',
        'workers-0',
        'workers-1',
        'workers-1',
      ]);
      assert.equal(distinct(labels(after, RAY.replicaIndex)), 1);
    },

    async 'keeps a crashed pod bound, and rolls a Deployment out'() {
      await addPools('gpu', 2, '2x2');
      const deployment = await rig.submitWorkload('Deployment', { ...on('gpu'), gpu: true });
      const before = await ready(deployment);
      await crashPod(rig.kube, before[0]);
      const [crashed] = await podsOf(deployment);
      assert.deepEqual(
        [restartsOf(crashed), isTrue(crashed, 'Ready'), crashed.spec.nodeName],
        [1, false, before[0].spec.nodeName],
      );
      await recoverPod(rig.kube, crashed);
      assert.deepEqual((await replaced(deployment, before, 1)).map(restartsOf), [1]);
      await rollOutWorkload(rig.kube, deployment);
      await replaced(deployment, before, 0);
    },

    async 'runs a StatefulSet, a Pod and the Job of a CronJob'() {
      await Promise.all([addPools('single', 3, '2x2'), addPools('cron', 1)]);
      const set = await rig.submitWorkload('StatefulSet', { ...on('single'), replicas: 2 });
      const pod = await rig.submitWorkload('Pod', on('single'));
      const cronJob = await rig.submitWorkload('CronJob', on('cron'));
      const job = await triggerCronJob(rig.kube, cronJob);
      const [ordered] = await Promise.all([set, pod, cronJob].map(ready));
      assert.deepEqual(ordered.map(replicaOf), [0, 1]);
      await finishWorkload(rig.kube, pod, 1);
      assert.equal((await reread(rig.kube, pod)).status?.phase, 'Failed');
      await finishWorkload(rig.kube, cronJob);
      await until(async () => isTrue(await reread(rig.kube, job), 'Complete'));
    },
  });
});
