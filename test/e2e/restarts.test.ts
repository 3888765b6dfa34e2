import assert from 'node:assert/strict';
import type { JobSet } from '../../domain/kubernetes.ts';
import type { Fault } from '../../sandbox/cloud/index.ts';
import { jobSetAt, poolAt } from '../../workflows/ids.ts';
import {
  completeJobSet,
  concurrently,
  consistently,
  deleteJobSet,
  restartJobSet,
  useSandbox,
} from '../support/index.ts';
import {
  firstPoolOf,
  inheritedLabels,
  jobSetSteps,
  NO_COLLECTOR,
  poolsOf,
} from '../support/job-set-steps.ts';
import { untilQuiet } from '../support/quiet.ts';

const CONCURRENCY = 4;
const NEW_DEFAULTS = {
  GCP_ZONE: 'us-east5-b',
  GCP_NODE_DISK_TYPE: 'hyperdisk-balanced',
  GCP_NODE_TAGS: 'new',
};

describe('JobSets whose worker is killed', () => {
  const rig = useSandbox({ env: { ...NO_COLLECTOR, CONCURRENCY: String(CONCURRENCY) } });
  const steps = jobSetSteps(rig);
  const { assertCreated, creates, deletes, finish, run, submit } = steps;
  const { until, untilEnded, untilNoPool, untilPhase, untilRuns } = steps;

  const sets: Record<string, JobSet> = {};
  const faults: Record<string, Fault> = {};

  before('bring each case to its moment, kill the worker, and start two with other defaults', async () => {
    const { cloud, kube } = rig;
    faults.unanswered = cloud.faults.loseReply({
      pool: poolsOf('unanswered'),
      verb: 'create',
      withhold: true,
    });
    faults.creating = cloud.faults.hold({ pool: poolsOf('creating') });
    faults.deleting = cloud.faults.hold({ pool: poolsOf('deleting'), verb: 'delete' });
    await Promise.all(
      ['steady', 'completed', 'deleted', 'throttled', 'deleting'].map(async (name) => {
        const { jobSet, pool } = await run(name, { maxRestarts: 1 });
        sets[name] = jobSet;
        await untilPhase(poolAt(pool), 'Ready');
      }),
    );
    sets.creating = await submit('creating', { maxRestarts: 5 });
    await completeJobSet(kube, sets.deleting);
    await until(() => faults.creating.hits > 0 && faults.deleting.hits > 0);
    sets.unanswered = await submit('unanswered');
    await until(() => faults.unanswered.hits > 0);

    await rig.killWorkers();
    faults.unanswered.lift();
    await cloud.seed({ name: firstPoolOf('inherited'), labels: inheritedLabels('inherited') });
    sets.inherited = (await run('inherited')).jobSet;
    sets.newcomer = await submit('newcomer');
    await completeJobSet(kube, sets.completed);
    await completeJobSet(kube, sets.throttled);
    await deleteJobSet(kube, sets.deleted);
    faults.throttled = cloud.faults.error({ pool: poolsOf('throttled'), verb: 'get', status: 429 });
    await Promise.all([rig.startWorker(NEW_DEFAULTS), rig.startWorker(NEW_DEFAULTS)]);
  });

  concurrently({
    async 'finds the pool whose create call was never answered, though the default zone has changed'() {
      await untilRuns(sets.unanswered);
      await untilPhase(poolAt(firstPoolOf('unanswered')), 'Ready');
      await finish(sets.unanswered, 1);
    },

    async 'makes one pool for five generations of pods during one create'() {
      for (let generation = 1; generation < 5; generation++) {
        await restartJobSet(rig.kube, sets.creating);
        await until(async () => {
          const [{ metadata }] = await steps.untilWaiting(sets.creating);
          return metadata.labels?.['jobset.sigs.k8s.io/restart-attempt'] === String(generation);
        });
      }
      faults.creating.lift();
      await untilRuns(sets.creating);
      await finish(sets.creating, 1);
      assert.equal(creates('creating').length, 1);
    },

    async 'sees a delete through'() {
      faults.deleting.lift();
      await untilEnded(poolAt(firstPoolOf('deleting')));
      assert.deepEqual(rig.cloud.pools(poolsOf('deleting')), []);
      assert.equal(deletes('deleting').length, 1);
    },

    async 'serves a JobSet that came meanwhile, by the new defaults'() {
      await untilRuns(sets.newcomer);
      assert.equal(rig.cloud.pool(firstPoolOf('newcomer'))?.zone, NEW_DEFAULTS.GCP_ZONE);
      await finish(sets.newcomer, 1);
    },

    'deletes the pool of a JobSet that completed meanwhile': () => untilNoPool('completed'),

    async 'deletes the pool of a JobSet that was deleted meanwhile, and ends its workflow'() {
      await untilNoPool('deleted');
      await untilEnded(jobSetAt(sets.deleted.metadata));
    },

    async 'picks up a pool that it has never seen'() {
      await untilPhase(poolAt(firstPoolOf('inherited')), 'Ready');
      await finish(sets.inherited, 0);
    },

    async 'replaces no pool over a changed default, even when a pod waits for it'() {
      const pool = firstPoolOf('steady');
      const reads = () => rig.cloud.ledger.calls({ pool, verb: 'get' }).length;
      const before = reads();
      await rig.cloud.removeNodes(pool);
      await steps.untilWaiting(sets.steady);
      await until(() => reads() > before);
      await consistently(() => assert.deepEqual(deletes('steady'), []), { duration: 2000 });
      await rig.cloud.restoreNodes(pool);
      await untilRuns(sets.steady);
      await finish(sets.steady, 1);
    },

    async 'writes nothing while it cannot read the pool'() {
      await until(() => faults.throttled.hits >= 3);
      assert.deepEqual(deletes('throttled'), []);
      faults.throttled.lift();
      await untilNoPool('throttled');
    },
  });

  it('holds two workers together to CONCURRENCY, and has them make each pool once', async () => {
    const slices = 2 * CONCURRENCY;
    const held = rig.cloud.faults.hold({ pool: poolsOf('many') });
    const jobSet = await submit('many', { slices });
    await steps.untilEvent(jobSet, 'WaitingForTurn', /CONCURRENCY/);
    await until(() => assertCreated('many', CONCURRENCY));
    held.lift();
    await untilRuns(jobSet);
    await finish(jobSet, slices);
    assert.equal(rig.cloud.ledger.summary().peakCreates, CONCURRENCY);
    assert.deepEqual([creates('many').length, deletes('many').length], [slices, slices]);
  });

  it('spends no workflow task on a pool that waits its turn, while others join the queue', async () => {
    const held = rig.cloud.faults.hold({ pool: poolsOf('ahead') });
    const ahead = await submit('ahead', { slices: CONCURRENCY });
    await until(() => assertCreated('ahead', CONCURRENCY));
    const queue = async (name: string) => {
      const jobSet = await submit(name);
      await steps.untilEvent(jobSet, 'WaitingForTurn');
      await untilQuiet(rig.workflow(poolAt(firstPoolOf(name))));
      return jobSet;
    };
    const patient = await queue('patient');
    const length = async () => (await rig.workflow(poolAt(firstPoolOf('patient'))).describe()).historyLength;
    const before = await length();
    const behind = await queue('behind');
    assert.equal(await length(), before);

    held.lift();
    await Promise.all([ahead, patient, behind].map(untilRuns));
    await Promise.all([finish(ahead, CONCURRENCY), finish(patient, 1), finish(behind, 1)]);
  });

  it("does not triple a pool's cloud calls and signals under three workers", async () => {
    // A read before the create, before the delete and after it. A spec to provision, to keep and to end.
    const ONE_WORKER = { calls: 5, signals: 3 };
    const third = await rig.startWorker();
    const { jobSet, pool } = await run('shared');
    await finish(jobSet, 1);
    await untilEnded(poolAt(pool));
    const { events } = await rig.workflow(poolAt(pool)).fetchHistory();
    const signals = events!.filter((event) => event.workflowExecutionSignaledEventAttributes).length;
    const calls = rig.cloud.ledger.calls({ pool }).length;
    assert.ok(signals > 0 && signals < 3 * ONE_WORKER.signals, `${signals} signals`);
    assert.ok(calls > 0 && calls < 3 * ONE_WORKER.calls, `${calls} calls`);
    await third.stop();
  });

  it('stops at start with one message that names every wrong setting', async () => {
    const wrong = { CONCURRENCY: 'lots', NODEPOOL_DELETION_DELAY: 'soon', GCP_PROJECT_ID: undefined };
    const worker = await rig.startWorker(wrong, { waitUntilReady: false });
    assert.notEqual(await worker.exited, 0);
    for (const name of Object.keys(wrong)) assert.match(worker.logs(), new RegExp(name));
    assert.doesNotMatch(worker.logs(), /^\s+at /m);
  });
});
