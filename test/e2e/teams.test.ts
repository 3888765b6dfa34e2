import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configMaps } from '../../activities/capacity/config-maps.ts';
import { conditionOf, type JobSet } from '../../domain/kubernetes.ts';
import { jobSets, pods, provisioningRequests } from '../../kubernetes/resources.ts';
import { RELEASE } from '../../sandbox/chart-identity.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { QueuedJobSet } from '../../sandbox/kueue/queued-job-set.ts';
import { packagePath } from '../../sandbox/paths.ts';
import { deleteWorkload, scaleWorkload, untilReady } from '../../sandbox/workloads/index.ts';
import { poolwright } from '../support/cli.ts';
import {
  completeJobSet,
  concurrently,
  consistently,
  deleteJobSet,
  podsOf,
  restartJobSet,
  useSandbox,
} from '../support/index.ts';
import { jobSetSteps, NO_COLLECTOR } from '../support/job-set-steps.ts';

const TPU = 'tpu-v6e-slice';
const V5P = { accelerator: 'tpu-v5p-slice', topology: '2x2x1' };
const CONTROLS = { namespace: RELEASE, name: 'poolwright' };

type Options = Omit<JobSetOptions, 'name'>;

describe('teams that share a cluster', () => {
  const rig = useSandbox({
    crds: ['JobSet', 'ProvisioningRequest', 'Workload'],
    chartValues: ['settings.POOL_ISOLATION=workload'],
    env: {
      ...NO_COLLECTOR,
      POOL_ISOLATION: 'workload',
      WORKLOAD_KINDS: 'JobSet,Job,Deployment',
      CHIP_LIMITS: `*/${TPU}=16,grey/${TPU}=0`,
      ALLOWED_OFFERINGS: 'thrifty/spot,thrifty/us-east5-b',
      POOL_TAGS: 'cost-centre=research',
      CLOUD_CALL_TIMEOUT: '3s',
    },
  });
  const { submit, until, untilRuns, untilEvent, untilWaiting, untilNoPool, finish, vacate, setManaged } =
    jobSetSteps(rig);
  before('make the namespaces', () =>
    rig.sandbox.apply(
      ['red', 'blue', 'green', 'grey', 'thrifty'].map((name) => ({
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name },
      })),
    ),
  );

  /** JobSets of one lane fit each other's pools. */
  const inLane = (lane: string, name: string, options: Options) =>
    submit(name, { ...options, nodeSelector: { case: lane } });
  const hostsOf = async (jobSet: JobSet) =>
    (await podsOf(rig.kube, jobSet)).flatMap(({ spec }) => spec.nodeName ?? []);
  const staysOff = (jobSet: JobSet) =>
    consistently(async () => assert.deepEqual(await hostsOf(jobSet), []), { duration: 5000, interval: 500 });
  const statusOf = async ({ metadata }: JobSet) =>
    (await rig.kube.get(jobSets, metadata))?.metadata.annotations?.['poolwright.dev/status'];
  const untilShows = (jobSet: JobSet, sentence: RegExp) =>
    until(async () => assert.match((await statusOf(jobSet)) ?? '', sentence));
  async function run(...args: string[]) {
    const { code, stdout, stderr } = await poolwright(rig.env, ...args);
    assert.equal(code, 0, stderr);
    return stdout;
  }
  const json = async (...args: string[]) => JSON.parse(await run(...args, '-o', 'json'));

  describe('with a pool for each workload', () => {
    concurrently({
      async "keeps teams that are over their limits off another's new pools, and tells each once"() {
        const large = await inLane('shared', 'large', { namespace: 'red', slices: 4, topology: '2x4' });
        const capped = await inLane('shared', 'capped', { namespace: 'grey', topology: '2x4' });
        const never = await untilEvent(large, 'WaitingForChipLimit', /needs 32 chips and can never fit/);
        assert.equal(never.type, 'Warning');
        await untilShows(large, /can never fit namespace red's limit of 16/);

        const small = await inLane('shared', 'small', { namespace: 'blue', slices: 2, topology: '2x4' });
        await untilRuns(small);
        await restartJobSet(rig.kube, small);
        await untilRuns(small);
        await Promise.all([staysOff(large), staysOff(capped)]);
        const told = await rig.events(large, 'WaitingForChipLimit');
        assert.equal(told.filter(({ message }) => message.includes('never fit')).length, 1);
        await untilShows(small, /2 running, 0 waiting/);

        const [{ request }] = rig.cloud.pools(/^small-/);
        assert.deepEqual((request.config as { resourceLabels: object }).resourceLabels, {
          'cost-centre': 'research',
          'poolwright-namespace': 'blue',
          'poolwright-kind': 'jobset',
          'poolwright-workload': 'small',
        });
        await finish(small, 2);
        assert.equal(await statusOf(small), undefined);
        await Promise.all([large, capped].map((jobSet) => deleteJobSet(rig.kube, jobSet)));
      },

      async 'gives up a surplus pool that a waiter of another workload could not land on'() {
        const namespace = await rig.namespace();
        await run('limits', 'set', `${namespace}/${TPU}=8`);
        const lane = { namespace, topology: '2x2', nodeSelector: { case: 'surplus' } };
        const server = await rig.submitWorkload('Deployment', { name: 'server', replicas: 2, ...lane });
        await untilReady(rig.kube, server);
        const waiter = await submit('waiter', lane);
        await untilEvent(waiter, 'WaitingForChipLimit', /in line/);
        await scaleWorkload(rig.kube, server, 1);
        await untilRuns(waiter);
        await Promise.all([finish(waiter, 1), deleteWorkload(rig.kube, server)]);
        await run('limits', 'unset', `${namespace}/${TPU}`);
      },

      async 'serves a workload that comes into scope while its pods wait, with an offering that it is allowed'() {
        const jobSet = await submit('late', {
          namespace: 'thrifty',
          annotations: {
            'poolwright.dev/ignore': 'true',
            'poolwright.dev/capacity': 'reservation:big,on-demand,spot',
            'poolwright.dev/zones': 'us-east5-a,us-east5-b',
          },
          tolerations: [{ key: 'cloud.google.com/gke-spot', operator: 'Exists' }],
        });
        await untilWaiting(jobSet);
        await rig.kube.patch(jobSets, jobSet.metadata, {
          metadata: { annotations: { 'poolwright.dev/ignore': null } },
        });
        await untilRuns(jobSet);
        assert.deepEqual(
          rig.cloud.pools(/^late-/).map(({ capacityType, zone }) => [capacityType, zone]),
          [['spot', 'us-east5-b']],
        );
        await finish(jobSet, 1);
      },

      async 'passes a warm slice on within its namespace alone, and then keeps it for its new workload'() {
        const first = await inLane('warm', 'first', {
          namespace: 'green',
          annotations: { 'poolwright.dev/keep-warm': '5m' },
        });
        const [{ spec }] = await untilRuns(first);
        const outsider = await inLane('warm', 'outsider', { namespace: 'grey' });
        await completeJobSet(rig.kube, first);
        await untilEvent(first, 'NodePoolWarm');
        await staysOff(outsider);

        const second = await inLane('warm', 'second', { namespace: 'green' });
        assert.equal((await untilRuns(second))[0].spec.nodeName, spec.nodeName);
        await untilEvent(second, 'NodePoolBorrowed', /was JobSet green\/first's/);
        await restartJobSet(rig.kube, second);
        assert.equal((await untilRuns(second))[0].spec.nodeName, spec.nodeName);
        await finish(second, 0);
        await untilNoPool('first');
        await deleteJobSet(rig.kube, outsider);
      },

      async 'lets the pods of a request onto its pools'() {
        const jobSet = await submit('asked', { suspend: true, topology: '2x4' });
        const queued = await QueuedJobSet.of(rig.kube, jobSet);
        const { metadata } = await queued.ask();
        await until(
          async () =>
            conditionOf((await rig.kube.get(provisioningRequests, metadata))!, 'Provisioned')?.status ===
            'True',
        );
        await queued.admit();
        await untilRuns(jobSet);
        await finish(jobSet, 0);
        await untilNoPool('jobset-asked');
      },

      async 'keeps a namespace to its offerings, and warns of a misspelt annotation'() {
        const jobSet = await submit('frugal', {
          namespace: 'thrifty',
          annotations: { 'poolwright.dev/capacty': 'spot' },
        });
        await untilEvent(jobSet, 'NodePoolCreationFailed', /lets namespace thrifty use only spot/);
        assert.equal(
          (await untilEvent(jobSet, 'UnknownAnnotation', /"poolwright.dev\/capacty"/)).type,
          'Warning',
        );
        await untilShows(jobSet, /^No pool: .*ALLOWED_OFFERINGS/);
        await deleteJobSet(rig.kube, jobSet);
      },
    });
  });

  it('shows a pause for as long as it holds, and leaves the truth as the newest Event', async () => {
    const jobSet = await submit('paused', { namespace: 'grey' });
    await untilShows(jobSet, /can never fit/);
    await run('pause');
    await untilShows(jobSet, /paused/);
    await run('resume');
    await untilShows(jobSet, /can never fit/);
    assert.equal((await rig.events(jobSet)).at(-1)?.reason, 'WaitingForChipLimit');
    await deleteJobSet(rig.kube, jobSet);
  });

  it('changes limits with no restart, names who is in the way, and ignores a bad edit', async () => {
    const limit = async () =>
      (await json('limits')).limits.find(
        ({ accelerator }: { accelerator: string }) => accelerator === V5P.accelerator,
      );
    await run('limits', 'set', `${V5P.accelerator}=4`);
    const holder = await submit('holder', V5P);
    await untilRuns(holder);
    const next = await submit('next', V5P);
    await untilEvent(next, 'WaitingForChipLimit', /number 1 in line.*jobset\/default\/holder holds 4/);
    const last = await submit('last', V5P);
    await untilEvent(last, 'WaitingForChipLimit', /number 2 in line.*behind jobset\/default\/next/);
    const expected = {
      accelerator: V5P.accelerator,
      chips: 4,
      used: 4,
      inUse: 4,
      idle: 0,
      setAside: 0,
      source: 'ConfigMap',
    };
    assert.deepEqual(await limit(), expected);

    await rig.kube.patch(configMaps, CONTROLS, { data: { limits: 'tpu-v5p-slice=plenty' } });
    await rig.untilEvent(CONTROLS, 'LimitsIgnored', /plenty/);
    await rig.sandbox.restartTemporal({ loseDatabase: true });
    await until(async () => assert.deepEqual(await limit(), expected));
    await staysOff(next);
    assert.match((await json('limits')).problem, /is ignored/);

    await rig.kube.patch(configMaps, CONTROLS, {
      data: { limits: `# For the demo\n${V5P.accelerator}=8\n` },
    });
    await rig.untilEvent(CONTROLS, 'LimitsChanged', /now tpu-v5p-slice=8, and were tpu-v5p-slice=4/);
    await untilRuns(next);
    await untilWaiting(last);
    await run('limits', 'unset', V5P.accelerator);
    await untilRuns(last);
    await Promise.all([holder, next, last].map((jobSet) => finish(jobSet, 1)));
  });

  it('reports usage as the cloud has it, through a killed worker, in the command, the counter and the log', async () => {
    const scrape = async () => {
      const texts = await Promise.all(
        rig.sandbox.workers
          .filter(({ running }) => running)
          .map(async ({ metricsUrl }) => (await fetch(metricsUrl)).text()),
      );
      const series = texts
        .join('\n')
        .matchAll(/^poolwright_chip_seconds_total\{namespace="billed".* (\S+)$/gm);
      return [...series].reduce((sum, [, value]) => sum + Number(value), 0);
    };
    await rig.sandbox.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'billed' } });
    await scrape();
    const jobSet = await submit('billed', {
      namespace: 'billed',
      slices: 2,
      annotations: { 'poolwright.dev/keep-warm': '15s' },
    });
    await untilRuns(jobSet);
    const before = await until(async () => (await scrape()) || false);
    await rig.killWorkers();
    await Promise.all([rig.startWorker(), rig.startWorker()]);
    await finish(jobSet, 2);

    const billed =
      rig.cloud.ledger
        .lives(/^billed-/)
        .reduce((sum, life) => sum + life.chips * (life.goneAt! - life.acceptedAt), 0) / 1000;
    const assertNear = (chipSeconds: number) =>
      assert.ok(Math.abs(chipSeconds / billed - 1) < 0.01, `${chipSeconds} against ${billed}`);
    await until(async () => assertNear(before + (await scrape())));

    const prices = join(mkdtempSync(join(rig.sandbox.state, 'prices')), 'prices.yaml');
    writeFileSync(prices, `\uFEFF${TPU}:\r\n  on-demand: 2.5\r\n`);
    const {
      rows: [row, ...others],
      notes,
    } = await json('usage', '--since', '7d', '-n', 'billed', '--prices', prices);
    assert.deepEqual(
      [row.workload, row.accelerator, row.capacity, others],
      ['jobset/billed', TPU, 'on-demand', []],
    );
    assertNear(row.chipHours * 3600);
    assertNear((row.cost / 2.5) * 3600);
    assert.ok(['busy', 'starting', 'idle', 'warm'].every((state) => row[state] > 0));
    assert.match(notes.join(), /reaches past what is kept/);
    assert.match(
      await run('usage', '--by', 'namespace', '-o', 'csv'),
      /^namespace,chipHours,busy,starting,idle,warm\n(.*\n)*billed,0\.\d{6},/,
    );

    const records = rig.sandbox.workers
      .flatMap((worker) => worker.logs().split('\n'))
      .filter((line) => line.includes('"NodePoolEnded"') && line.includes('"namespace":"billed"'))
      .map((line) => JSON.parse(line));
    assert.equal(records.length, 2);
    assertNear((records[0].chipHours + records[1].chipHours) * 3600);
  });

  // Mocha runs these last, which they have to be, since each changes the cluster for good.
  describe('in the end', () => {
    it('with a pool for each namespace, lets a Job of that namespace on and keeps others off', async () => {
      await rig.restartWorker({ POOL_ISOLATION: 'namespace' });
      const outsider = await inLane('team', 'stranger', { namespace: 'grey' });
      const lane = { namespace: 'red', topology: '2x2', nodeSelector: { case: 'team' } };
      const job = await rig.submitWorkload('Job', {
        name: 'member',
        ...lane,
        annotations: { 'poolwright.dev/keep-warm': '5m' },
      });
      await untilReady(rig.kube, job);
      await deleteWorkload(rig.kube, job);
      await staysOff(outsider);
      const next = await submit('teammate', lane);
      await untilRuns(next);
      await Promise.all([finish(next, 0), deleteJobSet(rig.kube, outsider)]);
    });

    it('without isolation, charges a taken pool to its taker and tells both, as doctor warns', async () => {
      await rig.restartWorker({ POOL_ISOLATION: 'none' });
      const { stdout } = await poolwright({ ...rig.env, POOL_ISOLATION: 'none' }, 'doctor');
      assert.match(stdout, /^Isolation +warning/m);

      const taker = await inLane('open', 'taker', { namespace: 'grey' });
      await untilShows(taker, /can never fit/);
      const hold = rig.cloud.faults.hold({ pool: /^victim-/, times: 1 });
      const victim = await inLane('open', 'victim', { namespace: 'blue' });
      await until(() => rig.cloud.pools(/^victim-/).length === 1);
      // Its pod is away as the Node joins, so that the scheduler has no choice.
      await vacate(victim);
      hold.lift();
      await untilRuns(taker);
      await setManaged(victim, true);

      await untilEvent(victim, 'NodePoolTaken', /JobSet grey\/taker runs on it.*charged to namespace grey/);
      await untilEvent(taker, 'NodePoolBorrowed', /was JobSet blue\/victim's/);
      await untilRuns(victim);
      await until(async () => {
        const { limits } = (await json('limits')) as { limits: { namespace: string; used?: number }[] };
        assert.deepEqual(
          ['grey', 'blue'].map((team) => limits.find(({ namespace }) => namespace === team)?.used),
          [4, 4],
        );
      });
    });

    it('forbids a pod that tolerates everything, under examples/isolation-policy.yaml', async () => {
      await rig.sandbox.apply(readFileSync(packagePath('examples/isolation-policy.yaml'), 'utf8'));
      const create = (spec: object) =>
        rig.kube.create(pods, {
          metadata: { namespace: 'red', ...{ generateName: 'pod-' } },
          spec: { containers: [{ name: 'main', image: 'pause' }], ...spec },
        });
      const key = 'poolwright.dev/namespace';
      await until(() =>
        assert.rejects(create({ tolerations: [{ operator: 'Exists' }] }), /may not tolerate every taint/),
      );
      await assert.rejects(
        create({ tolerations: [{ key, operator: 'Exists' }] }),
        /only for its own namespace/,
      );
      await assert.rejects(create({ tolerations: [{ key, value: 'blue' }] }), /only for its own namespace/);
      await assert.rejects(create({ nodeName: 'any' }), /may not name its Node/);
      await create({ tolerations: [{ key, value: 'red', effect: 'NoSchedule' }] });
    });
  });
});
