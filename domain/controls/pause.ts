// A pause stops the creates in its scope, and may freeze deletes too. With a zone or an offering as its scope,
// it closes that one, and workloads go on to their other choices.
import { boolean, object, optional, refine, size, string, type Infer } from 'superstruct';
import { parseDuration } from '../duration.ts';
import { rfc3339 } from '../kubernetes.ts';
import type { Offering } from '../pool.ts';
import { Name, OFFERING_FIELDS } from '../protocol.ts';
import { timeOf } from '../time.ts';

const SCOPE = {
  namespace: optional(Name),
  accelerator: optional(Name),
  zone: optional(Name),
  capacity: optional(OFFERING_FIELDS.capacity),
  machineType: optional(Name),
  reservation: optional(Name),
};
const SCOPE_FIELDS = Object.keys(SCOPE) as (keyof typeof SCOPE)[];

const Words = optional(size(string(), 1, 200));
const Time = optional(refine(string(), 'time', (text) => timeOf(text) !== undefined));
const Duration = refine(string(), 'duration', (text) => (parseDuration(text) ?? 0) > 0);

export const WHO_AND_WHY = { by: Words, reason: Words };
export const SINCE = { since: Time };

/** As it is stored. */
export const Pause = object({
  ...SCOPE,
  ...WHO_AND_WHY,
  ...SINCE,
  deletes: optional(boolean()),
  until: Time,
});
export type Pause = Infer<typeof Pause>;

/** The input of the signals `pause` and `resume`. `all` resumes every scope. */
export const PauseInput = object({
  ...SCOPE,
  ...WHO_AND_WHY,
  deletes: optional(boolean()),
  for: optional(Duration),
  all: optional(boolean()),
});
export type PauseInput = Infer<typeof PauseInput>;

export type PauseScope = Pick<Pause, keyof typeof SCOPE>;

/** What a pause may cover. */
export interface Machines {
  namespace?: string;
  accelerator?: string;
  offering: Offering;
}

const fieldsOf = (scope: PauseScope): [field: string, value: string][] =>
  SCOPE_FIELDS.flatMap((field): [string, string][] => (scope[field] ? [[field, scope[field]]] : []));

export const pauseScopeOf = (pause: PauseScope): PauseScope => Object.fromEntries(fieldsOf(pause));

/** Empty for the whole cluster. */
export const describePauseScope = (scope: PauseScope): string =>
  fieldsOf(scope)
    .map((field) => field.join(' '))
    .join(', ');

export const isWholeCluster = (scope: PauseScope): boolean => fieldsOf(scope).length === 0;

export const sameScope = (a: PauseScope, b: PauseScope): boolean =>
  describePauseScope(a) === describePauseScope(b);

export const endOf = ({ until }: Pause): number => timeOf(until) ?? Infinity;

export const inForce = (pauses: Pause[], now: number): Pause[] =>
  pauses.filter((pause) => endOf(pause) > now);

function isCovered(pause: Pause, { namespace, accelerator, offering }: Machines): boolean {
  const actual: Partial<Record<string, string>> = { namespace, accelerator, ...offering };
  // A reservation's blocks are paths under its name.
  return fieldsOf(pause).every(([field, value]) =>
    `${actual[field] ?? ''}/`.toLowerCase().startsWith(`${value}/`.toLowerCase()),
  );
}

export const pauseOn = (pauses: Pause[], machines: Machines, now: number): Pause | undefined =>
  inForce(pauses, now).find((pause) => isCovered(pause, machines));

export const freezes = (pauses: Pause[]): Pause[] => pauses.filter(({ deletes }) => deletes);

/** A claim that has no machine could be in any scope but a namespace's. */
export const freezesClaims = (pauses: Pause[], now: number): boolean =>
  inForce(freezes(pauses), now).some(({ namespace }) => namespace === undefined);

export function pauseFrom(input: PauseInput, now: number): Pause {
  const { by, reason, deletes } = input;
  const lasts = parseDuration(input.for ?? '');
  const until = lasts === undefined ? undefined : new Date(now + lasts).toISOString();
  return { ...pauseScopeOf(input), deletes, until, by, reason, ...(by && { since: rfc3339(now) }) };
}

/** Pausing again never shortens a pause or lifts its freeze, which somebody else may rely on. */
export function extended(earlier: Pause | undefined, pause: Pause): Pause {
  if (!earlier) return pause;
  return {
    ...pauseScopeOf(pause),
    deletes: earlier.deletes === true || pause.deletes,
    until: endOf(earlier) > endOf(pause) ? earlier.until : pause.until,
    by: pause.by ?? earlier.by,
    reason: pause.reason ?? earlier.reason,
    since: earlier.since ?? pause.since,
  };
}

/** Follows what was set, as in "it is kept (by ana: debugging)". */
export function describeAuthor({ by, reason }: Pick<Pause, 'by' | 'reason'>): string {
  const words = [by && `by ${by}`, reason].filter(Boolean).join(': ');
  return words && ` (${words})`;
}

export function describePause(pause: Pause): string {
  const what = pause.deletes ? 'creates and automatic deletes' : 'creates';
  const where = isWholeCluster(pause) ? '' : ` for ${describePauseScope(pause)}`;
  const end = timeOf(pause.until);
  return `${what} are paused${where} until ${end ? rfc3339(end) : '`poolwright resume`'}${describeAuthor(pause)}`;
}
