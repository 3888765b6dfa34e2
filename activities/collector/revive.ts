import { TERMINATION } from '../../domain/claims/keys.ts';
import { nodeOwnership } from '../../domain/claims/machine.ts';
import { hasFinalizer, isDeleting } from '../../domain/kubernetes.ts';
import { groupBy } from '../../domain/list.ts';
import { claimAt, drainAt, poolAt, workloadAt } from '../../workflows/ids.ts';
import { adopt, changed } from '../../workflows/messages.ts';
import { isWorkload } from '../../domain/owner.ts';
import { ownershipOf } from '../../domain/ownership.ts';
import { userOn } from '../../domain/pools/node-marks.ts';
import { hasEnded, isOurs, ownerOfRequest } from '../../domain/workloads/request-object.ts';
import { waitingGroups } from '../cluster/reader.ts';
import type { Context } from '../context.ts';
import { inParallel } from '../parallel.ts';
import { runningNames } from '../running.ts';
import { attempt, type Survey } from './survey.ts';

/**
 * What waits for a workflow that was cancelled or terminated sends no further event, so the workflow is
 * started again from here. A failure is left for the next sweep.
 */
export async function reviveWorkflows(
  context: Context,
  { ourClaims, nodes, pools, nodesOf, factsOf }: Survey,
): Promise<void> {
  const { settings, messenger, clusterUid } = context;
  const waiting = await waitingGroups(context.cache.reader({}), settings).catch(() => []);
  const requests = context.cache.queues?.requests.watch.values().filter(isOurs) ?? [];
  const draining = nodes.filter(
    (node) => isDeleting(node) && hasFinalizer(node, TERMINATION) && nodeOwnership(node, clusterUid),
  );
  const served = pools.flatMap((pool) => {
    const [ownership, hosts] = [ownershipOf(pool, clusterUid), nodesOf(pool.name)];
    const user = ownership.ours && 'value' in hosts ? userOn(hosts.value, ownership) : undefined;
    const facts = isWorkload(user) ? factsOf(user) : undefined;
    return isWorkload(user) && facts && 'value' in facts && facts.value.state !== 'finished' ? user : [];
  });
  const needed = [
    ...served.map(workloadAt),
    ...waiting.map(({ owner }) => workloadAt(owner)),
    ...requests.filter((request) => !hasEnded(request)).map((request) => workloadAt(ownerOfRequest(request))),
    ...ourClaims.map(({ metadata }) => claimAt(metadata.name)),
    ...draining.map(({ metadata }) => drainAt(metadata.name)),
  ];

  for (const [type, addresses] of groupBy(needed, (address) => address.type)) {
    const running = await attempt(
      messenger.withDeadline(() => runningNames(messenger.client, settings.clusterId, type)),
    );
    if ('error' in running) continue;
    const stopped = new Map(addresses.map((address) => [address.name, address]));
    for (const name of running.value) stopped.delete(name);
    await inParallel([...stopped.values()], (address) => attempt(messenger.signal(address, changed)));
  }
}

/** For a worker that starts: no watch saw the Nodes that went while none ran. */
export async function wakeShortPools(
  { messenger, clusterUid }: Context,
  { pools, nodesOf }: Survey,
): Promise<void> {
  const short = pools.filter((pool) => {
    const hosts = nodesOf(pool.name);
    const isShort = 'value' in hosts && hosts.value.length < pool.nodeCount;
    return isShort && pool.state === 'running' && !pool.flexStart && ownershipOf(pool, clusterUid).ours;
  });
  await inParallel(short, ({ name }) => attempt(messenger.signalIfRunning(poolAt(name), adopt)));
}
