// Limits in the ConfigMap, which are laid over those of CHIP_LIMITS.
import type { ChipLimit } from '../settings/settings.ts';

export const scopeOf = ({ namespace, accelerator }: Omit<ChipLimit, 'chips'>): string =>
  namespace ? `${namespace}/${accelerator}` : accelerator;

export const formatLimits = (limits: ChipLimit[]): string =>
  limits.map((limit) => `${scopeOf(limit)}=${limit.chips}`).join(',');

/** For one scope, the limit in `over` wins. */
export const overlay = (under: ChipLimit[], over: ChipLimit[] = []): ChipLimit[] => [
  ...new Map([...under, ...over].map((limit) => [scopeOf(limit), limit])).values(),
];
