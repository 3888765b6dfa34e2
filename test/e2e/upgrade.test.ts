// From the real released worker to today's, back again, and forward once more, all in one cluster.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import proto from '@temporalio/proto';
import { clusterRuns, firstEvent, latestRun } from '../../activities/runs.ts';
import { WORKLOAD_KINDS } from '../../domain/owner.ts';
import { ownershipLabels } from '../../domain/ownership.ts';
import { parseSettings } from '../../domain/settings/parse.ts';
import { nodeClaims, nodes, pods, resource } from '../../kubernetes/resources.ts';
import { RELEASE } from '../../sandbox/chart-identity.ts';
import { failingRuns } from '../../starters/failing-runs.ts';
import { FORMAT } from '../../workflows/format.ts';
import { capacityAt, drainAt, poolAt } from '../../workflows/ids.ts';
import { capacityKit } from '../support/capacity.ts';
import { claimSteps, classClaim, poolClass } from '../support/claims.ts';
import {
  completeJobSet,
  consistently,
  deleteJobSet,
  eventually,
  restartJobSet,
  useSandbox,
} from '../support/index.ts';
import { jobSetSteps, NO_COLLECTOR } from '../support/job-set-steps.ts';
import { releasedCli } from '../support/release.ts';
import { temporalCli } from '../support/temporal-cli.ts';
import { startTemporalProxy, type Call } from '../support/temporal-proxy.ts';

const { StartWorkflowExecutionRequest } = proto.temporal.api.workflowservice.v1;
const configMaps = resource('v1', 'ConfigMap', 'configmaps');
const HOST = 'ct6e-standard-4t';
const FALLING_BACK = { capacity: 'spot,on-demand', zones: 'a' };
const DEADLINE = '2200-01-01T00:00:00Z';

