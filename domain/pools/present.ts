import { isTrue, type Node } from '../kubernetes.ts';
import { describeOwner, isWorkload, sameOwner, type Owner } from '../owner.ts';
import { ownershipOf } from '../ownership.ts';
import { isChanging } from '../pool.ts';
import { earliest, nextLook } from '../time.ts';
import { withFailure } from './attempts.ts';
import { decideCreating } from './creating.ts';
import { EVICTS, handOver, idleSince, isBrief, judge, reasonToDelete, type PoolFacts } from './deletion.ts';
import { queueingOf, waitedInVain } from './flex-start.ts';
import { healthEvents, healthOf, LOOK_AT_MOST_AFTER } from './health.ts';
import { markPatch, marksOn, type NodeMarks } from './node-marks.ts';
import type { Observation } from './observation.ts';
import { repairDueAt } from './replacement.ts';
import { answerAbsent, answerPresent, standingRequest } from './requests.ts';
import type { Existing, PoolRecord, PoolState } from './state.ts';
import { describeHold } from './status.ts';
import { declining, type Action, type Effect, type Environment, type Step } from './step.ts';
import { suspensionEnds } from './suspension.ts';
import { marksFor } from './warmth.ts';

/** While a pod waits on a pool that exists, nothing else would tell us that the pool has failed or gone. */
const CHECK_WHILE_AWAITED = 15_000;
/** No watch need see the pods on the pool of a claim or a person, so its busy time is sampled. */
const SAMPLE_USE = 5 * 60_000;

/** Whom a pool serves: the workload that it has passed to, or else the owner that it was made for. */
export const servedBy = ({ owner, followed }: Existing, nodes: Node[]): Owner =>
  followed ? owner : (marksOn(nodes).follows ?? owner);

/** What to do about a pool of ours that exists. */
export function decidePresent(
  before: PoolRecord,
  known: Existing,
  seen: Observation,
  env: Environment,
): Step {
  const { owner } = seen;
  const ownership = ownershipOf(known.pool, env.clusterUid);
  if (!owner || !ownership.ours) throw new Error(`Pool ${before.name} was observed without its owner`);

  const stranger = before.spec && !sameOwner(before.spec.owner, owner.id) ? before.spec : undefined;
  const serves = `it serves ${describeOwner(owner.id)}`;
  const declined = stranger ? [declining(before.name, stranger, serves, env.now)] : [];
  const spec = stranger ? undefined : before.spec;
  if (!spec && !before.adopted) {
    const record: PoolRecord = {
      ...before,
      spec,
      read: 'earlier',
      state: { phase: 'Gone', leftAlone: serves },
    };
    const refused = answerAbsent(record);
    return { record: refused.record, effects: [...declined, ...refused.effects], action: { do: 'finish' } };
  }

  const record: PoolRecord = {
    ...before,
    spec,
    adopted: true,
    read: before.read === 'due' ? 'due' : 'earlier',
    eventsOn: [owner.object ?? [], owner.demand?.pod ?? []].flat(),
  };
  const facts: PoolFacts = { ...seen, ...env, owner, ownership, existing: { ...known, owner: owner.id } };
  const { health, lookAt } = healthOf(record, facts);
  const answered = answerPresent({ ...record, health, request: standingRequest(record, facts) }, facts);
  const { action, ...step } = decide(answered.record, facts, before.read === 'fresh');
  const repairAt = [repairDueAt(step.record, facts) ?? 0].find((time) => time > env.now);
  return {
    record: step.record,
    action:
      action?.do === 'wait' ? { do: 'wait', until: earliest([action.until, lookAt, repairAt]) } : action,
    effects: [...declined, ...healthEvents(before, step.record, facts), ...answered.effects, ...step.effects],
  };
}

