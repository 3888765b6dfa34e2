import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { connectCloud } from '../activities/cloud/index.ts';
import type { Context } from '../activities/context.ts';
import { createActivities } from '../activities/index.ts';
import { Kube } from '../kubernetes/client.ts';
import { readClusterUid } from '../kubernetes/cluster-uid.ts';
import { Messenger } from '../activities/messenger.ts';
import { backoff } from '../domain/backoff.ts';
import { messageOf } from '../domain/errors.ts';
import { nearMisses } from '../domain/settings/near-misses.ts';
import type { Settings } from '../domain/settings/settings.ts';
import { awaitHandOver } from '../starters/hand-over.ts';
import { rebuildFailingRuns } from '../starters/rebuild.ts';
import { Recovery, type RoundEnd } from '../starters/recovery.ts';
import { startWatches } from '../starters/watches.ts';
import { BUNDLE_PATH } from './bundle.ts';
import { temporalConfig } from './connect.ts';
import { createContext } from './context.ts';
import { freeLoopbackPort, serve } from './endpoints.ts';
import { createLogger, forTemporal } from './logging.ts';
import { createMetrics, failedWorkflowTasks } from './metrics.ts';
import { VERSION } from './package.ts';

export interface WorkerFlags {
  metricsBindAddress: string;
  healthProbeBindAddress: string;
}

/** Runs the Temporal worker and the watches until SIGTERM or SIGINT. Replicas need no leader. */
export async function runWorker(flags: WorkerFlags, settings: Settings): Promise<void> {
  const log = createLogger(settings.logLevel);
  const kube = Kube.connect();
  const temporal = temporalConfig();
  const metrics = createMetrics({ version: VERSION, cluster: settings.clusterId });
  for (const mistake of nearMisses(process.env)) log.warn(mistake);
  const stop = stopSignal();

  const sdkMetrics = `127.0.0.1:${await freeLoopbackPort()}`;
  const sdkMetricsUrl = `http://${sdkMetrics}/metrics`;
  installRuntime(log, sdkMetrics);
  let whyNotReady = (): string | undefined => 'connecting to Kubernetes and Temporal';
  const health = await serve('--health-probe-bind-address', flags.healthProbeBindAddress, {
    '/healthz': () => ({ status: 200, body: 'ok\n' }),
    '/readyz': () => ({ status: whyNotReady() ? 503 : 200, body: `${whyNotReady() ?? 'ok'}\n` }),
  });
  const servers = [health];

  try {
    servers.push(
      await serve('--metrics-bind-address', flags.metricsBindAddress, {
        '/metrics': async () => ({ status: 200, body: await metrics.render(sdkMetricsUrl) }),
      }),
    );
    const patiently = <T>(what: string, attempt: () => Promise<T>): Promise<T> =>
      untilAnswered(what, attempt, log, stop);
    const [cloud, clusterUid, connection] = await Promise.all([
      connectCloud(settings),
      patiently('Kubernetes', () => readClusterUid(kube)),
      patiently(`Temporal at ${temporal.options.address}`, () => NativeConnection.connect(temporal.options)),
    ]);
    const messenger = new Messenger(new Client({ connection, namespace: temporal.namespace }), settings);
    const parts = {
      settings,
      kube,
      messenger,
      log,
      clusterUid,
      cloud: metrics.instrument(cloud),
      meter: metrics.meter,
    };

    // Another round, with empty caches, follows a loss of history, or a rollback or an upgrade by other workers.
    let ended: RoundEnd | undefined;
    while (!stop.aborted) {
      await awaitHandOver(parts, (reason) => (whyNotReady = () => reason), stop);
      const context = createContext(parts);
      metrics.attach(context);
      const recovery = new Recovery(context, ended);
      await patiently('Temporal', () => recovery.prepare());
      const worker = await createWorker(context, connection, temporal.namespace);
      const superseded = new AbortController();
      const until = AbortSignal.any([stop, superseded.signal]);
      // Each watch and each loop listens to it.
      setMaxListeners(100, until);
      const watches = startWatches(context, until);
      whyNotReady = () => {
        if (worker.getState() !== 'RUNNING' || !recovery.ready) return 'not polling Temporal';
        return watches.ready() ? undefined : 'not watching Kubernetes';
      };

      log.info(
        {
          version: VERSION,
          cluster: settings.clusterId,
          provider: settings.cloud.provider,
          taskQueue: settings.taskQueue,
        },
        'Worker started',
      );
      [ended] = await worker.runUntil(
        Promise.all([
          recovery.keep(until).finally(() => superseded.abort()),
          watches.stopped,
          rebuildFailingRuns(context, () => failedWorkflowTasks(sdkMetricsUrl), until),
        ]),
      );
    }
    await connection.close();
    log.info('Worker stopped');
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    for (const server of servers) server?.close().closeAllConnections();
  }
}

function createWorker(context: Context, connection: NativeConnection, namespace: string): Promise<Worker> {
  return Worker.create({
    connection,
    namespace,
    taskQueue: context.settings.taskQueue,
    // Temporal lists it among the pollers, and records it with each task.
    identity: `${process.pid}@${hostname()} poolwright/${VERSION}`,
    workflowBundle: { codePath: BUNDLE_PATH },
    activities: createActivities(context),
    // Nearly all of these only wait on the cloud. With room for all, a drain never queues behind a create.
    maxConcurrentActivityTaskExecutions: 2000,
    maxConcurrentLocalActivityExecutions: 200,
    // Few enough that each finishes well inside its timeout, even on a starved CPU.
    maxConcurrentWorkflowTaskExecutions: 24,
    // One that has fallen out replays at its next signal, but room for all takes a worker close to 1 GiB.
    maxCachedWorkflows: 300,
    // How long work waits for a worker that has died before another takes it.
    stickyQueueScheduleToStartTimeout: '5 seconds',
    // Waits are then cancelled. Every call has a deadline of its own, so nothing has to be forced.
    shutdownGraceTime: '2 seconds',
  });
}

function installRuntime(log: Logger, bindAddress: string): void {
  Runtime.install({
    logger: forTemporal(log),
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
      metrics: {
        prometheus: {
          bindAddress,
          useSecondsForDurations: true,
          countersTotalSuffix: true,
          unitSuffix: true,
        },
      },
    },
  });
}

function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => controller.abort());
  return controller.signal;
}

/** A dependency that is down at start is waited for, as it would be a minute later. */
async function untilAnswered<T>(
  what: string,
  attempt: () => Promise<T>,
  log: Logger,
  signal: AbortSignal,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      log.warn({ error: messageOf(error) }, `Waiting for ${what}`);
      await sleep(backoff({ initial: 500, max: 5000 }, failures), undefined, { signal });
    }
  }
}
