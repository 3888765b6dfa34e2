import { backoff } from '../backoff.ts';
import { optionOf } from '../capacity/holding.ts';
import { nameSome } from '../list.ts';
import { isWorkload, ownerKey } from '../owner.ts';
import { describeOffering, isScarcity, type PoolSpec } from '../pool.ts';
import type { Demand, Observation } from './observation.ts';
import type { Failures, PoolRecord, PoolState } from './state.ts';
import { declining, type Action, type Environment, type Order, type Step } from './step.ts';

const TRANSIENT_RETRY = { initial: 1000, max: 60_000 };
/** A pool that nothing waits for reports this often, in case its owner's workflow has forgotten it. */
const REMIND_OWNER = 10 * 60_000;
const AWAIT_EVICTED_PODS = 30 * 60_000;

type Owner = NonNullable<Observation['owner']>;

/** What to do about a pool that, as far as we know, does not exist. */
export function decideAbsent(before: PoolRecord, owner: Owner | undefined, env: Environment): Step {
  const eventsOn = [owner?.object ?? [], owner?.demand?.pod ?? []].flat();
  const record: PoolRecord = { ...before, eventsOn, read: before.read === 'due' ? 'due' : 'earlier' };
  const { name, spec, state } = record;
  const act = (action: Action, next = state): Step => ({
    record: { ...record, state: next },
    effects: [],
    action,
  });

  if (state.phase === 'Gone' && state.leftAlone && before.read === 'fresh') {
    const effects = spec ? [declining(name, spec, state.leftAlone, env.now)] : [];
    return { record: { ...record, spec: undefined }, effects, action: { do: 'finish' } };
  }

  // Ending before the evicted pods are back would lose the backoff of its replacements.
  const awaitsPods =
    spec?.intent === 'Keep' && env.now < (record.replaced?.at ?? -Infinity) + AWAIT_EVICTED_PODS;
  const wanted = owner?.state === 'live' && (spec?.intent === 'Provision' || awaitsPods);
  const order =
    wanted && spec.intent === 'Provision' && owner.demand && orderFor(record, owner, owner.demand, env);
  if (order && 'choices' in order) {
    if ('renewAt' in state && state.renewAt > env.now) return act({ do: 'wait', until: state.renewAt });
    return act({ do: 'create', order }, state.phase === 'Gone' ? { phase: 'Pending' } : state);
  }

  // Pods that are missing during a restart are no change to the workload, so a refusal stands.
  const idle: PoolState = state.phase === 'Refused' ? state : { phase: 'Waiting', on: 'Pods' };
  const next: PoolState = !wanted ? { phase: 'Gone' } : order ? { phase: 'Refused', why: order.why } : idle;
  // Each of these gives up the lease and tells the owner that there is no pool, which takes a read.
  const settled = state.phase === 'Refused' || (state.phase === 'Waiting' && state.on === 'Pods');
  if (before.read === 'due' || (before.read === 'earlier' && !(settled && wanted)))
    return act({ do: 'read' });
  if (!wanted || (next.phase === 'Refused' && spec.owner.kind === 'Manual'))
    return act({ do: 'finish' }, next);

  const reminding = { ...record, state: next, reported: { ...record.reported, status: undefined } };
  return { record: reminding, effects: [], action: { do: 'wait', until: env.now + REMIND_OWNER } };
}

/** The offerings to try and when each may be tried, or why none is left. */
function orderFor(
  { name, spec, failures }: PoolRecord,
  { id: owner, createdAt }: Owner,
  demand: Demand,
  { settings: { capacity }, random, now }: Environment,
): Order | { why: string } {
  if (!demand.plan.ok) return { why: demand.plan.refusal.message };
  const known = new Map(
    failures.flatMap((each) => (each.signature === demand.signature ? [[each.offering, each]] : [])),
  );
  const failuresOf = ({ offering }: PoolSpec): Failures | undefined => known.get(describeOffering(offering));

  const inZone = demand.plan.choices.filter(({ offering }) => offering.zone === spec?.zone);
  const allowed = inZone.length > 0 ? inZone : demand.plan.choices;
  const possible = allowed.filter((choice) => failuresOf(choice)?.fault.kind !== 'Invalid');
  if (possible.length === 0) {
    const reasons = new Set(allowed.flatMap((choice) => failuresOf(choice)?.fault.message ?? []));
    return { why: `The cloud refused the pool: ${nameSome([...reasons])}` };
  }

  // A passing error says nothing about an offering: it delays them all, and never moves us to a dearer one.
  const passing = possible
    .flatMap((choice) => failuresOf(choice) ?? [])
    .filter(({ fault }) => fault.kind === 'Transient');
  const calmAt = Math.max(0, ...passing.map(({ at, count }) => at + backoff(TRANSIENT_RETRY, count, random)));
  const refusals = (choice: PoolSpec): number => {
    const failed = failuresOf(choice);
    return failed && failed.fault.kind !== 'Transient' ? failed.count : 0;
  };
  const retry = { initial: capacity.retryInitial, max: capacity.retryMax };
  const retryAt = (choice: PoolSpec): number =>
    refusals(choice) === 0 ? 0 : (failuresOf(choice)?.at ?? 0) + backoff(retry, refusals(choice), random);

  const isAfterError = (choice: PoolSpec): boolean =>
    refusals(choice) > 0 ? !isScarcity(failuresOf(choice)?.fault.kind) : calmAt > now;

  // A failure can take longer than a cool-down lasts, so the least tried go first, in the user's order.
  const choices = possible.toSorted((a, b) => refusals(a) - refusals(b));
  return {
    owner,
    demand,
    choices,
    request: {
      pool: name,
      owner: ownerKey(owner),
      namespace: isWorkload(owner) ? owner.namespace : undefined,
      options: choices.map((choice) => ({
        ...optionOf(choice),
        notBefore: Math.max(calmAt, retryAt(choice)),
        ...(isAfterError(choice) && { afterError: true }),
      })),
      whole: demand.whole,
      priority: demand.priority,
      createdAt: createdAt ?? demand.since,
    },
  };
}
