import { Gauge, Registry } from 'prom-client';
import type { Context } from '../activities/context.ts';
import { messageOf } from '../domain/errors.ts';
import { chipsByAccelerator, countByPhase } from '../domain/insight/pools.ts';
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
    const results = await Promise.allSettled(
      [poolGauges, capacityGauges, drainGauges].map((add) => add(inventory, registry)),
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
  const byPhase = gauge(registry, 'pools', 'Pools by phase.', 'phase');
  for (const [phase, count] of Object.entries(countByPhase(pools))) byPhase.set({ phase }, count);
  const held = gauge(registry, 'chips_held', 'Chips in pools that exist or are being made.', 'accelerator');
  for (const [accelerator, chips] of Object.entries(chipsByAccelerator(pools)))
    held.set({ accelerator }, chips);
}

async function capacityGauges(inventory: Inventory, registry: Registry): Promise<void> {
  const capacity = await inventory.capacity();
  if (!capacity) throw new Error('The capacity workflow has published no status');
  gauge(registry, 'paused', 'Whether creates are paused.').set(Number(capacity.paused));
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

const gauge = (registry: Registry, name: string, help: string, ...labelNames: string[]): Gauge =>
  new Gauge({ name: `poolwright_${name}`, help, labelNames, registers: [registry] });
