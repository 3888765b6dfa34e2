/** `14:02:07 UTC`, for sentences about the near future. */
export const clockTime = (time: number): string => `${new Date(time).toISOString().slice(11, 19)} UTC`;

export const timeOf = (timestamp: string | undefined): number | undefined =>
  Date.parse(timestamp ?? '') || undefined;

export function earliest(times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? known.reduce((a, b) => Math.min(a, b)) : undefined;
}

/** When to look again at something that sends no signal: soon at first, and rarely once it has lasted. */
export const nextLook = (since: number, now: number, atLeast = 500, atMost = 60_000): number =>
  now + Math.min(atMost, Math.max(atLeast, Math.round((now - since) / 4)));