function decide(record: PoolRecord, facts: PoolFacts, fresh: boolean): Step {
  const { nodes, owner, now } = facts;
  const { state } = record;
  const { pool } = facts.existing;
  const act = (next: PoolState, action: Action, marks?: NodeMarks): Step => {
    const stale = marks && nodes.some((node) => markPatch(node, marks));
    return { record: { ...record, state: next }, effects: stale ? [{ kind: 'marks', marks }] : [], action };
  };

  if (state.phase === 'Creating') return decideCreating(record, state, facts);
  if ('operation' in state && state.operation) return act(state, { do: 'await' });
  const short = nodes.filter((node) => isTrue(node, 'Ready')).length < pool.nodeCount;
  const isRepairDue = (repairDueAt(record, facts) ?? Infinity) <= now;
  const inDoubt =
    pool.state !== 'running' || nodes.length === 0 || isRepairDue || (short && owner.demand !== undefined);
  if (record.read === 'due' || (!fresh && (inDoubt || state.phase === 'Deleting')))
    return act(state, { do: 'read' });

  if (state.phase === 'Deleting' && state.creating && pool.state !== 'stopping') {
    const existing = { ...state.creating.existing, pool };
    return decideCreating(record, state.creating, { ...facts, existing });
  }
  if (pool.state === 'provisioning')
    return decideCreating(
      record,
      { phase: 'Creating', existing: facts.existing, operation: { startedAt: now } },
      facts,
    );

  if (isChanging(pool.state)) {
    const changing = { existing: facts.existing, operation: { startedAt: now } };
    const deletion = state.phase === 'Deleting' ? state.deletion : undefined;
    const next: Record<typeof pool.state, PoolState> = {
      reconciling: { phase: 'Ready', ...changing },
      stopping: { phase: 'Deleting', ...changing, deletion },
    };
    return act(
      next[pool.state],
      { do: 'await' },
      { ...marksOn(nodes), releasing: pool.state === 'stopping' },
    );
  }

  const unwanted =
    facts.existing.unwanted?.state === owner.state
      ? facts.existing.unwanted
      : { state: owner.state, since: now };
  const since = owner.since ?? unwanted.since;
  const deletion = reasonToDelete(record, facts, since);
  const verdict = handOver(facts) ?? (deletion ? judge(deletion, facts) : { do: 'serve' as const });
  const existing: Existing = { ...facts.existing, unwanted, idleSince: idleSince(verdict, facts) };

  switch (verdict.do) {
    case 'serve': {
      const suspendedUntil =
        owner.state === 'suspended' ? suspensionEnds(owner, since, facts.settings) : undefined;
      const queueing = queueingOf(facts);
      const wanted = owner.state === 'live' && !deletion;
      const serving: Existing = {
        ...existing,
        unwanted: wanted ? undefined : unwanted,
        givingWay: undefined,
        queuedSince: nodes.length > 0 ? undefined : (queueing?.since ?? existing.queuedSince),
      };
      const until =
        suspendedUntil ?? (deletion ? nextLook(since, now) : earliest([nextCheck(facts), queueing?.until]));
      return act(
        { phase: 'Ready', existing: serving, suspendedUntil, queueing },
        { do: 'wait', until },
        marksFor(facts),
      );
    }
    case 'warm': {
      const { until } = verdict;
      return act({ phase: 'Warm', existing, until }, { do: 'wait', until }, marksFor(facts, until));
    }
    case 'hold': {
      const { deletion, hold, until } = verdict;
      const { health } = record;
      // A pool that cannot be repaired still serves, as far as it can.
      if (deletion.reason === 'Degraded' && health?.degraded && !isBrief(hold)) {
        const again = nextLook(health.degraded.since, now, 1000, LOOK_AT_MOST_AFTER);
        const step = act({ phase: 'Ready', existing }, { do: 'wait', until: again }, marksFor(facts));
        const degraded = { ...health.degraded, unrepaired: describeHold(hold) };
        return { ...step, record: { ...step.record, health: { ...health, degraded } } };
      }
      const held: PoolState = { phase: 'Held', existing, deletion, hold };
      if (hold.by === 'Eviction') return act(held, { do: 'evict', until });
      // Or the pods that follow the evicted ones would land on it.
      const releasing = EVICTS.includes(deletion.reason) && isBrief(hold);
      return act(held, { do: 'wait', until }, { ...marksFor(facts), releasing });
    }
    case 'follow':
      return {
        record: {
          ...record,
          request: undefined,
          state: { phase: 'Ready', existing: { pool, owner: verdict.owner, followed: true } },
        },
        effects: [],
        action: { do: 'again' },
      };
    case 'delete': {
      if (state.phase === 'Deleting' && (state.retryAt ?? 0) > now)
        return act(state, { do: 'wait', until: state.retryAt });
      const { reason } = verdict.deletion;
      const errored = reason === 'Errored' || reason === 'FlexStartWait';
      const [node] = nodes;
      const deleting: PoolRecord = {
        ...record,
        state: {
          phase: 'Deleting',
          existing: { ...existing, createFailed: errored || existing.createFailed },
          deletion: verdict.deletion,
        },
        eventsOn: [
          ...record.eventsOn,
          ...(node
            ? [{ apiVersion: 'v1', kind: 'Node', name: node.metadata.name, uid: node.metadata.uid }]
            : []),
        ],
      };
      const effects: Effect[] = [];
      if (!errored || existing.createFailed) return { record: deleting, effects, action: { do: 'delete' } };
      if (reason === 'FlexStartWait') return { ...waitedInVain(deleting, facts), action: { do: 'delete' } };
      // A failure that we did not see happen still has to be reported and to cool its offering down.
      const fault = pool.fault ?? { kind: 'Transient', message: `the cloud reports it as ${pool.state}` };
      const failure = { offering: pool.offering, signature: owner.demand?.signature ?? '', fault };
      return { ...withFailure(deleting, failure, now), action: { do: 'delete' } };
    }
  }
}

function nextCheck({ owner: { id, demand }, existing, now }: PoolFacts): number | undefined {
  if (isWorkload(id)) return demand && nextLook(demand.since, now, CHECK_WHILE_AWAITED);
  return earliest([
    id.kind === 'Manual' ? id.expiresAt : undefined,
    existing.pool.accelerator && now + SAMPLE_USE,
  ]);
}
