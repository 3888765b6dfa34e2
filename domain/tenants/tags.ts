import type { Labels } from '../kubernetes.ts';
import type { WorkloadOwner } from '../owner.ts';
import type { PoolSpec } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';

/** GKE's rule, which is the stricter. */
const legal = (name: string): string => name.toLowerCase().replaceAll('.', '_').slice(0, 63);

/** With what the cloud's billing export groups by. A class's tags outrank the operator's, and ours outrank both. */
export function tagged(pool: PoolSpec, { tenants }: Settings, owner?: WorkloadOwner): PoolSpec {
  const ours: Labels = owner
    ? {
        'poolwright-namespace': owner.namespace,
        'poolwright-kind': legal(owner.kind),
        'poolwright-workload': legal(owner.name),
      }
    : {};
  const tags = { ...tenants.tags, ...pool.tags, ...ours };
  return Object.keys(tags).length > 0 ? { ...pool, tags } : pool;
}
