import { poolOf, type Node } from '../kubernetes.ts';
import { groupBy, nameSome } from '../list.ts';
import { isWorkload } from '../owner.ts';
import type { CloudPool } from '../pool.ts';
import { userOf } from '../pools/node-marks.ts';
import type { Settings } from '../settings/settings.ts';
import { whyOff } from '../workloads/scope.ts';
import { warning, type Check } from './check.ts';

/** What `doctor` has read of Kubernetes that bears on the cloud's pools. */
export interface ClusterFacts {
  clusterUid: string;
  nodes: Node[];
}

/** Nothing proves that the owner of such a pool has ended, so the pool is billed until somebody acts. */
export function checkKindsOff(
  pools: CloudPool[],
  { clusterUid, nodes }: ClusterFacts,
  settings: Settings,
): Check[] {
  const byPool = groupBy(nodes, poolOf);
  const left = pools.flatMap((pool) => {
    const user = userOf(pool, byPool.get(pool.name) ?? [], clusterUid);
    return isWorkload(user) && whyOff(user.kind, settings) ? { name: pool.name, kind: user.kind } : [];
  });
  return [...groupBy(left, ({ kind }) => kind)].map(([kind, some]) =>
    warning(
      'Workload kinds',
      `${kind} is off, so its pools are not deleted when their work ends: ${nameSome(some.map(({ name }) => name))}.`,
      `Put ${kind} back in WORKLOAD_KINDS until its pools have gone, or delete them in the cloud.`,
    ),
  );
}
