import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, type Registry } from 'prom-client';
import { readCountedUntil } from '../activities/capacity/config-maps.ts';
import type { Context } from '../activities/context.ts';
import { listPoolRuns } from '../activities/usage.ts';
import { messageOf } from '../domain/errors.ts';
import { spansOf } from '../domain/usage/history.ts';
import { incrementsOf } from '../domain/usage/report.ts';

/** Time for a pool's latest span to show in Temporal's list. */
const LAG = 15_000;
const AT_MOST_EVERY = 5000;
const READ_TIMEOUT = 60_000;
/** A longer count goes on in the background, and shows in the next scrape. */
const SCRAPE_WAITS = 4000;

/**
 * Returns what to call before a scrape. Whichever replica is scraped counts the time since the last count, and
 * moves a mark in Kubernetes by compare-and-swap. Each second thus goes to one replica, whoever restarts.
 */
export function chipSecondsCounter(registry: Registry): (context: Context) => Promise<void> {
  const counter = new Counter({
    name: 'poolwright_chip_seconds_total',
    help: 'Chips times the time for which pools have had them.',
    labelNames: ['namespace', 'accelerator', 'capacity', 'state'],
    registers: [registry],
  });

  const served = new Set<string>();

  async function count(context: Context): Promise<void> {
    const {
      messenger: { client },
      settings,
    } = context;
    const until = Date.now() - LAG;
    const mark = await readCountedUntil(context);
    if (mark.current > until - AT_MOST_EVERY) return;
    const since = mark.current || until;
    const runs = await client.withDeadline(Date.now() + READ_TIMEOUT, () =>
      listPoolRuns(client, settings.clusterId, since),
    );
    const increments = incrementsOf(spansOf(runs), { since, until });
    // Prometheus takes a series' first sample for its starting point, so a new one is served at zero first.
    const known = served.size;
    for (const { labels } of increments) {
      served.add(JSON.stringify(labels));
      counter.inc(labels, 0);
    }
    if ((mark.current > 0 && served.size > known) || !(await mark.replace(until))) return;
    for (const { labels, chipSeconds } of increments) counter.inc(labels, chipSeconds);
  }

  let counting: Promise<void> | undefined;
  return (context) => {
    counting ??= count(context)
      .catch((error: unknown) =>
        context.log.warn({ error: messageOf(error) }, 'Chip-seconds are left for the next scrape'),
      )
      .finally(() => (counting = undefined));
    return Promise.race([counting, sleep(SCRAPE_WAITS, undefined, { ref: false })]);
  };
}
