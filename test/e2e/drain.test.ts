import assert from 'node:assert/strict';
import { removeFinalizer } from '../../kubernetes/edits.ts';
import { nodeClaims, nodes, pods } from '../../kubernetes/resources.ts';
import type { DrainStatus } from '../../domain/drain/progress.ts';
import { isDeleting, qualifiedName, type Node, type Pod } from '../../domain/kubernetes.ts';
import { KEEP } from '../../domain/labels.ts';
import { drainAt } from '../../workflows/ids.ts';
import {
  attachments,
  budgets,
  claimSteps,
  kaitoClaim,
  SPOT,
  taintKeys,
  TERMINATION,
} from '../support/claims.ts';
import { concurrently, consistently, eventually, SHUTDOWN_SECONDS, useSandbox } from '../support/index.ts';

const DO_NOT_DISRUPT = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
const SLOW_TO_STOP = {
  annotations: { [SHUTDOWN_SECONDS]: '3600' },
  spec: { terminationGracePeriodSeconds: 3600 },
};

describe('drain', () => {
  // So short a history makes claims and drains continue as new along the way.
  const dynamicConfig = { 'limit.historyCount.suggestContinueAsNew': 40 };
  const rig = useSandbox({ cloud: 'aks', proxy: true, temporal: { dynamicConfig } });
  const steps = claimSteps(rig);
  const { launch, protect, read, remove, runPod, untilCondition, untilGone, untilReleased } = steps;

  const drainOf = (node: Node) => rig.workflow(drainAt(node.metadata.name));
  const statusOf = (node: Node) => rig.status<DrainStatus>(drainAt(node.metadata.name));
  const isUntouched = async (pod: Pod) => !isDeleting(await read(pods, pod));
  const isRunning = (pool: string) => rig.cloud.pool(pool)?.state === 'running';

  /** A deleting claim whose one pod is under a budget that allows nothing. */
  async function blocked(manifest: object) {
    const { claim, node } = await launch(manifest);
    const pod = await runPod(node, 'server');
    const budget = await protect(pod);
    await remove(nodeClaims, claim);
    await rig.untilEvent(node, 'FailedDraining');
    return { claim, node, pod, budget };
  }

  concurrently({
    async 'names the pod and the budget that block it, waits without history, and goes on when freed'() {
      const { claim, node, pod, budget } = await blocked(kaitoClaim('blocked'));
      const [podName, budgetName] = [pod, budget].map(({ metadata }) => qualifiedName(metadata));
      for (const told of [claim, budget, pod])
        await rig.untilEvent(told, 'FailedDraining', RegExp(`${podName}.*${budgetName}`));
      await eventually(async () => {
        const { phase, blockers } = await statusOf(node);
        assert.deepEqual([phase, blockers[0].pod, blockers[0].budgets], ['Blocked', podName, [budgetName]]);
      });
      const tainted = await read(nodes, node);
      assert.ok(taintKeys(tainted).includes('karpenter.sh/disrupted'));
      assert.ok(tainted.metadata.labels?.['node.kubernetes.io/exclude-from-external-load-balancers']);

      const evictions = () =>
        rig.proxy.requests.filter(({ path }) => path.includes(`${pod.metadata.namespace}/pods/`));
      const afterMoreTries = (tries: number, from = evictions().length) =>
        eventually(() => evictions().length >= from + tries).then(() => drainOf(node).describe());
      // The claim's last signals may still be arriving. A history that grew with the tries would never pass.
      await eventually(async () => {
        const [before, after] = [await afterMoreTries(3), await afterMoreTries(3)];
        assert.equal(after.historyLength, before.historyLength);
      });
      assert.ok(isRunning('blocked') && (await isUntouched(pod)));

      await remove(budgets, budget);
      await untilReleased(claim, node);
      await rig.untilEvent(pod, 'Evicted');
    },

    async 'names both budgets on one pod, and evicts the other pods meanwhile'() {
      const { claim, node } = await launch(kaitoClaim('twobudgets'));
      const [pod, other] = await Promise.all([runPod(node, 'twice'), runPod(node, 'other')]);
      await Promise.all([protect(pod, 'first'), protect(pod, 'second')]);
      await remove(nodes, node);
      await rig.untilEvent(claim, 'FailedDraining', /more than one.*\/first, .*\/second/);
      await untilGone(pods, other);
      assert.ok(await isUntouched(pod));
    },

    async 'does not blame a budget for throttling'() {
      const { claim, node } = await launch(kaitoClaim('throttled'));
      await runPod(node, 'throttled');
      const lift = rig.proxy.fail({ match: /pods\/throttled\/eviction/, code: 429 });
      await remove(nodeClaims, claim);
      assert.doesNotMatch((await rig.untilEvent(node, 'FailedDraining', /429/)).message, /Budget/);
      lift();
      await untilReleased(claim, node);
    },

    async "overrides budgets, do-not-disrupt, long grace and volumes at the claim's deadline, and no sooner"() {
      const { claim, node } = await launch(kaitoClaim('deadline', { terminationGracePeriod: '10s' }));
      const spec = { terminationGracePeriodSeconds: 2 };
      const stubborn = await Promise.all([
        runPod(node, 'budgeted', { spec }),
        runPod(node, 'annotated', { ...DO_NOT_DISRUPT, spec }),
        runPod(node, 'slow', SLOW_TO_STOP),
      ]);
      await Promise.all([protect(stubborn[0]), steps.attach(node, 'stuck')]);
      await remove(nodeClaims, claim);
      const deadline = Date.parse((await read(nodeClaims, claim)).metadata.deletionTimestamp ?? '') + 10_000;
      await untilReleased(claim, node);
      await Promise.all(stubborn.map((pod) => rig.untilEvent(pod, 'Disrupted')));
      await rig.untilEvent(node, 'TerminationGracePeriodExpiring');
      assert.ok((rig.cloud.ledger.lives('deadline')[0].deleteAcceptedAt ?? 0) >= deadline);
    },

    async 'takes deadlines that are sent later, carries them into a new run, and never moves one later'() {
      const { claim, node } = await blocked(kaitoClaim('later'));
      const key = 'karpenter.sh/nodeclaim-termination-timestamp';
      const annotate = (time: string) =>
        rig.kube.patch(nodeClaims, claim.metadata, { metadata: { annotations: { [key]: time } } });
      const untilDeadline = (time: string) =>
        eventually(async () => {
          assert.equal((await read(nodeClaims, claim)).metadata.annotations?.[key], time);
          assert.equal((await statusOf(node)).deadline, Date.parse(time));
        });
      await annotate('2200-01-01T00:00:00Z');
      await untilDeadline('2200-01-01T00:00:00Z');
      const { runId } = await drainOf(node).describe();
      for (let year = 2199; (await drainOf(node).describe()).runId === runId; year--) {
        await drainOf(node).signal('deadline', `${year}-01-01T00:00:00Z`);
        await untilDeadline(`${year}-01-01T00:00:00Z`);
      }
      await annotate('2100-01-01T00:00:00Z');
      await untilDeadline('2100-01-01T00:00:00Z');
      for (const junk of ['5', null, 5, { toString: 1 }]) await drainOf(node).signal('deadline', junk);
      await drainOf(node).signal('deadline', '2400-01-01T00:00:00Z');
      await annotate('2300-01-01T00:00:00Z');
      await untilDeadline('2100-01-01T00:00:00Z');
      await drainOf(node).signal('deadline', new Date().toISOString());
      await untilReleased(claim, node);
    },

    async "pulls a blocked drain's deadline in to a spot notice's"() {
      const { claim, node, pod } = await blocked(
        kaitoClaim('spot', { requirements: [SPOT], terminationGracePeriod: '24h' }),
      );
      await rig.cloud.preempt('spot', { noticeMs: 30_000 });
      await untilReleased(claim, node);
      await rig.untilEvent(pod, 'Disrupted', /with \d\d?s of grace/);
      assert.equal((await rig.events(claim, 'TerminatingOnInterruption')).length, 1);
    },

    async 'tears down a claim whose status the API server refuses'() {
      const { claim, node } = await launch(kaitoClaim('invalid'));
      const pod = await runPod(node, 'server');
      rig.proxy.fail({ code: 422, match: ({ path }) => path.includes('/nodeclaims/invalid/status') });
      await remove(nodeClaims, claim);
      await untilReleased(claim, node);
      await rig.untilEvent(pod, 'Evicted');
    },

    async 'evicts in tiers, and leaves static pods and those that tolerate its taint'() {
      const { claim, node } = await launch(kaitoClaim('tiers'));
      const { name, uid } = node.metadata;
      const namespace = await rig.namespace();
      const selector = { app: 'agent' };
      await rig.sandbox.apply({
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        metadata: { name: 'agent', namespace },
        spec: {
          selector: { matchLabels: selector },
          template: {
            metadata: { labels: selector },
            spec: {
              nodeSelector: { 'kubernetes.io/hostname': name },
              containers: [{ name: 'main', image: 'pause' }],
            },
          },
        },
      });
      const daemon = await eventually(
        async () =>
          (await rig.kube.list(pods, { namespace })).find(({ status }) => status?.phase === 'Running') ??
          false,
      );
      const [ordinary, critical, ...staying] = await Promise.all([
        runPod(node, 'ordinary', DO_NOT_DISRUPT),
        runPod(node, 'critical', { spec: { priorityClassName: 'system-cluster-critical' } }),
        runPod(node, 'static', {
          metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
        }),
        runPod(node, 'tolerant', { spec: { tolerations: [{ operator: 'Exists' }] } }),
      ]);
      await remove(nodeClaims, claim);
      await rig.untilEvent(
        node,
        'FailedDraining',
        /ordinary has the annotation karpenter.sh\/do-not-disrupt/,
      );
      await consistently(async () => (await isUntouched(daemon)) && isUntouched(critical), {
        duration: 1500,
      });

      await rig.kube.patch(pods, ordinary.metadata, { metadata: { annotations: null } });
      await untilReleased(claim, node);
      const paths = rig.proxy.requests.map(({ path }) => path);
      const turnOf = ({ metadata }: Pod) =>
        paths.findIndex((path) => path.includes(`${metadata.namespace}/pods/${metadata.name}`));
      assert.ok(
        0 < turnOf(ordinary) && turnOf(ordinary) < turnOf(daemon) && turnOf(daemon) < turnOf(critical),
      );
      assert.deepEqual(staying.map(turnOf), [-1, -1]);
    },

    async 'waits for a volume to detach, but not for that of a pod that stays'() {
      const { claim, node } = await launch(kaitoClaim('volumes'));
      const volumes = [{ name: 'logs', persistentVolumeClaim: { claimName: 'logs' } }];
      const staying = await runPod(node, 'agent', {
        spec: { volumes, tolerations: [{ operator: 'Exists' }] },
      });
      await rig.sandbox.apply({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'logs', namespace: staying.metadata.namespace },
        spec: {
          volumeName: 'logs',
          accessModes: ['ReadWriteOnce'],
          resources: { requests: { storage: '1Gi' } },
        },
      });
      const [attachment] = await Promise.all([steps.attach(node, 'data'), steps.attach(node, 'logs')]);
      await remove(nodeClaims, claim);
      await rig.untilEvent(node, 'AwaitingVolumeDetachment', /: csi-data$/);
      await untilCondition(claim, 'VolumesDetached', 'AwaitingVolumeDetachment');
      await consistently(() => isRunning('volumes'), { duration: 1500 });
      await remove(attachments, attachment);
      await untilReleased(claim, node);
    },

    async "drops its finalizers after the machine is gone, and leaves another controller's"() {
      const finalizers = ['example.com/audit'];
      const hold = rig.cloud.faults.hold({ pool: 'audited', verb: 'delete' });
      const { claim, node } = await launch(kaitoClaim('audited', { metadata: { finalizers } }));
      await rig.kube.patch(nodes, node.metadata, { metadata: { finalizers: [TERMINATION, ...finalizers] } });
      const left = async () =>
        [await read(nodeClaims, claim), await read(nodes, node)].map(({ metadata }) => metadata.finalizers);
      await remove(nodeClaims, claim);
      await eventually(() => hold.hits === 1);
      assert.ok((await left()).every((list) => list?.includes(TERMINATION)));
      hold.lift();
      await eventually(async () => assert.deepEqual(await left(), [finalizers, finalizers]));
      assert.equal(rig.cloud.pool('audited'), undefined);
    },

    async 'skips the drain when the machine is gone'() {
      const { claim, node } = await launch(kaitoClaim('vanished'));
      await Promise.all([runPod(node, 'slow', SLOW_TO_STOP), steps.attach(node, 'orphaned')]);
      await rig.cloud.deleteByHand('vanished');
      await untilReleased(claim, node);
    },

    async 'does not sit out a grace period on a dead machine whose pool looks healthy'() {
      const { claim, node } = await launch(kaitoClaim('dead'));
      await runPod(node, 'slow', SLOW_TO_STOP);
      const lastTransitionTime = new Date(Date.now() - 120_000).toISOString();
      await steps.setCondition(node, { type: 'Ready', status: 'Unknown', lastTransitionTime });
      await remove(nodes, node);
      await untilReleased(claim, node);
    },

    async 'drains and releases a deleting Node whose claim is gone'() {
      const { claim, node } = await launch(kaitoClaim('orphan'));
      const container = { name: 'main', image: 'pause', resources: { limits: { 'nvidia.com/gpu': 1 } } };
      const pod = await runPod(node, 'server', { spec: { containers: [container] } });
      const budget = await protect(pod);
      await remove(nodeClaims, claim);
      await removeFinalizer(rig.kube, nodeClaims, await read(nodeClaims, claim), TERMINATION);
      await untilGone(nodeClaims, claim);
      await rig.untilEvent(node, 'FailedDraining');
      await consistently(() => isRunning('orphan'), { duration: 1500 });
      await remove(budgets, budget);
      await untilGone(nodes, node);
      assert.equal(rig.cloud.pool('orphan'), undefined);
      await rig.untilEvent(pod, 'Evicted');
    },

    async 'keeps a machine whose Node says keep, and says why'() {
      const { claim, node } = await launch(kaitoClaim('kept'));
      const label = (value: string | null) =>
        rig.kube.patch(nodes, node.metadata, { metadata: { labels: { [KEEP]: value } } });
      await label('true');
      await remove(nodeClaims, claim);
      await eventually(async () =>
        assert.match((await untilCondition(claim, 'InstanceTerminating')).message, /keep/),
      );
      assert.ok(isRunning('kept'));
      await label(null);
      await untilReleased(claim, node);
    },
  });
});
