// The best that any provisioner could do: it knows the pools beforehand, and sees each finish at once.
import pLimit from 'p-limit';
import { VARIABLES } from '../domain/settings/variables.ts';
import type { SimulatedCloud } from '../sandbox/cloud/index.ts';

/** The default of CONCURRENCY, so that the limit obeys the same cap as the worker. */
const OPERATION_CAP = Number(VARIABLES.CONCURRENCY.default);

/** Takes GKE's own description of each pool, and resolves when all are ready. */
export async function createDirectly(cloud: SimulatedCloud, pools: object[]): Promise<void> {
  const { GCP_PROJECT_ID = '', GCP_CLUSTER_LOCATION = '', GCP_CLUSTER = '' } = cloud.env;
  const url = `${cloud.url}/v1/projects/${GCP_PROJECT_ID}/locations/${GCP_CLUSTER_LOCATION}/clusters/${GCP_CLUSTER}/nodePools`;
  const waiting = new Map<string, () => void>();
  cloud.ledger.listen((entry) => {
    if (entry.type === 'ready') waiting.get(entry.pool)?.();
  });
  await pLimit(OPERATION_CAP).map(pools, async (pool, index) => {
    const name = `direct-${index}`;
    const ready = new Promise<void>((resolve) => waiting.set(name, resolve));
    const response = await fetch(url, {
      method: 'POST',
      headers: { authorization: 'Bearer bench', 'content-type': 'application/json' },
      body: JSON.stringify({ nodePool: { ...pool, name, locations: [cloud.zones[0]] } }),
    });
    if (!response.ok) throw new Error(await response.text());
    await ready;
  });
}
