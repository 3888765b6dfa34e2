import type { PodSpec } from '../kubernetes.ts';
import { ZONE } from '../labels.ts';
import { splitList } from '../list.ts';
import { describeOffering, type Offering, type PoolSpec } from '../pool.ts';
import { selectsFlexStart } from '../providers/gke/flex-start.ts';
import { isZone } from '../settings/locations.ts';
import type { PoolDefaults } from '../settings/settings.ts';
import {
  type Capacity,
  CAPACITY_LIST_FORMAT,
  formatCapacity,
  isReservation,
  parseCapacityList,
  reservationPath,
} from './capacity-list.ts';
import {
  PROVISIONING,
  RESERVATION_BLOCK,
  RESERVATION_NAME,
  RESERVATION_PROJECT,
  RESERVATION_SUB_BLOCK,
  SPOT,
} from './keys.ts';
import { LIMITS } from './limits.ts';
import { ZONE_KEYS } from './node-labels.ts';
import { quote, refuse } from './refusal.ts';
import { valuesNamed } from './requirements.ts';

const ON_DEMAND: Capacity = { capacity: 'on-demand' };
const REASONS_TOLD = 3;

/** Reads `us-east5-a,us-east5-b`; undefined if malformed or empty. */
export function parseZones(text: string): string[] | undefined {
  const zones = splitList(text);
  return zones.length > 0 && zones.every(isZone) ? zones : undefined;
}

export const zonesIn = (text: string, field: string): string[] =>
  parseZones(text) ??
  refuse(
    'InvalidZone',
    `${field} is ${quote(text)}; it takes zones, such as us-east5-a or us-east5-a,us-east5-b`,
  );

export const capacitiesIn = (text: string, field: string): Capacity[] =>
  parseCapacityList(text) ??
  refuse('InvalidCapacity', `${field} is ${quote(text)}; it takes ${CAPACITY_LIST_FORMAT}`);

/** The operator's zones, then any others that the pod names. */
export function zonesFor(spec: PodSpec, defaults: PoolDefaults): string[] {
  const named = valuesNamed(spec, ...ZONE_KEYS).flatMap((zone) => zonesIn(zone, ZONE));
  return [...new Set([...defaults.zones, ...named])];
}

export const defaultCapacities = ({ capacity }: PoolDefaults): Capacity[] =>
  parseCapacityList(capacity.join(',')) ?? [ON_DEMAND];

/** The capacity that the pod names, then the operator's. Nothing dearer is ever added. */
export function capacitiesFor(spec: PodSpec, defaults: PoolDefaults): Capacity[] {
  const provisioning = valuesNamed(spec, PROVISIONING);
  const spot = valuesNamed(spec, SPOT).includes('true') || provisioning.includes('spot');
  const listed: Capacity[] = [
    ...reservationsNamed(spec),
    ...(spot ? [{ capacity: 'spot' } as const] : []),
    ...(selectsFlexStart(spec) ? [{ capacity: 'flex-start' } as const] : []),
    ...defaultCapacities(defaults),
    ...(provisioning.includes('standard') ? [ON_DEMAND] : []),
  ];
  return [...new Map(listed.map((each) => [formatCapacity(each), each])).values()];
}

function reservationsNamed(spec: PodSpec): Capacity[] {
  const [project] = valuesNamed(spec, RESERVATION_PROJECT);
  const [subBlock] = valuesNamed(spec, RESERVATION_SUB_BLOCK);
  // Blocks multiply names, so they are cut to just past what `offeringsOf` refuses.
  const names = valuesNamed(spec, RESERVATION_NAME);
  const blocks = valuesNamed(spec, RESERVATION_BLOCK).slice(
    0,
    Math.floor(LIMITS.offerings / names.length) + 1,
  );
  const paths = names.flatMap((name) =>
    (blocks.length > 0 ? blocks : [undefined]).map((block) =>
      reservationPath({ project, name, block, subBlock }),
    ),
  );
  return paths.map((reservation) => {
    if (isReservation(reservation)) return { capacity: 'reserved', reservation };
    return refuse(
      'InvalidCapacity',
      `${RESERVATION_NAME} names ${quote(reservation)}; a reservation's name is lowercase letters, digits and dashes`,
    );
  });
}

/** Each capacity type in order, and within it each zone in order. With no zones, the cloud chooses. */
export function offeringsOf(machineType: string, capacities: Capacity[], zones: string[]): Offering[] {
  if (capacities.length * Math.max(1, zones.length) > LIMITS.offerings) {
    refuse(
      'TooManyOfferings',
      `${capacities.length} capacity types in ${zones.length} zones are more than ${LIMITS.offerings} offerings; list fewer`,
    );
  }
  return capacities.flatMap((capacity) =>
    zones.length > 0
      ? zones.map((zone) => ({ ...capacity, machineType, zone }))
      : { ...capacity, machineType },
  );
}

/** Leaves out the pools that meet an objection. If that is all of them, refuses with the objections. */
export function usable(pools: PoolSpec[], objection: (pool: PoolSpec) => string | undefined): PoolSpec[] {
  const kept: PoolSpec[] = [];
  const firstToMeet = new Map<string, Offering>();
  for (const pool of pools) {
    const reason = objection(pool);
    if (reason === undefined) kept.push(pool);
    else if (!firstToMeet.has(reason)) firstToMeet.set(reason, pool.offering);
  }
  if (kept.length > 0) return kept;
  const told = [...firstToMeet].slice(0, REASONS_TOLD);
  const reasons = told.map(([reason, offering]) => `with ${describeOffering(offering)}, ${reason}`);
  return refuse('NoUsableOffering', `no allowed offering will do: ${reasons.join('; ')}`);
}
