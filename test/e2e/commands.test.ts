import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { namespaces, nodeClaims, pathOf, pods } from '../../kubernetes/resources.ts';
import type { Check } from '../../domain/insight/check.ts';
import { capacityIn } from '../../domain/insight/memos.ts';
import type { Overview } from '../../domain/insight/overview.ts';
import { conditionOf, type JobSet, type KubeObject } from '../../domain/kubernetes.ts';
import { parseSettings } from '../../domain/settings/parse.ts';
import { CLI } from '../../sandbox/paths.ts';
import { Inventory } from '../../starters/inventory.ts';
import { capacityAt, claimAt } from '../../workflows/ids.ts';
import { claimSteps, classClaim, poolClass, poolClassRef } from '../support/claims.ts';
import { poolwright } from '../support/cli.ts';
import { CHART, helm, valueFlags } from '../support/helm.ts';
import { startHttpStub } from '../support/http-stub.ts';
import { concurrently, eventually, podsOf, untilRunning, useSandbox } from '../support/index.ts';
import { assertReleasedFields } from '../support/json-outputs.ts';

describe('what an operator runs', () => {
  const rig = useSandbox({
    crds: ['JobSet', 'NodeClaim'],
    env: {
      CHIP_LIMITS: 'tpu-v6e-slice=64',
      OFFERING_COOLDOWN: '1h',
      CAPACITY_RETRY_INITIAL: '1h',
      CAPACITY_RETRY_MAX: '1h',
    },
  });
  const { create, launch, read, runPod, protect, remove } = claimSteps(rig);
  const run = (...args: string[]) => poolwright(rig.env, ...args);
  const explain = (kind: string, { metadata }: KubeObject, ...flags: string[]) =>
    run('explain', `${kind}/${metadata.name}`, '-n', metadata.namespace ?? 'default', ...flags);

  async function doctor(env = {}) {
    const { code, stdout } = await poolwright({ ...rig.env, ...env }, 'doctor', '-o', 'json');
    const checks: (Check & { fix: string })[] = JSON.parse(stdout).checks;
    const faults = checks.filter(({ result }) => result !== 'ok');
    return { code, faults: Object.fromEntries(faults.map((check) => [check.name, check])) };
  }

  it('installs the chart, which brings the CRD that doctor missed', async () => {
    const { code, faults } = await doctor();
    assert.deepEqual([code, Object.keys(faults), faults.CRDs.result], [0, ['CRDs'], 'warning']);
    assert.match(faults.CRDs.detail, /PoolClass/);

    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await rig.kube.create(namespaces, { metadata: { name: 'trial', ...{ labels } } });
    const values = { dashboard: { enabled: true }, temporal: { tls: { caSecretName: 'ca' } } };
    await helm(
      'install',
      'trial',
      CHART,
      '-n',
      'trial',
      '--kubeconfig',
      rig.sandbox.env.KUBECONFIG,
      ...valueFlags(values),
    );

    // The sandbox runs no Deployment controller, so the pod is offered for admission by hand.
    const { spec } = await rig.kube.request<{ spec: { template: object } }>(
      'GET',
      '/apis/apps/v1/namespaces/trial/deployments/trial-poolwright',
    );
    await rig.kube.request('POST', `${pathOf(pods, 'trial')}?dryRun=All`, {
      ...spec.template,
      metadata: { name: 'worker' },
    });

    const healthy = await run('doctor');
    assert.equal(healthy.code, 0);
    assert.match(
      healthy.stdout,
      /^Kubernetes +ok +Signed in as system:serviceaccount:poolwright:poolwright/m,
    );
    assert.doesNotMatch(healthy.stdout, /warning|failed|skipped/);
  });

  describe('with a running, a waiting, a refused and a draining workload', () => {
    let running: JobSet, waiting: JobSet, refused: JobSet;
    let draining: KubeObject;

    before(async () => {
      const zone = rig.cloud.zones[2];
      rig.cloud.capacity.setStock({ zone, nodes: 0 });
      running = await rig.submit({ name: 'running' });
      waiting = await rig.submit({ name: 'waiting', nodeSelector: { 'topology.kubernetes.io/zone': zone } });
      refused = await rig.submit({ name: 'refused', topology: '3x3' });

      await create(poolClass('default'));
      const { claim, node } = await launch(classClaim('leaving'));
      await protect(await runPod(node, 'server'));
      await remove(nodeClaims, (draining = claim));
      await Promise.all([rig.untilEvent(claim, 'FailedDraining'), untilRunning(rig.kube, running)]);
      await rig.untilEvent(waiting, 'NodePoolCreationFailed');
      await eventually(async () => (await rig.status<{ waiting: number }>(capacityAt)).waiting === 1);
    });

    concurrently(
      {
        async 'status lists pools, cool-downs, limits and drains'() {
          const { code, stdout } = await run('status');
          assert.equal(code, 0);
          assert.match(
            stdout,
            /^running-\w+ +jobset\/case-\d+\/running +2 x ct6e-standard-4t \(2x4\) +us-east5-a +Ready +\d+\w+ +\d\.\d\d +on-demand +-$/m,
          );
          assert.match(stdout, /^waiting-\w+ +jobset\/\S+ .* Waiting /m);
          assert.match(stdout, /^waiting-\w+: .*us-east5-c/m);
          assert.match(stdout, /us-east5-c +Stockout +\d+m/);
          assert.match(stdout, /^tpu-v6e-slice +\(all\) +16 +64 +8 +0 +8$/m);
          assert.match(stdout, /Blocked .*server.*keep-one/);
          assert.match(stdout, /Chips held: 9\./);
        },

        async 'explain gives the attempts of a waiting JobSet, and links to its workflow'() {
          const { code, stdout } = await explain('jobset', waiting);
          assert.equal(code, 0);
          assert.match(stdout, /Stockout: on-demand ct6e-standard-4t in us-east5-c/);
          assert.match(stdout, /Next try, in \d+m/);
          const id = encodeURIComponent(`sandbox/jobSet/${waiting.metadata.namespace}/waiting`);
          assert.ok(stdout.includes(`${rig.sandbox.uiUrl}/namespaces/default/workflows/${id}`), stdout);
        },

        async "explain gives a pod the reason for its JobSet's refusal"() {
          const [pod] = await podsOf(rig.kube, refused);
          assert.match((await explain('pod', pod)).stdout, /asking for a pool.*3x3/s);
        },

        async 'explain says why a pod is ignored'() {
          const follower = (await podsOf(rig.kube, running)).at(-1)!;
          const { ignored, summary, pools } = JSON.parse(
            (await explain('pod', follower, '-o', 'json')).stdout,
          );
          assert.deepEqual([ignored, pools[0].phase], [true, 'Ready']);
          assert.match(summary, /^We ignore this pod because only the leader/);
        },

        async "explain names what blocks a claim's drain"() {
          assert.match((await explain('nodeclaim', draining)).stdout, /Drain\n.*server.*keep-one/);
        },

        async 'explain refuses what does not exist'() {
          const { code, stderr } = await run('explain', 'jobset/nope');
          assert.deepEqual([code, stderr], [1, 'poolwright: There is no JobSet default/nope\n']);
        },

        async 'doctor names every wrong setting'() {
          const { code, stdout } = await poolwright(
            { ...rig.env, CONCURRENCY: 'x', GC_GRACE: 'y' },
            'doctor',
          );
          assert.equal(code, 1);
          assert.match(stdout, /failed +CONCURRENCY.*\n.*failed +GC_GRACE.*To fix:/s);
        },

        async 'doctor finds a wrong namespace, missing rights and a wrong cluster at once'() {
          const { status } = await rig.kube.request<{ status: { token: string } }>(
            'POST',
            '/api/v1/namespaces/default/serviceaccounts/default/token',
            { spec: {} },
          );
          const KUBECONFIG = await rig.sandbox.writeKubeconfig(status);
          const { code, faults } = await doctor({
            TEMPORAL_NAMESPACE: 'typo',
            KUBECONFIG,
            GCP_CLUSTER: 'typo',
          });
          assert.equal(code, 1);
          assert.match(faults.Namespace.fix, /namespace create --namespace typo/);
          assert.match(faults.RBAC.detail, /default:default may not .*create pods\/eviction/);
          assert.match(faults.Cloud.fix, /GCP_CLUSTER/);
        },

        async 'doctor and status say when Temporal or Kubernetes is not what answers'() {
          const stub = await startHttpStub(() => ({ status: 503 }));
          try {
            const KUBECONFIG = await rig.sandbox.writeKubeconfig({ token: 'expired' });
            const env = { ...rig.env, TEMPORAL_ADDRESS: stub.host, KUBECONFIG };
            const [{ faults }, status] = await Promise.all([doctor(env), poolwright(env, 'status')]);
            assert.match(faults.Temporal.fix, /TEMPORAL_ADDRESS/);
            assert.match(faults.Kubernetes.detail, /401/);
            assert.equal(status.code, 1);
            assert.match(status.stderr, /Cannot reach Temporal at 127/);
          } finally {
            stub.stop();
          }
        },
      },
      { atOnce: 3 },
    );

    it("keeps a user's and a cloud's text as text, in the terminal, in Events and in the Web UI", async () => {
      const hostile = 'x\x1b[2J\u009b1m\nforged ![i](http://127.0.0.1/i) <img>';
      const isPlain = (text: string) => assert.doesNotMatch(text, /[^\P{Cc}\n]|^\s*forged/mu);
      rig.cloud.faults.error({ verb: 'create', pool: 'hostile', status: 400, message: hostile });
      const claims = await Promise.all([
        create(classClaim('hostile')),
        create(classClaim('unclassed', { nodeClassRef: poolClassRef(hostile) })),
      ]);
      const reasons = ['NodePoolCreationFailed', 'NodeClassNotFound'];
      for (const [index, claim] of claims.entries()) {
        isPlain((await rig.untilEvent(claim, reasons[index], /forged/)).message);
        await eventually(async () => {
          const launched = conditionOf(await read(nodeClaims, claim), 'Launched')?.message ?? '';
          const { stdout } = await explain('nodeclaim', claim);
          const { currentDetails } = await rig
            .workflow(claimAt(claim.metadata.name))
            .query<{ currentDetails: string }>('__temporal_workflow_metadata');
          for (const text of [launched, stdout, currentDetails]) assert.match(text, /forged/);
          [launched, stdout, currentDetails].forEach(isPlain);
          assert.doesNotMatch(currentDetails, /(?<!\\)[[<]/);
        });
      }
      const [table, json, refused] = await Promise.all([
        run('status'),
        run('status', '-o', 'json'),
        run('explain', 'x\x1b[2J'),
      ]);
      assert.match(table.stdout, /^hostile: .*forged/m);
      assert.match(refused.stderr, /Cannot explain/);
      [table.stdout, json.stdout, refused.stderr].forEach(isPlain);
    });

    it('shows a pause in a running status --watch, and in explain', async () => {
      const watch = spawn(process.execPath, [CLI, 'status', '--watch'], { env: rig.env });
      let shown = '';
      watch.stdout.on('data', (chunk) => (shown += chunk));
      try {
        await eventually(() => shown.includes('Chips held'));
        assert.doesNotMatch(shown, /paused/);
        await rig.workflow(capacityAt).signal('pause');
        await eventually(() => shown.includes('Creates are paused'));
        assert.match((await explain('jobset', running)).stdout, /Creates are paused/);
      } finally {
        if (watch.kill('SIGINT')) await once(watch, 'exit');
      }
    });

    it('prints every JSON field that the release printed', async () => {
      const json = ['-o', 'json'];
      const outputs = {
        pause: () => run('pause', ...json),
        status: () => run('status', ...json),
        'explain-running': () => explain('jobset', running, ...json),
        'explain-waiting': () => explain('jobset', waiting, ...json),
        'explain-refused': async () => explain('pod', (await podsOf(rig.kube, refused))[0], ...json),
        'explain-follower': async () => explain('pod', (await podsOf(rig.kube, running)).at(-1)!, ...json),
        'explain-draining': () => explain('nodeclaim', draining, ...json),
        resume: () => run('resume', ...json),
        gc: () => run('gc', '--dry-run', ...json),
        doctor: () => run('doctor', ...json),
        'doctor-failed': () => poolwright({ ...rig.env, TEMPORAL_NAMESPACE: 'typo' }, 'doctor', ...json),
      };
      for (const [name, print] of Object.entries(outputs)) assertReleasedFields(name, (await print()).stdout);
    });

    it('returns from resume and pause only when the switch is saved', async () => {
      for (const [command, paused] of [
        ['resume', false],
        ['pause', true],
      ] as const) {
        const { code, stderr } = await run(command);
        const { memo } = await rig.workflow(capacityAt).describe();
        assert.deepEqual([code, stderr, capacityIn(memo, 0)?.paused], [0, '', paused]);
      }
    });

    it('learns that a worker runs without adding to any history', () =>
      // `capacity` has work of its own now and then, so one quiet round is the proof.
      eventually(async () => {
        const length = async () => (await rig.workflow(capacityAt).describe()).historyLength;
        const inventory = new Inventory(rig.temporal, parseSettings(rig.sandbox.env));
        const before = await length();
        for (let round = 0; round < 3; round++) assert.ok(await inventory.workerAnswers());
        assert.equal(await length(), before);
      }));

    it('still lists pools with no worker, and says that there is none', async () => {
      await rig.killWorkers();
      const [status, explained, { faults }] = await Promise.all([
        run('status', '-o', 'json'),
        explain('jobset', running),
        doctor(),
      ]);
      const { workerAnswers, paused, pools, drains }: Overview = JSON.parse(status.stdout);
      assert.deepEqual([status.code, workerAnswers, paused, drains.length], [1, false, undefined, 1]);
      assert.equal(pools.find(({ name }) => name.startsWith('running'))?.chips, 8);
      assert.equal(explained.code, 1);
      assert.match(explained.stdout, /Pool running-\w+: Ready.*No worker answers/s);
      assert.deepEqual(Object.keys(faults), ['Workers']);
      assertReleasedFields('status-no-worker', status.stdout);
      assertReleasedFields('explain-no-worker', (await explain('jobset', running, '-o', 'json')).stdout);
    });

    it('takes a resume with no worker, and says that it is not saved yet', async () => {
      const { code, stderr } = await run('resume');
      assert.equal(code, 0);
      assert.match(stderr, /saved in the cluster once a worker runs/);
      await rig.startWorker();
      await eventually(async () => {
        const { workerAnswers, paused }: Overview = JSON.parse((await run('status', '-o', 'json')).stdout);
        assert.deepEqual([workerAnswers, paused], [true, false]);
      });
    });

    it('names a run that keeps failing its task, and still sees the worker if that run is capacity', async () => {
      // No worker here can read this format, and none may rebuild such a run.
      const { workflowId } = await rig.temporal.workflow.start('capacity', {
        workflowId: rig.workflow(capacityAt).workflowId,
        taskQueue: 'poolwright-sandbox',
        workflowIdConflictPolicy: 'TERMINATE_EXISTING',
        workflowTaskTimeout: '1 second',
        args: [{}, { format: 99 }],
        memo: { format: 99 },
      });
      const { error } = await eventually(async () => {
        const { code, stdout } = await run('status', '-o', 'json');
        const { workerAnswers, failing }: Overview = JSON.parse(stdout);
        assert.deepEqual(
          [code, workerAnswers, failing.map((each) => each.workflowId)],
          [0, true, [workflowId]],
        );
        return failing[0];
      });
      const [{ stdout }, { code, faults }] = await Promise.all([run('status'), doctor()]);
      const sentence = `Workflow ${workflowId} keeps failing its task: ${error}`;
      assert.ok(error && stdout.includes(sentence), stdout);
      assert.doesNotMatch(stdout, /No worker/);
      assert.deepEqual([code, Object.keys(faults), faults.Workflows.detail], [1, ['Workflows'], sentence]);
    });
  });
});
