import assert from 'node:assert/strict';
import { nodes, resource } from '../../kubernetes/resources.ts';
import type { SweepResult } from '../../domain/collector/result.ts';
import type { JobSet } from '../../domain/kubernetes.ts';
import { KEEP, KEEP_WARM } from '../../domain/labels.ts';
import { DEFAULT_KINDS } from '../../sandbox/control-plane/crds.ts';
import { poolAt } from '../../workflows/ids.ts';
import { claimSteps } from '../support/claims.ts';
import { assertVerdict, collectorSteps } from '../support/collector.ts';
import { completeJobSet, concurrently, consistently, eventually } from '../support/index.ts';
import { untilRunning, useSandbox } from '../support/index.ts';

const MANAGER = { 'google.com/nodepool-manager': 'tpu-provisioner' };
const OLD_NAMING = { 'provisioner-nodepool-id': 'long-gone' };
const INHERITED = { ...MANAGER, 'google.com/tpu-provisioner-jobset-name': 'long-gone' };
const TPU_CONTAINER = { name: 'main', image: 'pause', resources: { limits: { 'google.com/tpu': 4 } } };
const definitions = resource(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);

const ownerOf = ({ metadata: { namespace = '', name, uid } }: JobSet) =>
  ({ kind: 'JobSet', namespace, name, uid }) as const;

