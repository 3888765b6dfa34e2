import { createHash } from 'node:crypto';
import { isHealthy } from '../../domain/interruptions/notice.ts';
import { podRef, type KubeObject, type Node, type Pod } from '../../domain/kubernetes.ts';
import { WORKLOAD_TAINT } from '../../domain/labels.ts';
import {
  isWorkload,
  sameOwner,
  type ManualOwner,
  type Owner,
  type WorkloadOwner,
} from '../../domain/owner.ts';
import { requestBehind } from '../../domain/ownership.ts';
import { misfit } from '../../domain/planning/fit.ts';
import { planGroup } from '../../domain/planning/group-plan.ts';
import { planManual } from '../../domain/planning/manual.ts';
import { waitingSince } from '../../domain/planning/waiting.ts';
import { wholeDemand } from '../../domain/planning/whole-demand.ts';
import { classVersionOf } from '../../domain/planning/workload-class.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { madeFor } from '../../domain/pools/made-for.ts';
import type { Demand, Observation, Occupant, OwnerFacts } from '../../domain/pools/observation.ts';
import { servedBy } from '../../domain/pools/present.ts';
import { countsOnReplacement } from '../../domain/pools/replacement.ts';
import {
  existingOf,
  type DeleteReason,
  type Message,
  type PoolRecord,
  type Result,
} from '../../domain/pools/state.ts';
import type { Step } from '../../domain/pools/step.ts';
import { transition } from '../../domain/pools/transition.ts';
import type { Spec } from '../../domain/protocol.ts';
import { tokenOf } from '../../domain/tenants/isolation.ts';
import { timeOf } from '../../domain/time.ts';
import { adapterFor } from '../../domain/workloads/index.ts';
import type { PodGroup, Workload } from '../../domain/workloads/workload.ts';
import { refTo } from '../../kubernetes/resources.ts';
import { claimFacts } from '../claims/facts.ts';
import { withClasses } from '../classes/attach.ts';
import {
  podsOnNodes,
  readWorkload,
  waitingGroups,
  withWorkloads,
  type ClusterReader,
} from '../cluster/reader.ts';
import { situate } from '../cluster/surroundings.ts';
import type { Context } from '../context.ts';
import { inParallel } from '../parallel.ts';
import { readProspects } from './prospects.ts';

export type Observer = Context & { cluster: ClusterReader };

/** Takes a pool through what it has been told, and then through a look at the cluster. */
export async function advancePool(
  context: Observer,
  before: PoolRecord,
  inputs: (Message | Result)[],
): Promise<Required<Step>> {
  const { settings, clusterUid } = context;
  let step: Step = { record: before, effects: [] };
  const after = (input: Message | Result | Observation): Step => {
    const next = transition(step.record, input, {
      settings,
      clusterUid,
      now: Date.now(),
      random: Math.random(),
    });
    return { ...next, effects: [...step.effects, ...next.effects] };
  };
  for (const input of inputs) step = after(input);

  const seen = await observe(context, step.record);
  const hopeful = after(seen);
  const [pool, reason] = [existingOf(step.record.state)?.pool, replacementIn(hopeful.record)];
  const prospects = pool && reason && (await readProspects(context, pool, seen, reason));
  return { action: { do: 'again' }, ...(prospects ? after({ ...seen, prospects }) : hopeful) };
}

/** The reason for which it is about to be given up, if that counts on another pool being made. */
function replacementIn({ state, request }: PoolRecord): DeleteReason | undefined {
  if (state.phase === 'Deleting' && state.operation) return undefined;
  const stated = 'deletion' in state ? state.deletion?.reason : undefined;
  const reason = request?.do === 'replace' ? 'ReplaceRequested' : stated;
  return reason && countsOnReplacement(reason) ? reason : undefined;
}

