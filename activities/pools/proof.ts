// What comes before an eviction or a delete: taint the Nodes, read everything directly, and decide again.
import { cancellationSignal } from '@temporalio/activity';
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../domain/kubernetes.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { isReleasing, markPatch, marksOn, type NodeMarks } from '../../domain/pools/node-marks.ts';
import type { PoolRecord, PoolState } from '../../domain/pools/state.ts';
import { nodes } from '../../kubernetes/resources.ts';
import type { Context } from '../context.ts';
import { inParallel } from '../parallel.ts';
import { advancePool } from './observe.ts';

/** How old a proof may be when its delete is sent. A large pool takes longer to taint and to read. */
const PROOF_VALID_FOR = { least: 10_000, perNode: 100 };
/** How old its last read may be. Another worker takes longer than this to take over and lift the taint. */
const LAST_READ_VALID_FOR = 2000;

export interface Proof {
  state: PoolState;
  /** To be asked at the last moment. */
  stillHolds: () => Promise<boolean>;
}

/** Also asks whether the cloud is repairing it, where that could stop a repair of ours. */
export async function readCloudPool(
  { cloud, settings }: Context,
  { name, health }: PoolRecord,
): Promise<CloudPool | undefined> {
  const pool = await cloud.getPool(name);
  const matters = pool && health?.degraded && settings.pools.repairAfter > 0;
  return matters && (await cloud.isRepairing?.(name)) ? { ...pool, repairing: true } : pool;
}

/** Without a proof, the taint comes off again, and the result is the pool as the cloud has it. */
export async function prove(
  context: Context,
  record: PoolRecord,
  intended: 'delete' | 'evict',
): Promise<Proof | { pool?: CloudPool }> {
  const { direct } = context;
  const { name } = record;
  const startedAt = Date.now();
  const cancelled = cancellationSignal();
  const readControls = async (): Promise<unknown> => {
    const { pauses, kept } = await direct.controls();
    return [pauses, kept.get(name)];
  };

  const [hosts, controls] = await Promise.all([direct.nodesOfPool(name), readControls()]);
  await taint(context, hosts, true);
  const pool = await readCloudPool(context, record);
  if (!pool) return {};
  const decided = await advancePool({ ...context, cluster: direct }, record, [{ kind: 'found', pool }]);
  if (decided.action.do !== intended) {
    if (pool.state !== 'stopping') await taint(context, await direct.nodesOfPool(name), false);
    return { pool };
  }

  /** A Node without the taint has joined since, or was released by a worker that took this one for dead. */
  async function stillHolds(): Promise<boolean> {
    const readAt = Date.now();
    const [present, latest] = await Promise.all([direct.nodesOfPool(name), readControls()]);
    const validUntil = Math.min(
      readAt + LAST_READ_VALID_FOR,
      startedAt + PROOF_VALID_FOR.least + hosts.length * PROOF_VALID_FOR.perNode,
    );
    const isUnchanged = present.every(isReleasing) && isDeepStrictEqual(latest, controls);
    return isUnchanged && Date.now() < validUntil && !cancelled.aborted;
  }
  return { state: decided.record.state, stillHolds };
}

const taint = (context: Context, hosts: Node[], releasing: boolean): Promise<void> =>
  mark(context, hosts, (node) => ({ ...marksOn([node]), releasing }));

export async function mark(
  { kube }: Context,
  hosts: Node[],
  marksFor: (node: Node) => NodeMarks,
): Promise<void> {
  await inParallel(hosts, (node) =>
    kube.edit(nodes, node, (current) => markPatch(current, marksFor(current))),
  );
}
