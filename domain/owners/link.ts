// An owner's end of the protocol, for one pool: send the spec until its generation is observed.
import { nextGeneration, type PoolReport, type Spec } from '../protocol.ts';

/** Specs go out again at growing intervals within these bounds, so that a long queue makes little work. */
const RESEND = { unobserved: 15_000, unfulfilled: 60_000, most: 15 * 60_000 };

export interface Link {
  spec?: Spec;
  sentAt?: number;
  status?: PoolReport;
}

export type Desired = Omit<Spec, 'generation' | 'seen'>;

const keyOf = ({ owner, intent, revision, group, waiter, zone }: Desired): string =>
  JSON.stringify([owner, intent, revision, group?.name, waiter, zone]);

/** A change takes a new generation. So does a pool that has observed a later one, from a run that is lost. */
export function withSpec<T extends Link>(link: T, desired: Desired, now: number): T & { spec: Spec } {
  const { spec, status } = link;
  const observed = status?.observedGeneration ?? 0;
  if (spec && keyOf(spec) === keyOf(desired) && observed <= spec.generation) return { ...link, spec };
  const generation = nextGeneration(Math.max(spec?.generation ?? 0, observed), now);
  return { ...link, spec: { ...desired, generation }, sentAt: undefined };
}

export function withStatus<T extends Link>(link: T, status: PoolReport): T {
  const known = link.status;
  const order =
    known && (status.observedGeneration - known.observedGeneration || status.version - known.version);
  return order !== undefined && order < 0 ? link : { ...link, status };
}

/** The pool's status, if it answers the present spec. */
export const observed = ({ spec, status }: Link): PoolReport | undefined =>
  status && status.observedGeneration >= (spec?.generation ?? 0) ? status : undefined;

/**
 * When to send the spec. One that was observed goes again while the owner `awaits` its outcome, since the
 * pool's workflow may have been terminated since.
 */
export function sendAt(link: Link, awaits: boolean, most = RESEND.most): number | undefined {
  const { spec, sentAt } = link;
  if (!spec) return undefined;
  if (sentAt === undefined) return 0;
  const status = observed(link);
  if (status && !awaits) return undefined;
  // `capacity` wakes a pool that is in its queue, which may be thousands long.
  if (status?.phase === 'Waiting' && status.waiting) return sentAt + RESEND.most;
  const least = status ? RESEND.unfulfilled : RESEND.unobserved;
  return sentAt + Math.min(most, Math.max(least, sentAt - spec.generation));
}
