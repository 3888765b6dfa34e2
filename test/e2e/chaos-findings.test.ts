// What chaos runs have found, each cut down to its cause.
import assert from 'node:assert/strict';
import { pino } from 'pino';
import type { Context } from '../../activities/context.ts';
import { Messenger } from '../../activities/messenger.ts';
import { parseSettings } from '../../domain/settings/parse.ts';
import { Recovery } from '../../starters/recovery.ts';
import { capacityAt, claimAt, drainAt } from '../../workflows/ids.ts';
import { changed } from '../../workflows/messages.ts';
import { eventually, useSandbox } from '../support/index.ts';

const START_TIMER = 3;

describe('after a fault', () => {
  const rig = useSandbox({ cloud: 'none', crds: [], worker: false });

  it('a worker that is still starting notices that Temporal has lost its database', async () => {
    const settings = parseSettings(rig.sandbox.env);
    const messenger = new Messenger(rig.temporal, settings);
    const capacity = { tell: () => Promise.resolve() };
    let rebuilds = 0;
    const context = {
      messenger,
      settings,
      capacity,
      meter: { rebuilt: () => rebuilds++ },
      log: pino({ enabled: false }),
    } as unknown as Context;
    const starting = new Recovery(context);
    await starting.prepare();
    await rig.sandbox.restartTemporal({ loseDatabase: true });

    const stop = new AbortController();
    assert.equal(await starting.keep(stop.signal), 'loss');
    const recovery = new Recovery(context, 'loss');
    await recovery.prepare();
    const keeping = recovery.keep(stop.signal);
    await eventually(() => recovery.ready).finally(() => stop.abort());
    assert.deepEqual([await keeping, rebuilds], ['stop', 1]);
    // This start names a search attribute, which the new database has to know.
    await messenger.signal(claimAt('any'), changed);
  });

  it('no worker has a long history to replay, whatever the server would allow', async () => {
    await rig.startWorker();
    // With no CRD to read, it never ends by itself.
    await new Messenger(rig.temporal, parseSettings(rig.sandbox.env)).signal(claimAt('long'), changed);
    const claim = rig.workflow(claimAt('long'));
    const { runId } = await claim.describe();
    for (let sent = 0; sent < 500; sent += 10) {
      await Promise.all(Array.from({ length: 10 }, () => claim.signal(changed)));
    }
    await eventually(async () => assert.notEqual((await claim.describe()).runId, runId));
    await claim.terminate();
  });

  it('capacity, whose replay holds up every create, starts a new run after 120 events', async () => {
    const capacity = rig.workflow(capacityAt);
    const { runId, historyLength } = await capacity.describe();
    for (let length = historyLength; length <= 120; length++) await capacity.signal(changed);
    await eventually(async () => assert.notEqual((await capacity.describe()).runId, runId));
  });

  it('a workflow that has ended still answers a worker that never ran it', async () => {
    const gone = drainAt('gone');
    await new Messenger(rig.temporal, parseSettings(rig.sandbox.env)).signal(gone, changed);
    await eventually(async () => (await rig.workflow(gone).describe()).status.name === 'COMPLETED');
    const last = await rig.status(gone);
    await rig.restartWorker();
    assert.deepEqual(await rig.status(gone), last);
  });

  it('a workflow whose history cannot be replayed is rebuilt, and blocks no create for good', async () => {
    await rig.killWorkers();
    const capacity = rig.workflow(capacityAt);
    await capacity.terminate().catch(() => undefined);
    const settings = parseSettings(rig.sandbox.env);
    await new Messenger(rig.temporal, settings).signal(capacityAt, changed);
    const { runId } = await capacity.describe();

    // Its first task is answered with a step that our code never takes.
    const { workflowService } = rig.temporal;
    const poll = { namespace: 'default', taskQueue: { name: settings.taskQueue } };
    const { taskToken } = await eventually(async () => {
      const task = await rig.temporal.withDeadline(Date.now() + 30_000, () =>
        workflowService.pollWorkflowTaskQueue(poll),
      );
      return task.workflowExecution?.runId === runId && task;
    });
    const timer = { timerId: '7', startToFireTimeout: { seconds: 3600 as never } };
    const commands = [{ commandType: START_TIMER, startTimerCommandAttributes: timer }];
    await workflowService.respondWorkflowTaskCompleted({ namespace: 'default', taskToken, commands });

    await rig.startWorker();
    await eventually(async () => assert.notEqual((await capacity.describe()).runId, runId));
    assert.match((await rig.status(capacityAt)).detail, /0 creating/);
    const broken = rig.temporal.workflow.getHandle(capacity.workflowId, runId);
    assert.equal((await broken.describe()).status.name, 'TERMINATED');
    assert.match(JSON.stringify((await capacity.describe()).memo?.rebuilt), /nondeterminism/i);
  });
});