// Sweeps happen only when a case asks for one, so that it can tell which sweep did what.
describe('The collector on GKE', () => {
  const rig = useSandbox({
    // A worker keeps asking after a missing CRD, which would be counted among a sweep's reads.
    crds: [...DEFAULT_KINDS, 'ProvisioningRequest', 'Workload'],
    worker: false,
    proxy: true,
    env: { GC_INTERVAL: '1000h', GC_DRY_RUN: 'true' },
  });
  const {
    plant,
    sweep,
    schedule,
    scheduledResult,
    adoption,
    stateOf,
    untilState,
    untilCollected,
    assertSpared,
  } = collectorSteps(rig);
  const { runPod } = claimSteps(rig);
  const idleJobSet = (name: string, namespace?: string) => rig.submit({ name, namespace, unmanaged: true });
  const remove = (...names: string[]) => Promise.all(names.map((name) => rig.cloud.deleteByHand(name)));
  const nodeOf = async (pool: string) =>
    (await rig.kube.get(nodes, { name: rig.cloud.pool(pool)?.nodes[0] ?? '' })) ?? assert.fail('No Node');

  it('deletes no ownerless pool on a first install with a dry run, and adopts the others', async () => {
    const ownerless = ['first-plain', 'first-warm', 'first-inherited'];
    await plant('first-plain');
    await plant('first-warm', { labels: { [KEEP_WARM]: '1s' } });
    await rig.cloud.seed({ name: 'first-inherited', labels: INHERITED });
    // With no Nodes, nothing but a sweep can find it.
    await plant('first-live', { owner: ownerOf(await idleJobSet('first')), nodes: false });
    await rig.startWorker();

    const [adopted, swept] = await Promise.all([adoption(), scheduledResult(1)]);
    assertVerdict(adopted, 'first-live', 'Adopt', /no running workflow/);
    assert.equal(swept.dryRun, true);
    assertVerdict(swept, 'first-plain', 'Delete', /is gone/);
    assertVerdict(swept, 'first-inherited', 'Delete', /is gone/);
    assert.equal(await stateOf(poolAt('first-live')), 'RUNNING');
    for (const name of ownerless) assert.equal(await stateOf(poolAt(name)), 'NONE');
    assertSpared('first-live', ...ownerless);
    await remove(...ownerless);
  });

  it('sweeps 1,000 healthy pools with one cloud list, three Kubernetes lists and a small result', async () => {
    const owners = await Promise.all(
      Array.from({ length: 20 }, (_, index) => idleJobSet(`big-${index}`, 'default')),
    );
    const names = Array.from({ length: 1000 }, (_, index) => `healthy-${index}`);
    await Promise.all(
      names.map((name, index) => plant(name, { owner: ownerOf(owners[index % 20]), nodes: false })),
    );
    await eventually(async () => (await rig.status(poolAt('first-live'))).observedGeneration !== undefined);

    const [calls, requests] = [rig.cloud.ledger.calls().length, rig.proxy.requests.length];
    const result = await sweep({ dryRun: true });
    const reads = rig.proxy.requests.slice(requests).filter(({ watch }) => !watch);
    assert.deepEqual(
      rig.cloud.ledger
        .calls()
        .slice(calls)
        .map(({ verb }) => verb),
      ['list'],
    );
    assert.deepEqual(reads.map(({ path }) => /\w+(?=\?)/.exec(path)?.[0]).sort(), [
      'jobsets',
      'nodeclaims',
      'nodes',
    ]);
    assert.equal(result.detail, 'Dry run. Pools: 1000 to adopt, 1 kept.');
    assert.ok(JSON.stringify(result).length < 20_000);

    const whole = await sweep({ dryRun: true, maxVerdicts: 2000 });
    assert.equal(whole.verdicts.length, 1001);
    assert.ok(JSON.stringify(whole).length < 200_000);
    await remove(...names);
  });

  describe('in one sweep', () => {
    const theirs =
      (labels: Record<string, string>, nodes = true) =>
      (name: string) =>
        rig.cloud.seed({ name, labels, nodes });
    const finished = (nodes: boolean) => async (name: string) => {
      const jobSet = await idleJobSet(name);
      await completeJobSet(rig.kube, jobSet);
      await untilState({ type: 'jobSet', name: `${jobSet.metadata.namespace}/${name}` }, 'COMPLETED');
      await plant(name, { owner: ownerOf(jobSet), nodes, state: nodes ? 'running' : 'error' });
    };
    const claimless = (name: string) =>
      plant(name, { owner: { kind: 'NodeClaim', name }, machineType: 'g2-standard-12' });
    const occupied = (jobSetIsLive: boolean) => async (name: string) => {
      await plant(name);
      const jobSet = jobSetIsLive ? await idleJobSet('successor') : undefined;
      await runPod(await nodeOf(name), 'user', {
        labels: jobSet && { 'jobset.sigs.k8s.io/jobset-name': 'successor' },
        metadata: jobSet && { namespace: jobSet.metadata.namespace },
        spec: { containers: [TPU_CONTAINER] },
      });
    };

    type Row = [title: string, arrange: (name: string) => Promise<unknown>, reason: RegExp];
    const ROWS: Record<string, Row[]> = {
      Delete: [
        ['a pool whose JobSet is gone', plant, /JobSet default\/.* is gone/],
        ['a pool with no Nodes', (name) => plant(name, { nodes: false }), /is gone/],
        ['an errored pool with no Nodes', (name) => plant(name, { state: 'error' }), /is gone/],
        ['an errored pool with Nodes', (name) => plant(name, { state: 'error', nodes: true }), /is gone/],
        ["a finished JobSet's pool", finished(true), /has finished/],
        ["a finished JobSet's errored pool", finished(false), /has finished/],
        ["a claim's pool with no claim", claimless, /NodeClaim .* is gone/],
        ["tpu-provisioner's pool, at a second look", theirs(INHERITED), /default\/long-gone is gone/],
        ['a pool named the older way', theirs({ ...MANAGER, ...OLD_NAMING }), /default\/long-gone is gone/],
      ],
      Adopt: [
        [
          'a live pool with no workflow',
          async (name) => plant(name, { owner: ownerOf(await idleJobSet(name)) }),
          /no running workflow/,
        ],
        ['a pool that another JobSet runs on', occupied(true), /successor runs on it/],
      ],
      Keep: [
        ['a deleting pool', (name) => plant(name, { state: 'stopping' }), /already being deleted/],
        ['a pool with no owner reference', theirs(MANAGER), /name no owner/],
        ["somebody else's pool", theirs({ team: 'web' }), /ownership labels/],
        ['the older naming without the manager label', theirs(OLD_NAMING), /ownership labels/],
        ["another cluster's pool", (name) => plant(name, { clusterUid: 'other' }), /another cluster/],
        ['a pool whose Node is marked', markedOnNode, /keep=true/],
        ['a pool that a bare pod uses', occupied(false), /user uses its accelerators/],
      ],
    };
    const rows = Object.entries(ROWS).flatMap(([action, some]) =>
      some.map((row, index) => ({ action, name: `${action.toLowerCase()}-${index}`, row })),
    );

    async function markedOnNode(name: string) {
      await plant(name);
      await rig.kube.patch(nodes, (await nodeOf(name)).metadata, {
        metadata: { labels: { [KEEP]: 'true' } },
      });
    }

    let result: SweepResult;
    before(async () => {
      await Promise.all(rows.map(({ name, row: [, arrange] }) => arrange(name)));
      result = await sweep();
    });

    for (const { action, name, row } of rows) {
      const [title, , reason] = row;
      it(`${action.toLowerCase()}s ${title}`, async () => {
        assertVerdict(result, name, action, reason);
        if (action === 'Delete') return untilCollected(name, reason);
        if (action === 'Keep') assert.equal(await stateOf(poolAt(name)), 'NONE');
        else await eventually(async () => (await rig.status(poolAt(name))).phase === 'Ready');
        assertSpared(name);
      });
    }
  });

  // A case's sweep also meets the other cases' pools, which must be just as safe from it.
  describe('in a race', () => {
    concurrently({
      async 'keeps pools that are being created, however often it sweeps'() {
        const create = rig.cloud.faults.hold({ pool: /^racer/ });
        const jobSet = await rig.submit({ name: 'racer', slices: 2, nodeSelector: { case: 'racer' } });
        const racers = () => rig.cloud.pools(/^racer/).map(({ name }) => name);
        const deadline = Date.now() + 60_000;
        while (racers().length < 2 && Date.now() < deadline) await sweep();
        await sweep();
        create.lift();
        await Promise.all([sweep(), untilRunning(rig.kube, jobSet)]);
        assert.equal(rig.cloud.ledger.lives(/^racer/).length, 2);
        assertSpared(...racers());
      },

      async 'keeps a pool whose JobSet appears between the verdict and the delete'() {
        const read = rig.cloud.faults.hang({ verb: 'get', pool: 'reborn' });
        await plant('reborn');
        assertVerdict(await sweep(), 'reborn', 'Delete', /is gone/);
        await idleJobSet('reborn', 'default');
        read.lift();
        await eventually(async () => (await rig.status(poolAt('reborn'))).phase === 'Ready');
        assertSpared('reborn');
      },

      async 'is held up neither by a slow delete nor by a failing one'() {
        const slow = rig.cloud.faults.hold({ verb: 'delete', pool: 'slow' });
        const failing = rig.cloud.faults.error({ verb: 'delete', pool: 'failing', status: 500 });
        await Promise.all(['failing', 'slow', 'swift'].map((name) => plant(name)));
        await sweep();
        await untilCollected('swift');
        await eventually(() => failing.hits > 0 && rig.cloud.pool('slow')?.state === 'stopping');
        assertVerdict(await sweep(), 'slow', 'Keep', /already being deleted/);
        slow.lift();
        failing.lift();
        await Promise.all([untilCollected('slow'), untilCollected('failing')]);
      },
    });
  });

  describe('when things go wrong or change', () => {
    it("keeps the pools of a cluster that is not the kubeconfig's, even when told to delete them", async () => {
      await plant('theirs', { clusterUid: 'the-other-cluster', nodes: false });
      await rig.cloud.seed({ name: 'theirs-inherited', labels: INHERITED, nodes: false });
      const result = await sweep();
      assertVerdict(result, 'theirs', 'Keep', /another cluster/);
      assertVerdict(result, 'theirs-inherited', 'Keep', /none of its Nodes is in this cluster/);

      const order = { taskQueue: 'poolwright-sandbox', signal: 'adopt', signalArgs: [{ collected: true }] };
      for (const name of ['theirs', 'theirs-inherited']) {
        const { workflowId } = rig.workflow(poolAt(name));
        await rig.temporal.workflow.signalWithStart('nodePool', { workflowId, args: [{ name }], ...order });
      }
      assert.match(await rig.workflow(poolAt('theirs')).result(), /another cluster/);
      await eventually(async () => (await rig.status(poolAt('theirs-inherited'))).phase === 'Held');
      assertSpared('theirs', 'theirs-inherited');
    });

    it('deletes nothing while Kubernetes fails, at whichever point of the sweep', async () => {
      await plant('outage');
      const stop = rig.cloud.ledger.listen(
        (entry) => entry.type === 'call' && entry.verb === 'list' && rig.proxy.fail(),
      );
      const blind = await sweep().finally(stop);
      assertVerdict(blind, 'outage', 'Keep', /could not read its Nodes: .*503/);
      assert.equal(blind.counts.Delete, 0);

      for (const [match, reason] of [
        [/jobsets\?/, /could not read its owner/],
        [/pods\?/, /could not read its pods/],
      ]) {
        rig.proxy.heal();
        rig.proxy.fail({ match });
        assertVerdict(await sweep(), 'outage', 'Keep', reason);
      }

      rig.proxy.heal();
      rig.proxy.fail({ match: /jobsets\/outage/ });
      assertVerdict(await sweep(), 'outage', 'Delete', /is gone/);
      await eventually(async () => assert.match(String((await rig.status(poolAt('outage'))).error), /503/));
      assertSpared('outage');
      rig.proxy.heal();
      await untilCollected('outage');
    });

    it('sweeps when a worker starts, by its settings, and keeps a pool younger than GC_GRACE', async () => {
      await plant('young', { age: 60_000 });
      await plant('grown');
      await rig.restartWorker({ GC_GRACE: '1h', GC_INTERVAL: '2000h', GC_DRY_RUN: 'false' });
      assertVerdict(await scheduledResult(2), 'young', 'Keep', /younger than GC_GRACE/);
      await untilCollected('grown');
      assertSpared('young');

      const { spec, policies, action } = await schedule().describe();
      assert.deepEqual(
        spec.intervals?.map(({ every }) => every),
        [2000 * 3_600_000],
      );
      assert.deepEqual(policies, { overlap: 'SKIP', catchupWindow: 10_000, pauseOnFailure: false });
      assert.equal(action.workflowExecutionTimeout, 65 * 60_000);
      await remove('young');
    });

    it('obeys a new GC_DRY_RUN in a run that was scheduled before it was set', async () => {
      await rig.killWorkers();
      await plant('reprieved');
      await schedule().trigger();
      await rig.startWorker();
      assert.equal((await scheduledResult(3)).dryRun, true);
      await consistently(() => assertSpared('reprieved'), { duration: 1000 });
      await remove('reprieved');
    });

    it('keeps every JobSet pool while the JobSet CRD is missing', async () => {
      const definition = await rig.kube.get(definitions, { name: 'jobsets.jobset.x-k8s.io' });
      await rig.kube.delete(definitions, definition?.metadata ?? assert.fail('No CRD'));
      await eventually(async () => !(await rig.kube.get(definitions, { name: 'jobsets.jobset.x-k8s.io' })));
      await plant('no-crd');
      assertVerdict(await sweep(), 'no-crd', 'Keep', /could not read its owner: .*404/);
      assertSpared('no-crd');
    });
  });
});
