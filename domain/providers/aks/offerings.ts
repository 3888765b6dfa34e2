// The capacity types and zones to try for a pod, in order.
import type { PoolClassSpec } from '../../claims/classes.ts';
import type { PodSpec } from '../../kubernetes.ts';
import { splitList } from '../../list.ts';
import { type Capacity, formatCapacity } from '../../planning/capacity-list.ts';
import { CAPACITY, ZONES } from '../../planning/keys.ts';
import { capacitiesIn, defaultCapacities } from '../../planning/offerings.ts';
import { quote, refuse } from '../../planning/refusal.ts';
import { unmetRequirement, valuesNamed } from '../../planning/requirements.ts';
import type { Wishes } from '../../planning/workload.ts';
import type { CapacityType } from '../../pool.ts';
import type { PoolDefaults, Settings } from '../../settings/settings.ts';
import { providerOf } from '../index.ts';
import { CAPACITY_KEYS, DISK_ZONE, NO_ZONE, ZONE_KEYS } from './keys.ts';
import { capacityLabels } from './node-labels.ts';

const SPOT: Capacity = { capacity: 'spot' };
const ON_DEMAND: Capacity = { capacity: 'on-demand' };

/** The annotation's list. Without one: the class's reservation, what the pod selects, then the operator's list. */
export function capacitiesFor(
  spec: PodSpec,
  wishes: Wishes,
  { capacityReservationGroupId: reservation }: PoolClassSpec,
  defaults: PoolDefaults,
): Capacity[] {
  if (defaults.forceOnDemand) return [ON_DEMAND];
  if (wishes.capacity) return soldByAks(capacitiesIn(wishes.capacity, CAPACITY), CAPACITY);

  const admits = (capacity: CapacityType): boolean =>
    !unmetRequirement(spec, capacityLabels(capacity), (key) => !CAPACITY_KEYS.includes(key));
  const named = valuesNamed(spec, ...CAPACITY_KEYS);
  const listed: Capacity[] = [
    ...(reservation ? [{ capacity: 'reserved', reservation } as const] : []),
    ...(named.includes('spot') || (admits('spot') && !admits('on-demand')) ? [SPOT] : []),
    ...soldByAks(defaultCapacities(defaults), 'GCP_CAPACITY'),
    ...(named.includes('regular') || named.includes('on-demand') || !admits('spot') ? [ON_DEMAND] : []),
  ];
  return [...new Map(listed.map((each) => [formatCapacity(each), each])).values()];
}

function soldByAks(capacities: Capacity[], field: string): Capacity[] {
  if (capacities.some(({ reservation }) => reservation))
    refuse(
      'InvalidCapacity',
      `${field} names a reservation; on AKS it takes spot and on-demand, and a reservation is a PoolClass's spec.capacityReservationGroupId`,
    );
  if (capacities.some(({ capacity }) => capacity === 'flex-start'))
    refuse(
      'InvalidCapacity',
      `${field} names flex-start, which is GKE's; on AKS it takes spot and on-demand`,
    );
  return capacities;
}

/** The annotation's, or else the class's and then those that the pod names. Undefined is a pool in no zone. */
export function zonesFor(
  spec: PodSpec,
  wishes: Wishes,
  poolClass: PoolClassSpec,
  settings: Settings,
): (string | undefined)[] {
  if (wishes.zones) {
    const zones = splitList(wishes.zones);
    const problem = zones.map((zone) => zoneProblem(zone, settings)).find(Boolean);
    if (problem ?? zones.length === 0)
      refuse('InvalidZone', `${ZONES} is ${quote(wishes.zones)}; ${problem ?? 'it takes zones'}`);
    return [...new Set(zones)];
  }
  const named = valuesNamed(spec, ...ZONE_KEYS, DISK_ZONE).map((zone) =>
    zone === NO_ZONE || zone === '' ? undefined : zone,
  );
  const zones = [...new Set([...(poolClass.zones ?? []), ...named])];
  return zones.length > 0 ? zones : [undefined];
}

export const zoneProblem = (zone: string, settings: Settings): string | undefined =>
  providerOf(settings).zoneProblem(zone, settings.cloud);
