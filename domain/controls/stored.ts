// Pauses and kept pools in the operator's ConfigMap. Each has a key of its own, whose value is `true`, `false`
// or JSON with the details.
import type { Struct } from 'superstruct';
import type { Labels } from '../kubernetes.ts';
import { matches } from '../schema.ts';
import { boolean } from '../settings/formats.ts';
import { Keep } from './keep.ts';
import { describePauseScope, extended, inForce, isWholeCluster, Pause, sameScope } from './pause.ts';
import type { PauseScope } from './pause.ts';

const PAUSED = 'paused';
const SCOPED = 'paused.';
const KEPT = 'keep.';
const LONGEST_KEY = 253;

export interface Controls {
  /** Those that have run out are among them. */
  pauses: Pause[];
  kept: ReadonlyMap<string, Keep>;
  /** Whether the key `limits` says anything. */
  hasLimits: boolean;
  /** The keys whose values cannot be read. */
  unreadable: string[];
}

/** For a merge patch of the ConfigMap's data. Null removes a key. */
export type DataPatch = Record<string, string | null>;

function read<T>(text: string, schema: Struct<T>): Partial<T> | 'off' | 'unreadable' {
  const on = boolean.read(text.trim() || 'false');
  if (on !== undefined) return on ? {} : 'off';
  try {
    const details: unknown = JSON.parse(text);
    return matches(details, schema) ? details : 'unreadable';
  } catch {
    return 'unreadable';
  }
}

function write(details: object): string {
  const text = JSON.stringify(details);
  return text === '{}' ? 'true' : text;
}

/** Whoever writes a value that we cannot read most likely meant to pause, or to keep. A scope cannot be guessed. */
function entriesIn(data: Labels): {
  pauses: [string, Pause][];
  kept: [string, Keep][];
  unreadable: string[];
} {
  const found: ReturnType<typeof entriesIn> = { pauses: [], kept: [], unreadable: [] };
  for (const [key, text] of Object.entries(data)) {
    const isKeep = key.startsWith(KEPT);
    if (!isKeep && key !== PAUSED && !key.startsWith(SCOPED)) continue;
    const value = isKeep ? read(text, Keep) : read(text, Pause);
    if (value === 'off') continue;
    const details = value === 'unreadable' ? {} : value;
    const lacksScope = key.startsWith(SCOPED) && isWholeCluster(details as Pause);
    if (value === 'unreadable' || lacksScope) found.unreadable.push(key);
    if (isKeep) found.kept.push([key.slice(KEPT.length), details]);
    else if (!lacksScope) found.pauses.push([key, details]);
  }
  return found;
}

export function controlsIn(data: Labels = {}): Controls {
  const { pauses, kept, unreadable } = entriesIn(data);
  return {
    pauses: pauses.map(([, pause]) => pause),
    kept: new Map(kept),
    hasLimits: Boolean(data.limits),
    unreadable,
  };
}

const keyFor = (scope: PauseScope): string =>
  isWholeCluster(scope)
    ? PAUSED
    : (SCOPED + describePauseScope(scope).replace(/[^\w.]+/g, '-')).slice(0, LONGEST_KEY);

/** Also clears away the pauses that have run out. */
export function resumePatch(data: Labels, scope: PauseScope | 'all', now: number): DataPatch {
  const ended = entriesIn(data).pauses.filter(
    ([, pause]) => scope === 'all' || sameScope(pause, scope) || inForce([pause], now).length === 0,
  );
  return Object.fromEntries(ended.map(([key]) => [key, key === PAUSED ? 'false' : null]));
}

export function pausePatch(data: Labels, pause: Pause, now: number): DataPatch {
  const earlier = inForce(controlsIn(data).pauses, now).find((each) => sameScope(each, pause));
  return { ...resumePatch(data, pause, now), [keyFor(pause)]: write(extended(earlier, pause)) };
}

export const keepPatch = (pool: string, keep: Keep | undefined): DataPatch => ({
  [KEPT + pool]: keep ? write(keep) : null,
});
