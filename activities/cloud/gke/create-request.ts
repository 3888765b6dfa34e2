import type { PoolSpec } from '../../../domain/pool.ts';
import type { GkeSettings } from '../../../domain/settings/settings.ts';
import type { CreateRequest } from '../create-request.ts';
import { toNodePool } from './to-node-pool.ts';

/** The client takes these wrapped, and sends them bare. */
function unwrapped(key: string, value: unknown): unknown {
  if (key === 'maxRunDuration') return `${(value as { seconds: number }).seconds}s`;
  return key === 'cpuCfsQuota' && typeof value === 'object' ? (value as { value: boolean }).value : value;
}

export function createRequest(
  { projectId, location, cluster }: GkeSettings,
  name: string,
  spec: PoolSpec,
): CreateRequest {
  return {
    method: 'POST',
    path: `/v1/projects/${projectId || 'PROJECT'}/locations/${location || 'LOCATION'}/clusters/${cluster || 'CLUSTER'}/nodePools`,
    body: JSON.parse(JSON.stringify({ nodePool: toNodePool(name, spec, false) }, unwrapped)),
    assumes: 'the cluster is on no release channel. On one, management.autoUpgrade is true.',
  };
}