describe('an upgrade from the release', () => {
  const rig = useSandbox({
    worker: false,
    env: { ...NO_COLLECTOR, OFFERING_COOLDOWN: '30m', POOL_UNUSED_TIMEOUT: '8s' },
  });
  const kit = capacityKit(rig);
  const steps = jobSetSteps(rig);
  const claims = claimSteps(rig);
  const { until, untilPhase } = steps;
  const settings = () => parseSettings(rig.env ?? {});
  const runs = () => clusterRuns(rig.temporal, settings());
  const capacity = async () => (await latestRun(rig.temporal, rig.workflow(capacityAt).workflowId))!;
  const startReleased = async () => rig.sandbox.startWorker({ env: rig.env, cli: await releasedCli() });
  const writes = () => rig.cloud.ledger.calls({ verb: ['create', 'update', 'delete'] });

  const startManual = (name: string, workflowId = rig.workflow(poolAt(name)).workflowId) =>
    rig.temporal.workflow.start('nodePool', {
      workflowId,
      taskQueue: settings().taskQueue,
      args: [{ name, accelerator: 'tpu-v6e-slice', topology: '2x2', ttl: '1h' }],
    });

  /** Every pool write so far, and every pod and Node that there is. */
  const world = async () => ({
    writes: writes().map(({ verb, pool }) => `${verb} ${pool}`),
    objects: [...(await rig.kube.list(pods)), ...(await rig.kube.list(nodes))]
      .map(({ metadata }) => `${metadata.name} ${metadata.uid}`)
      .sort(),
  });

  // Each case has the released worker bring something about. What it returns checks the same under today's
  // worker, during the pause, and returns the step that finishes it after the pause.
  type Case = (name: string) => Promise<() => Promise<() => Promise<unknown>>>;
  const cases: Record<string, Case> = {
    async running(name) {
      const jobSet = await kit.running(kit.submit(name, HOST));
      return async () => {
        await untilPhase(poolAt(kit.poolOf(name)), 'Ready');
        return () => steps.finish(jobSet, 1);
      };
    },

    async warm(name) {
      await kit.leaveWarm(name, HOST);
      return async () => {
        await untilPhase(poolAt(kit.poolOf(name)), 'Warm');
        return async () => {
          const next = await kit.running(kit.submit(`next-${name}`, HOST, { lane: name }));
          // A JobSet that ends before the pool has followed it leaves the pool warm.
          await untilPhase(poolAt(kit.poolOf(name)), 'Ready');
          await completeJobSet(rig.kube, next);
          await kit.untilGone(name);
          assert.deepEqual(kit.creates(`next-${name}`), []);
        };
      };
    },

    async creating(name) {
      const hold = rig.cloud.faults.hold({ pool: new RegExp(`^${name}-`) });
      const jobSet = await kit.submit(name, HOST);
      await rig.untilEvent(jobSet, 'NodePoolCreationStarted');
      return async () => {
        await untilPhase(poolAt(kit.poolOf(name)), 'Creating');
        return async () => {
          hold.lift();
          await kit.running(jobSet);
          await steps.finish(jobSet, 1);
        };
      };
    },

    async unusable(name) {
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'missing' } }];
      const jobSet = await kit.submit(name, HOST, { podSpec: { volumes } });
      await rig.untilEvent(jobSet, 'NodePoolCreationFailed', /Ready and empty/);
      await kit.untilGone(name);
      await steps.untilEnded(poolAt(kit.poolOf(name)));
      return async () => async () => {
        await restartJobSet(rig.kube, jobSet);
        await consistently(() => steps.assertCreated(name, 1), { duration: 5000 });
        await deleteJobSet(rig.kube, jobSet);
      };
    },

    async cooled(name) {
      rig.cloud.faults.failOperation({ pool: new RegExp(`^${name}-`), times: 1 });
      const jobSet = await kit.running(kit.submit(name, 'ct5lp-hightpu-4t', FALLING_BACK));
      const [before] = (await kit.ledger()).coolDowns;
      return async () => {
        const [after, ...others] = (await kit.ledger()).coolDowns;
        assert.deepEqual([after.offering, after.cause, others], [before.offering, 'Stockout', []]);
        // The release dated it from the task that read the news, and the history dates the news.
        assert.ok(after.until <= before.until && after.until > before.until - 60_000);
        return async () => {
          const next = await kit.running(kit.submit(`next-${name}`, 'ct5lp-hightpu-4t', FALLING_BACK));
          assert.deepEqual(kit.trail(`next-${name}`), ['on-demand a']);
          await Promise.all([steps.finish(jobSet, 2), steps.finish(next, 1)]);
        };
      };
    },

    async held(name) {
      const pool = await startManual(name);
      const [node] = await steps.untilSchedulable(name);
      const pod = await steps.bindPod(name, node.metadata.name, { 'google.com/tpu': 4 });
      await pool.signal('release');
      await untilPhase(poolAt(name), 'Held');
      return async () => {
        await untilPhase(poolAt(name), 'Held');
        return async () => {
          await rig.kube.delete(pods, pod.metadata);
          await steps.untilEnded(poolAt(name));
          assert.equal(rig.cloud.pool(name), undefined);
        };
      };
    },

    async indirect(name) {
      await startManual(name, `any-${name}`);
      await steps.untilSchedulable(name);
      return async () => {
        await untilPhase(poolAt(name), 'Ready');
        const parent = rig.temporal.workflow.getHandle(`any-${name}`);
        assert.equal((await parent.describe()).status.name, 'RUNNING');
        return async () => {
          await parent.signal('release');
          await parent.result();
          assert.equal(rig.cloud.pool(name), undefined);
        };
      };
    },

    async claim(name) {
      const { claim, node } = await claims.launch(classClaim(name));
      return async () => {
        assert.equal((await claims.untilReady(claim)).node.metadata.uid, node.metadata.uid);
        return async () => {
          await claims.remove(nodeClaims, claim);
          await claims.untilReleased(claim, node);
        };
      };
    },

    async drain(name) {
      const { claim, node } = await claims.launch(classClaim(name));
      await claims.protect(await claims.runPod(node, name));
      await claims.remove(nodeClaims, claim);
      const drain = drainAt(node.metadata.name);
      await untilPhase(drain, 'Blocked');
      return async () => {
        await until(async () => assert.equal((await rig.status(drain)).deadline, Date.parse(DEADLINE)));
        return async () => {
          await rig.workflow(drain).signal('deadline', new Date().toISOString());
          await claims.untilReleased(claim, node);
        };
      };
    },
  };

  const bringAbout = (round: number) =>
    Promise.all(Object.entries(cases).map(([name, start]) => start(`${name}${round}`)));

  /** The last case, since it stops creates. */
  async function pauseWithWaitingPool(name: string): ReturnType<Case> {
    await rig.workflow(capacityAt).signal('pause');
    await until(async () => (await kit.ledger()).paused);
    const pool = await startManual(name);
    await untilPhase(poolAt(name), 'Waiting');
    const { startTime } = await pool.describe();
    return async () => {
      assert.match((await untilPhase(poolAt(name), 'Waiting')).detail, /operator/);
      return async () => {
        const { owner } = await untilPhase(poolAt(name), 'Ready');
        const lifespan = (owner as { expiresAt: number }).expiresAt - startTime.getTime();
        assert.ok(Math.abs(lifespan - 3600_000) < 8000, 'Its time to live counts from the first start');
        await rig.workflow(poolAt(name)).signal('release');
        await steps.untilEnded(poolAt(name));
        assert.equal(rig.cloud.pool(name), undefined);
      };
    };
  }

  /** While no worker runs, so that only the old run's history knows of it. */
  async function sendDeadline() {
    const [drain] = (await runs()).filter(({ type }) => type === 'drain');
    await rig.temporal.workflow.getHandle(drain.workflowId).signal('deadline', DEADLINE);
  }

  /** Checks that the upgrade has changed nothing, then lifts the pause and finishes every case. */
  async function finish(checks: Awaited<ReturnType<Case>>[], before: object) {
    await until(async () => (await capacity()).format === FORMAT);
    await until(async () => {
      const stored = await rig.kube.get(configMaps, { namespace: RELEASE, name: 'poolwright' });
      assert.equal((stored as { data?: { paused?: string } }).data?.paused, 'true');
      assert.equal((await kit.ledger()).paused, true);
    });
    const endings = await Promise.all(checks.map((check) => check()));
    await consistently(async () => assert.deepEqual(await world(), before), { interval: 1000 });
    assert.deepEqual(await failingRuns(rig.temporal, settings()), { failing: [], unchecked: undefined });
    await rig.workflow(capacityAt).signal('resume');
    await Promise.all(endings.map((end) => end()));
    await rig.workflow(capacityAt).signal('clearCoolDowns');
  }

  /** Each of these runs was ended once, for a run that names it. */
  async function assertReplacedOnce(old: Awaited<ReturnType<typeof runs>>) {
    for (const { workflowId, runId } of old.filter(
      ({ type }) => !['nodeClassTermination', 'collectGarbage'].includes(type),
    )) {
      const { info } = (await latestRun(rig.temporal, workflowId))!;
      const first = await firstEvent(rig.temporal, { workflowId, runId: info.firstRunId! });
      const [, carried] = first.workflowExecutionStartedEventAttributes!.input!.payloads!;
      assert.deepEqual(JSON.parse(Buffer.from(carried.data!).toString()), {
        format: FORMAT,
        predecessor: runId,
      });
    }
  }

  before(async () => {
    await claims.create(poolClass('default'));
    await startReleased();
  });

  it('carries everything over in a rolling update, in which the old worker serves to its end', async () => {
    const old = rig.worker;
    const checks = await bringAbout(1);
    const { firstRunId } = (await capacity()).info;
    const replicas = await Promise.all([rig.startWorker(), rig.startWorker()]);

    checks.push(await cases.running('overlap'), await pauseWithWaitingPool('waiting1'));
    const { pollers } = await rig.temporal.workflowService.describeTaskQueue({
      namespace: 'default',
      taskQueue: { name: settings().taskQueue },
    });
    assert.deepEqual(
      pollers.map(({ identity }) => parseInt(identity ?? '')),
      [old.pid],
    );
    assert.equal((await capacity()).info.firstRunId, firstRunId);

    const before = await world();
    await old.stop();
    await sendDeadline();
    const oldRuns = await runs();
    await until(async () => (await capacity()).format === FORMAT);
    await assertReplacedOnce(oldRuns);
    await finish(checks, before);
    for (const replica of replicas) assert.match(replica.logs(), /Worker started/);
    assert.deepEqual(rig.cloud.pools(), []);
  });

  it('keeps the pools in a rollback by the steps of docs/upgrading.md', async () => {
    const [running, claim] = await Promise.all([
      cases.running('back'),
      cases.claim('backclaim'),
      startManual('manual'),
    ]);
    await steps.untilSchedulable('manual');
    const before = await world();

    const stopWorkers = () => Promise.all(rig.sandbox.workers.map((worker) => worker.stop()));
    // An operator who skips the steps loses no pool either.
    await stopWorkers();
    await startReleased();
    await consistently(async () => assert.deepEqual(await world(), before), { interval: 1000 });

    await stopWorkers();
    const temporal = temporalCli(rig);
    const { taskQueue } = settings();
    const query = `ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
    await temporal('workflow terminate --yes --reason rollback --query', query);
    await until(async () => (await runs()).length === 0);
    const target = `--type capacity --workflow-id ${rig.workflow(capacityAt).workflowId} --task-queue ${taskQueue}`;
    await temporal(`workflow signal-with-start ${target} --input {} --signal-name pause`);
    await startReleased();
    assert.equal((await kit.ledger()).paused, true);
    await rig.workflow(capacityAt).signal('resume');

    const endings = await Promise.all([running(), claim(), untilPhase(poolAt('manual'), 'Ready')]);
    await consistently(async () => assert.deepEqual(await world(), before), { interval: 1000 });
    await rig.workflow(poolAt('manual')).signal('release');
    await Promise.all([endings[0](), endings[1]()]);
    await until(() => assert.deepEqual(rig.cloud.pools(), []));
  });

  it('labels the pool of another kind so that the release, after a rollback, does not take it for its own', async () => {
    const released = await import(join(await releasedCli(), '../../domain/ownership.js'));
    const owned = WORKLOAD_KINDS.filter((kind) => {
      const stamp = { clusterUid: 'here', now: Date.now(), group: 'train-0' };
      const labels = ownershipLabels({ kind, namespace: 'team', name: 'train', uid: 'uid' }, stamp);
      return released.ownershipOf({ name: 'train-b051a', labels }, 'here').ours;
    });
    assert.deepEqual(owned, ['JobSet']);
  });

  /** Starts a worker, and kills it as soon as the first call that `isStep` has taken effect. No other step does. */
  async function killAfter(isStep: (call: Call) => boolean) {
    let reached = false;
    let done = false;
    const proxy = await startTemporalProxy(rig.sandbox.env.TEMPORAL_ADDRESS, (call) => {
      if (isProbe(call)) {
        // Every worker waits a probe out, and here it is certain that no old one is left.
        const probe = StartWorkflowExecutionRequest.decode(call.message);
        probe.workflowExecutionTimeout = { nanos: 2e8 };
        call.message = StartWorkflowExecutionRequest.encode(probe).finish();
      }
      if (!isStep(call)) return 'pass';
      if (reached) return 'hold';
      reached = true;
      return () => (done = true);
    });
    const worker = await rig.startWorker({ TEMPORAL_ADDRESS: proxy.address }, { waitUntilReady: false });
    await eventually(() => done, { interval: 20 }).finally(() => worker.kill().then(proxy.stop));
  }

  const isProbe = ({ method, message }: Call) =>
    method === 'StartWorkflowExecution' && Buffer.from(message).includes('UpgradeProbe');

  it('carries everything over when the old worker stops first, and the new one is killed at each step', async () => {
    const checks = [...(await bringAbout(2)), await pauseWithWaitingPool('waiting2')];
    const before = await world();
    await rig.killWorkers();
    await sendDeadline();
    const oldRuns = await runs();

    await killAfter(isProbe);
    let kills = 0;
    while ((await capacity()).format < FORMAT) {
      await killAfter((call) => /^(Start|Terminate|Signal)/.test(call.method) && !isProbe(call));
      assert.ok(++kills <= oldRuns.length, 'Each worker gets one step further');
    }
    assert.equal(kills, oldRuns.length);
    await assertReplacedOnce(oldRuns);
    // The new runs are in the middle of reading the old ones.
    await killAfter(({ method }) => method === 'RespondActivityTaskCompleted');

    await rig.startWorker();
    await finish(checks, before);
    assert.deepEqual(rig.cloud.pools(), []);
  });
});
