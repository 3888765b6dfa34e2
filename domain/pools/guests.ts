// Pods on a pool that are not its owner's. Their namespace is charged, and both sides hear of the other.
import { isDeleting, podRef, type ObjectRef } from '../kubernetes.ts';
import {
  describeOwner,
  isRequest,
  isWorkload,
  ownerKey,
  sameOwner,
  type Owner,
  type WorkloadOwner,
} from '../owner.ts';
import type { Observation, Occupant } from './observation.ts';
import { existingOf } from './state.ts';
import type { Effect, Step } from './step.ts';

export const runningAmong = (occupants: Occupant[]): Occupant[] =>
  occupants.filter(({ pod }) => !isDeleting(pod));

const workloadOf = ({ pod: { metadata }, workload }: Occupant): WorkloadOwner =>
  workload?.owner ?? { kind: 'Pod', namespace: metadata.namespace ?? 'default', name: metadata.name };

/** The first pod of somebody else's, on a workload's pool that runs none of its own. */
function guestOf({ owner, occupants }: Observation): Occupant | undefined {
  const running = runningAmong(occupants);
  const isOwners = (occupant: Occupant): boolean => sameOwner(workloadOf(occupant), owner?.id);
  return isWorkload(owner?.id) && !running.some(isOwners) ? running[0] : undefined;
}

/** Whom a pool is charged to. Within a namespace it stays its owner's until it passes on. */
export function chargedTo(seen: Observation, owner: Owner): Owner {
  const guest = guestOf(seen);
  return guest && isWorkload(owner) && guest.pod.metadata.namespace !== owner.namespace
    ? workloadOf(guest)
    : owner;
}

export function withGuestEvents(step: Step, seen: Observation): Step {
  const { record, effects } = step;
  const [guest, existing, { owner }] = [guestOf(seen), existingOf(record.state), seen];
  if (!guest || !existing || !owner || !isWorkload(owner.id)) return step;
  const taker = workloadOf(guest);
  // A request's pools are meant to pass on, and bare pods to share.
  const isMeant =
    taker.namespace === owner.id.namespace &&
    (isRequest(owner.id) || [taker, owner.id].every(({ kind }) => kind === 'Pod'));
  if (isMeant || record.guest === ownerKey(taker)) return step;

  const event = (on: ObjectRef | undefined, reason: string, message: string): Effect => ({
    kind: 'event',
    about: { owner: ownerKey(owner.id), phase: record.state.phase },
    event: {
      on: on ? [on] : [],
      type: owner.state === 'live' ? 'Warning' : 'Normal',
      reason,
      message: `Pool ${record.name}: ${message}, and its chips are charged to namespace ${taker.namespace}.`,
    },
  });
  return {
    ...step,
    record: { ...record, guest: ownerKey(taker) },
    effects: [
      ...effects,
      event(owner.object, 'NodePoolTaken', `${describeOwner(taker)} runs on it`),
      event(
        guest.workload?.object ?? podRef(guest.pod),
        'NodePoolBorrowed',
        `It was ${describeOwner(owner.id)}'s`,
      ),
    ],
  };
}
