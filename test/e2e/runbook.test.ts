import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { configMaps } from '../../activities/capacity/config-maps.ts';
import { jobSets, nodeClaims, poolClasses } from '../../kubernetes/resources.ts';
import { packagePath } from '../../sandbox/paths.ts';
import { serveFaults } from '../../sandbox/rehearsal.ts';
import { writeShellEnv } from '../../sandbox/shell-env.ts';
import { alertsOn, promtool, RULES, scrape, type Scrape } from '../support/alerts.ts';
import { claimSteps, classClaim, poolClass } from '../support/claims.ts';
import { completeJobSet, eventually, useSandbox } from '../support/index.ts';
import { jobSetSteps } from '../support/job-set-steps.ts';

const read = (page: string) => readFileSync(packagePath(`docs/${page}.md`), 'utf8');
const blocksIn = (text: string) => [...text.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);

const [INTRO, ...SECTIONS] = read('runbook').split(/^## /m);
const ENTRIES = SECTIONS.map((section) => {
  const [commands, rehearsal] = blocksIn(section);
  return { alert: section.split('\n')[0], commands, rehearsal };
});

/** What the entry's commands have to tell the person who runs them. */
const TELLS: Record<string, RegExp> = {
  PoolwrightDown: /No worker answers on task queue/,
  PoolwrightCannotReadTemporal: /Cannot reach Temporal/,
  PoolwrightWorkflowTasksFailing: /wedged.*Workflow terminated/s,
  PoolwrightCapacityRebuilt: /has no pools of ours/,
  PoolwrightWatchFailing: /RBAC +ok/,
  PoolwrightCloudFailing: /Cloud +failed .*unavailable/,
  PoolwrightCreatesFailing: /CreateFailing.*the cloud said: .*permission/is,
  PoolwrightCreatesSlow: /Creating .*CreateSlow/,
  PoolwrightDeletesFailing: /DeleteFailing.*being retried: .*permission/is,
  PoolwrightQuotaExceeded: /Quota.*Signal workflow succeeded/s,
  PoolwrightPoolsWaiting: /Stockout: on-demand/,
  PoolwrightPoolDegraded: /Degraded.*offers 3 of 4 chips.*another is made/s,
  PoolwrightPoolsNotReleased: /Evicting its pods.*PodDisruptionBudget default\/all/s,
  PoolwrightChipsIdle: /jobset\/default\/rehearsal.*Kept.*no longer protected/s,
  PoolwrightDrainBlocked: /default\/server has the annotation/,
  PoolwrightPaused: /paused for zone us-east5-b .*rehearsal.*have resumed/s,
  PoolwrightCollectorOff: /collector is paused \(rehearsal\)/,
  PoolwrightCollectorFailing: /permission/i,
  PoolwrightLeaksCollected: /had pool leak1 deleted/,
};
const SCRAPES_REPEATED = 4;

describe('the runbook', () => {
  const rig = useSandbox({
    proxy: true,
    cloudOptions: { createMs: 1000 },
    env: {
      GC_INTERVAL: '2s',
      PROVISIONING_TIMEOUT: '6s',
      CHIP_LIMITS: 'tpu-v5p-slice=4',
      CLOUD_CALL_TIMEOUT: '3s',
    },
  });
  const steps = jobSetSteps(rig);
  let faults: Awaited<ReturnType<typeof serveFaults>>;
  let env: string;

  /** One shell's variables outlast each block. */
  function inShell(block: string, { stopOnError = true } = {}) {
    const script = `. "$0"; set -a${stopOnError ? 'e' : ''}; exec 2>&1\n${block}\nexport -p > "$0"`;
    const options = {
      cwd: packagePath('.'),
      env: { PATH: process.env.PATH, HOME: rig.sandbox.state },
      timeout: 120_000,
    };
    return new Promise<string>((resolve, reject) =>
      execFile('sh', ['-c', script, env], options, (error, output) =>
        error ? reject(new Error(output, { cause: error })) : resolve(output),
      ),
    );
  }

  async function watchUntil(
    scrapes: Scrape[],
    isAsExpected: (alerts: string[]) => void,
    { forget = false } = {},
  ) {
    await eventually(
      async () => {
        for (let count = 0; count < SCRAPES_REPEATED; count++) {
          await sleep(700);
          scrapes.push(await scrape(rig));
        }
        isAsExpected(await alertsOn(forget ? scrapes.slice(-SCRAPES_REPEATED) : scrapes, SCRAPES_REPEATED));
      },
      { timeout: 90_000, interval: 0 },
    );
  }

  before(async () => {
    const { sandbox, proxy } = rig;
    faults = await serveFaults({ sandbox, proxy, startWorker: () => rig.startWorker() });
    env = await writeShellEnv(sandbox, {
      ...rig.env,
      KUBECONFIG: sandbox.env.KUBECONFIG,
      SANDBOX_URL: faults.url,
    });
    await inShell(blocksIn(INTRO)[0]);
  });
  after(() => faults.stop());

  it('has an entry for each of the rules, which promtool accepts', async () => {
    const rules: { alert: string; annotations: { runbook: string } }[] = parse(readFileSync(RULES, 'utf8'))
      .groups[0].rules;
    assert.deepEqual(
      rules.map(({ alert, annotations }) => [alert, annotations.runbook]),
      ENTRIES.map(({ alert }) => [alert, `docs/runbook.md#${alert.toLowerCase()}`]),
    );
    assert.match(await promtool('check', 'rules', RULES), /SUCCESS: 19 rules/);
  });

  it('says that no worker runs, when there has never been one', async () => {
    const nothing = [0, 1].map((at) => ({ at, series: new Map([['up{job="other"}', 1]]) }));
    assert.deepEqual(await alertsOn(nothing, 2), ['PoolwrightDown unknown']);
  });

  it('is silent on a healthy cluster that is never without a queue, a create or a delete', async () => {
    const V5P = { accelerator: 'tpu-v5p-slice', topology: '2x2x1' };
    const queued = await Promise.all(['a', 'b', 'c', 'd'].map((name) => steps.submit(`queued-${name}`, V5P)));
    const lives = Promise.all(
      queued.map(async (jobSet) => {
        await steps.untilRuns(jobSet);
        await sleep(5000);
        await completeJobSet(rig.kube, jobSet);
      }),
    );
    const waiting = ({ series }: Scrape) =>
      [...series].some(([name, value]) => name.includes('phase="Waiting"') && value > 0);
    const scrapes = [await eventually(async () => [await scrape(rig)].find(waiting) ?? false)];
    while (waiting(scrapes.at(-1)!)) scrapes.push(await sleep(700).then(() => scrape(rig)));
    scrapes.pop();
    await lives;
    const counted = (state: string) =>
      [...scrapes.at(-1)!.series.keys()].some(
        (name) => name.includes(`state="${state}"`) && name.includes('chip_seconds'),
      );
    assert.ok(scrapes.length > 10 && counted('busy'));
    assert.deepEqual(await alertsOn(scrapes, scrapes.length), []);
    await steps.until(() => rig.cloud.pools().length === 0);
  });

  for (const { alert, commands, rehearsal } of ENTRIES) {
    it(`${alert} fires in its rehearsal, and stops after its commands`, async () => {
      const scrapes = [await scrape(rig)];
      try {
        await inShell(rehearsal);
        await watchUntil(scrapes, (alerts) => assert.ok(alerts.includes(`${alert} sandbox`), alerts.join()));
        // `doctor` and others exit with 1 to say that something is wrong.
        const told = await inShell(commands, { stopOnError: false });
        assert.match(told, TELLS[alert]);
        assert.doesNotMatch(told, /unknown (command|option|flag)|^error/im);
      } finally {
        await inShell('poolwright sandbox mend');
      }
      await watchUntil(scrapes, (alerts) => assert.ok(!alerts.includes(`${alert} sandbox`)), {
        forget: true,
      });
      await rig.kube.delete(
        jobSets,
        { namespace: 'default', name: 'rehearsal' },
        { propagationPolicy: 'Background' },
      );
      await steps.until(() => rig.cloud.pools().length === 0);
    });
  }

  it("preempts a slice on command, and reports the worker's version and a near miss of a setting", async () => {
    const { jobSet, pool } = await steps.run('cheap', {
      nodeSelector: { 'cloud.google.com/gke-spot': 'true' },
      tolerations: [{ key: 'cloud.google.com/gke-spot', operator: 'Exists' }],
    });
    await inShell(`poolwright sandbox preempt ${pool}`);
    await steps.untilEvent(jobSet, 'NodePoolDegraded');
    await steps.finish(jobSet, 1);
    const told = await inShell('CONCURENCY=8 poolwright doctor', { stopOnError: false });
    assert.match(told, /warning +CONCURENCY is not a setting.*Did you mean CONCURRENCY/);
    assert.match(told, /^Workers +ok .* poolwright\/\d+\.\d+/m);
  });

  it('leaves nothing behind after the steps to uninstall', async () => {
    const claims = claimSteps(rig);
    await claims.create(poolClass('default'));
    const [{ pool }] = await Promise.all([steps.run('last'), claims.launch(classClaim('last'))]);
    await inShell(`poolwright keep ${pool}`);
    const [before, , after] = blocksIn(read('deployment').split('## Uninstalling')[1]);
    await inShell(before);
    await rig.killWorkers();
    await inShell(after);

    const { kube, temporal, cloud } = rig;
    assert.deepEqual(cloud.pools(), []);
    assert.deepEqual(await kube.list(nodeClaims), []);
    assert.deepEqual(
      (await kube.list(poolClasses)).flatMap(({ metadata }) => metadata.finalizers ?? []),
      [],
    );
    assert.deepEqual(
      (await kube.list(configMaps)).filter(({ metadata }) => metadata.name.startsWith('poolwright')),
      [],
    );
    await eventually(async () => {
      for await (const { scheduleId } of temporal.schedule.list()) assert.fail(scheduleId);
      for await (const { workflowId } of temporal.workflow.list({ query: 'ExecutionStatus = "Running"' }))
        assert.fail(workflowId);
    });
  });
});
