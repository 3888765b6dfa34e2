import { ScheduleNotFoundError, type Client } from '@temporalio/client';
import { listPoolRuns } from '../../activities/usage.ts';
import { formatDuration, parseDuration } from '../../domain/duration.ts';
import { messageOf } from '../../domain/errors.ts';
import { rfc3339 } from '../../domain/kubernetes.ts';
import { nameSome, splitList } from '../../domain/list.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { spansOf, type PoolRun } from '../../domain/usage/history.ts';
import { parsePrices, priceOf, type Prices } from '../../domain/usage/prices.ts';
import {
  DIMENSIONS,
  rowOf,
  rowsOf,
  type Dimension,
  type Period,
  type UsageRow,
} from '../../domain/usage/report.ts';
import { chipHoursIn, namespaceIn, USE_STATES, type Span } from '../../domain/usage/span.ts';
import { collectorScheduleId } from '../../workflows/ids.ts';
import { formatCsv, print, printError, printJson, printTable, type OutputFormat } from './output.ts';
import { readManifestText } from './plan-input.ts';

const DAY = 24 * 3_600_000;
const TIMEOUT = 120_000;

export interface UsageOptions {
  since: string;
  until?: string;
  by: string;
  namespace?: string;
  prices?: string;
  output: OutputFormat | 'csv';
}

export async function runUsage(
  options: UsageOptions,
  client: Client,
  { clusterId }: Settings,
): Promise<number> {
  const now = Date.now();
  const period = {
    since: timeIn('--since', options.since, now),
    until: Math.min(now, timeIn('--until', options.until, now)),
  };
  if (period.since >= period.until) throw new Error('--since has to be before --until, and in the past');
  const by = dimensionsIn(options.by);
  const prices = options.prices === undefined ? undefined : await readPrices(options.prices);

  const [runs, keptSince] = await client.withDeadline(now + TIMEOUT, () =>
    Promise.all([listPoolRuns(client, clusterId, period.since), readKeptSince(client, clusterId, now)]),
  );
  const { namespace } = options;
  const spans = spansOf(runs).filter(
    ({ user }) => namespace === undefined || namespaceIn(user) === namespace,
  );
  const [rows, total] = [rowsOf(spans, by, period, prices), rowOf(spans, period, prices)];
  const notes = [
    keptSince.at > period.since ? keptSince.note : [],
    unrecorded(runs),
    unpriced(spans, period, prices),
  ].flat();

  const [since, until] = [rfc3339(period.since), rfc3339(period.until)];
  const figures = ['chipHours', ...USE_STATES, ...(prices ? (['cost'] as const) : [])] as const;
  const cells = (row: UsageRow, digits: number): (string | undefined)[] => [
    ...by.map((key) => row[key]),
    ...figures.map((key) => row[key]?.toFixed(digits)),
  ];
  if (options.output === 'json') printJson({ cluster: clusterId, since, until, rows, total, notes });
  else if (options.output === 'csv')
    print(formatCsv([[...by, ...figures], ...rows.map((row) => cells(row, 6))]));
  else if (rows.length === 0) print(`No chips were used from ${since} to ${until}.`);
  else {
    const headings = [...by, ...figures].map((key) => key.replace('Hours', '-hours').toUpperCase());
    printTable(headings, [...rows.map((row) => cells(row, 2)), cells(total, 2).with(0, '(total)')]);
  }
  if (options.output !== 'json') for (const note of notes) printError(`poolwright: ${note}`);
  return 0;
}

/** Reads `7d`, `36h` or a date, which without a zone is in UTC. */
function timeIn(flag: string, text: string | undefined, now: number): number {
  if (text === undefined) return now;
  const ago = /^\d{1,4}d$/.test(text) ? parseInt(text) * DAY : parseDuration(text);
  const isDate = /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[-+]\d\d:\d\d))?$/.test(text);
  const time = ago === undefined ? (isDate ? Date.parse(text) : NaN) : now - ago;
  if (time >= 0) return time;
  throw new Error(
    `${flag} is "${text}"; it takes a duration such as 7d or 12h, or a time such as 2026-03-01 or 2026-03-01T09:00:00Z`,
  );
}

function dimensionsIn(text: string): Dimension[] {
  const asked = splitList(text);
  const known = DIMENSIONS.filter((dimension) => asked.includes(dimension));
  if (known.length > 0 && known.length === asked.length) return known;
  throw new Error(`--by is "${text}"; it takes a list from ${DIMENSIONS.join(', ')}`);
}

async function readPrices(file: string): Promise<Prices> {
  try {
    return parsePrices(await readManifestText(file));
  } catch (cause) {
    throw new Error(`Cannot read the prices in ${file}: ${messageOf(cause)}`);
  }
}

/** The collector's Schedule is as old as this cluster's first use of Temporal's database. */
async function readKeptSince(
  client: Client,
  cluster: string,
  now: number,
): Promise<{ at: number; note: string }> {
  const [{ config }, schedule] = await Promise.all([
    client.workflowService.describeNamespace({ namespace: client.options.namespace }),
    client.schedule
      .getHandle(collectorScheduleId(cluster))
      .describe()
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      }),
  ]);
  const retention = Number(config?.workflowExecutionRetentionTtl?.seconds) * 1000;
  const begun = schedule?.info.createdAt.getTime();
  const at = Math.max(now - retention, begun ?? now);
  const why =
    at === now - retention
      ? `Temporal keeps finished workflows for ${formatDuration(retention)}`
      : `Temporal has ${begun ? 'no older' : 'no'} record of cluster ${cluster}`;
  return {
    at,
    note: `The period reaches past what is kept, so use before ${rfc3339(at)} may be missing: ${why}.`,
  };
}

function unrecorded(runs: PoolRun[]): string[] {
  const pools = new Set(runs.flatMap(({ pool, memo }) => (memo?.format === undefined ? pool : [])));
  return pools.size > 0
    ? [`An earlier release kept no record of its time with these pools: ${nameSome([...pools])}.`]
    : [];
}

function unpriced(spans: Span[], { since, until }: Period, prices: Prices | undefined): string[] {
  const lacking = spans.filter(
    (span) => prices && chipHoursIn(span, since, until) > 0 && priceOf(prices, span) === undefined,
  );
  const names = new Set(lacking.map(({ capacity, accelerator }) => `${capacity} ${accelerator}`));
  return names.size > 0
    ? [`The price list has no price for ${nameSome([...names])}, so rows with that have no cost.`]
    : [];
}
