// What operators ask `capacity` to change in the ConfigMap.
import { array, boolean, object, optional, pattern, size, string, type Infer } from 'superstruct';
import { rfc3339 } from '../kubernetes.ts';
import { Name } from '../protocol.ts';
import { matches } from '../schema.ts';
import type { Keep } from './keep.ts';
import { pauseFrom, PauseInput, pauseScopeOf, WHO_AND_WHY, type Pause, type PauseScope } from './pause.ts';

/** Entries as in CHIP_LIMITS, and the parts of entries before their `=`. */
export const LimitsEdit = object({
  set: optional(size(array(Name), 0, 1000)),
  unset: optional(size(array(Name), 0, 1000)),
});
export type LimitsEdit = Infer<typeof LimitsEdit>;

export const KeepInput = object({
  pool: pattern(string(), /^[a-z][-a-z0-9]{0,62}$/),
  undo: optional(boolean()),
  ...WHO_AND_WHY,
});
export type KeepInput = Infer<typeof KeepInput>;

export type Edit =
  | { kind: 'pause'; pause: Pause }
  | { kind: 'resume'; scope: PauseScope | 'all' }
  | { kind: 'keep'; pool: string; keep?: Keep }
  | { kind: 'limits'; limits: LimitsEdit };

export const EDIT_SIGNALS = ['pause', 'resume', 'keep', 'setLimits'] as const;

/** Undefined for a malformed signal. In doubt, `pause` stops more than was meant, and `resume` ends nothing. */
export function editFor(signal: string, input: unknown, now: number): Edit | undefined {
  const fields = typeof input === 'object' && input !== null ? (input as Record<string, unknown>) : {};
  const asked = matches(fields, PauseInput) ? fields : undefined;
  if (signal === 'pause')
    return { kind: 'pause', pause: pauseFrom(asked ?? (fields.deletes ? { deletes: true } : {}), now) };
  if (signal === 'resume') return asked && { kind: 'resume', scope: asked.all ? 'all' : pauseScopeOf(asked) };
  if (signal === 'setLimits' && matches(input, LimitsEdit)) return { kind: 'limits', limits: input };
  if (signal !== 'keep' || !matches(input, KeepInput)) return undefined;
  const { pool, undo, ...author } = input;
  return { kind: 'keep', pool, keep: undo ? undefined : { ...author, since: rfc3339(now) } };
}
