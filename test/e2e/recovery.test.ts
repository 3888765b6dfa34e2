import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { latestRun } from '../../activities/runs.ts';
import { parseSettings } from '../../domain/settings/parse.ts';
import { failingRuns } from '../../starters/failing-runs.ts';
import { FORMAT } from '../../workflows/format.ts';
import { capacityAt, drainAt, poolAt, type Address } from '../../workflows/ids.ts';
import { consistently, useSandbox } from '../support/index.ts';
import { jobSetSteps, NO_COLLECTOR } from '../support/job-set-steps.ts';

const UNDECODABLE = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"cut') };

describe('a worker repairs what is in Temporal', () => {
  const rig = useSandbox({ crds: [], env: NO_COLLECTOR });
  const { until, untilPhase, untilEnded } = jobSetSteps(rig);
  const settings = () => parseSettings(rig.env ?? {});
  const idOf = (address: Address) => rig.workflow(address).workflowId;
  const runOf = async (address: Address) => (await latestRun(rig.temporal, idOf(address)))!;
  const failing = async (address: Address) =>
    (await failingRuns(rig.temporal, settings())).failing.find(
      ({ workflowId }) => workflowId === idOf(address),
    );
  const metric = async (name: string) =>
    Number(
      new RegExp(`^${name}.* (\\d+)$`, 'm').exec(await (await fetch(rig.worker.metricsUrl)).text())?.[1] ?? 0,
    );

  const start = (address: Address, args: unknown[], memo?: Record<string, unknown>) =>
    rig.temporal.workflow.start(address.type, {
      workflowId: idOf(address),
      taskQueue: settings().taskQueue,
      args,
      memo,
    });
  const startManual = (name: string, workflowId = idOf(poolAt(name))) =>
    rig.temporal.workflow.start('nodePool', {
      workflowId,
      taskQueue: settings().taskQueue,
      args: [{ name, accelerator: 'tpu-v6e-slice', topology: '2x2', ttl: '1h' }],
    });

  const sendUndecodable = (address: Address) =>
    rig.temporal.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: idOf(address) },
      signalName: 'changed',
      input: { payloads: [UNDECODABLE] },
    });

  describe('after a loss of history', () => {
    const bystander = poolAt('bystander');
    const wakes = async () =>
      (await rig.workflow(bystander).fetchHistory()).events!.filter(
        (event) => event.workflowExecutionSignaledEventAttributes?.signalName === 'changed',
      ).length;

    /** Each check that finds `capacity` grown reads its newest events twice. The first may have begun earlier. */
    async function untilChecked() {
      const reads = () => metric('temporal_request_total\\{.*operation="GetWorkflowExecutionHistoryReverse"');
      for (let checks = 0; checks < 2; checks++) {
        const before = await reads();
        await signalOften(1);
        await until(async () => (await reads()) >= before + 2);
      }
    }

    async function assertNoticed(harm: () => Promise<unknown>) {
      await untilChecked();
      const [rebuilds, woken] = [await metric('poolwright_rebuilds_total'), await wakes()];
      await harm();
      await until(async () => (await wakes()) > woken);
      await untilChecked();
      assert.equal(await metric('poolwright_rebuilds_total'), rebuilds + 1);
    }

    async function signalOften(times: number) {
      for (let sent = 0; sent < times; sent++) await rig.workflow(capacityAt).signal('changed');
    }

    before(async () => {
      // Under another ID, so that an activity is waiting for its result whenever the worker starts again.
      await startManual('bystander', 'stand-in');
      await untilPhase(bystander, 'Ready');
    });

    it('notices a restored database, even when capacity has since grown past where it was', async () => {
      const backup = await rig.sandbox.backUpTemporal();
      await signalOften(2);
      await assertNoticed(async () => {
        rig.worker.freeze();
        await rig.sandbox.restartTemporal({ restore: backup });
        await signalOften(40);
        rig.worker.thaw();
      });
    });

    it('forgets the workflows that it had cached, which are ahead of a restored history', async () => {
      const ahead = poolAt('ahead');
      const length = async () => (await rig.workflow(ahead).describe()).historyLength;
      const { firstExecutionRunId: runId } = await startManual('ahead');
      await untilPhase(ahead, 'Ready');
      const backup = await rig.sandbox.backUpTemporal();
      for (const goal = (await length()) + 60; (await length()) < goal;) {
        await rig.workflow(ahead).signal('changed');
        await rig.workflow(ahead).query('status');
      }
      await signalOften(2);
      await assertNoticed(() => rig.sandbox.restartTemporal({ restore: backup }));

      await rig.workflow(ahead).signal('release');
      // With no query, which would drop the run from the cache.
      await until(() => rig.sandbox.cloud.pool('ahead') === undefined);
      const { events } = await rig.workflow(ahead).fetchHistory();
      assert.equal((await runOf(ahead)).runId, runId);
      assert.deepEqual(
        events!.filter((event) => event.workflowTaskFailedEventAttributes),
        [],
      );
    });

    it('notices a reset of capacity', () =>
      assertNoticed(async () => {
        const { events } = await rig.workflow(capacityAt).fetchHistory();
        await rig.temporal.workflowService.resetWorkflowExecution({
          namespace: 'default',
          workflowExecution: { workflowId: idOf(capacityAt) },
          workflowTaskFinishEventId: events!.find((event) => event.workflowTaskCompletedEventAttributes)!
            .eventId,
          requestId: randomUUID(),
        });
      }));

    it('takes neither a restart of Temporal nor a continued run for a loss', async () => {
      const [rebuilds, { runId }] = [await metric('poolwright_rebuilds_total'), await runOf(capacityAt)];
      await rig.sandbox.restartTemporal();
      await until(async () => {
        await signalOften(100);
        return (await runOf(capacityAt)).runId !== runId;
      });
      await untilChecked();
      assert.equal(await metric('poolwright_rebuilds_total'), rebuilds);
    });
  });

  it('rebuilds runs that a signal has wedged, with what they were told, but leaves one of a newer format', async () => {
    const [waiting, newer] = [poolAt('waiting'), drainAt('newer')];
    const future = await start(newer, [newer.input, { format: FORMAT + 1 }], { format: FORMAT + 1 });
    await rig.workflow(capacityAt).signal('pause');
    const parent = await startManual('waiting', 'any-id');
    await untilPhase(waiting, 'Waiting');

    await Promise.all([waiting, capacityAt].map(sendUndecodable));
    await rig.workflow(capacityAt).signal('resume');
    // Each signal sets the server's count of attempts back, as it does in a busy cluster.
    await until(async () => {
      await rig.workflow(capacityAt).signal('changed');
      return (await failing(capacityAt))?.rebuiltAt !== undefined;
    });
    assert.match(
      (await until(async () => ((await failing(waiting))?.rebuiltAt ? failing(waiting) : false)))!.error,
      /JSON/,
    );
    assert.match(rig.worker.logs(), /Rebuilt a workflow that kept failing its task/);
    await untilPhase(waiting, 'Ready');
    await parent.signal('release');
    await parent.result();
    assert.equal(rig.cloud.pool('waiting'), undefined);

    await until(async () => assert.match((await failing(newer))!.error, /has format 3/));
    await consistently(async () => (await runOf(newer)).runId === future.firstExecutionRunId, {
      duration: 7000,
    });
    await future.terminate();
  });

  it('waits longer before each further rebuild of one workflow', async () => {
    const rebuilt = (times: number) => ({
      format: FORMAT,
      rebuilt: { at: Date.now() - 60_000, error: 'Before', times },
    });
    const [once, often] = [drainAt('once'), drainAt('often')];
    // With a second argument of the wrong format, each fails its first task.
    await start(once, [once.input, { format: 0 }], rebuilt(1));
    const stuck = await start(often, [often.input, { format: 0 }], rebuilt(5));
    await untilEnded(once);
    assert.equal(((await rig.workflow(once).describe()).memo?.rebuilt as { times: number }).times, 2);
    await until(async () => assert.match((await failing(often))!.error, /has format 0/));
    await consistently(async () => (await runOf(often)).runId === stuck.firstExecutionRunId, {
      duration: 7000,
    });
    await stuck.terminate();
  });

  it('stops polling while capacity has a newer format, and starts again once that has ended', async () => {
    const newer = await rig.temporal.workflow.start(capacityAt.type, {
      workflowId: idOf(capacityAt),
      taskQueue: settings().taskQueue,
      args: [{}, { format: FORMAT + 1 }],
      memo: { format: FORMAT + 1 },
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    });
    await until(() => /needs a newer worker/.test(rig.worker.logs()));
    assert.equal(await rig.worker.isReady(), false);
    await startManual('later');
    await consistently(async () => Number((await runOf(poolAt('later'))).info.historyLength) === 2);
    await newer.terminate();
    await untilPhase(poolAt('later'), 'Ready');
  });

  it('takes over from an older capacity that has ended, but is not ready without the right to its ConfigMap', async () => {
    await rig.killWorkers();
    await rig.workflow(capacityAt).terminate();
    const older = await start(capacityAt, [{}]);
    await older.signal('pause');
    await older.terminate();
    await rig.temporal.workflowService.startWorkflowExecution({
      namespace: 'default',
      requestId: randomUUID(),
      workflowId: 'odd-memo',
      workflowType: { name: 'nodePool' },
      taskQueue: { name: settings().taskQueue },
      memo: { fields: { note: UNDECODABLE } },
    });

    const unfit = await rig.startWorker({ POD_NAMESPACE: 'default' }, { waitUntilReady: false });
    await until(() => /forbidden.*Cannot take over yet/.test(unfit.logs()));
    assert.equal(await unfit.isReady(), false);
    await rig.restartWorker();
    await until(async () => (await runOf(capacityAt)).format === FORMAT);
    await until(async () => (await rig.status(capacityAt)).paused === true);
    await rig.temporal.workflow
      .getHandle('odd-memo')
      .terminate()
      .catch(() => undefined);
    await rig.workflow(capacityAt).signal('resume');
  });
});
