import { isOurClaim } from '../../domain/claims/whose.ts';
import type { Read } from '../../domain/collector/verdict.ts';
import { messageOf } from '../../domain/errors.ts';
import {
  poolOf,
  qualifiedName,
  type KubeObject,
  type Node,
  type NodeClaim,
} from '../../domain/kubernetes.ts';
import { groupBy } from '../../domain/list.ts';
import { isRequest, isWorkload, ownerKey, type Owner } from '../../domain/owner.ts';
import { userOf } from '../../domain/pools/node-marks.ts';
import type { OwnerFacts } from '../../domain/pools/observation.ts';
import { trimNode } from '../../domain/trim.ts';
import { identify } from '../../domain/workloads/group.ts';
import { ADAPTERS } from '../../domain/workloads/index.ts';
import type { CloudPool } from '../../domain/pool.ts';
import type { Context } from '../context.ts';
import { nodeClaims, nodes, type Resource } from '../../kubernetes/resources.ts';
import { inParallel } from '../parallel.ts';
import { workloadFacts } from '../pools/observe.ts';
import { runningNames } from '../running.ts';

const LONGEST_ERROR = 200;
const LIVE: OwnerFacts = { state: 'live' };
const GONE: OwnerFacts = { state: 'finished' };

/** The whole cluster in a handful of lists. */
export interface Survey {
  pools: CloudPool[];
  /** These two are empty when their list failed, which only ever means that less is done. */
  ourClaims: NodeClaim[];
  nodes: Node[];
  nodesOf: (pool: string) => Read<Node[]>;
  factsOf: (owner: Owner) => Read<OwnerFacts>;
  /** A wrong answer can cause a needless signal or a late one, never a delete. */
  hasWorkflow: (pool: string) => Read<boolean>;
}

export const attempt = <T>(read: Promise<T>): Promise<Read<T>> =>
  read.then(
    (value) => ({ value }),
    (error: unknown) => ({ error: messageOf(error).slice(0, LONGEST_ERROR) }),
  );

const mapRead = <T, U>(read: Read<T>, change: (value: T) => U): Read<U> =>
  'error' in read ? read : { value: change(read.value) };

const valuesOf = <T>(read: Read<Map<string, T>>): T[] => ('error' in read ? [] : [...read.value.values()]);

/** The cloud is listed first: an owner is older than its pool, so the later lists cannot miss one. */
export async function takeSurvey({
  cloud,
  kube,
  direct,
  messenger,
  settings,
  clusterUid,
}: Context): Promise<Survey> {
  const pools = await cloud.listPools();

  async function byName<T extends KubeObject, U>(
    resource: Resource<T>,
    digest: (object: T) => U | undefined,
  ): Promise<Map<string, U>> {
    const digests = new Map<string, U>();
    for await (const { items } of kube.pages(resource))
      for (const item of items) {
        const kept = digest(item);
        if (kept) digests.set(qualifiedName(item.metadata), kept);
      }
    return digests;
  }
  const allNodes = await attempt(byName(nodes, trimNode));
  const byPool = groupBy(valuesOf(allNodes), (node) => poolOf(node) ?? '');
  const users = pools.flatMap((pool) => userOf(pool, byPool.get(pool.name) ?? [], clusterUid) ?? []);
  const [kinds, keys] = [new Set(users.map(({ kind }) => kind)), new Set(users.map(ownerKey))];

  const [workloads, allClaims, running] = await Promise.all([
    Promise.all(
      ADAPTERS.filter(({ resource }) => kinds.has(resource.kind)).map(
        async (adapter) =>
          [
            adapter.resource.kind,
            await attempt(
              byName(adapter.resource, (object) =>
                keys.has(ownerKey(identify(adapter.resource, object))) ? adapter.trim(object) : undefined,
              ),
            ),
          ] as const,
      ),
    ),
    attempt(byName(nodeClaims, (claim) => claim)),
    attempt(messenger.withDeadline(() => runningNames(messenger.client, settings.clusterId, 'nodePool'))),
  ]);

  // A request is several objects, which no one list shows.
  const requestOwners = new Map(
    users
      .filter(isWorkload)
      .filter(isRequest)
      .map((owner) => [ownerKey(owner), owner]),
  );
  const requests = new Map(
    await inParallel(
      [...requestOwners],
      async ([key, owner]) => [key, await attempt(direct.object(owner))] as const,
    ),
  );

  return {
    pools,
    ourClaims: valuesOf(allClaims).filter((claim) => isOurClaim(claim, settings.cloud.provider)),
    nodes: valuesOf(allNodes),
    nodesOf: (pool) => mapRead(allNodes, () => byPool.get(pool) ?? []),
    hasWorkflow: (pool) => mapRead(running, (names) => names.has(pool)),
    factsOf(owner) {
      if (owner.kind === 'Manual') return { value: owner.expiresAt > Date.now() ? LIVE : GONE };
      if (owner.kind === 'NodeClaim') return mapRead(allClaims, (all) => (all.has(owner.name) ? LIVE : GONE));
      const request = requests.get(ownerKey(owner));
      if (request) return mapRead(request, (object) => workloadFacts(owner, object));
      const objects = (keys.has(ownerKey(owner)) && new Map(workloads).get(owner.kind)) || {
        error: 'it was not listed',
      };
      return mapRead(objects, (all) => workloadFacts(owner, all.get(qualifiedName(owner))));
    },
  };
}
