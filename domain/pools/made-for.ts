import type { PodGroup, Workload } from '../workloads/workload.ts';

/**
 * The group to plan a pool for. It is asked for in the name of the waiting group or of a like sibling, and its
 * labels have to say the same, or a workflow that loses its state finds two pools for one group.
 */
export function madeFor(workload: Workload, waiter: PodGroup, name = waiter.name): PodGroup {
  if (waiter.partOf) return waiter;
  const named = workload.groups.find((group) => group.name === name);
  // Its pods are missing for a moment, as after an eviction.
  if (!named) return workload.hasDropped(name) ? waiter : { ...waiter, name };
  return named.signature === waiter.signature
    ? { ...named, poolClass: waiter.poolClass, pod: { ...named.pod, spec: waiter.pod.spec } }
    : waiter;
}