async function observe(context: Observer, record: PoolRecord): Promise<Observation> {
  const { cluster, settings } = context;
  const { name, spec } = record;
  const existing = existingOf(record.state);
  const nodes = existing ? await cluster.nodesOfPool(name) : [];
  const user = existing ? servedBy(existing, nodes) : spec?.owner;
  const [owner, occupants, controls] = await Promise.all([
    user && readUser(context, user, record),
    readOccupants(isWorkload(user) ? context : { ...context, cluster: context.direct }, nodes),
    existing && cluster.controls(),
  ]);
  const { pauses, kept, hasLimits = true } = controls ?? {};
  const unlimited = !hasLimits && settings.capacity.limits.length === 0;
  const keep = kept?.get(name);
  const seen: Observation = { kind: 'cluster', nodes, occupants, owner, pauses, keep, unlimited };
  const id = owner?.id;

  const isInQuestion = spec?.intent === 'Surplus' || spec?.intent === 'PartialCapacity';
  const workload = existing && isInQuestion && isWorkload(id) && (await readWorkload(cluster, id, settings));
  if (!workload) return seen;
  return spec.intent === 'Surplus'
    ? { ...seen, spare: await isSpare(context, workload, spec, existing.pool, nodes) }
    : { ...seen, whole: await isWhole(context, workload) };
}

/** A suspended job's pool goes back to its request, so that Kueue's next attempt finds it. */
async function readUser(context: Observer, id: Owner, record: PoolRecord): Promise<Observation['owner']> {
  const user = { ...(await readOwner(context, id, record)), id };
  const pool = existingOf(record.state)?.pool;
  const request = pool && user.state === 'suspended' && requestBehind(pool);
  if (!request || sameOwner(request, id)) return user;
  const facts = await readOwner(context, request, record);
  return facts.state === 'finished' ? user : { ...facts, id: request };
}

export async function readOccupants(
  { cluster, settings }: Pick<Observer, 'cluster' | 'settings'>,
  nodes: Node[],
): Promise<Occupant[]> {
  const pods = await podsOnNodes(cluster, nodes);
  return (await withWorkloads(cluster, pods, settings)).flatMap(({ pods, owner, object }) => {
    const { state = 'finished', object: ref } = owner ? workloadFacts(owner, object) : {};
    const [live, suspended] = [state !== 'finished', state === 'suspended'];
    // Pods that outlive a Deployment, say, were orphaned on purpose, and hold the pool like a stranger's.
    const workload =
      owner && (live || adapterFor(owner).abandonsPods) ? { owner, live, suspended, object: ref } : undefined;
    return pods.map((pod) => ({ pod, workload }));
  });
}

export function workloadFacts(owner: WorkloadOwner, object: KubeObject | undefined): OwnerFacts {
  const adapter = adapterFor(owner);
  if (!object) return adapter.gone;
  return {
    ...adapter.lifecycleOf(object),
    object: adapter.refOf?.(object) ?? refTo(adapter.resource, object),
    createdAt: timeOf(object.metadata.creationTimestamp),
  };
}

/** A read that fails, or a kind that is not served, throws. */
async function readOwner(context: Observer, owner: Owner, record: PoolRecord): Promise<OwnerFacts> {
  const spec = sameOwner(record.spec?.owner, owner) ? record.spec : undefined;
  if (owner.kind === 'Manual') return manualFacts(context, owner, record);
  if (owner.kind === 'NodeClaim') return claimFacts(context, owner, spec?.intent === 'Provision');

  const object = await context.cluster.object(owner);
  const facts = workloadFacts(owner, object);
  const isAwaited =
    object &&
    facts.state === 'live' &&
    spec?.waiter &&
    isWorkload(spec.owner) &&
    spec.owner.uid === object.metadata.uid;
  return isAwaited ? { ...facts, demand: await readDemand(context, owner, object, spec) } : facts;
}

