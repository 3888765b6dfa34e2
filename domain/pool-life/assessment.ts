import type { ObjectRef } from '../kubernetes.ts';
import type { Owner } from '../owner.ts';
import type { Ours } from '../ownership.ts';
import type { CloudPool } from '../pool.ts';
import type { PoolMemory } from './memory.ts';
import type { NodeMarks } from './node-marks.ts';
import type { Standing } from './standing.ts';
import type { Keep, Step } from './step.ts';

/** One look at the world, and what follows from it. This is what a pool's history shows of each decision. */
export interface Assessment {
  step: Step;
  /** Present when the pool exists and is ours to act on. */
  found?: { pool: CloudPool; ownership: Ours };
  keeper?: Owner;
  standing?: Pick<Standing, 'state' | 'object'> & { signature?: string };
  audience: ObjectRef[];
  /** Present when the Nodes should say something else than they do. */
  marks?: NodeMarks;
}

/**
 * Brings the memory up to date. `asked` is what the assessment knew of; a request or review that came in
 * while it ran is not answered by it, and stays for the next.
 */
export function noteAssessment(
  memory: PoolMemory,
  { step, found, keeper, standing, audience }: Assessment,
  asked: Pick<PoolMemory, 'request' | 'review'>,
  now: number,
): void {
  const sameRequest = memory.request === asked.request;
  const sameReview = memory.review === asked.review;
  const ended = standing?.state === 'finished';
  memory.keeper = keeper;
  memory.keeperListens = !ended || (keeper?.kind === 'NodeClaim' && asked.request !== undefined);
  memory.audience = audience;
  memory.known = sameRequest && sameReview ? found?.pool : undefined;

  if (found) {
    memory.inCharge = true;
    memory.shape = found.pool;
    memory.madeFor = found.ownership.owner;
    memory.createdAt ??= found.ownership.createdAt;
    // The cloud went on trying, and succeeded after all.
    if (found.pool.state === 'running') memory.createFailed = undefined;
  }

  const wanted =
    !found ||
    step.do === 'follow' ||
    (step.do === 'keep' && step.phase === 'Ready' && standing?.state === 'live');
  if (wanted || !standing) memory.unwanted = undefined;
  else if (memory.unwanted?.state !== standing.state) memory.unwanted = { state: standing.state, since: now };

  if (step.do === 'keep' || step.do === 'follow') memory.deletion = undefined;
  if (step.do === 'follow') memory.follows = step.jobSet;
  // An owner that has ended need not be told that its pool has moved on, which would cost a cloud read.
  const answered = step.do === 'decline' || step.do === 'finish' || (step.do === 'follow' && ended);
  if (sameRequest && answered) memory.request = undefined;
  if (sameReview && settlesReview(step, memory)) memory.review = undefined;
}

/** A warm pool that is about to go for another's sake, so that no second one need be asked. */
export const isGivingWay = ({ review }: PoolMemory, { brief = false }: Keep): boolean =>
  brief && review?.retire === 'GiveWay';

/** A request to retire lapses unless it is about to be met, or it could strike long after its cause. */
function settlesReview(step: Step, { review }: PoolMemory): boolean {
  if (step.do !== 'keep') return step.do === 'finish' || step.do === 'follow';
  return !step.brief && !(review?.retire === 'GiveWay' && step.phase === 'Held');
}
