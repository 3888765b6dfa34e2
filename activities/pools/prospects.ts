import { exists } from '../../domain/insight/pools.ts';
import { isWorkload, type WorkloadOwner } from '../../domain/owner.ts';
import { controllerOf } from '../../domain/kubernetes.ts';
import type { Plan } from '../../domain/plan.ts';
import { misfit } from '../../domain/planning/fit.ts';
import { planGroup } from '../../domain/planning/group-plan.ts';
import type { CloudPool } from '../../domain/pool.ts';
import type { Observation, Prospects } from '../../domain/pools/observation.ts';
import type { DeleteReason } from '../../domain/pools/state.ts';
import { readWorkload } from '../cluster/reader.ts';
import { situate } from '../cluster/surroundings.ts';
import type { Observer } from './observe.ts';

type Choices = Pick<Prospects, 'choices' | 'refusal'>;

const none = (refusal: string): Choices => ({ choices: [], refusal });

const choicesIn = (plan: Plan): Choices => (plan.ok ? { choices: plan.choices } : none(plan.refusal.message));

/** What could take the pool's place, if it were deleted for that reason. */
export async function readProspects(
  context: Observer,
  pool: CloudPool,
  seen: Observation,
  reason: DeleteReason,
): Promise<Prospects> {
  const { capacity } = context;
  const [choices, { coolDowns, limits }, listed] = await Promise.all([
    readChoices(context, pool, seen, reason),
    capacity.scarcity(),
    reason === 'Degraded' ? capacity.pools() : [],
  ]);
  const isSpot = pool.offering.capacity === 'spot';
  const peers = listed.filter((each) => exists(each) && (each.capacity === 'spot') === isSpot);
  const degraded = peers.filter((each) => each.degraded).length;
  return { ...choices, coolDowns, limits, peers: { degraded, all: peers.length } };
}

async function readChoices(
  context: Observer,
  pool: CloudPool,
  seen: Observation,
  reason: DeleteReason,
): Promise<Choices> {
  const { id, demand, hasMaker } = seen.owner ?? {};
  if (isWorkload(id)) return readWorkloadChoices(context, id, pool, seen, reason);
  if (id?.kind === 'NodeClaim')
    return hasMaker || demand ? { choices: [pool] } : none('no controller would write its claim again');
  return demand ? choicesIn(demand.plan) : none('the input that it was started with is lost');
}

async function readWorkloadChoices(
  context: Observer,
  owner: WorkloadOwner,
  pool: CloudPool,
  { nodes, occupants, owner: facts }: Observation,
  reason: DeleteReason,
): Promise<Choices> {
  const { cluster, settings, clusterUid } = context;
  const bare = occupants.find(({ pod }) => !controllerOf(pod));
  if (bare) return none(`no controller would make pod ${bare.pod.metadata.name} again`);

  const workload = await readWorkload(cluster, owner, settings);
  const hosts = new Set(nodes.map(({ metadata }) => metadata.name));
  const { groups = [], declared = [], gang, refusal } = workload ?? {};
  const group =
    groups.find(({ pod }) => hosts.has(pod.spec.nodeName ?? '')) ??
    [...groups, ...declared.map(({ sample }) => sample)].find((each) => !misfit(pool, each, settings));
  // As if it waited, so that its volumes count.
  const [waiter] = await situate(context, group ? [{ ...group, state: 'waiting' }] : []);
  const plan =
    facts?.demand?.plan ?? (waiter && planGroup(waiter, { settings, clusterUid, now: Date.now() }));
  if (!plan || refusal) return none(refusal?.message ?? 'no pod of its workload asks for such a pool');

  const all = choicesIn(plan);
  const staysInZone = gang === true && groups.length > 1 && reason !== 'PartialCapacity';
  const inZone = all.choices.filter(({ offering }) => offering.zone === pool.offering.zone);
  return staysInZone && inZone.length > 0 ? { choices: inZone } : all;
}
