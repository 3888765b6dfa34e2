import { splitList } from '../list.ts';
import type { Offering } from '../pool.ts';

/** How a pool is paid for. */
export type Capacity = Pick<Offering, 'capacity' | 'reservation'>;

export const CAPACITY_LIST_FORMAT =
  'a comma-separated list of reservation:NAME, spot, flex-start and on-demand';

const NAME = '[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?';
const RESERVATION = new RegExp(
  `^(?:projects/(?<project>[a-z0-9][-a-z0-9.:]*)/reservations/)?(?<name>${NAME})` +
    `(?:/reservationBlocks/(?<block>${NAME})(?:/reservationSubBlocks/(?<subBlock>${NAME}))?)?$`,
);

type ReservationParts = Partial<Record<'project' | 'name' | 'block' | 'subBlock', string>>;

/** `NAME`, or `projects/P/reservations/NAME` for a shared reservation, and perhaps a block's path after it. */
export const isReservation = (text: string): boolean => RESERVATION.test(text);

export const reservationParts = (text: string): ReservationParts =>
  RESERVATION.exec(text)?.groups ?? {
    name: text.split('/').at(-1) || undefined,
    project: text.split('/')[1],
  };

export const reservationPath = ({ project, name = '', block, subBlock }: ReservationParts): string =>
  [
    project && `projects/${project}/reservations/`,
    name,
    block && `/reservationBlocks/${block}`,
    block && subBlock && `/reservationSubBlocks/${subBlock}`,
  ].join('');

/** Reads `reservation:NAME,spot,on-demand`, in order and without repeats; undefined if malformed or empty. */
export function parseCapacityList(text: string): Capacity[] | undefined {
  const entries = splitList(text).map(parseCapacity);
  return entries.length > 0 && entries.every((entry) => entry !== undefined) ? entries : undefined;
}

function parseCapacity(entry: string): Capacity | undefined {
  if (entry === 'spot' || entry === 'flex-start' || entry === 'on-demand') return { capacity: entry };
  const reservation = /^reservation:(.*)$/.exec(entry)?.[1]?.trim();
  return reservation && isReservation(reservation) ? { capacity: 'reserved', reservation } : undefined;
}

/** The entry that stands for this capacity in a list. */
export const formatCapacity = ({ capacity, reservation }: Capacity): string =>
  reservation ? `reservation:${reservation}` : capacity;
