import { backoff } from '../backoff.ts';
import { namespaceOf, optionOf } from '../capacity/holding.ts';
import { ownerKey } from '../owner.ts';
import { describeOffering, type PoolSpec } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import type { PoolMemory, Setback } from './memory.ts';
import type { Standing } from './standing.ts';
import type { Step } from './step.ts';

const TRANSIENT_RETRY = { initial: 1000, max: 60_000 };

/** What to do about a pool that does not exist. `random` spreads retries. */
export function decideAbsent(
  memory: PoolMemory,
  standing: Standing | undefined,
  { capacity }: Settings,
  random: number,
): Step {
  const { request, review } = memory;
  if (!request || review?.retire || standing?.state !== 'live') return { do: 'finish' };

  // Pods that are missing during a restart are no change to the workload, so a refusal stands.
  const { demand } = standing;
  if (!demand) return memory.phase === 'Refused' ? { do: 'refuse', detail: memory.detail } : { do: 'finish' };
  if (!demand.plan.ok) return { do: 'refuse', detail: demand.plan.refusal.message };

  const setbackOf = ({ offering }: PoolSpec): Setback | undefined => {
    const setback = memory.setbacks[describeOffering(offering)];
    return setback?.signature === demand.signature ? setback : undefined;
  };
  const inZone = demand.plan.choices.filter(({ offering }) => offering.zone === request.zone);
  const allowed = inZone.length > 0 ? inZone : demand.plan.choices;
  const possible = allowed.filter((spec) => setbackOf(spec)?.fault.kind !== 'Invalid');
  if (possible.length === 0) {
    const reasons = new Set(allowed.map((spec) => setbackOf(spec)?.fault.message));
    return { do: 'refuse', detail: `The cloud refused the pool: ${[...reasons].join('; ')}` };
  }

  // A hiccup says nothing about an offering: it delays them all, and never moves us to a dearer one.
  const setbacks = possible.flatMap((spec) => setbackOf(spec) ?? []);
  const hiccups = setbacks.filter(({ fault }) => fault.kind === 'Transient');
  const calmAt = Math.max(0, ...hiccups.map(({ at, count }) => at + backoff(TRANSIENT_RETRY, count, random)));
  const refusals = (spec: PoolSpec): number => {
    const setback = setbackOf(spec);
    return setback?.fault.kind === 'Transient' ? 0 : (setback?.count ?? 0);
  };
  const retry = { initial: capacity.retryInitial, max: capacity.retryMax };
  const retryAt = (spec: PoolSpec): number =>
    refusals(spec) === 0 ? 0 : (setbackOf(spec)?.at ?? 0) + backoff(retry, refusals(spec), random);

  // A failure can take longer than a cool-down lasts, so the least tried go first, in the user's order.
  const choices = possible.toSorted((a, b) => refusals(a) - refusals(b));
  return {
    do: 'create',
    keeper: request.owner,
    choices,
    signature: demand.signature,
    wantedSince: demand.since,
    ask: {
      pool: memory.name,
      owner: ownerKey(request.owner),
      namespace: namespaceOf(request.owner),
      options: choices.map((spec) => ({ ...optionOf(spec), notBefore: Math.max(calmAt, retryAt(spec)) })),
      whole: demand.whole,
      priority: demand.priority,
      createdAt: standing.createdAt ?? demand.since,
      readAt: memory.readAt,
    },
  };
}
