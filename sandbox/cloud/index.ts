import { face as arm } from './arm/index.ts';
import { Fleet } from './fleet.ts';
import { face as gke } from './gke/index.ts';
import { matchesPool } from './match.ts';
import type { Pool } from './model.ts';
import { serve } from './server.ts';
import { inBackground } from './timers.ts';
import type { CloudOptions, SimulatedCloud, SimulatedPool } from './types.ts';

export { MACHINE } from './registrar.ts';
export type * from './types.ts';

/** Starts a strict stand-in for GKE or AKS on a free loopback port. */
export async function startCloud(options: CloudOptions): Promise<SimulatedCloud> {
  const face = options.provider === 'gke' ? gke : arm;
  const fleet = new Fleet(face.hardware, options);
  const { pools, machines } = fleet;
  const { url, close } = await serve(face.api(fleet, options), fleet);
  if (options.kube && face.autoscale) inBackground(face.autoscale(fleet, options.kube, options));

  const find = (name: string): Pool => {
    const pool = pools.get(name);
    if (!pool) throw new Error(`The simulated cloud has no pool ${name}`);
    return pool;
  };
  const poolOfHost = (node: string): Pool => {
    const pool = [...pools.values()].find((each) => each.machines.some(({ name }) => name === node));
    if (!pool) throw new Error(`The simulated cloud has no host ${node}`);
    return pool;
  };
  const view = (pool: Pool): SimulatedPool => ({
    ...pool.shape,
    state: pool.state,
    nodes: machines.running(pool).map(({ name }) => name),
  });

  return {
    provider: options.provider,
    url,
    env: face.env(url),
    zones: face.zones,
    ledger: fleet.ledger,
    capacity: fleet.inventory,
    faults: fleet.faults.controls,

    pools: (match) => [...pools.values()].filter(({ shape }) => matchesPool(match, shape.name)).map(view),
    pool: (name) => (pools.has(name) ? view(find(name)) : undefined),

    seed: async (...seeds) => {
      await Promise.all(seeds.map((seed) => fleet.seed(seed)));
    },
    deleteByHand: async (name) => fleet.deleteByHand(find(name)),
    removeNodes: async (name) => machines.scale(find(name), 0),
    restoreNodes: async (name) => machines.scale(find(name), find(name).shape.nodeCount),
    preempt: async (target, preemption = {}) => {
      const host = [...pools.values()].find((pool) => pool.machines.some(({ name }) => name === target));
      const pool = host ?? find(target);
      const targets = pool.machines.filter(({ name }) => !host || name === target);
      await machines.preempt(pool, targets, preemption);
    },
    breakHost: async (node, how = 'not-ready') => machines.break(poolOfHost(node), node, how),
    startRepair(node) {
      const repair = { pool: poolOfHost(node).shape.name, node };
      fleet.repairs.add(repair);
      return () => fleet.repairs.delete(repair);
    },
    upgradeNodeImage: async (name) => machines.reimage(find(name)),

    setState: (name, state, failure) => fleet.setState(find(name), state, failure),
    setTimings: ({ createMs = fleet.timings.createMs, deleteMs = fleet.timings.deleteMs }) => {
      Object.assign(fleet.timings, { createMs, deleteMs });
    },
    stop: () => {
      fleet.timers.stop();
      return close();
    },
  };
}
