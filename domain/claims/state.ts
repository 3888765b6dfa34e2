import { formatDuration } from '../duration.ts';
import { hasFinalizer, isDeleting, isTrue, type Node, type NodeClaim } from '../kubernetes.ts';
import { isKept } from '../pools/node-marks.ts';
import type { Settings } from '../settings/settings.ts';
import { nextLook } from '../time.ts';
import { STAGES } from './conditions.ts';
import { REGISTERED, TERMINATION } from './keys.ts';
import { describeClaim, timeoutOf } from './launch.ts';
import { isPaired, needsDrain } from './machine.ts';

/** A claim of ours that has our finalizer, and its Nodes. */
export interface ObservedClaim {
  claim: NodeClaim;
  nodes: Node[];
  /** False when no pool can have the claim's name. The cloud would refuse even a question about it. */
  hasPoolName: boolean;
  /** Its pool is kept, or deletes are frozen. */
  isProtected?: boolean;
}

export interface ClaimNode {
  name: string;
  deleting: boolean;
}

/** What a claim's workflow has to do next. */
export type ClaimState =
  | { stage: 'starting'; launched: boolean; registered: boolean; hasNode: boolean }
  | { stage: 'ready'; detail: string }
  | { stage: 'nodeDeleted' }
  /** Its machine has come back from an upgrade as a new Node. */
  | { stage: 'nodeReplaced' }
  /** Deleting. `nodes` still need their drain. */
  | { stage: 'draining'; nodes: ClaimNode[] }
  /** Deleting, and the machine may go. `nodes` have to go before the claim. */
  | { stage: 'drained'; nodes: ClaimNode[] }
  /** Deleting, and it cannot have a pool. */
  | { stage: 'neverLaunched' };

export const waitsForUs = (node: Node): boolean => !isDeleting(node) || hasFinalizer(node, TERMINATION);

const isNew = (node: Node): boolean =>
  !hasFinalizer(node, TERMINATION) &&
  !node.metadata.labels?.[REGISTERED] &&
  !node.metadata.ownerReferences?.some(({ kind }) => kind === 'NodeClaim');

const listed = (nodes: Node[]): ClaimNode[] =>
  nodes.map((node) => ({ name: node.metadata.name, deleting: isDeleting(node) }));

export function stateOf({ claim, nodes, hasPoolName }: ObservedClaim): ClaimState {
  if (isDeleting(claim)) {
    if (!hasPoolName) return { stage: 'neverLaunched' };
    return nodes.some(needsDrain)
      ? { stage: 'draining', nodes: listed(nodes.filter(needsDrain)) }
      : { stage: 'drained', nodes: listed(nodes.filter(waitsForUs)) };
  }
  const paired = nodes.find((node) => isPaired(claim, node));
  const registered = isTrue(claim, 'Registered');
  if (paired ? isDeleting(paired) : registered) return { stage: 'nodeDeleted' };
  if (paired && registered && isNew(paired)) return { stage: 'nodeReplaced' };
  return [...STAGES, 'Ready'].every((type) => isTrue(claim, type))
    ? { stage: 'ready', detail: describeClaim(claim) }
    : { stage: 'starting', launched: isTrue(claim, 'Launched'), registered, hasNode: nodes.length > 0 };
}

export interface Outlook {
  /** Why the claim is to be deleted now, as an Event says it. */
  failure?: { reason: string; message: string };
  timesOutAt?: number;
}

/** Whether a live claim can still become Ready, and until when. */
export function outlookOf(
  observed: ObservedClaim,
  settings: Settings,
  watchedSince: number,
  now: number,
): Outlook {
  const fail = (reason: string, why: string): Outlook => ({
    failure: { reason, message: `Deleting the claim. ${why}` },
  });
  const { stage } = stateOf(observed);
  if (stage === 'nodeDeleted') return fail('NodeDeleted', 'Its Node was deleted');
  if (stage !== 'starting' || isKept({}, observed.nodes)) return {};

  const timeout = timeoutOf(observed.claim, settings, watchedSince);
  if (!timeout) return {};
  // Nothing signals that a freeze is over.
  if (timeout.at <= now && observed.isProtected) return { timesOutAt: nextLook(timeout.at, now) };
  return timeout.at <= now
    ? fail(timeout.reason, `Gave up after ${formatDuration(timeout.limit)}. ${describeClaim(observed.claim)}`)
    : { timesOutAt: Math.min(timeout.at, now + timeout.limit) };
}
