import { Gauge, Registry } from 'prom-client';
import type { Context } from '../activities/context.ts';
import { messageOf } from '../domain/errors.ts';
import { chipsByAccelerator, countByPhase, countDegraded, countStuck } from '../domain/insight/pools.ts';
import { providerOf } from '../domain/providers/index.ts';
import { Inventory } from '../starters/inventory.ts';

const CACHE_TIME = 2000;
/** Well inside the ten seconds that Prometheus gives a scrape. */
const READ_TIMEOUT = 4000;

/**
 * Read from Temporal at each scrape and never from this worker's memory, so that every replica gives the same
 * answer. What cannot be read is left out: a stale figure would pass for a true one.
 */
export function clusterGauges({ messenger, settings, log }: Context): () => Promise<string> {
  const inventory = new Inventory(messenger.client, settings, READ_TIMEOUT);

  async function read(): Promise<string> {
    const registry = new Registry();
    const collector = providerOf(settings).hasCloud ? [collectorGauges] : [];
    const results = await Promise.allSettled(
      [poolGauges, capacityGauges, drainGauges, ...collector].map((add) => add(inventory, registry)),
    );
    const failure = results.find((result) => result.status === 'rejected');
    if (failure)
      log.warn({ error: messageOf(failure.reason) }, 'Some gauges could not be read from Temporal');
    gauge(registry, 'gauges_complete', 'Whether every gauge could be read.').set(failure ? 0 : 1);
    return registry.metrics();
  }

  let cached: { text: Promise<string>; until: number } | undefined;
  return () => {
    if (!cached || Date.now() > cached.until) cached = { text: read(), until: Date.now() + CACHE_TIME };
    return cached.text;
  };
}

async function poolGauges(inventory: Inventory, registry: Registry): Promise<void> {
  const pools = await inventory.pools();
  const add = (name: string, help: string, label: string, counts: Record<string, number>): void => {
    const added = gauge(registry, name, help, label);
    for (const [value, count] of Object.entries(counts)) added.set({ [label]: value }, count);
  };
  add('pools', 'Pools by phase.', 'phase', countByPhase(pools));
  add('pools_stuck', 'Pools that cannot get on, by what stops them.', 'reason', countStuck(pools));
  add('pools_degraded', 'Pools with a host that is missing or unwell.', 'capacity', countDegraded(pools));
  add('chips_held', 'Chips in pools that exist or are being made.', 'accelerator', chipsByAccelerator(pools));
}

async function capacityGauges(inventory: Inventory, registry: Registry): Promise<void> {
  const capacity = await inventory.capacity();
  if (!capacity) throw new Error('The capacity workflow has published no status');
  gauge(registry, 'paused', 'Whether creates are paused.').set(Number(capacity.paused));
  const openEnded = capacity.pauses?.filter(({ until }) => !until) ?? [];
  gauge(registry, 'open_ended_pauses', 'Pauses of any scope that have no end.').set(openEnded.length);
  gauge(registry, 'cool_downs', 'Cool-downs in force.').set(capacity.coolDowns.length);
  const scope = ['namespace', 'accelerator'];
  const limit = gauge(registry, 'chip_limit', "A limit on chips. The cluster's has no namespace.", ...scope);
  const charged = gauge(registry, 'chips_charged', 'Chips under a limit.', ...scope, 'state');
  for (const { namespace = '', accelerator, chips, inUse = 0, idle = 0, setAside = 0 } of capacity.limits) {
    limit.set({ namespace, accelerator }, chips);
    for (const [state, count] of Object.entries({ in_use: inUse, idle, set_aside: setAside }))
      charged.set({ namespace, accelerator, state }, count);
  }
}

async function drainGauges(inventory: Inventory, registry: Registry): Promise<void> {
  const blocked = (await inventory.drains()).filter(({ phase }) => phase === 'Blocked');
  gauge(registry, 'drains_blocked', 'Drains that a pod or a budget is holding up.').set(blocked.length);
}

async function collectorGauges(inventory: Inventory, registry: Registry): Promise<void> {
  const { scheduled, paused, dryRun } = await inventory.collector();
  gauge(registry, 'collector_on', 'Whether scheduled sweeps run and may delete.').set(
    Number(scheduled && !paused && !dryRun),
  );
}

const gauge = (registry: Registry, name: string, help: string, ...labelNames: string[]): Gauge =>
  new Gauge({ name: `poolwright_${name}`, help, labelNames, registers: [registry] });
