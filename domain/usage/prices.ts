// The operator's price list: by accelerator, the price of a chip-hour, or one for each capacity type.
import { parse } from 'yaml';
import { z } from 'zod';
import { describeIssues } from '../planning/shape-errors.ts';
import { CAPACITY_TYPES } from '../protocol.ts';
import type { Use } from './span.ts';

const price = z.number().min(0);
const byCapacity = z.partialRecord(z.enum(CAPACITY_TYPES), price);
const schema = z.record(
  z.string(),
  z.union(
    [price, byCapacity],
    'must be a price, or a map from reserved, spot, flex-start and on-demand to prices',
  ),
  'must be a map from accelerators to prices, such as "tpu-v6e-slice: 2.7"',
);

export type Prices = Map<string, z.infer<typeof schema>[string]>;

/** Reads YAML or JSON. */
export function parsePrices(text: string): Prices {
  const result = schema.safeParse(parse(text, { logLevel: 'error' }));
  if (!result.success) throw new Error(describeIssues(result.error));
  return new Map(Object.entries(result.data));
}

export function priceOf(prices: Prices, { accelerator, capacity }: Use): number | undefined {
  const listed = prices.get(accelerator);
  return typeof listed === 'object' ? listed[capacity] : listed;
}
