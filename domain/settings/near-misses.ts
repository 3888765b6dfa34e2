import type { Environment } from './parse.ts';
import { VARIABLES } from './variables.ts';

/** Read by us and by Temporal's SDK, outside the table of variables. */
const ALSO_READ = [
  'METRICS_PORT',
  'HEALTH_PROBE_PORT',
  'TEMPORAL_ADDRESS',
  'TEMPORAL_NAMESPACE',
  'TEMPORAL_API_KEY',
  'TEMPORAL_TLS',
];
export const SETTING_NAMES = [...Object.keys(VARIABLES), ...ALSO_READ];

/** Insertions, deletions, substitutions and swaps of neighbours. */
function isWithin(edits: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  let same = 0;
  while (a[same] === b[same]) same++;
  const rest = (skipA: number, skipB: number): boolean =>
    isWithin(edits - 1, a.slice(same + skipA), b.slice(same + skipB));
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return rest(1, 0) || rest(0, 1) || rest(1, 1) || (isSwap && rest(2, 2));
}

/** Warnings, since the environment also holds other programs' variables. */
export const nearMisses = (env: Environment): string[] =>
  Object.keys(env).flatMap((given) => {
    if (SETTING_NAMES.includes(given)) return [];
    const bare = given.toUpperCase().replace(/^POOLWRIGHT_/, '');
    const meant =
      SETTING_NAMES.find((name) => isWithin(1, bare, name)) ??
      SETTING_NAMES.find((name) => name.length > 12 && isWithin(2, bare, name));
    return meant ? `${given} is not a setting, and has no effect. Did you mean ${meant}?` : [];
  });
