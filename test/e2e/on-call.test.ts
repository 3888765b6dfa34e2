import assert from 'node:assert/strict';
import { configMaps } from '../../activities/capacity/config-maps.ts';
import type { JobSet } from '../../domain/kubernetes.ts';
import { jobSets, nodeClaims, nodes, pods } from '../../kubernetes/resources.ts';
import { RELEASE } from '../../sandbox/chart-identity.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { claimAt, collectorScheduleId, poolAt } from '../../workflows/ids.ts';
import { budgets, claimSteps, classClaim, poolClass } from '../support/claims.ts';
import { poolwright } from '../support/cli.ts';
import {
  completeJobSet,
  concurrently,
  consistently,
  deleteJobSet,
  podsOf,
  useSandbox,
  type Rig,
} from '../support/index.ts';
import { firstPoolOf, jobSetSteps, NO_COLLECTOR, poolsOf } from '../support/job-set-steps.ts';
import { temporalCli } from '../support/temporal-cli.ts';

const SLICE = { topology: '2x4', maxRestarts: 100 };
const SPOT = {
  annotations: { 'poolwright.dev/capacity': 'spot,on-demand' },
  tolerations: [{ key: 'cloud.google.com/gke-spot', operator: 'Exists' }],
};
const KEEP = 'poolwright.dev/keep';

function onCallSteps(rig: Rig) {
  const steps = jobSetSteps(rig);
  const { until } = steps;
  async function cli(...args: string[]) {
    const { code, stdout, stderr } = await poolwright(rig.env, ...args);
    assert.equal(code, 0, stderr);
    return stdout;
  }
  async function refused(pattern: RegExp, ...args: string[]) {
    const { code, stderr } = await poolwright(rig.env, ...args);
    assert.match(stderr, pattern);
    assert.equal(code, 1);
  }
  /** Runs a slice of two hosts, and waits until its pool has seen both. */
  async function runSlice(name: string, options: Omit<JobSetOptions, 'name'> = {}) {
    const jobSet = await steps.submit(name, { ...SLICE, ...options });
    const running = await steps.untilRuns(jobSet);
    const [{ name: pool, nodes: hosts }] = rig.cloud.pools(poolsOf(name));
    await until(async () => {
      const { memo } = await rig.workflow(poolAt(pool)).describe();
      const spans = memo?.usage as { state: string; provisional?: boolean }[];
      // Pods can run before the create is seen to end, and until then a missing host may only be late.
      return spans.some(({ state, provisional }) => state === 'busy' && !provisional);
    });
    return { jobSet, running, pool, hosts };
  }
  const untilSays = (pool: string, sentence: RegExp) =>
    until(async () => assert.match((await rig.status(poolAt(pool))).detail, sentence));
  const stays = (name: string, duration = 4000) =>
    consistently(() => assert.deepEqual(steps.deletes(name), []), { duration });
  async function untilReplaced(jobSet: JobSet, lives = 2) {
    await until(
      () => rig.cloud.ledger.lives(poolsOf(jobSet.metadata.name)).at(lives - 1)?.readyAt !== undefined,
    );
    await steps.untilRuns(jobSet);
  }
  const json = async (...args: string[]) => JSON.parse(await cli(...args, '-o', 'json'));
  return { ...steps, cli, json, refused, runSlice, untilSays, stays, untilReplaced };
}

