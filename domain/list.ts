/** The entries of a comma-separated list, trimmed, without blanks or repeats. */
export const splitList = (text: string): string[] =>
  [...new Set(text.split(',').map((entry) => entry.trim()))].filter(Boolean);

const NAMED = 5;

/** For a message: the first few names, and how many more there are. */
export const nameSome = (names: string[]): string =>
  names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${names.length - NAMED} other(s)` : '');

export function groupBy<T, Key>(items: T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