async function readDemand(
  context: Observer,
  owner: WorkloadOwner,
  object: KubeObject,
  spec: Spec,
): Promise<Demand | undefined> {
  const { cluster, settings, clusterUid } = context;
  const adapter = adapterFor(owner);
  const [names, whole] = [[spec.waiter, spec.group?.name], await cluster.podsOf(owner, object)];
  const read = (pods: Pod[]): Workload => adapter.read(object, pods, settings, Date.now());
  const part = read(whole.filter((pod) => names.includes(adapter.groupOf(pod))));
  // Only all its pods show a waiter that is a part of its group, or that a group has been dropped.
  const isEnough = names.every((name) => !name || part.groups.some((group) => group.name === name));
  const workload = isEnough ? part : read(whole);
  const [waiter] = await situate(
    context,
    [...workload.groups, ...workload.unplaced].filter(({ name }) => name === spec.waiter),
  );
  if (waiter?.state !== 'waiting') return undefined;

  const group = madeFor(workload, waiter, spec.group?.name);
  const planning = { settings, clusterUid, now: Date.now() };
  // The cloud's refusal stands until the workload changes, or the settings or class that went into the request do.
  const defaults = createHash('sha256').update(JSON.stringify(settings.defaults)).digest('hex').slice(0, 6);
  return {
    plan: workload.refusal ? { ok: false, refusal: workload.refusal } : planGroup(group, planning),
    misfit: (pool) => misfit(pool, group, settings),
    signature: `${group.signature}-${defaults}${classVersionOf(group)}`,
    pod: podRef(waiter.pod),
    since: waitingSince(waiter.pod),
    priority: group.pod.spec.priority ?? 0,
    whole: wholeDemand(await withClasses(context, workload), planning).chips,
  };
}

function manualFacts(
  { settings, clusterUid }: Observer,
  { expiresAt }: ManualOwner,
  { manual, released }: PoolRecord,
): OwnerFacts {
  if (released) return { state: 'finished' };
  if (expiresAt <= Date.now()) return { state: 'finished', since: expiresAt };
  if (!manual) return { state: 'live' };
  const plan = planManual(manual.input, { settings, clusterUid, now: manual.at });
  return {
    state: 'live',
    demand: { plan, misfit: () => undefined, signature: 'manual', since: manual.at, priority: 0, whole: {} },
  };
}

/** Whether the pool's group is bound on another pool or exists no more, and no pod that waits or is yet to come could use the pool. */
async function isSpare(
  context: Observer,
  workload: Workload,
  spec: Spec,
  pool: CloudPool,
  nodes: Node[],
): Promise<boolean> {
  const { cluster, settings } = context;
  const group = workload.groups.find(({ name }) => name === spec.group?.name);
  const host = group?.pod.spec.nodeName;
  const hasLeft = group
    ? host !== undefined && nodes.every(({ metadata }) => metadata.name !== host)
    : workload.hasDropped(spec.group?.name);
  if (!hasLeft) return false;
  // A pod whose Node is missing may be on this very pool, which is under repair.
  if (nodes.length < pool.nodeCount && (await hostsOf(cluster, workload.groups)).includes(undefined))
    return false;
  // Where pods come and go, the deletion delay is all the wait that they get.
  const declared = workload.lingers ? [] : workload.declared;
  const toCome = declared.flatMap(({ sample, count, placed }) => (placed < count ? sample : []));
  const isKeptForOwner = pool.taints.some(({ key }) => key === WORKLOAD_TAINT);
  const waiting = (await waitingGroups(cluster, settings)).filter(
    ({ owner }) => !isKeptForOwner || tokenOf(owner) === tokenOf(workload.owner),
  );
  const others = [...toCome, ...workload.unplaced, ...waiting];
  return others.every((other) => misfit(pool, other, settings));
}

/** Whether the workload has found room for all its groups since it gave up on its slices. */
async function isWhole(context: Observer, workload: Workload): Promise<boolean> {
  const { cluster, settings, clusterUid } = context;
  const { groups } = workload;
  const { slices } = wholeDemand(await withClasses(context, workload), {
    settings,
    clusterUid,
    now: Date.now(),
  });
  if (groups.filter(({ pod }) => pod.spec.nodeName).length < Math.max(1, slices, groups.length)) return false;
  return (await hostsOf(cluster, groups)).every((node) => node && isHealthy(node));
}

/** The Node of each bound group, or undefined where that Node is missing. */
const hostsOf = (cluster: ClusterReader, groups: PodGroup[]): Promise<(Node | undefined)[]> =>
  inParallel(
    groups.filter(({ state }) => state === 'bound'),
    ({ pod }) => cluster.node(pod.spec.nodeName ?? ''),
  );
