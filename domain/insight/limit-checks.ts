import type { ChipLimit, Settings } from '../settings/settings.ts';
import { warning, type Check } from './check.ts';

/** `live` is what the ConfigMap adds to CHIP_LIMITS. */
export function checkLimits(
  live: { limits: ChipLimit[]; problem?: string },
  { capacity, tenants }: Settings,
): Check[] {
  const isOpen =
    tenants.isolation === 'none' && [...capacity.limits, ...live.limits].some(({ namespace }) => namespace);
  return [
    live.problem ? warning('Limits', live.problem, 'Correct it, or run `poolwright limits set`.') : [],
    isOpen
      ? warning(
          'Isolation',
          "Namespaces have limits, and their pods can get round them by landing on each other's pools.",
          'Set POOL_ISOLATION to namespace: see docs/teams.md.',
        )
      : [],
  ].flat();
}
