// GKE's cluster autoscaler, for flex-start pools: it queues for their machines, and takes them away again.
import { conditionOf, hasExited, isDeleting, type Pod } from '../../../domain/kubernetes.ts';
import type { Kube } from '../../../kubernetes/client.ts';
import { pods } from '../../../kubernetes/resources.ts';
import { mirror } from '../../controller.ts';
import type { Fleet } from '../fleet.ts';
import type { Machine, Pool } from '../model.ts';
import type { CloudOptions } from '../types.ts';
import { FlexQueue } from './flex-queue.ts';
import { isSlice, requestOf } from './node-pool.ts';
import { devicesAsked, fits, templateOf } from './node-template.ts';
import { QueuedRequests } from './queued-requests.ts';

const TICK_MS = 250;

const flexPools = ({ pools }: Fleet): Pool[] =>
  [...pools.values()].filter(
    ({ shape, state }) => shape.capacityType === 'flex-start' && state === 'running',
  );

const isQueued = ({ shape }: Pool): boolean => requestOf(shape).queuedProvisioning?.enabled === true;

/** Watches nothing until there is a pool to scale. Ends with the cloud's timers. */
export async function runAutoscaler(fleet: Fleet, kube: Kube, options: CloudOptions): Promise<never> {
  while (flexPools(fleet).length === 0) await fleet.timers.sleep(TICK_MS);
  const context = { kube, signal: fleet.timers.signal };
  const allPods = mirror(context, pods, {}, () => undefined);
  const queue = new FlexQueue(fleet, options);
  const requests = new QueuedRequests(context, queue);

  for (;;) {
    await fleet.timers.sleep(TICK_MS);
    const pools = flexPools(fleet);
    const live = [...allPods.values()].filter((pod) => !hasExited(pod));
    const wanted = nodesWanted(
      pools.filter((pool) => !isQueued(pool)),
      live,
    );
    for (const pool of pools) {
      queue.takeBack(pool, (machine) => podsOn([machine], live).length === 0);
      // Without queued provisioning, machines that are no slice come one by one.
      const count = wanted.get(pool) ?? 0;
      if (!isQueued(pool)) queue.ask(pool, isSlice(pool.shape) ? count : Math.min(1, count));
    }
    // Through an outage of the API server, the next tick does the same.
    await requests.serve(pools.filter(isQueued)).catch(() => undefined);
  }
}

const podsOn = (machines: Machine[], all: Pod[]): Pod[] =>
  all.filter(({ spec }) => machines.some(({ name }) => name === spec.nodeName));

const isUnschedulable = (pod: Pod): boolean =>
  !pod.spec.nodeName && !isDeleting(pod) && conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';

/** Packs the pods that wait by their devices alone. As on GKE, anti-affinity counts for nothing. */
function nodesWanted(pools: Pool[], live: Pod[]): Map<Pool, number> {
  const rooms = pools.map((pool) => {
    const { machine, devices } = templateOf(pool);
    const used = podsOn(pool.machines, live).reduce((sum, { spec }) => sum + devicesAsked(spec), 0);
    return { pool, machine, devices, free: pool.machines.length * devices - used, added: 0 };
  });
  for (const { spec } of live.filter(isUnschedulable)) {
    const fitting = rooms.filter(({ machine }) => fits(spec, machine));
    const room =
      fitting.find(({ free }) => free >= devicesAsked(spec)) ??
      fitting.find(({ pool, added }) => pool.machines.length + added < pool.shape.nodeCount);
    if (!room) continue;
    if (room.free < devicesAsked(spec)) {
      const more = isSlice(room.pool.shape) ? room.pool.shape.nodeCount : 1;
      room.added += more;
      room.free += more * room.devices;
    }
    room.free -= devicesAsked(spec);
  }
  return new Map(rooms.map(({ pool, added }) => [pool, added]));
}
