// What an owner and its pools tell each other: spec and status, as in Kubernetes. Each message is the
// sender's whole state, so a repeated, late or lost one needs no repair of its own.
import { boolean, define, enums, number, object, optional, size, string, type Infer } from 'superstruct';
import { isOwner, type Owner } from './owner.ts';
import { Versions } from './versions.ts';

export const Name = size(string(), 1, 512);
export const Sentence = size(string(), 0, 8192);

export const CAPACITY_TYPES = ['reserved', 'spot', 'flex-start', 'on-demand'] as const;
export const OFFERING_FIELDS = {
  capacity: enums(CAPACITY_TYPES),
  machineType: size(string(), 0, 512),
  zone: optional(Name),
  reservation: optional(Name),
};
export const OfferingSchema = object(OFFERING_FIELDS);
export const FAULT_KINDS = ['Stockout', 'Quota', 'Invalid', 'Blocked', 'Transient'] as const;

/** Reasons to delete that take a wider view than one pool's. The pool still finds its own proof. */
const RETIREMENTS = ['Surplus', 'Unusable', 'Interrupted', 'PartialCapacity'] as const;
export type Retirement = (typeof RETIREMENTS)[number];

/** A pool's desired state. */
export const Spec = object({
  owner: define<Owner>('owner', isOwner),
  generation: number(),
  /** Only `Provision` lets a missing pool be made. Under `Keep` it lasts as long as its owner. */
  intent: enums(['Provision', 'Keep', ...RETIREMENTS]),
  /** Differs whenever the pool should read its owner again. */
  revision: size(string(), 0, 1024),
  /** The pod group that the pool is made for, and the one that waits for it, which may be a like sibling. */
  group: optional(object({ name: Name, key: optional(Name) })),
  waiter: optional(Name),
  /** The one zone of a multislice workload. */
  zone: optional(Name),
  /** How far the owner had read. The pool reads no less. */
  seen: optional(Versions),
});
export type Spec = Infer<typeof Spec>;

export const isRetirement = (intent: Spec['intent'] | undefined): intent is Retirement =>
  RETIREMENTS.some((retirement) => retirement === intent);

const Attempt = object({
  at: number(),
  offering: OfferingSchema,
  outcome: enums(['Created', ...FAULT_KINDS]),
  message: optional(Sentence),
});
export type Attempt = Infer<typeof Attempt>;

const PHASES = [
  'Pending',
  'Waiting',
  'Refused',
  'Creating',
  'Ready',
  'Warm',
  'Held',
  'Deleting',
  'Gone',
] as const;
export type PoolPhase = (typeof PHASES)[number];

/** A pool's status, as its owner gets it. */
export const PoolReport = object({
  name: Name,
  /** Zero from a pool that has had no spec. */
  observedGeneration: number(),
  /** Orders the reports on one generation. */
  version: number(),
  /** `NameTaken` answers a spec for a pool that is somebody else's. */
  phase: enums([...PHASES, 'NameTaken']),
  /** For people. Nothing reads it back. */
  detail: Sentence,
  /** The pod group that it was made for. */
  group: optional(Name),
  offering: optional(OfferingSchema),
  nodeCount: optional(number()),
  /** The latest create, if it failed. */
  failure: optional(Attempt),
  /** It waits because the cloud has no capacity or quota for it, or a limit has no room. */
  scarce: optional(boolean()),
  /** What is wrong with its hosts. */
  degraded: optional(Sentence),
  /** The reason of the Event that says what it waits for. */
  waiting: optional(Name),
  /** Its owner needs more chips than a limit allows. */
  neverFits: optional(boolean()),
  /** Something that will not pass by itself forbids its delete. */
  blocked: optional(boolean()),
});
export type PoolReport = Infer<typeof PoolReport>;

/** Generations follow the clock, so that they go on growing in a run that remembers none. */
export const nextGeneration = (latest: number, now: number): number => Math.max(latest + 1, now);
