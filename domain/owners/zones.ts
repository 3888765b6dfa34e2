import { isCooling } from '../capacity/cool-downs.ts';
import { pauseOn } from '../controls/pause.ts';
import { describeOffering, type Offering, type PoolSpec } from '../pool.ts';
import type { Group, WorkloadObservation } from './observation.ts';
import type { Placement } from './record.ts';

/** Like groups share one plan. */
const choicesOf = (groups: Group[]): PoolSpec[][] =>
  [...new Set(groups.map(({ plan }) => plan))].flatMap((plan) => (plan.ok ? [plan.choices] : []));

export const offeringsOf = (groups: Group[]): Offering[] =>
  choicesOf(groups)
    .flat()
    .map(({ offering }) => offering);

/** The zones that every group allows, in the order of the best offering in each. */
export function commonZones(groups: Group[], usable: (offering: Offering) => boolean = () => true): string[] {
  const zonesOf = choicesOf(groups).map((choices) =>
    choices.flatMap(({ offering }) => (usable(offering) ? (offering.zone ?? []) : [])),
  );
  return [...new Set(zonesOf[0])].filter((zone) => zonesOf.every((zones) => zones.includes(zone)));
}

export const isPaused =
  ({ pauses = [], workload, groups, now }: WorkloadObservation) =>
  (offering: Offering): boolean => {
    if (pauses.length === 0) return false;
    const pool = choicesOf(groups)
      .flat()
      .find((choice) => choice.offering.machineType === offering.machineType);
    const machines = { offering, accelerator: pool?.accelerator?.type, namespace: workload?.owner.namespace };
    return pauseOn(pauses, machines, now) !== undefined;
  };

/** Neither paused, nor cooling down, nor lately turned down. */
export const isOpen =
  ({ turnedDown = [] }: Placement, seen: WorkloadObservation) =>
  (offering: Offering): boolean => {
    const { capacity, settings, now } = seen;
    const isTurnedDown = turnedDown.some(
      (each) =>
        each.offering === describeOffering(offering) && now < each.at + settings.capacity.partialTimeout,
    );
    return !isTurnedDown && !isCooling(capacity?.coolDowns ?? [], offering, now) && !isPaused(seen)(offering);
  };
