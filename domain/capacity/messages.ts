// What `capacity` is told. A request or a report is a pool's whole state, with a generation that only grows.
import {
  array,
  boolean,
  enums,
  literal,
  number,
  object,
  optional,
  partial,
  record,
  size,
  union,
  type Infer,
} from 'superstruct';
import { Pause } from '../controls/pause.ts';
import type { Offering } from '../pool.ts';
import { FAULT_KINDS, Name, OFFERING_FIELDS, OfferingSchema, Sentence } from '../protocol.ts';
import type { Wait } from './wait.ts';

/** A lease allows one create call, which has to be sent within this long of asking for it. */
export const LEASE_VALID_FOR = 10_000;
/** Keeps a batch far below Temporal's payload limit. */
export const MAX_BATCH = 50;

const Chips = record(Name, number());
const Machines = { offering: OfferingSchema, accelerator: optional(Name), chips: number() };

const Option = object({
  ...Machines,
  /** The pool's own backoff for this offering. */ notBefore: optional(number()),
  /** That backoff follows an error, and no lack of capacity. */ afterError: optional(boolean()),
});
export type Option = Infer<typeof Option>;

/** From a pool that a read has just found absent, and that is wanted. */
export const Request = object({
  pool: Name,
  /** When that read began. */
  generation: number(),
  owner: Name,
  namespace: optional(Name),
  /** Best first. */
  options: size(array(Option), 1, 100),
  /** Chips by accelerator type that the owner needs in all. */
  whole: Chips,
  priority: number(),
  createdAt: number(),
});
export type Request = Infer<typeof Request>;

const Holding = object({
  ...Machines,
  /** Who uses the pool now. */
  owner: Name,
  namespace: optional(Name),
  /** A pod runs on it. */
  busy: optional(boolean()),
  /** `yielding` when it is about to be deleted for another's sake. */
  warm: optional(enums(['idle', 'yielding'])),
});
export type Holding = Infer<typeof Holding>;

/** With no `holding`, the pool is absent and wants no lease. */
const Report = object({
  kind: literal('report'),
  pool: Name,
  generation: number(),
  holding: optional(Holding),
  state: optional(enums(['creating', 'running', 'other'])),
  /** Its owner still wants all the chips that were set aside for it. */
  keepsShare: optional(boolean()),
});
export type Report = Infer<typeof Report>;

/** A workload that holds some of its slices and cannot get the rest. */
const Contender = object({
  owner: Name,
  createdAt: number(),
  offerings: size(array(OfferingSchema), 0, 10),
  /** Outlasts its own timeout, so that an older rival still sees it after it has stepped back. */
  until: number(),
});
export type Contender = Infer<typeof Contender>;

/** All but a report are hints: losing one costs time, and never passes a limit. */
export const News = union([
  Report,
  object({
    kind: literal('failed'),
    pool: Name,
    offering: OfferingSchema,
    fault: object({
      kind: enums(FAULT_KINDS),
      message: Sentence,
      quotaScope: optional(enums(['spot', 'family', 'region'])),
      retryAfterMs: optional(number()),
      busy: optional(literal(true)),
    }),
    /** The lease whose call the cloud refused. */
    lease: optional(number()),
  }),
  /** Working machines went back to the cloud. */
  object({ kind: literal('returned'), offering: OfferingSchema }),
  object({ kind: literal('interrupted'), offering: OfferingSchema, reason: Sentence }),
  object({ kind: literal('contending'), contender: Contender }),
]);
export type News = Infer<typeof News>;

const Limits = array(object({ namespace: optional(Name), accelerator: Name, chips: number() }));

/** Workers send their settings each time, so that a change needs no restart of the workflow. */
const Policy = object({
  concurrency: number(),
  cooldown: number(),
  retryInitial: number(),
  limits: Limits,
  /** How long a create call that was already sent may still take effect. */
  callTimeout: number(),
});
export type Policy = Infer<typeof Policy>;

export const NewsBatch = object({ policy: Policy, news: array(News) });
export type NewsBatch = Infer<typeof NewsBatch>;

export const RequestBatch = object({
  policy: Policy,
  requests: size(array(Request), 0, MAX_BATCH),
  /** As the worker has just read them in the ConfigMap. */
  pauses: array(Pause),
  liveLimits: optional(Limits),
  /**
   * Under limits, a worker stores `next` in Kubernetes before it uses a lease, if `current` is still there.
   * A ledger that does not know `current` has therefore missed a grant: it was reset, or restored.
   */
  fence: optional(object({ current: number(), next: number() })),
});
export type RequestBatch = Infer<typeof RequestBatch>;

export type Answer =
  | { lease: Offering }
  /** The pool is told when its turn comes. Asking again renews its place, and outlives a lost signal. */
  | { wait: Wait; renewIn: number }
  /** The ledger has heard of the pool since the request's read. */
  | { stale: true };

/** To a pool: tell `capacity` your state again, or give up your warm machines. */
export const Admission = enums(['report', 'giveWay']);
export type Admission = Infer<typeof Admission>;

/** Strict, or a misspelt field would clear every cool-down. */
export const CoolDownFilter = optional(partial(object(OFFERING_FIELDS)));
