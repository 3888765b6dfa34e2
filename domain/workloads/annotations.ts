// The annotations of ours that a workload or its pods may have. Any other that looks like one is a mistake.
import type { Labels } from '../kubernetes.ts';
import { IGNORE, KEEP_WARM, REPLACE, STATUS, TOLERATED_AT } from '../labels.ts';
import * as keys from '../planning/keys.ts';
import { quote } from '../planning/refusal.ts';

const WRITTEN_BY_USERS = [
  keys.ZONES,
  keys.CAPACITY,
  keys.CLASS,
  keys.MAX_RUN,
  keys.FLEX_START_WAIT,
  KEEP_WARM,
  IGNORE,
  REPLACE,
];
const KNOWN = new Set([...WRITTEN_BY_USERS, STATUS, TOLERATED_AT]);
const LOOKS_OURS = /^pool-?w?ri(gh)?te?(\.\w+)?\//i;
const TOLD = 5;

export const misspelt = (annotations: Labels = {}): string[] =>
  Object.keys(annotations)
    .filter((key) => LOOKS_OURS.test(key) && !KNOWN.has(key))
    .slice(0, TOLD);

export const annotationWarnings = (all: (Labels | undefined)[]): string[] =>
  [...new Set(all.flatMap(misspelt))]
    .slice(0, TOLD)
    .map((key) => `the annotation ${quote(key)} has no effect; ours are ${WRITTEN_BY_USERS.join(', ')}`);
