import { groupBy } from '../list.ts';
import type { CapacityType } from '../pool.ts';
import { priceOf, type Prices } from './prices.ts';
import {
  chipHoursIn,
  namespaceIn,
  NO_HOURS,
  totalOf,
  type ChipHours,
  type Span,
  type UseState,
} from './span.ts';

export const DIMENSIONS = ['namespace', 'workload', 'accelerator', 'capacity'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

type Keys = Record<Exclude<Dimension, 'capacity'>, string> & { capacity: CapacityType };

export interface UsageRow extends Partial<Keys>, ChipHours {
  /** In all four states together. */
  chipHours: number;
  /** Absent without a price list, and when that lacks a price for part of the row. */
  cost?: number;
}

const keysOf = ({ user, accelerator, capacity }: Span): Keys => ({
  namespace: namespaceIn(user),
  workload: user.replace(/\/.*\//, '/'),
  accelerator,
  capacity,
});

export interface Period {
  since: number;
  until: number;
}

export function rowOf(spans: Span[], { since, until }: Period, prices?: Prices): UsageRow {
  const hours = { ...NO_HOURS };
  let cost = prices ? 0 : NaN;
  for (const span of spans) {
    const chipHours = chipHoursIn(span, since, until);
    hours[span.state] += chipHours;
    if (prices && chipHours > 0) cost += chipHours * (priceOf(prices, span) ?? NaN);
  }
  return { chipHours: totalOf(hours), ...hours, ...(!Number.isNaN(cost) && { cost }) };
}

/** One row for each combination that has used anything, in the order of their names. */
export function rowsOf(spans: Span[], by: readonly Dimension[], period: Period, prices?: Prices): UsageRow[] {
  const named = (span: Span): string =>
    JSON.stringify(Object.fromEntries(by.map((key) => [key, keysOf(span)[key]])));
  return [...groupBy(spans, named)]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([keys, some]) => ({ ...(JSON.parse(keys) as Partial<Keys>), ...rowOf(some, period, prices) }))
    .filter(({ chipHours }) => chipHours > 0);
}

export interface Increment {
  labels: Omit<Keys, 'workload'> & { state: UseState };
  chipSeconds: number;
}

/** What a counter gains over a period. It cannot take anything back, so a provisional span counts whole when it closes. */
export const incrementsOf = (spans: Span[], { since, until }: Period): Increment[] =>
  spans.map((span) => {
    const { namespace, accelerator, capacity } = keysOf(span);
    const { provisional, closedAt = Infinity, state } = span;
    const settled = closedAt > since && closedAt <= until ? chipHoursIn(span, -Infinity, closedAt) : 0;
    const chipHours = provisional ? settled : chipHoursIn(span, since, until);
    return { labels: { namespace, accelerator, capacity, state }, chipSeconds: chipHours * 3600 };
  });
