import assert from 'node:assert/strict';
import { jobSets, nodes, pathOf, pods } from '../../kubernetes/resources.ts';
import type { WorkloadStatus } from '../../domain/owners/status.ts';
import { conditionOf, hasTaint, type JobSet, type Node, type Pod } from '../../domain/kubernetes.ts';
import { FOLLOWS, GKE_POOL, KEEP, RELEASING } from '../../domain/labels.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { jobSetAt, poolAt } from '../../workflows/ids.ts';
import {
  completeJobSet,
  concurrently,
  consistently,
  deleteJobSet,
  failJobSet,
  finishPod,
  podsOf,
  registerNode,
  restartJobSet,
  resumeJobSet,
  suspendJobSet,
  tpuJobSet,
  useSandbox,
} from '../support/index.ts';
import { signalsIn } from '../support/histories.ts';
import { firstPoolOf, jobSetSteps, NO_COLLECTOR, poolsOf } from '../support/job-set-steps.ts';

const TPUS = { 'google.com/tpu': 4 };
const tpuSelectors = {
  'cloud.google.com/gke-tpu-accelerator': 'tpu-v6e-slice',
  'cloud.google.com/gke-tpu-topology': '2x2',
};
const isReleasing = (node: Node) => hasTaint(node, { key: RELEASING, effect: 'NoSchedule' });

