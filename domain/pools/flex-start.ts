// A flex-start pool exists long before its Nodes do. Its wait for them is the only thing that can fail.
import { formatDuration } from '../duration.ts';
import { WORKLOAD_TAINT } from '../labels.ts';
import { isWorkload } from '../owner.ts';
import { requestBehind } from '../ownership.ts';
import { describeOffering, type Fault, type PoolSpec } from '../pool.ts';
import { tokenOf } from '../tenants/isolation.ts';
import { withFailure } from './attempts.ts';
import type { PoolFacts } from './deletion.ts';
import type { PoolRecord, Queueing } from './state.ts';
import type { Step } from './step.ts';

const choicesOf = ({ owner: { demand } }: PoolFacts): PoolSpec[] =>
  demand?.plan.ok ? demand.plan.choices : [];

/** Undefined unless a pod waits and the pool has no Node. With nothing else to try, it keeps its place for good. */
export function queueingOf(facts: PoolFacts): Queueing | undefined {
  const { existing, nodes, owner, ownership } = facts;
  if (!existing.pool.flexStart || !owner.demand || nodes.length > 0) return undefined;
  const choices = choicesOf(facts);
  const place = choices.findIndex(({ flexStart }) => flexStart);
  const wait = choices[place]?.flexStart?.wait;
  const hasFallback = choices.slice(place).some(({ flexStart }) => !flexStart);
  // A requeue makes new pods, and must not start the wait again.
  const since = existing.queuedSince ?? Math.max(owner.demand.since, ownership.createdAt ?? 0);
  return wait !== undefined && hasFallback ? { since, until: since + wait } : { since };
}

/** Counts against flex-start in every zone, so that the next capacity type follows one wait and not several. */
export function waitedInVain(record: PoolRecord, facts: PoolFacts): Step {
  const { offering } = facts.existing.pool;
  const { since = facts.now, until = facts.now } = queueingOf(facts) ?? {};
  const signature = facts.owner.demand?.signature ?? '';
  const fault: Fault = {
    kind: 'Stockout',
    message: `No Node has come from the flex-start queue in ${formatDuration(until - since)}.`,
  };
  const others = choicesOf(facts).filter(
    (choice) => choice.flexStart && describeOffering(choice.offering) !== describeOffering(offering),
  );
  const { failures } = others.reduce(
    (each, choice) => withFailure(each, { offering: choice.offering, signature, fault }, facts.now).record,
    record,
  );
  return withFailure({ ...record, failures }, { offering, signature, fault }, facts.now);
}

/** The autoscaler judges a waiting pod by the taints that the pool was made with. A request's pods tolerate those. */
export function whyNeverFilled({ existing: { pool }, nodes, owner: { id } }: PoolFacts): string | undefined {
  if (!pool.flexStart || nodes.length > 0 || !isWorkload(id) || requestBehind(pool)) return undefined;
  const isAnothers = pool.taints.some(({ key, value }) => key === WORKLOAD_TAINT && value !== tokenOf(id));
  return isAnothers ? 'its new Nodes would be kept for the workload that it was made for' : undefined;
}
