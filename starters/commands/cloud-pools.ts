// Pools of ours that only the cloud knows of, because their workflow has ended or was never started.
import { connectCloud } from '../../activities/cloud/index.ts';
import { directReader } from '../../activities/cluster/reader.ts';
import { inParallel } from '../../activities/parallel.ts';
import { poolListingIn } from '../../domain/insight/memos.ts';
import { rowFromCloud, type PoolRow } from '../../domain/insight/overview.ts';
import { ownershipOf } from '../../domain/ownership.ts';
import { providerOf } from '../../domain/providers/index.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { Kube } from '../../kubernetes/client.ts';
import { readClusterUid } from '../../kubernetes/cluster-uid.ts';
import { poolAt } from '../../workflows/ids.ts';
import type { Inventory } from '../inventory.ts';

/** Somebody is waiting at a terminal. */
const LONGEST_CALL = 8000;

/** Those in the cloud's list that are `wanted`. The list of workflows lags, so each is asked after by its ID. */
export async function poolsInCloud(
  inventory: Inventory,
  settings: Settings,
  wanted: (name: string) => boolean,
): Promise<PoolRow[]> {
  if (!providerOf(settings).hasCloud) return [];
  const kube = Kube.connect();
  const cloud = await connectCloud({
    ...settings,
    cloudCallTimeout: Math.min(settings.cloudCallTimeout, LONGEST_CALL),
  });
  const [listed, clusterUid] = await Promise.all([cloud.listPools(), readClusterUid(kube)]);
  const cluster = directReader(kube, settings);

  const ours = listed.filter((pool) => wanted(pool.name) && ownershipOf(pool, clusterUid).ours);
  const rows = await inParallel(ours, async (pool) => {
    const run = await inventory.describe(poolAt(pool.name));
    if (run) return poolListingIn(pool.name, run.memo);
    return rowFromCloud(pool, await cluster.nodesOfPool(pool.name), clusterUid) ?? [];
  });
  return rows.flat();
}

/** Fails unless the pool is ours. */
export async function findPool(name: string, inventory: Inventory, settings: Settings): Promise<PoolRow> {
  const run = await inventory.describe(poolAt(name));
  if (run) return poolListingIn(name, run.memo);
  const [pool] = await poolsInCloud(inventory, settings, (each) => each === name);
  if (!pool) throw new Error(`Cluster ${settings.clusterId} has no pool of ours named ${name}`);
  return pool;
}
