import { isHealthy, isSchedulable, runEndOf } from '../../domain/interruptions/notice.ts';
import { isDeleting, poolOf, qualifiedName, type Node, type Pod } from '../../domain/kubernetes.ts';
import { ZONE } from '../../domain/labels.ts';
import { groupBy } from '../../domain/list.ts';
import { isRequest, sameOwner, type WorkloadOwner } from '../../domain/owner.ts';
import type { Group, PoolView, WorkloadObservation } from '../../domain/owners/observation.ts';
import { needsCoolDowns } from '../../domain/owners/placement.ts';
import type { WorkloadRecord } from '../../domain/owners/record.ts';
import { ownershipOf } from '../../domain/ownership.ts';
import type { Plan } from '../../domain/plan.ts';
import { planGroup } from '../../domain/planning/group-plan.ts';
import { wholeDemand } from '../../domain/planning/whole-demand.ts';
import { userOn } from '../../domain/pools/node-marks.ts';
import { earliest, timeOf } from '../../domain/time.ts';
import { adapterFor, workloadOf } from '../../domain/workloads/index.ts';
import { requestConsumedBy } from '../../domain/workloads/request-object.ts';
import type { PodGroup } from '../../domain/workloads/workload.ts';
import { withClasses } from '../classes/attach.ts';
import { podsOnNodes, readWorkload } from '../cluster/reader.ts';
import { situate } from '../cluster/surroundings.ts';
import { inParallel } from '../parallel.ts';
import type { Observer } from '../pools/observe.ts';

/** A Ready pool that the scheduler has not used in this time may hold a pod that the cache does not keep. */
const SUSPECT_AFTER = 2000;

export async function observeWorkload(
  context: Observer,
  record: WorkloadRecord,
): Promise<WorkloadObservation> {
  const { cluster, direct, capacity, settings, clusterUid } = context;
  const { owner } = record;
  const workload = await readWorkload(cluster, owner, settings);
  const hosts = await readHosts(context, record, workload?.groups ?? []);
  const views = new Map([...hosts].flatMap(([name, nodes]) => viewOf(name, nodes, owner, clusterUid)));
  const poolOfHost = new Map(
    [...views.keys()].flatMap(
      (pool) => hosts.get(pool)?.map(({ metadata }) => [metadata.name, pool] as const) ?? [],
    ),
  );

  const now = Date.now();
  const planning = { settings, clusterUid, now };
  const plans = new Map<string, Plan>();
  const planned = async (some: PodGroup[] = []): Promise<Group[]> =>
    (await situate(context, some)).map((group) => {
      // The pods that a group left behind are fewer than it, and so are planned apart.
      const key = JSON.stringify([group.signature, group.size, group.volumeZones]);
      const plan = plans.get(key) ?? planGroup(group, planning);
      plans.set(key, plan);
      return { ...group, plan, pool: poolOfHost.get(group.pod.spec.nodeName ?? '') };
    });
  const [groups, unplaced] = await Promise.all([planned(workload?.groups), planned(workload?.unplaced)]);
  const seen = {
    now,
    random: Math.random(),
    settings,
    workload,
    groups,
    unplaced,
    views,
    slices: groups.length,
    pauses: (await cluster.controls()).pauses,
    toReplace: workload?.replace?.map((name) => {
      const pool = poolOfHost.get(name) ?? name;
      const isOwn = views.get(pool)?.own ?? record.pools.some((each) => each.name === pool && !each.borrowed);
      return { name, pool: isOwn ? pool : undefined };
    }),
  };
  if (workload?.state !== 'live') return seen;

  const adapter = adapterFor(owner);
  const hosting = new Set(groups.flatMap(({ state, pool }) => (state === 'bound' ? pool : [])));
  const done = new Set(groups.flatMap(({ state, name }) => (state === 'done' ? name : [])));
  // A group's other pods can run on after its first has finished.
  const isInTheWay = (pod: Pod): boolean =>
    !isDeleting(pod) && (!sameOwner(workloadOf(pod), owner) || done.has(adapter.groupOf(pod)));
  const isWaiting = [...groups, ...unplaced].some(({ state }) => state === 'waiting');
  const suspects = new Set(
    record.pools.flatMap(({ name, since }) => (isWaiting && now - since >= SUSPECT_AFTER ? name : [])),
  );
  await inParallel(
    [...views].filter(([name]) => !hosting.has(name) || unplaced.length > 0),
    async ([name, view]) => {
      const reader =
        suspects.has(name) && !hosting.has(name) && view.healthy === view.nodes ? direct : cluster;
      const pods = (await podsOnNodes(reader, hosts.get(name) ?? []))
        // Pods that do not wait for their request take nothing from it.
        .filter((pod) => !isRequest(owner) || requestConsumedBy(pod) !== workload.ref.name);
      const [pod] = hosting.has(name) ? pods.filter(isDeleting) : pods;
      const taken = !hosting.has(name) && pods.some(isInTheWay);
      views.set(name, { ...view, taken, occupant: pod && qualifiedName(pod.metadata) });
    },
  );

  const { slices } = wholeDemand(await withClasses(context, workload), planning);
  const live = { ...seen, slices: workload.gang ? Math.max(groups.length, slices) : 1 };
  return needsCoolDowns(record, live) ? { ...live, capacity: await capacity.scarcity() } : live;
}

/** By pool, the Nodes of those made for the workload, those that it tracks, and those that its groups landed on. */
async function readHosts(
  { cluster }: Observer,
  { owner, pools }: WorkloadRecord,
  groups: PodGroup[],
): Promise<Map<string, Node[]>> {
  const madeFor = await cluster.nodesMadeFor(owner);
  const hosts = groupBy(madeFor, (node) => poolOf(node) ?? '');
  const known = new Set(madeFor.map(({ metadata }) => metadata.name));
  const elsewhere = groups.flatMap(({ pod: { spec } }) =>
    spec.nodeName && !known.has(spec.nodeName) ? spec.nodeName : [],
  );
  const landedOn = (await inParallel(elsewhere, (name) => cluster.node(name))).flatMap(
    (node) => (node && poolOf(node)) ?? [],
  );
  const tracked = pools.flatMap(({ name, status }) =>
    status?.phase === 'Waiting' || status?.phase === 'Creating' ? [] : name,
  );

  await inParallel(
    [...new Set([...landedOn, ...tracked])].filter((pool) => !hosts.has(pool)),
    async (pool) => {
      const nodes = await cluster.nodesOfPool(pool);
      if (nodes.length > 0) hosts.set(pool, nodes);
    },
  );
  return hosts;
}

/** Pools of ours only: a group that runs on a static pool is simply bound. */
function viewOf(name: string, nodes: Node[], owner: WorkloadOwner, clusterUid: string): [string, PoolView][] {
  const labels = nodes[0]?.metadata.labels ?? {};
  const ownership = ownershipOf({ name, labels }, clusterUid);
  if (!name || !ownership.ours) return [];
  const own = sameOwner(userOn(nodes, ownership), owner);
  const group = sameOwner(ownership.owner, owner) ? ownership.job : undefined;
  const [healthy, schedulable] = [nodes.filter(isHealthy).length, nodes.filter(isSchedulable).length];
  const limited = nodes.filter(runEndOf);
  const run = {
    filledAt: earliest(limited.map(({ metadata }) => timeOf(metadata.creationTimestamp))),
    runEndsAt: earliest(limited.map(runEndOf)),
  };
  return [[name, { own, group, zone: labels[ZONE], nodes: nodes.length, healthy, schedulable, ...run }]];
}
