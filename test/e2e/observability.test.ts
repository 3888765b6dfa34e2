import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { nodeClaims } from '../../kubernetes/resources.ts';
import { packagePath } from '../../sandbox/paths.ts';
import type { WorkerProcess } from '../../sandbox/worker-process.ts';
import { poolAt } from '../../workflows/ids.ts';
import { claimSteps, classClaim, poolClass, SPOT } from '../support/claims.ts';
import { eventually, untilRunning, useSandbox } from '../support/index.ts';

const read = (file: string) => readFileSync(packagePath(file), 'utf8');
const metricsIn = (text: string) => new Set(text.match(/\b(poolwright|temporal|process|nodejs)_[a-z_]+/g));

/** Each series, written as on the wire, with its value. */
async function scrape({ metricsUrl }: WorkerProcess) {
  const lines = (await (await fetch(metricsUrl)).text()).matchAll(/^([^#\s].*) (\S+)$/gm);
  return new Map([...lines].map(([, series, value]) => [series, Number(value)]));
}

describe('two workers under observation', () => {
  const rig = useSandbox({
    proxy: true,
    worker: false,
    env: { GC_INTERVAL: '2s', CHIP_LIMITS: 'tpu-v6e-slice=64', CLOUD_CALL_TIMEOUT: '4s' },
  });
  const { create, launch, runPod, protect, remove } = claimSteps(rig);
  const scrapeAll = () => Promise.all(rig.sandbox.workers.map(scrape));
  const allSeries = async () => (await scrapeAll()).flatMap((series) => [...series]);
  const total = async (prefix: string) =>
    (await allSeries()).reduce((sum, [series, value]) => sum + (series.startsWith(prefix) ? value : 0), 0);
  const patience = { interval: 700 };

  async function blockADrain() {
    const { claim, node } = await launch(classClaim('blocked'));
    await protect(await runPod(node, 'server'));
    await remove(nodeClaims, claim);
  }

  async function interruptAClaim() {
    const { node } = await launch(classClaim('spot', { requirements: [SPOT] }));
    await rig.cloud.preempt(node.metadata.name, { noticeMs: 5000, recoverAfterMs: 'never' });
    await eventually(() => !rig.cloud.pool('spot'));
  }

  async function leakAPool() {
    const labels = {
      'google.com/nodepool-manager': 'tpu-provisioner',
      'google.com/tpu-provisioner-jobset-name': 'gone',
    };
    await rig.cloud.seed({ name: 'leak', labels });
    await eventually(() => !rig.cloud.pool('leak'));
  }

  before(async () => {
    await Promise.all([rig.startWorker(), rig.startWorker(), create(poolClass('default'))]);
    rig.cloud.faults.error({ verb: 'create', pool: /^train/, status: 503, times: 1 });
    const jobSet = await rig.submit({ name: 'train', namespace: 'default', slices: 2 });
    await Promise.all([untilRunning(rig.kube, jobSet), blockADrain(), interruptAClaim(), leakAPool()]);
    rig.proxy.expireWatches();
  });

  it('report the same, true gauges', () =>
    eventually(async () => {
      const expected = {
        'poolwright_pools{phase="Creating"}': 0,
        'poolwright_pools{phase="Ready"}': 3,
        'poolwright_chips_held{accelerator="tpu-v6e-slice"}': 16,
        'poolwright_chips_held{accelerator="nvidia-l4"}': 1,
        poolwright_drains_blocked: 1,
        poolwright_cool_downs: 0,
        poolwright_paused: 0,
        poolwright_gauges_complete: 1,
      };
      for (const series of await scrapeAll()) {
        assert.deepEqual(
          Object.fromEntries(Object.keys(expected).map((name) => [name, series.get(name)])),
          expected,
        );
      }
    }, patience));

  it('count each happening once between them', async () => {
    assert.equal(await total('poolwright_time_to_capacity_seconds_count{accelerator="tpu-v6e-slice"}'), 2);
    assert.equal(await total('poolwright_time_to_release_seconds_count'), 2);
    assert.equal(await total('poolwright_leaks_collected_total'), 1);
    assert.equal(await total('poolwright_interruptions_total'), 1);
    assert.equal(await total('poolwright_cloud_errors_total{method="createPool",kind="Transient"}'), 1);
    assert.equal(
      await total('poolwright_cloud_calls_total{method="createPool"}'),
      rig.cloud.ledger.calls({ verb: 'create' }).length,
    );
    assert.ok((await total('poolwright_watch_restarts_total{kind="Pod"}')) >= 2);
  });

  it('put no name of a pool or a workload in a label', async () => {
    assert.deepEqual(
      (await allSeries()).filter(([series]) => /\{.*(train|leak|blocked)/.test(series)),
      [],
    );
  });

  it('serve every metric that the alerts, the dashboard and the docs name', async () => {
    // Temporal's SDK serves its count of failed tasks only once a task has failed.
    const broken = await rig.temporal.workflow.start('noSuchWorkflow', {
      workflowId: 'broken',
      taskQueue: 'poolwright-sandbox',
    });
    const rules: { expr: string }[] = parse(read('deploy/poolwright/monitoring/alerts.yaml')).groups[0].rules;
    const queries = metricsIn(
      rules.map(({ expr }) => expr).join(' ') + read('deploy/poolwright/monitoring/dashboard.json'),
    );
    const documented = metricsIn(read('docs/observability.md'));
    assert.ok(queries.size > 10);

    await eventually(async () => {
      const served = [
        ...metricsIn((await allSeries()).map(([series]) => series.replace(/\{.*/, '')).join(' ')),
      ];
      const families = served.map((name) => name.replace(/_(bucket|sum|count)$/, ''));
      assert.deepEqual(
        [...queries].filter((name) => !served.includes(name)),
        [],
      );
      assert.deepEqual(
        [...documented].filter((name) => !families.includes(name)),
        [],
      );
      assert.deepEqual(
        families.filter((name) => name.startsWith('poolwright') && !documented.has(name)),
        [],
      );
    }, patience);
    await broken.terminate();
  });

  it('log only JSON, with the pool, its owner and its workflow', () => {
    const lines = rig.sandbox.workers
      .flatMap((worker) => worker.logs().split('\n'))
      .map((line) => JSON.parse(line));
    const [{ name }] = rig.cloud.pools(/^train/);
    const ready = lines.find(({ pool, phase }) => pool === name && phase === 'Ready');
    assert.deepEqual(
      [ready.level, ready.owner, ready.workflowId],
      ['info', 'jobset/default/train', `sandbox/nodePool/${name}`],
    );
  });

  it('hand a create over on SIGTERM', async () => {
    const hold = rig.cloud.faults.hold({ pool: /^handover/ });
    const jobSet = await rig.submit({ name: 'handover' });
    const { name } = await eventually(() => rig.cloud.pools(/^handover/)[0] ?? false);
    const waitingWorker = async () => {
      const [activity] = (await rig.workflow(poolAt(name)).describe()).raw.pendingActivities ?? [];
      const identity = activity?.lastHeartbeatTime ? activity.lastWorkerIdentity : undefined;
      return (
        rig.sandbox.workers.find(({ pid, running }) => running && identity?.startsWith(`${pid}@`)) ?? false
      );
    };

    const leaving = await eventually(waitingWorker);
    assert.equal(await leaving.stop(), 0);
    assert.match(leaving.logs(1), /Worker stopped/);
    await eventually(waitingWorker);
    hold.lift();
    await untilRunning(rig.kube, jobSet);
    assert.equal(rig.cloud.ledger.calls({ verb: 'create', pool: name }).length, 1);
  });
});
