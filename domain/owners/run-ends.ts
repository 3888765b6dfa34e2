import type { KubeEvent } from '../event.ts';
import { podRef } from '../kubernetes.ts';
import { clockTime } from '../time.ts';
import type { LiveObservation } from './observation.ts';

const POOLS_TOLD = 10;

/** A flex-start Node is taken away at a time that is known from its start, so its pods can save their work. */
export function runEnds({ workload, groups, views, settings, now }: LiveObservation): {
  events: KubeEvent[];
  lookAt: number[];
} {
  const hosted = new Map(
    groups.flatMap(({ state, pool, pod }) => (state === 'bound' && pool ? [[pool, pod]] : [])),
  );
  const ends = [...hosted].flatMap(([pool, pod]) => {
    const { runEndsAt: at } = views.get(pool) ?? {};
    return at === undefined ? [] : { pool, pod, at, warnAt: at - settings.interruptions.flexStartNotice };
  });
  return {
    events: ends
      .filter(({ warnAt }) => warnAt <= now)
      .slice(0, POOLS_TOLD)
      .map(({ pool, pod, at }) => ({
        on: [podRef(pod), workload.ref],
        type: 'Warning',
        reason: 'NodeRunEnding',
        message: `The run of a flex-start Node of pool ${pool} ends at ${clockTime(at)}, and its pods with it. Pods that replace them queue again.`,
      })),
    lookAt: ends.map(({ warnAt }) => warnAt),
  };
}
