import type { News, Request } from '../capacity/messages.ts';
import type { KubeEvent } from '../event.ts';
import { ownerKey, type Owner } from '../owner.ts';
import type { PlanContext } from '../plan.ts';
import type { PoolSpec } from '../pool.ts';
import type { PoolReport, Spec } from '../protocol.ts';
import type { ChipHours, Use } from '../usage/span.ts';
import type { NodeMarks } from './node-marks.ts';
import type { Demand } from './observation.ts';
import { existingOf, type Deletion, type PoolRecord } from './state.ts';

/** `random`, in [0, 1), spreads retries. */
export type Environment = PlanContext & { random: number };

/** `choices` are in the order of the request's options. */
export interface Order {
  owner: Owner;
  demand: Demand;
  choices: PoolSpec[];
  request: Omit<Request, 'generation'>;
}

/** What the pool's workflow does next. */
export type Action =
  | { do: 'create'; order?: Order }
  | { do: 'read' | 'delete' | 'finish' | 'again' }
  | { do: 'wait' | 'await' | 'evict'; until?: number };

/** What follows from a transition besides its action. Each is safe to repeat. */
export type Effect =
  /** A `repeat` reaches objects that lack the Event, and is not counted on those that have it. */
  | { kind: 'event'; event: KubeEvent; about: { owner?: string; phase: string }; repeat?: boolean }
  | { kind: 'report'; to: Owner; report: PoolReport }
  | { kind: 'news'; news: News }
  | { kind: 'answer'; id: string; refused: boolean; message: string }
  | { kind: 'marks'; marks: NodeMarks }
  | { kind: 'created'; accelerator?: string; wantedSince: number }
  | { kind: 'deleted'; owner: Owner; deletion: Deletion; collected?: boolean }
  | { kind: 'ended'; use: Use; from: number; to: number; chipHours: ChipHours };

export interface Step {
  record: PoolRecord;
  effects: Effect[];
  /** Only an observation of the cluster leads to one. */
  action?: Action;
}

const keyOf = (owner: Owner | undefined): string | undefined => owner && ownerKey(owner);

const WARNINGS = /(Failed|Slow|NotFound|Held|Degraded|Evicting)$/;

export const eventOn = (
  { name, eventsOn, state, spec }: PoolRecord,
  reason: string,
  message: string,
): Effect => ({
  kind: 'event',
  about: { owner: keyOf(existingOf(state)?.owner ?? spec?.owner), phase: state.phase },
  event: {
    on: eventsOn,
    type: WARNINGS.test(reason) ? 'Warning' : 'Normal',
    reason,
    message: `Pool ${name}: ${message}`,
  },
});

/** Answers a spec that is not from the pool's owner. */
export const declining = (name: string, spec: Spec, why: string, now: number): Effect => ({
  kind: 'report',
  to: spec.owner,
  report: {
    name,
    observedGeneration: spec.generation,
    version: now,
    phase: 'NameTaken',
    detail: `A pool named ${name} exists, and ${why}.`,
  },
});
