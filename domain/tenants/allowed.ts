// Which zones, reservations and capacity types the operator lets a namespace use.
import { formatCapacity, parseCapacityList } from '../planning/capacity-list.ts';
import type { Offering } from '../pool.ts';
import type { Allowance } from '../settings/settings.ts';

/** Reads `NAMESPACE/ZONE`, `NAMESPACE/spot` or `NAMESPACE/reservation:NAME`. */
export function parseAllowance(text: string): Allowance | undefined {
  const [, namespace, entry = ''] = /^(\*|[a-z0-9-]+)\/(.+)$/.exec(text) ?? [];
  const [capacity] = parseCapacityList(entry) ?? [];
  if (!namespace) return undefined;
  if (capacity) return { namespace, on: 'capacity', value: formatCapacity(capacity) };
  // As on GKE, us-east5-a, or on AKS, eastus2-1.
  return /^[a-z][-a-z0-9]*-[a-z1-9]$/.test(entry) ? { namespace, on: 'zone', value: entry } : undefined;
}

/** For zones and for capacity apart, a namespace's own entries take the place of those for `*`. With none, anything goes. */
export function whyNotAllowed(offering: Offering, namespace: string, all: Allowance[]): string | undefined {
  const asked = { capacity: formatCapacity(offering), zone: offering.zone ?? '' };
  for (const on of ['capacity', 'zone'] as const) {
    const valuesFor = (scope: string): string[] =>
      all.flatMap((each) => (each.namespace === scope && each.on === on ? each.value : []));
    const allowed = [valuesFor(namespace), valuesFor('*')].find(({ length }) => length > 0);
    // A reservation includes its blocks.
    if (allowed?.every((value) => asked[on] !== value && !asked[on].startsWith(`${value}/`)))
      return `ALLOWED_OFFERINGS lets namespace ${namespace} use only ${allowed.join(', ')}`;
  }
  return undefined;
}
