import type { Count } from '../../domain/capacity/count.ts';
import { holdingOf } from '../../domain/capacity/holding.ts';
import type { Admission, Holding } from '../../domain/capacity/messages.ts';
import type { Edit } from '../../domain/controls/edits.ts';
import { poolOf } from '../../domain/kubernetes.ts';
import { groupBy } from '../../domain/list.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { userOf } from '../../domain/pools/node-marks.ts';
import { nodes } from '../../kubernetes/resources.ts';
import { poolAt } from '../../workflows/ids.ts';
import { admission } from '../../workflows/messages.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { inParallel } from '../parallel.ts';
import { runningNames } from '../running.ts';
import { readFence } from './config-maps.ts';
import { readControls, saveEdit, type ReadControls } from './controls.ts';

export interface CapacityActivities {
  readControls: () => Promise<ReadControls>;
  saveEdit: (edit: Edit) => Promise<void>;
  countChips: (expected: string[]) => Promise<Count>;
  listPoolWorkflows: () => Promise<string[]>;
  /** Resolves to the pools whose workflow is not running. */
  notifyPools: (signals: [pool: string, Admission][]) => Promise<string[]>;
}

export function capacityActivities(context: Context): CapacityActivities {
  const { cloud, kube, messenger, settings, clusterUid } = context;

  /** A list can be stale, so each pool that it lacks and that we know of otherwise gets a direct read. */
  async function count(expected: string[]): Promise<Count> {
    const startedAt = Date.now();
    const { current: fence } = await readFence(context);
    const [listed, allNodes] = await Promise.all([cloud.listPools(), kube.list(nodes)]);
    const hosts = groupBy(allNodes, poolOf);
    const present = new Map<string, Holding>();
    const note = (pool: CloudPool | undefined): void => {
      const user = pool && userOf(pool, hosts.get(pool.name) ?? [], clusterUid);
      if (user) present.set(pool.name, holdingOf(pool, user));
    };
    listed.forEach(note);

    const inDoubt = new Set(allNodes.flatMap((node) => poolOf(node) ?? []));
    for (const { name } of listed) inDoubt.delete(name);
    for (const name of expected) if (!present.has(name)) inDoubt.add(name);
    await inParallel([...inDoubt], async (name) => note(await cloud.getPool(name)));
    return {
      startedAt,
      fence,
      present: [...present],
      absent: [...inDoubt].filter((name) => !present.has(name)),
    };
  }

  return {
    readControls: () => readControls(context),
    saveEdit: (edit) => saveEdit(context, edit),
    countChips: (expected) => heartbeating(count(expected)),
    listPoolWorkflows: async () => [
      ...(await messenger.withDeadline(() => runningNames(messenger.client, settings.clusterId, 'nodePool'))),
    ],
    async notifyPools(signals) {
      const reached = await inParallel(signals, ([pool, signal]) =>
        messenger.signalIfRunning(poolAt(pool), admission, signal),
      );
      return signals.flatMap(([pool], index) => (reached[index] ? [] : pool));
    },
  };
}
