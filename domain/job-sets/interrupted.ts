import { formatDuration } from '../duration.ts';
import { isSliceBack } from '../interruptions/notice.ts';
import { describeOffering, type Offering } from '../pool.ts';
import type { Draft, JobSetFacts } from './facts.ts';
import { commonZones, isOpen, offeringsOf, ownPools, releaseAll } from './placement.ts';

const LOOK_FOR_ALTERNATIVES = 30_000;

/** GKE usually brings a preempted slice back by itself. One that stays away is replaced, if there is a choice. */
export function replaceInterrupted(draft: Draft, facts: JobSetFacts): void {
  const { memory, orders, lookAt } = draft;
  const { now, jobs, sightings, ref } = facts;
  const { replaceAfter } = facts.settings.interruptions;

  for (const [name, pool] of ownPools(memory)) {
    const { nodes = 0, healthy = 0 } = sightings[name] ?? {};
    const isWhole = isSliceBack({ healthy, nodes, size: pool.nodeCount ?? 0 });
    if (isWhole && pool.retiring?.reason === 'Interrupted') pool.retiring = undefined;

    const { interruptedAt, offering: lost } = pool;
    if (interruptedAt === undefined || replaceAfter === 0) {
      pool.interruptedAt = undefined;
      continue;
    }
    if (now < interruptedAt + replaceAfter) {
      lookAt.push(interruptedAt + replaceAfter);
      continue;
    }
    if (isWhole) {
      pool.interruptedAt = undefined;
      continue;
    }

    const alike = jobs.filter(({ signature }) => signature === pool.signature);
    const isAlternative = (offering: Offering): boolean =>
      lost !== undefined &&
      describeOffering(offering) !== describeOffering(lost) &&
      isOpen(memory, facts)(offering);
    const alternatives = offeringsOf(alike).filter(isAlternative);
    const inPlace = alternatives.find(({ zone }) => facts.slices < 2 || zone === lost?.zone);
    const [elsewhere] = commonZones(jobs, isAlternative).filter((zone) => zone !== lost?.zone);
    const gone = `Pool ${name} is not back ${formatDuration(replaceAfter)} after a spot interruption`;
    if (inPlace) {
      Object.assign(pool, { retiring: { reason: 'Interrupted', since: now }, interruptedAt: undefined });
      orders.events.push({
        on: [ref],
        type: 'Warning',
        reason: 'ReplacingSlice',
        message: `${gone}; replacing it with ${describeOffering(inPlace)}.`,
      });
    } else if (elsewhere && alike.length > 0) {
      releaseAll(draft, facts, `${gone}; all slices move to ${elsewhere}.`, elsewhere);
    } else {
      lookAt.push(now + Math.min(replaceAfter, LOOK_FOR_ALTERNATIVES));
    }
  }
}
