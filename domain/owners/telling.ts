// What a workload is told about all its pools together, once however many slices it has.
import type { KubeEvent } from '../event.ts';
import { podRef } from '../kubernetes.ts';
import type { LiveObservation } from './observation.ts';
import type { WorkloadRecord } from './record.ts';

/** Events expire after an hour. */
export const RETELL = 30 * 60_000;

interface Telling extends Pick<WorkloadRecord, 'told'> {
  events: KubeEvent[];
  lookAt: number[];
}

/** Each is an Event when it starts to hold, and again before that expires, so the newest is always true. */
export function tell(
  { pools, told: before = [] }: WorkloadRecord,
  { workload, groups, now }: LiveObservation,
): Telling {
  const waiting = pools.find(({ borrowed, status }) => !borrowed && status?.waiting)?.status;
  const pod = groups.find(({ state }) => state === 'waiting')?.pod;
  const wait: KubeEvent[] = waiting?.waiting
    ? [
        {
          on: [workload.ref, ...(pod ? [podRef(pod)] : [])],
          type: waiting.neverFits ? 'Warning' : 'Normal',
          reason: waiting.waiting,
          message: waiting.detail,
        },
      ]
    : [];
  const mistakes = (workload.mistakes ?? []).map((message): KubeEvent => ({
    on: [workload.ref],
    type: 'Warning',
    reason: 'UnknownAnnotation',
    message,
  }));

  const holding = [...wait, ...mistakes].map((event) => ({
    event,
    earlier: before.find(({ message, at }) => message === event.message && now < at + RETELL),
  }));
  const told = holding.map(({ event: { message }, earlier }) => earlier ?? { message, at: now });
  return {
    told,
    events: holding.flatMap(({ event, earlier }) => (earlier ? [] : event)),
    lookAt: pools.length > 0 ? told.map(({ at }) => at + RETELL) : [],
  };
}
