// A pod that goes on waiting beside a Ready pool: because the pool is not free yet, or because it is of no use.
import { backoff } from '../backoff.ts';
import { formatDuration } from '../duration.ts';
import type { KubeEvent } from '../event.ts';
import { conditionOf, podRef } from '../kubernetes.ts';
import { waitingSince } from '../planning/waiting.ts';
import { nextLook } from '../time.ts';
import type { Match } from './matching.ts';
import type { LiveObservation, PoolView } from './observation.ts';
import { isUnfilled, type TrackedPool, type WorkloadRecord } from './record.ts';

/** Nothing signals that a stranger's pod has taken the pool, or that the last pod has left it. */
const LOOK_AT_LEAST_AFTER = 2000;
/** Whatever kept the pod off may pass without our seeing it. A try bills for one POOL_UNUSED_TIMEOUT, so tries are rare. */
const RETRY = { timeouts: 6, max: 24 * 3_600_000 };
/** Only the first verdicts quote the scheduler, so that the record fits one payload. */
const VERDICTS_QUOTING = 20;

/** Why the scheduler cannot be blamed for passing a pool over. */
function whyUnavailable({ status }: TrackedPool, view: PoolView | undefined): string | undefined {
  const { nodes = 0, healthy = 0, schedulable = 0, occupant } = view ?? {};
  if (healthy < Math.max(1, nodes, status?.nodeCount ?? 0)) return 'its Nodes are still missing or not Ready';
  if (schedulable < nodes) return 'its Nodes are cordoned or under maintenance';
  return occupant && `pod ${occupant} is still on it`;
}

/** A later pool of the same name, for a pod that has changed, is not bound by the verdict. */
export const isGivenUp = (unusable: WorkloadRecord['unusable'], name: string, signature?: string): boolean =>
  unusable.some((verdict) => verdict.pool === name && verdict.signature === signature);

/** A verdict rests on its pool having been empty, and lasts until its obstacle goes or its time is up. */
export function standingVerdicts(
  { unusable, retries = 0 }: WorkloadRecord,
  { groups, views, now }: LiveObservation,
): Pick<WorkloadRecord, 'unusable' | 'retries'> {
  const used = new Set(groups.map(({ pool }) => pool));
  const clear = new Set(
    groups.flatMap(({ state, obstacle, signature }) => (state === 'waiting' && !obstacle ? signature : [])),
  );
  const current = unusable.filter(({ retryAt = Infinity }) => now < retryAt);
  return {
    unusable: current.filter(
      ({ pool, signature, explained }) =>
        !views.get(pool)?.occupant && !used.has(pool) && !(explained && clear.has(signature)),
    ),
    retries: retries + Number(current.length < unusable.length),
  };
}

export function judgeUnused(
  { pools: tracked, unusable: earlier, retries = 0 }: WorkloadRecord,
  matches: Match[],
  { workload, views, settings, now }: LiveObservation,
): Pick<WorkloadRecord, 'pools' | 'unusable'> & { events: KubeEvent[]; lookAt: number[] } {
  const waiters = new Map(matches.map(({ pool, group }) => [pool, group]));
  const { unusedTimeout } = settings.pools;
  const unusable = [...earlier];
  const events: KubeEvent[] = [];
  const lookAt: number[] = [];

  const pools = tracked.map((pool) => {
    const { name, borrowed, retiring, status } = pool;
    const group = waiters.get(name);
    if (
      !group ||
      retiring ||
      !(borrowed ?? status?.phase === 'Ready') ||
      isGivenUp(earlier, name, group.signature)
    )
      return { ...pool, emptySince: undefined };
    const since = Math.max(pool.since, waitingSince(group.pod));
    lookAt.push(nextLook(since, now, LOOK_AT_LEAST_AFTER));

    // The pool of a request has no pod to refuse it, and one in the cloud's queue has no Node to be refused.
    if (group.aheadOfPods ?? isUnfilled(pool, views)) return { ...pool, emptySince: undefined };
    const why = whyUnavailable(pool, views.get(name));
    if (why) {
      const message = `Pool ${name} exists, but after POOL_UNUSED_TIMEOUT ${why}.`;
      if (now >= since + unusedTimeout)
        events.push({
          on: [podRef(group.pod), workload.ref],
          type: 'Warning',
          reason: 'WaitingForNodes',
          message,
        });
      return { ...pool, emptySince: undefined };
    }

    const emptySince = Math.max(since, pool.emptySince ?? now);
    lookAt.push(emptySince + unusedTimeout);
    if (now < emptySince + unusedTimeout) return { ...pool, emptySince };
    if (borrowed) return { ...pool, signature: undefined };
    const explained = group.obstacle !== undefined;
    const wait = backoff({ initial: unusedTimeout * RETRY.timeouts, max: RETRY.max }, retries + 1);
    const until = explained
      ? `while ${group.obstacle ?? ''}`
      : `for ${formatDuration(wait)}, unless the workload changes`;
    const said = conditionOf(group.pod, 'PodScheduled')?.message ?? 'no reason given';
    const quoted = unusable.length < VERDICTS_QUOTING ? ` The scheduler said: ${said}` : '';
    const verdict = `Pool ${name} was Ready and empty for POOL_UNUSED_TIMEOUT and the pod stayed unschedulable, so no pool is made ${until}.${quoted}`;
    unusable.push({
      signature: group.signature,
      pool: name,
      verdict,
      ...(explained ? { explained } : { retryAt: now + wait }),
    });
    return pool;
  });
  return {
    pools,
    unusable,
    events,
    lookAt: [...lookAt, ...unusable.flatMap(({ retryAt }) => retryAt ?? [])],
  };
}