describe("a JobSet's pools, in a cluster that has only the JobSet CRD", () => {
  const rig = useSandbox({
    crds: ['JobSet'],
    proxy: true,
    env: { ...NO_COLLECTOR, MAX_POD_GRACE: '10s', POOL_UNUSED_TIMEOUT: '20s' },
  });
  const steps = jobSetSteps(rig);
  const { assertCreated, creates, deletes, finish, nodesIn, run, submit } = steps;
  const { until, untilEnded, untilEvent, untilNoPool, untilPhase, untilRuns } = steps;

  const staysUp = (name: string) => consistently(() => assert.deepEqual(deletes(name), []));

  async function goesWhen(name: string, end: (jobSet: JobSet) => Promise<unknown>) {
    const { jobSet, pool } = await run(name);
    await end(jobSet);
    await untilNoPool(name);
    await Promise.all([untilEnded(poolAt(pool)), untilEnded(jobSetAt(jobSet.metadata))]);
    assertCreated(name, 1);
  }

  /** How long the pool outlived the moment when its pod was told to stop. */
  async function outlivesItsPod(name: string, options: Partial<JobSetOptions>) {
    const { jobSet, running } = await run(name, options);
    await steps.stopPods(jobSet);
    const { deletionTimestamp, deletionGracePeriodSeconds } = await until(async () => {
      const { metadata } = (await rig.kube.get(pods, running[0].metadata))!;
      return metadata.deletionTimestamp !== undefined && metadata;
    });
    await finish(jobSet, 1);
    return deletes(name)[0].at - (Date.parse(deletionTimestamp!) - 1000 * deletionGracePeriodSeconds!);
  }

  /** A second JobSet runs on the pool that was made for the first. */
  async function takeOver(name: string) {
    const { jobSet: first, pool } = await run(name);
    await steps.vacate(first);
    const { jobSet: second } = await run(`${name}-guest`, { nodeSelector: { case: name } });
    return { first, second, pool };
  }

  const cases = {
    async 'gives up on a pool that the scheduler will not use, and says what the scheduler said'() {
      const term = {
        topologyKey: 'kubernetes.io/hostname',
        labelSelector: { matchLabels: { app: 'absent' } },
      };
      const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
      const jobSet = await submit('unusable', { exclusive: false, podSpec: { affinity } });
      await untilEvent(jobSet, 'NodePoolCreationFailed', /Ready and empty.*pod affinity rules/);
      await untilNoPool('unusable');
      await restartJobSet(rig.kube, jobSet);
      await consistently(() => assertCreated('unusable', 1));
    },

    async 'makes a slice for each Job, tells the story in Events and queries, and deletes them at the end'() {
      const { jobSet, running } = await run('whole', { slices: 2, topology: '2x4' });
      const names = [firstPoolOf('whole', 0), firstPoolOf('whole', 1)].sort();
      const made = rig.cloud.pools(poolsOf('whole'));
      assert.deepEqual(made.map(({ name }) => name).sort(), names);
      for (const { machineType, topology, nodeCount, labels } of made) {
        assert.deepEqual([machineType, topology, nodeCount], ['ct6e-standard-4t', '2x4', 2]);
        assert.equal(labels['google.com/tpu-provisioner-jobset-name'], 'whole');
        assert.equal(labels['poolwright.dev/owner-uid'], jobSet.metadata.uid);
      }
      assert.equal((await untilPhase(poolAt(names[0]), 'Ready')).shape, '2 x ct6e-standard-4t (2x4)');
      await until(async () => {
        const { jobs, pools } = await rig.status<WorkloadStatus>(jobSetAt(jobSet.metadata));
        assert.deepEqual(jobs, { waiting: 0, bound: 2 });
        assert.deepEqual(pools.map(({ name }) => name).sort(), names);
      });
      await untilEvent(
        running.find(({ metadata }) => /-0-0-/.test(metadata.name))!,
        'NodePoolCreationStarted',
      );

      for (const pod of running) await finishPod(rig.kube, pod, 0);
      await untilNoPool('whole');
      await Promise.all(names.map((name) => untilEnded(poolAt(name))));
      assertCreated('whole', 2);
      const story = ['CreationStarted', 'CreationSucceeded', 'DeletionStarted', 'DeletionSucceeded'];
      assert.deepEqual(
        (await rig.events(jobSet)).map(({ reason }) => reason).sort(),
        story.flatMap((step) => [`NodePool${step}`, `NodePool${step}`]),
      );
    },

    'deletes the pool of a JobSet that fails': () => goesWhen('failed', (set) => failJobSet(rig.kube, set)),

    'deletes the pool of a JobSet that is deleted': () =>
      goesWhen('deleted', (set) => deleteJobSet(rig.kube, set)),

    'deletes the pool of a completed JobSet whose pods nobody stops': () =>
      goesWhen('leftovers', async (jobSet) => {
        await steps.setManaged(jobSet, false);
        await completeJobSet(rig.kube, jobSet);
      }),

    async 'deletes the pool of a JobSet that ended during its create, as soon as the cloud allows'() {
      const create = rig.cloud.faults.hold({ pool: poolsOf('hasty') });
      const jobSet = await submit('hasty');
      await untilEvent(jobSet, 'NodePoolCreationStarted');
      await deleteJobSet(rig.kube, jobSet);
      await untilEnded(jobSetAt(jobSet.metadata));
      const refused = await until(
        () => rig.cloud.ledger.calls({ verb: 'delete', pool: poolsOf('hasty') })[0],
      );
      assert.equal(refused.status, 400);
      assert.deepEqual(await rig.events(jobSet, 'NodePoolDeletionFailed'), []);
      create.lift();
      await untilNoPool('hasty');
      assertCreated('hasty', 1);
    },

    async 'keeps the pools through a restart, and while the pods stay away'() {
      const { jobSet, pool } = await run('restarted', { slices: 2, maxRestarts: 5 });
      await restartJobSet(rig.kube, jobSet);
      await untilRuns(jobSet);
      await steps.vacate(jobSet);
      await rig.workflow(poolAt(pool)).signal('changed');
      await staysUp('restarted');
      await steps.setManaged(jobSet, true);
      await untilRuns(jobSet);
      assert.deepEqual(deletes('restarted'), []);
      await finish(jobSet, 2);
    },

    async 'keeps a pool whose Nodes are away for a repair'() {
      const { jobSet, pool } = await run('repaired', { maxRestarts: 5 });
      await rig.cloud.removeNodes(pool);
      await steps.untilWaiting(jobSet);
      await staysUp('repaired');
      await rig.cloud.restoreNodes(pool);
      await untilRuns(jobSet);
      await finish(jobSet, 1);
    },

    async 'makes a pool again after it was deleted by hand'() {
      const { jobSet, pool } = await run('vanished', { maxRestarts: 5 });
      await untilPhase(poolAt(pool), 'Ready');
      await rig.cloud.deleteByHand(pool);
      await untilEvent(jobSet, 'NodePoolNotFound');
      await until(() => assertCreated('vanished', 2));
      await untilRuns(jobSet);
      await finish(jobSet, 2);
    },

    async 'takes the pool of a suspended JobSet after the delay, and makes another when it resumes'() {
      const { jobSet } = await run('queued');
      await suspendJobSet(rig.kube, jobSet);
      await untilNoPool('queued');
      const suspended = conditionOf((await rig.kube.get(jobSets, jobSet.metadata))!, 'Suspended')!;
      assert.ok(deletes('queued')[0].at >= Date.parse(suspended.lastTransitionTime!) + 2000);
      await resumeJobSet(rig.kube, jobSet);
      await untilRuns(jobSet);
      await finish(jobSet, 2);
    },

    async 'replaces the pool of a JobSet that is applied again with another topology'() {
      await deleteJobSet(rig.kube, (await run('reshaped')).jobSet);
      const { jobSet } = await run('reshaped', { topology: '2x4' });
      assert.deepEqual(
        rig.cloud.pools(poolsOf('reshaped')).map(({ nodeCount }) => nodeCount),
        [2],
      );
      await finish(jobSet, 2);
    },

    async 'deletes the pool of a Job that only an earlier JobSet of its name had'() {
      const orphan = await steps.seedOurs('shrunk', {}, 1);
      const { jobSet } = await run('shrunk', { accelerator: 'tpu-v5-lite-podslice' });
      await until(() => rig.cloud.pool(orphan) === undefined);
      assert.deepEqual(
        deletes('shrunk').map(({ pool }) => pool),
        [orphan],
      );
      await finish(jobSet, 1);
    },

    async 'makes a pool for a later Job while the rest of an earlier one outlives its leader'() {
      const podSpec = { schedulingGates: [{ name: 'example.com/gate' }] };
      const jobSet = await submit('straggler', { slices: 2, topology: '2x4', podSpec });
      const start = (job: number) =>
        until(async () => {
          const all = await podsOf(rig.kube, jobSet);
          const own = all.filter(({ metadata }) => metadata.name.startsWith(`straggler-workers-${job}-`));
          for (const pod of own)
            await rig.kube.patch(pods, pod.metadata, { spec: { schedulingGates: null } });
          return own.filter(({ status }) => status?.phase === 'Running').length === 2 && own;
        });
      await finishPod(rig.kube, (await start(0))[0]);
      await start(1);
      await finish(jobSet, 2);
    },

    async 'keeps the slices of a JobSet that became whole while it was giving them back'() {
      const { jobSet, pool } = await run('reprieved', { slices: 2 });
      await untilPhase(poolAt(pool), 'Ready');
      // Its workflow would put the spec right before the pool had looked for proof.
      await until(async () => (await rig.status<WorkloadStatus>(jobSetAt(jobSet.metadata))).started === true);
      await rig.workflow(jobSetAt(jobSet.metadata)).terminate();
      const owner = { kind: 'JobSet', namespace: 'default', name: 'reprieved', uid: jobSet.metadata.uid };
      const stale = { owner, generation: Date.now(), intent: 'PartialCapacity', revision: '' };
      await rig.workflow(poolAt(pool)).signal('spec', stale);
      await staysUp('reprieved');
      await completeJobSet(rig.kube, jobSet);
      await untilNoPool('reprieved');
      await untilEvent(jobSet, 'NodePoolDeletionSucceeded', new RegExp(`${pool}.*has finished`));
    },

    async 'keeps a pool for as long as a Node has the keep label'() {
      const { jobSet, pool } = await run('kept');
      const [node] = await nodesIn(pool);
      await rig.kube.patch(nodes, node.metadata, { metadata: { labels: { [KEEP]: 'true' } } });
      await completeJobSet(rig.kube, jobSet);
      await untilEvent(jobSet, 'NodePoolHeld', /labelled poolwright.dev\/keep=true/);
      await staysUp('kept');
      await rig.kube.patch(nodes, node.metadata, { metadata: { labels: { [KEEP]: null } } });
      await untilNoPool('kept');
    },

    async 'gives a terminating pod the time that it takes'() {
      assert.ok((await outlivesItsPod('saving', { shutdownSeconds: 7 })) >= 7000);
    },

    async 'gives a terminating pod no more than MAX_POD_GRACE'() {
      const podSpec = { terminationGracePeriodSeconds: 3600 };
      assert.ok((await outlivesItsPod('stuck', { shutdownSeconds: 3600, podSpec })) >= 10_000);
    },

    async "follows another JobSet whose pods hold the pool, and records that on the pool's Nodes"() {
      const { first, second, pool } = await takeOver('lent');
      await completeJobSet(rig.kube, first);
      await until(async () => {
        const [node] = await nodesIn(pool);
        assert.equal(node.metadata.annotations?.[FOLLOWS], 'default/lent-guest');
        assert.ok(!isReleasing(node));
      });
      await staysUp('lent');
      await finish(second, 0);
      await untilNoPool('lent');
    },

    async 'makes one more pool for a Job whose own was taken by another JobSet'() {
      const { first, second, pool } = await takeOver('robbed');
      await steps.setManaged(first, true);
      await untilRuns(first);
      await completeJobSet(rig.kube, first);
      await until(() =>
        assert.deepEqual(
          rig.cloud.pools(poolsOf('robbed')).map(({ name }) => name),
          [pool],
        ),
      );
      await finish(second, 0);
      await untilNoPool('robbed');
      assert.equal(creates('robbed').length, 2);
    },

    async 'spares a pool for a pod that is bound between the decision and the taint'() {
      const { jobSet, pool } = await run('raced');
      await steps.vacate(jobSet);
      const { name } = (await nodesIn(pool))[0].metadata;
      await steps.bindPod('no-chips', name);
      const bound = rig.proxy.before(new RegExp(`^PATCH .*/nodes/${name}`), () =>
        steps.bindPod('latecomer', name, TPUS),
      );
      await completeJobSet(rig.kube, jobSet);
      const latecomer = await bound;
      await untilEvent(jobSet, 'NodePoolHeld', /pod default\/latecomer uses its accelerators/);
      assert.ok(!(await nodesIn(pool)).some(isReleasing));
      assert.deepEqual(deletes('raced'), []);
      await rig.kube.delete(pods, latecomer.metadata);
      await untilNoPool('raced');
    },

    async "takes neither a failed read nor a missing CRD's 404 for the end of a JobSet"() {
      const { jobSet, pool } = await run('unread');
      await steps.vacate(jobSet);
      const failWith = (code: number) => rig.proxy.fail({ match: /^GET .*\/jobsets\/unread$/, code });
      const untilFails = (code: number) =>
        until(async () => assert.match(String((await rig.status(poolAt(pool))).error), RegExp(`: ${code}`)));
      // The cache then shows an end that no direct read confirms.
      const missing = failWith(404);
      await completeJobSet(rig.kube, jobSet);
      await untilFails(404);
      const broken = failWith(500);
      missing();
      await untilFails(500);
      assert.deepEqual(deletes('unread'), []);
      broken();
      await untilNoPool('unread');
      assertCreated('unread', 1);
    },

    async "serves the Job whose pool a sibling took while the sibling's own was broken"() {
      const broken = await steps.seedOurs('swapped', { state: 'error' }, 0);
      rig.cloud.setState(broken, 'error', 'internal');
      const [host] = await nodesIn(await steps.seedOurs('swapped', {}, 1));
      await rig.kube.patch(nodes, host.metadata, { spec: { unschedulable: true } });
      const repair = rig.cloud.faults.hold({ pool: broken, verb: 'delete' });

      const jobSet = await submit('swapped', { slices: 2 });
      const leaders = await steps.untilWaiting(jobSet, 2);
      const { name } = leaders.find(({ metadata }) => metadata.name.includes('workers-0'))!.metadata;
      const binding = { metadata: { name }, target: { name: host.metadata.name } };
      // First, or the broken pool is known only from a list of the cloud that may predate its seeding.
      await until(() => repair.hits > 0);
      await rig.kube.request('POST', pathOf(pods, 'default', name, 'binding'), binding);
      repair.lift();
      await untilRuns(jobSet);
      assert.equal(rig.cloud.pools(poolsOf('swapped')).length, 2);
      await finish(jobSet, 1);
    },

    async 'deletes a pool whose Job has found room elsewhere'() {
      const create = rig.cloud.faults.hold({ pool: poolsOf('surplus') });
      const jobSet = await submit('surplus');
      const [leader] = await steps.untilWaiting(jobSet);
      await until(() => create.hits > 0);
      const labels = { ...leader.spec.nodeSelector, [GKE_POOL]: 'static' };
      await registerNode(rig.kube, { name: 'static', labels, capacity: TPUS });
      await untilRuns(jobSet);
      create.lift();
      await untilEvent(jobSet, 'NodePoolDeletionSucceeded', /its pods run on another pool/);
      assert.equal((await podsOf(rig.kube, jobSet))[0].status?.phase, 'Running');
      await finish(jobSet, 1);
    },

    async 'does the same after a hundred repeats of each signal'() {
      const create = rig.cloud.faults.hold({ pool: poolsOf('nagged') });
      const jobSet = await submit('nagged');
      const pool = poolAt(firstPoolOf('nagged'));
      await untilPhase(pool, 'Creating');
      const [spec] = signalsIn(await rig.workflow(pool).fetchHistory(), 'spec');
      for (let count = 0; count < 100; count++) {
        if (count === 50) create.lift();
        await Promise.all([
          rig.workflow(jobSetAt(jobSet.metadata)).signal('changed'),
          rig.workflow(pool).signal('spec', spec),
        ]);
      }
      await untilRuns(jobSet);
      await finish(jobSet, 1);
      assert.deepEqual([creates('nagged').length, deletes('nagged').length], [1, 1]);
    },

    async 'buys nothing while a volume is missing, and then a pool in the zone of that volume'() {
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'zonal' } }];
      const jobSet = await submit('mounted', { podSpec: { volumes } });
      await untilEvent(jobSet, 'NodePoolCreationFailed', /PersistentVolumeClaim zonal does not exist/);
      assert.deepEqual(creates('mounted'), []);

      const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
      const zone = { key: 'topology.kubernetes.io/zone', operator: 'In', values: ['us-east5-b'] };
      const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions: [zone] }] } };
      const volume = { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/data' }, nodeAffinity };
      const claim = { ...storage, volumeName: 'zonal', resources: { requests: { storage: '1Gi' } } };
      const bound = { 'pv.kubernetes.io/bind-completed': 'yes' };
      await rig.sandbox.apply([
        { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'zonal' }, spec: volume },
        {
          apiVersion: 'v1',
          kind: 'PersistentVolumeClaim',
          metadata: { name: 'zonal', annotations: bound },
          spec: claim,
        },
      ]);
      await untilRuns(jobSet);
      assert.equal(rig.cloud.pool(firstPoolOf('mounted'))?.zone, 'us-east5-b');
      await finish(jobSet, 1);
    },

    async 'gives a Job of three single-host pods one pool of three machines'() {
      const { jobSet, pool } = await run('trio', { pods: 3 });
      assert.equal(rig.cloud.pool(pool)?.nodeCount, 3);
      await finish(jobSet, 1);
    },

    async 'makes a pool for the pods of a Job whose first pod found room elsewhere'() {
      const labels = { ...tpuSelectors, case: 'spilt', [GKE_POOL]: 'one-spare' };
      const jobSet = await submit('spilt', {
        pods: 3,
        exclusive: false,
        podSpec: { schedulingGates: [{ name: 'example.com/gate' }] },
      });
      await registerNode(rig.kube, { name: 'one-spare', labels, capacity: TPUS });
      const all = await until(
        async () => (await podsOf(rig.kube, jobSet)).length === 3 && podsOf(rig.kube, jobSet),
      );
      const open = ({ metadata }: Pod) => rig.kube.patch(pods, metadata, { spec: { schedulingGates: null } });
      await until(
        async () =>
          !(await rig.kube.get(nodes, { name: 'one-spare' }))?.spec.taints?.some(({ key }) =>
            key.endsWith('not-ready'),
          ),
      );
      await open(all[0]);
      await until(async () => (await rig.kube.get(pods, all[0].metadata))?.spec.nodeName === 'one-spare');
      await Promise.all(all.slice(1).map(open));
      await untilRuns(jobSet);
      assert.deepEqual(
        rig.cloud.pools(poolsOf('spilt')).map(({ nodeCount }) => nodeCount),
        [2],
      );
      await staysUp('spilt');
      await finish(jobSet, 1);
    },

    async "releases a finished stage's pool that no later stage can use, and keeps one that it can"() {
      const stage = (name: string, topology: string, after?: string) => {
        const { spec } = tpuJobSet({
          name: 'staged',
          topology,
          nodeSelector: { case: 'staged' },
        }) as unknown as JobSet;
        return {
          ...spec.replicatedJobs![0],
          name,
          dependsOn: after && [{ name: after, status: 'Complete' }],
        };
      };
      const replicatedJobs = [
        stage('prepare', '2x2'),
        stage('train', '2x4', 'prepare'),
        stage('tune', '2x4', 'train'),
      ];
      const jobSet = await submit('staged', { spec: { replicatedJobs } });
      const runningIn = (name: string, count: number) =>
        until(async () => {
          const own = (await podsOf(rig.kube, jobSet)).filter(
            ({ metadata, status }) => metadata.name.includes(name) && status?.phase === 'Running',
          );
          return own.length === count && own;
        });
      for (const pod of await runningIn('prepare', 1)) await finishPod(rig.kube, pod);
      const training = await runningIn('train', 2);
      await until(() =>
        assert.deepEqual(
          rig.cloud.pools(poolsOf('staged')).map(({ nodeCount }) => nodeCount),
          [2],
        ),
      );
      for (const pod of training) await finishPod(rig.kube, pod);
      await runningIn('tune', 2);
      await finish(jobSet, 2);
    },

    async "makes the slice for a head that runs on its workers' Nodes and starts before them"() {
      const options = { name: 'colocated', nodeSelector: { case: 'colocated' } };
      const jobOf = (more: Partial<JobSetOptions>) =>
        (tpuJobSet({ ...options, ...more }) as unknown as JobSet).spec.replicatedJobs![0];
      const tolerations = [{ key: 'google.com/tpu', operator: 'Exists' }];
      const head = { ...jobOf({ pods: 1, limits: {}, tolerations }), name: 'head' };
      const jobSet = await submit('colocated', {
        exclusive: false,
        spec: { startupPolicy: { startupPolicyOrder: 'InOrder' }, replicatedJobs: [head, jobOf({})] },
      });
      await until(async () => {
        const running = (await podsOf(rig.kube, jobSet)).filter(({ status }) => status?.phase === 'Running');
        assert.equal(running.length, 3);
      });
      await staysUp('colocated');
      await finish(jobSet, 1);
    },

    async 'gives up no slice for the time that it is under maintenance'() {
      const { jobSet, pool } = await run('serviced');
      await steps.vacate(jobSet);
      const [node] = await nodesIn(pool);
      const notice = { key: 'cloud.google.com/impending-node-termination', effect: 'NoSchedule' };
      await rig.kube.edit(nodes, node, ({ spec }) => ({
        spec: { taints: [...(spec.taints ?? []), notice] },
      }));
      await steps.setManaged(jobSet, true);
      await untilEvent(jobSet, 'WaitingForNodes', /cordoned or under maintenance/);
      await rig.kube.edit(nodes, node, () => ({ spec: { taints: node.spec.taints ?? [] } }));
      await untilRuns(jobSet);
      assert.deepEqual(deletes('serviced'), []);
      await finish(jobSet, 1);
    },

    async 'buys nothing for a pod that is preempting another'() {
      await rig.sandbox.apply({
        apiVersion: 'scheduling.k8s.io/v1',
        kind: 'PriorityClass',
        metadata: { name: 'urgent' },
        value: 1000,
      });
      const { jobSet: victim } = await run('preempted', { shutdownSeconds: 8 });
      await steps.setManaged(victim, false);
      const { jobSet } = await run('preemptor', {
        exclusive: false,
        nodeSelector: { case: 'preempted' },
        podSpec: { priorityClassName: 'urgent' },
      });
      assert.deepEqual(creates('preemptor'), []);
      await Promise.all([deleteJobSet(rig.kube, victim), finish(jobSet, 0)]);
      await untilNoPool('preempted');
    },

    async 'hears of a slice once, however many pods it has'() {
      rig.cloud.faults.delayNodes({ pool: poolsOf('crowd') });
      const jobSet = await submit('crowd', { topology: '8x8', exclusive: false });
      await steps.untilWaiting(jobSet, 16);
      await untilEvent(jobSet, 'NodePoolCreationSucceeded');
      const { events } = await rig.workflow(jobSetAt(jobSet.metadata)).fetchHistory();
      const signals = events!.map((event) => event.workflowExecutionSignaledEventAttributes?.signalName);
      assert.equal(signals.filter((name) => name === 'changed').length, 1);
      await finish(jobSet, 1);
    },
  };
  concurrently(cases, { atOnce: 6 });
});
