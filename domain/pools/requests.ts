// What people ask of one pool. A request is answered at the next look at the cluster, and then stands as a reason
// to delete until the pool has gone.
import { describeOwner, sameOwner } from '../owner.ts';
import { clockTime } from '../time.ts';
import { isBrief, judge, requestedDeletion, type PoolFacts } from './deletion.ts';
import { backoffEnds } from './replacement.ts';
import type { PoolRecord, Request } from './state.ts';
import { describeHold, describeState } from './status.ts';
import { eventOn, type Effect, type Step } from './step.ts';

/** A tool that puts the annotation back must not keep a slice in a loop. */
const ANNOTATION_BACKOFF = 10 * 60_000;

const BY_HAND = 'It is deleted once no pod uses it.';

function whyRefused(request: Request, record: PoolRecord, facts: PoolFacts): string | undefined {
  const { owner, existing, now } = facts;
  const { state } = record;
  if (request.do === 'release')
    return owner.id.kind === 'Manual'
      ? undefined
      : `it serves ${describeOwner(owner.id)}, and only a pool started by hand can be released. Use delete`;
  if (state.phase === 'Creating' || existing.pool.state === 'provisioning')
    return 'it is still being created';
  if (state.phase === 'Deleting' && state.operation) return 'it is already being deleted';
  if (owner.state === 'leaving') return `it already goes once ${describeOwner(owner.id)} is drained`;
  if (request.for && !sameOwner(request.for, owner.id)) return `it serves ${describeOwner(owner.id)}`;
  const notBefore = request.for ? backoffEnds(record, ANNOTATION_BACKOFF) : 0;
  if (now < notBefore) return `it was replaced lately, and can be again from ${clockTime(notBefore)}`;

  const deletion = requestedDeletion(request, facts, now);
  if (!deletion) return `${describeOwner(owner.id)} is ${owner.state}, so no pool would take its place`;
  const verdict = judge(deletion, facts);
  if (verdict.do === 'follow') return `${describeOwner(verdict.owner)} runs on it`;
  return verdict.do === 'hold' && !isBrief(verdict.hold) ? describeHold(verdict.hold) : undefined;
}

function whatFollows(request: Request, { owner }: PoolFacts): string {
  if (request.do === 'release') return BY_HAND;
  const first = owner.id.kind === 'NodeClaim' ? 'Its claim is deleted and drained' : 'Its pods are evicted';
  const after = request.do === 'replace' ? ', and another is made' : '';
  return `${first}. Then it is deleted${after}.`;
}

const answer = (record: PoolRecord, { id, do: asked }: Request, refusal?: string, next = ''): Effect[] => {
  const message = refusal ? `Cannot ${asked} pool ${record.name}: ${refusal}.` : next;
  const told = refusal ? [eventOn(record, 'NodePoolRequestFailed', `Cannot ${asked} it: ${refusal}.`)] : [];
  return id === undefined ? told : [{ kind: 'answer', id, refused: refusal !== undefined, message }];
};

/** A replacement that its owner has stopped needing is dropped, or it would evict whoever comes next. */
export function standingRequest({ request }: PoolRecord, facts: PoolFacts): Request | undefined {
  const { owner, now } = facts;
  if (!request || (request.for && !sameOwner(request.for, owner.id))) return undefined;
  return owner.state === 'leaving' || requestedDeletion(request, facts, now) ? request : undefined;
}

/** Accepts or refuses each request that has come for a pool that exists. */
export function answerPresent(before: PoolRecord, facts: PoolFacts): Step {
  const step: Step = { record: { ...before, unanswered: undefined }, effects: [] };
  for (const request of before.unanswered ?? []) {
    const refusal = whyRefused(request, step.record, facts);
    step.effects.push(...answer(step.record, request, refusal, whatFollows(request, facts)));
    if (refusal) continue;
    if (request.do !== 'release') step.record.request = { do: request.do, for: request.for };
    // Or a pool started by hand would be made again.
    if (request.do !== 'replace' && facts.owner.id.kind === 'Manual') step.record.released = true;
  }
  return step;
}

/** The same for one that does not. A pool started by hand can be called off. */
export function answerAbsent(before: PoolRecord): Step {
  const step: Step = { record: { ...before, unanswered: undefined }, effects: [] };
  for (const request of before.unanswered ?? []) {
    const callsOff = request.do !== 'replace' && before.spec?.owner.kind === 'Manual';
    const refusal = callsOff ? undefined : `it does not exist. ${describeState(before).replace(/\.$/, '')}`;
    step.effects.push(...answer(before, request, refusal, 'It will not be made.'));
    if (callsOff) step.record.released = true;
  }
  return step;
}