describe('the person on call', () => {
  const rig = useSandbox({
    env: { ...NO_COLLECTOR, INTERRUPTION_REPLACE_AFTER: '3s', CLOUD_CALL_TIMEOUT: '3s' },
  });
  const steps = onCallSteps(rig);
  const {
    cli,
    json,
    refused,
    runSlice,
    untilSays,
    stays,
    untilReplaced,
    until,
    untilEvent,
    finish,
    untilNoPool,
  } = steps;
  const claims = claimSteps(rig);
  const temporal = temporalCli(rig);
  const update = (pool: string, name: string) =>
    temporal(`workflow update execute --workflow-id sandbox/nodePool/${pool} --name ${name}`);
  const annotate = ({ metadata }: JobSet, value: string) =>
    rig.kube.patch(jobSets, metadata, { metadata: { annotations: { 'poolwright.dev/replace': value } } });
  const annotationsOf = async ({ metadata }: JobSet) =>
    (await rig.kube.get(jobSets, metadata))?.metadata.annotations ?? {};
  before(() => claims.create(poolClass('default')));

  describe('is told of broken hosts, and nothing is deleted', () => {
    const told = (how: 'not-ready' | 'missing' | 'chips', words: string) => async () => {
      const { jobSet, pool, hosts } = await runSlice(how);
      const mend = await rig.cloud.breakHost(hosts[1], how);
      const problem = `${hosts[1]} ${words}`;
      assert.equal((await untilEvent(jobSet, 'NodePoolDegraded', new RegExp(problem))).type, 'Warning');
      await until(
        async () => (await annotationsOf(jobSet))['poolwright.dev/status']?.includes(problem) ?? false,
      );
      await until(async () => {
        const { pools } = await json('status', '--stuck', '--owner', `jobset/${how}`);
        assert.deepEqual(
          pools.map(({ phase, degraded }: Record<string, string>) => [phase, degraded]),
          [['Ready', problem]],
        );
      });
      assert.match(
        await cli('explain', `node/${hosts[0]}`),
        new RegExp(`host of pool ${pool}.*Degraded since .*${problem}`, 's'),
      );
      assert.match(
        await (await fetch(rig.worker.metricsUrl)).text(),
        /^poolwright_pools_degraded\{capacity="on-demand"\} [1-9]/m,
      );

      await mend();
      await untilEvent(jobSet, 'NodePoolRecovered');
      assert.deepEqual(steps.deletes(how), []);
      await finish(jobSet, 1);
      assert.equal((await rig.events(jobSet, 'NodePoolDegraded')).length, 1);
    };
    concurrently({
      'a host that is not Ready': told('not-ready', 'is not Ready'),
      'a host that is missing': told('missing', 'is missing'),
      'a host that has lost a chip': told('chips', 'offers 3 of 4 chips'),
      async "a claim's host"() {
        const { claim, node } = await claims.launch(classClaim('ailing'));
        const mend = await rig.cloud.breakHost(node.metadata.name);
        await rig.untilEvent(claim, 'NodePoolDegraded', new RegExp(node.metadata.name));
        await until(async () => assert.match((await rig.status(claimAt('ailing'))).detail, /degraded/));
        await refused(/no controller would write its claim again/, 'replace', 'ailing', '--yes');
        await mend();
        assert.match(await cli('delete', 'ailing', '--yes'), /claim is deleted and drained/);
        await claims.untilReleased(claim, node);
      },
    });
  });

  describe('replaces and deletes', () => {
    concurrently(
      {
        async 'a pool, after showing what runs there, and gives its pods their grace'() {
          const { jobSet, running, pool } = await runSlice('tired', { shutdownSeconds: 4 });
          await refused(new RegExp(`default/${running[0].metadata.name}.*Add --yes`, 's'), 'replace', pool);
          await stays('tired', 1000);
          await cli('replace', pool, '--yes');
          const { metadata } = await until(async () => {
            const pod = await rig.kube.get(pods, running[0].metadata);
            return pod?.metadata.deletionTimestamp ? pod : false;
          });
          const toldAt =
            Date.parse(metadata.deletionTimestamp!) - metadata.deletionGracePeriodSeconds! * 1000;
          await untilReplaced(jobSet);
          assert.ok(steps.deletes('tired')[0].at >= toldAt + 4000);
          await untilEvent(jobSet, 'NodePoolDeletionSucceeded', /an operator asked for a replacement/);
          await finish(jobSet, 2);
        },

        async 'a warm pool, with the temporal CLI, whose other updates are refused with the reason'() {
          const { jobSet, pool } = await runSlice('spare', {
            annotations: { 'poolwright.dev/keep-warm': '1h' },
          });
          await assert.rejects(
            update(pool, 'release'),
            /serves JobSet default\/spare, and only a pool started by hand/,
          );
          await temporal(`workflow signal --workflow-id sandbox/nodePool/${pool} --name release`);
          await untilEvent(jobSet, 'NodePoolRequestFailed', /Cannot release/);
          await completeJobSet(rig.kube, jobSet);
          await untilEvent(jobSet, 'NodePoolWarm');
          await assert.rejects(update(pool, 'replace'), /is finished, so no pool would take its place/);
          assert.match(await update(pool, 'delete'), /Then it is deleted/);
          await untilNoPool('spare');
        },

        async "no pool that is somebody else's, or that does not exist"() {
          await rig.cloud.seed({ name: 'theirs', labels: { case: 'theirs' } });
          for (const command of [
            ['delete', 'theirs', '-y'],
            ['keep', 'theirs'],
            ['explain', 'pool/none'],
          ])
            await refused(/has no pool of ours named/, ...command);
          assert.match(await cli('explain', `node/${rig.cloud.pool('theirs')!.nodes[0]}`), /leave it alone/);
          assert.deepEqual(rig.cloud.ledger.calls({ pool: 'theirs', verb: 'delete' }), []);
        },

        async 'nothing against a budget'() {
          const { jobSet, pool } = await runSlice('guarded', { namespace: await rig.namespace() });
          const budget = await rig.kube.create(budgets, {
            metadata: { name: 'all', namespace: jobSet.metadata.namespace },
            spec: { minAvailable: 2, selector: {} },
          });
          await until(async () => (await claims.read(budgets, budget)).status?.currentHealthy === 2);
          await cli('delete', pool, '--yes');
          await untilEvent(jobSet, 'FailedDraining', /PodDisruptionBudget/);
          await stays('guarded');
          await claims.remove(budgets, budget);
          await untilReplaced(jobSet);
          await finish(jobSet, 2);
        },

        async "a researcher's own slice, once, by annotation"() {
          const [mine, other] = await Promise.all([runSlice('mine'), runSlice('other')]);
          await annotate(mine.jobSet, `${mine.hosts[0]},${other.pool}`);
          await untilEvent(mine.jobSet, 'NodePoolRequestFailed', new RegExp(`and not "${other.pool}"`));
          await untilReplaced(mine.jobSet);
          assert.equal((await annotationsOf(mine.jobSet))['poolwright.dev/replace'], undefined);
          await annotate(mine.jobSet, mine.pool);
          await untilEvent(mine.jobSet, 'NodePoolRequestFailed', /replaced lately/);
          await Promise.all([finish(mine.jobSet, 2), finish(other.jobSet, 1)]);
        },

        async 'no pool for a replacement that a pause forbids, by request or after a preemption'() {
          const namespace = await rig.namespace();
          const { jobSet, pool } = await runSlice('preempted', { ...SPOT, namespace });
          await cli('pause', '-n', namespace, '--reason', 'budget review', '--by', 'finance');
          await refused(
            /no replacement could be made: .*\(by finance: budget review\)/,
            'replace',
            pool,
            '--yes',
          );
          await rig.cloud.preempt(pool, { noticeMs: 500, recoverAfterMs: 10_000 });
          await untilEvent(jobSet, 'NodePoolDegraded');
          await untilEvent(jobSet, 'NodePoolRecovered');
          await steps.untilRuns(jobSet);
          await cli('resume', '-n', namespace);
          await finish(jobSet, 1);
        },
      },
      { atOnce: 3 },
    );
  });

  describe('pauses and protects', () => {
    it('closes a zone for a time: others are used, and a workload with no other waits', async () => {
      await refused(/us-east9-z is not a zone/, 'pause', '--zone', 'us-east9-z');
      await refused(/for is not valid/, 'pause', '--for', 'soon');
      const { paused, pauses } = await json('pause', '--zone', 'us-east5-b', '--for', '15s');
      assert.deepEqual([paused, pauses.length], [false, 1]);
      const zones = (list: string) => ({ annotations: { 'poolwright.dev/zones': list } });
      const [bound, free] = await Promise.all([
        steps.submit('bound', zones('us-east5-b')),
        steps.submit('free', { ...zones('us-east5-b,us-east5-c'), slices: 2 }),
      ]);
      await untilEvent(bound, 'ProvisioningPaused', /for zone us-east5-b until 20/);
      await Promise.all([steps.untilRuns(free), steps.untilRuns(bound)]);
      assert.deepEqual(
        rig.cloud.pools(poolsOf('free')).map(({ zone }) => zone),
        ['us-east5-c', 'us-east5-c'],
      );
      assert.ok(steps.creates('bound')[0].at >= Date.parse(pauses[0].until));
      await Promise.all([finish(bound, 1), finish(free, 2)]);
    });

    it('freezes deletes and keeps pools, through new Nodes and a lost database, until each is undone', async () => {
      const [frozen, kept, labelled, unwanted] = await Promise.all(
        ['frozen', 'kept', 'labelled', 'unwanted'].map((name) => runSlice(name)),
      );
      const label = (name: string, value: string | null) =>
        rig.kube.patch(nodes, { name }, { metadata: { labels: { [KEEP]: value } } });
      const stored = async () =>
        (await rig.kube.get(configMaps, { namespace: RELEASE, name: 'poolwright' }))?.data ?? {};
      await label(labelled.hosts[0], 'true');
      await cli('keep', kept.pool, '--reason', 'evidence');
      await refused(/protected until `poolwright keep --undo`.*evidence/, 'delete', kept.pool, '--yes');
      await cli('pause', '--deletes', '--reason', 'incident', '--by', 'on-call');
      assert.match(await cli('pause'), /^Creates and automatic deletes are paused/);
      await until(async () => `keep.${labelled.pool}` in (await stored()));

      await Promise.all(
        [frozen, kept, labelled, unwanted].map(({ jobSet }) => deleteJobSet(rig.kube, jobSet)),
      );
      await untilSays(frozen.pool, /because creates and automatic deletes are paused .*incident/);
      await cli('delete', unwanted.pool, '--yes');
      await untilNoPool('unwanted');

      for (const { pool } of [kept, labelled]) await rig.cloud.removeNodes(pool);
      await rig.sandbox.restartTemporal({ loseDatabase: true });
      for (const { pool } of [kept, labelled]) await rig.cloud.restoreNodes(pool);
      // The Schedule is the last thing that the worker puts back.
      await until(() => rig.temporal.schedule.getHandle(collectorScheduleId('sandbox')).describe());
      await until(async () => (await json('status')).pauses?.[0]?.reason === 'incident');
      const table = await cli('status');
      assert.match(table, new RegExp(`^${kept.pool} .* Kept,NoWorkflow$`, 'm'));
      assert.match(table, /The collector only makes dry runs/);
      assert.match(await cli('gc'), new RegExp(`^${frozen.pool} .* Keep .*deletes are paused`, 'm'));

      await cli('resume');
      await cli('gc');
      await untilNoPool('frozen');
      assert.deepEqual([...steps.deletes('kept'), ...steps.deletes('labelled')], []);

      await cli('keep', '--undo', kept.pool);
      const heir = (await steps.nodesIn(labelled.pool)).find(({ metadata }) => metadata.labels?.[KEEP]);
      await label(heir!.metadata.name, null);
      await until(async () => !(`keep.${labelled.pool}` in (await stored())));
      await cli('gc');
      await Promise.all([untilNoPool('kept'), untilNoPool('labelled')]);
    });

    it('is answered by a pool whose history is due to start again', async () => {
      const { jobSet, pool } = await runSlice('long');
      const workflow = rig.workflow(poolAt(pool));
      const { runId } = await workflow.describe();
      await rig.killWorkers();
      for (let count = 0; count < 500; count++) await workflow.signal('adopt');
      await Promise.all([
        assert.rejects(workflow.executeUpdate('release'), ({ cause }: { cause: Error }) =>
          cause.message.includes('only a pool started by hand'),
        ),
        rig.startWorker(),
      ]);
      await until(async () => (await workflow.describe()).runId !== runId);
      await steps.finish(jobSet, 1);
    });

    it('sees a pool whose workflow has ended, filters the list, and is told of a paused collector', async () => {
      const [{ jobSet, pool }, beside] = await Promise.all([
        runSlice('orphan', { namespace: await rig.namespace() }),
        runSlice('beside'),
      ]);
      await rig.temporal.schedule.getHandle(collectorScheduleId('sandbox')).pause('migration');
      await rig.workflow(poolAt(pool)).terminate();
      const names = async (...filter: string[]) =>
        (await json('status', ...filter)).pools.map(({ name }: { name: string }) => name);
      await until(async () => assert.deepEqual(await names('--stuck'), [pool]));
      assert.deepEqual(await names('-n', 'default', '--phase', 'ready,warm'), [beside.pool]);
      assert.match(
        await cli('status', '--phase', 'Waiting'),
        /No pool in cluster sandbox matches.*collector is paused \(migration\)/s,
      );
      await refused(/--phase is "Broken"/, 'status', '--phase', 'Broken');
      assert.match(
        await cli('explain', `pool/${pool}`),
        /No workflow runs for it.*Pods that use its accelerators: case-\d+\/orphan/s,
      );

      const outage = rig.cloud.faults.error({ verb: 'list', status: 403 });
      assert.match(await cli('status').finally(outage.lift), /cloud could not be asked/);
      await cli('replace', pool, '--yes');
      await untilReplaced(jobSet);
      await Promise.all([finish(jobSet, 2), finish(beside.jobSet, 1)]);
    });
  });

  describe('with NODE_REPAIR_AFTER set', () => {
    before(() => rig.restartWorker({ NODE_REPAIR_AFTER: '4s' }));

    it("replaces a slice that stays broken, once the cloud's own repair has ended, and then backs off", async () => {
      const { jobSet, pool, hosts } = await runSlice('broken', {
        podSpec: { terminationGracePeriodSeconds: 3 },
      });
      const repair = rig.cloud.startRepair(hosts[0]);
      await rig.cloud.breakHost(hosts[0]);
      await untilSays(pool, /not replaced, because the cloud is already working on its hosts/);
      assert.equal((await rig.status(poolAt(pool))).phase, 'Ready');
      await stays('broken');
      repair();
      await untilEvent(
        jobSet,
        'NodePoolDeletionSucceeded',
        new RegExp(`stayed degraded: ${hosts[0]} is not Ready`),
      );
      await untilReplaced(jobSet);

      await rig.cloud.breakHost(rig.cloud.pool(firstPoolOf('broken'))!.nodes[0]);
      await untilReplaced(jobSet, 3);
      const [first, second] = steps.deletes('broken');
      assert.ok(second.at - first.at >= 8000);
      await finish(jobSet, 3);
    });

    it('replaces none while many pools fail at once', async () => {
      const slices = await Promise.all(['one', 'two', 'three'].map((name) => runSlice(name)));
      const mends = await Promise.all(slices.map(({ hosts }) => rig.cloud.breakHost(hosts[0], 'chips')));
      for (const { pool } of slices) await untilSays(pool, /3 of 3 pools are degraded at once/);
      await Promise.all(mends.map((mend) => mend()));
      for (const { jobSet, running } of slices) {
        await untilEvent(jobSet, 'NodePoolRecovered');
        const uids = (some: typeof running) => some.map(({ metadata }) => metadata.uid).sort();
        assert.deepEqual(uids(await podsOf(rig.kube, jobSet)), uids(running));
        await finish(jobSet, 1);
      }
    });

    it('deletes the claim of a broken host, when a controller will write another', async () => {
      const { claim, node } = await claims.launch(classClaim('made'));
      await rig.kube.patch(nodeClaims, claim.metadata, {
        metadata: { labels: { 'kaito.sh/workspace': 'chat' } },
      });
      await rig.cloud.breakHost(node.metadata.name);
      await claims.untilReleased(claim, node);
      await rig.untilEvent(claim, 'NodePoolEvicting', /stayed degraded/);
    });
  });
});
