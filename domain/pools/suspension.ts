import type { Settings } from '../settings/settings.ts';
import type { Lifecycle } from '../workloads/workload.ts';

/** From the end of Kueue's backoff until the job runs, or has made its next request. */
const ADMITTED_WITHIN = 2 * 60_000;
/** Long enough for a preemptor of the same shape to land on the pool, which spares it a create. */
const RELEASED_WITHIN = 10_000;

/** Until when the pool of a workload that was suspended at `since` is kept. */
export function suspensionEnds(
  { requeue }: Pick<Lifecycle, 'requeue'>,
  since: number,
  { pools }: Settings,
): number {
  const usually = since + pools.deletionDelay;
  if (!requeue) return usually;
  if (!requeue.expected) return Math.min(usually, since + RELEASED_WITHIN);
  const latest = since + pools.requeueHold;
  const { at = latest } = requeue;
  // A hold that ends before the job is back would bill for nothing.
  return at > latest ? usually : Math.max(usually, Math.min(latest, Math.max(at, since) + ADMITTED_WITHIN));
}
