// The spans of many runs of pools' workflows, as one history.
import { array, enums, number, optional, string, type } from 'superstruct';
import { matches } from '../schema.ts';
import { USE_STATES, type Span } from './span.ts';

export interface PoolRun {
  pool: string;
  memo: Record<string, unknown> | undefined;
  /** Absent while it runs. */
  closedAt?: number;
}

export type PoolSpan = Span & { pool: string };

const Spans = array(
  type({
    user: string(),
    accelerator: string(),
    capacity: string(),
    chips: number(),
    state: enums(USE_STATES),
    from: number(),
    to: optional(number()),
  }),
);

export const hasUsage = ({ memo }: PoolRun): boolean => matches(memo?.usage, Spans);

/** A span that is open when its run ends goes on in the next run. If the run was terminated, it ends there. */
export function spansOf(runs: PoolRun[]): PoolSpan[] {
  const latest = new Map<string, { span: PoolSpan; rank: number }>();
  for (const { pool, memo, closedAt } of runs.filter(hasUsage))
    for (const span of memo?.usage as Span[]) {
      const key = `${pool} ${span.from}`;
      const rank = span.to === undefined ? (closedAt ?? Number.MAX_SAFE_INTEGER) : Infinity;
      if (rank > (latest.get(key)?.rank ?? 0))
        latest.set(key, { span: { to: closedAt, closedAt, ...span, pool }, rank });
    }
  return [...latest.values()].map(({ span }) => span);
}
