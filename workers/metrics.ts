import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { CloudError, type Cloud } from '../activities/cloud/cloud.ts';
import type { Context, Meter } from '../activities/context.ts';
import { clusterGauges } from './metrics-gauges.ts';
import { chipSecondsCounter } from './metrics-usage.ts';

const SECONDS = [1, 5, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 4 * 3600];
const TEMPORAL_TIMEOUT = 2000;

export interface Metrics {
  meter: Meter;
  /** The same cloud, with its calls and their errors counted. */
  instrument: (cloud: Cloud) => Cloud;
  /** Adds the gauges, which need a connection to Temporal. */
  attach: (context: Context) => void;
  /** Prometheus text: ours, then whatever the Temporal SDK serves at that URL. */
  render: (temporalMetricsUrl: string) => Promise<string>;
}

/** Counters and histograms are one worker's share, to be summed. Gauges describe the whole cluster. */
export function createMetrics(info: { version: string; cluster: string }): Metrics {
  const registry = new Registry();
  new Gauge({
    name: 'poolwright_build_info',
    help: "This worker's version and cluster.",
    labelNames: ['version', 'cluster'],
    registers: [registry],
  }).set(info, 1);
  // Sampling the event loop every 10 ms, the default, would be most of an idle worker's work.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 500 });
  const countChipSeconds = chipSecondsCounter(registry);
  let attached: { context: Context; gauges: () => Promise<string> } | undefined;

  return {
    meter: createMeter(registry),
    instrument: cloudCounter(registry),
    attach(context) {
      attached = { context, gauges: clusterGauges(context) };
    },
    async render(temporalMetricsUrl) {
      const [gauges, temporal] = await Promise.all([
        attached?.gauges(),
        temporalMetrics(temporalMetricsUrl),
        attached && countChipSeconds(attached.context),
      ]);
      return [await registry.metrics(), gauges, temporal].join('\n');
    },
  };
}

const secondsSince = (time: number): number => Math.max(0, Date.now() - time) / 1000;

function createMeter(registry: Registry): Meter {
  const registers = [registry];
  const timeToCapacity = new Histogram({
    name: 'poolwright_time_to_capacity_seconds',
    help: 'From a workload wanting a pool to the pool running.',
    labelNames: ['accelerator'],
    buckets: SECONDS,
    registers,
  });
  const timeToRelease = new Histogram({
    name: 'poolwright_time_to_release_seconds',
    help: 'From a pool being unwanted to the pool being gone.',
    labelNames: ['reason'],
    buckets: SECONDS,
    registers,
  });
  const leaks = new Counter({
    name: 'poolwright_leaks_collected_total',
    help: 'Pools deleted because the collector found them.',
    registers,
  });
  const interruptions = new Counter({
    name: 'poolwright_interruptions_total',
    help: 'Spot notices handled.',
    registers,
  });
  const watchRestarts = new Counter({
    name: 'poolwright_watch_restarts_total',
    help: 'Kubernetes watches that failed and were started again.',
    labelNames: ['kind'],
    registers,
  });
  const rebuilds = new Counter({
    name: 'poolwright_rebuilds_total',
    help: 'Times that the capacity workflow was found ended, reset, lost or restored.',
    registers,
  });

  const sweeps = new Counter({
    name: 'poolwright_sweeps_total',
    help: "The collector's sweeps: sound, with verdicts that rest on failed reads, or failed.",
    labelNames: ['result'],
    registers,
  });
  for (const result of ['ok', 'errors', 'failed']) sweeps.inc({ result }, 0);

  return {
    swept: (result) => sweeps.inc({ result }),
    poolCreated: (accelerator = 'none', since) =>
      timeToCapacity.observe({ accelerator }, secondsSince(since)),
    poolDeleted: (reason, since) => timeToRelease.observe({ reason }, secondsSince(since)),
    leakCollected: () => leaks.inc(),
    interrupted: () => interruptions.inc(),
    watchRestarted: (kind) => watchRestarts.inc({ kind }),
    rebuilt: () => rebuilds.inc(),
  };
}

function cloudCounter(registry: Registry): Metrics['instrument'] {
  const calls = new Counter({
    name: 'poolwright_cloud_calls_total',
    help: 'Calls to the cloud.',
    labelNames: ['method'],
    registers: [registry],
  });
  const errors = new Counter({
    name: 'poolwright_cloud_errors_total',
    help: 'Calls that failed, and under method "operation" creates and deletes that failed later.',
    labelNames: ['method', 'kind'],
    registers: [registry],
  });

  async function counted<T>(method: keyof Cloud, call: Promise<T>): Promise<T> {
    calls.inc({ method });
    try {
      return await call;
    } catch (error) {
      errors.inc({ method, kind: error instanceof CloudError ? error.fault.kind : 'Transient' });
      throw error;
    }
  }

  // Every method is listed, by type, since one that is left out would silently not be called.
  return (cloud): Required<Omit<Cloud, 'checks' | 'autoProvisioned'>> => ({
    getPool: (name) => counted('getPool', cloud.getPool(name)),
    listPools: () => counted('listPools', cloud.listPools()),
    checkCluster: () => counted('checkCluster', cloud.checkCluster()),
    createPool: (name, spec) => counted('createPool', cloud.createPool(name, spec)),
    deletePool: (name) => counted('deletePool', cloud.deletePool(name)),
    acceleratorOf: async (machineType) => cloud.acceleratorOf?.(machineType),
    machineFault: async (name) => cloud.machineFault && counted('machineFault', cloud.machineFault(name)),
    deletedAt: async (name) => cloud.deletedAt && counted('deletedAt', cloud.deletedAt(name)),
    isRepairing: async (name) =>
      cloud.isRepairing !== undefined && counted('isRepairing', cloud.isRepairing(name)),
    async finished(operations) {
      const ended = await counted('finished', cloud.finished(operations));
      for (const { fault } of ended) if (fault) errors.inc({ method: 'operation', kind: fault.kind });
      return ended;
    },
  });
}

/** Empty when the SDK does not answer, so that our own metrics still get out. */
async function temporalMetrics(url: string): Promise<string> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TEMPORAL_TIMEOUT) });
    return response.ok ? await response.text() : '';
  } catch {
    return '';
  }
}

/** How many workflow tasks have failed in this worker, by the SDK's count. */
export async function failedWorkflowTasks(url: string): Promise<number> {
  const series = (await temporalMetrics(url)).matchAll(
    /^temporal_workflow_task_execution_failed_total.* (\d+)$/gm,
  );
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}
