import { setTimeout as sleep } from 'node:timers/promises';
import { shared } from '../../activities/batch.ts';
import { rootMessageOf } from '../../domain/errors.ts';
import { statusIn } from '../../domain/insight/memos.ts';
import {
  isStuck,
  meets,
  poolRows,
  type Overview,
  type PoolFilter,
  type PoolRow,
} from '../../domain/insight/overview.ts';
import { POOL_PHASES } from '../../domain/insight/pools.ts';
import { providerOf } from '../../domain/providers/index.ts';
import { listOf, oneOf } from '../../domain/settings/formats.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { poolAt } from '../../workflows/ids.ts';
import type { Inventory } from '../inventory.ts';
import { poolsInCloud } from './cloud-pools.ts';
import { print, printError, printJson, type OutputFormat } from './output.ts';
import { formatOverview } from './status-text.ts';

const REFRESH_INTERVAL = 2000;
/** Finding failing runs takes a call for each workflow, and the cloud's list is rationed. */
const COSTLY_INTERVAL = 30_000;
/** More would scroll the table away. */
const POOLS_EXPLAINED = 20;
const CLEAR_SCREEN = '\x1b[2J\x1b[H';

export interface StatusOptions extends Omit<PoolFilter, 'phases'> {
  phase?: string;
  watch?: boolean;
  output: OutputFormat;
}

/** The exit code is 1 when no worker answers. A watch goes on until it is interrupted. */
export async function runStatus(
  { watch, output, phase, ...chosen }: StatusOptions,
  inventory: Inventory,
  settings: Settings,
): Promise<number> {
  const filter = { ...chosen, phases: phase === undefined ? undefined : phasesIn(phase) };
  const findFailing = shared(() => inventory.failing(), COSTLY_INTERVAL);
  let isListed = new Set<string>();
  const listCloud = shared(
    () => poolsInCloud(inventory, settings, (name) => !isListed.has(name)),
    COSTLY_INTERVAL,
  );
  async function readCloud(listed: PoolRow[]): Promise<PoolRow[]> {
    isListed = new Set(listed.map(({ name }) => name));
    return (await listCloud()).filter(({ name }) => !isListed.has(name));
  }

  async function show(): Promise<number> {
    const [state, failing] = await Promise.all([
      survey(inventory, settings, filter, readCloud),
      findFailing(),
    ]);
    const overview = { ...state, ...failing };
    if (output === 'json') printJson(overview);
    else {
      if (watch && process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
      print(formatOverview(overview, Date.now(), Object.values(filter).some(Boolean)) + (watch ? '\n' : ''));
    }
    return overview.workerAnswers ? 0 : 1;
  }

  const code = await show();
  if (!watch) return code;
  for (;;) {
    await sleep(REFRESH_INTERVAL);
    await show().catch((error: unknown) => printError(`poolwright: ${rootMessageOf(error)}; trying again`));
  }
}

async function survey(
  inventory: Inventory,
  settings: Settings,
  filter: PoolFilter,
  readCloud: (listed: PoolRow[]) => Promise<PoolRow[]>,
): Promise<Omit<Overview, 'failing'>> {
  const [listed, drains, workerAnswers, collector] = await Promise.all([
    inventory.pools(),
    inventory.drains(),
    inventory.workerAnswers(),
    providerOf(settings).hasCloud ? inventory.collector() : undefined,
  ]);
  let cloudError: string | undefined;
  const unlisted = await readCloud(listed).catch((error: unknown) => {
    cloudError = rootMessageOf(error);
    return [];
  });
  const pools = poolRows([...listed, ...unlisted], Date.now()).filter((pool) => meets(pool, filter));
  const known = { cluster: settings.clusterId, workerAnswers, pools, drains, collector, cloudError };
  // With no worker, a pause or a resume may have been sent that the memo does not show.
  if (!workerAnswers) return known;

  const explain = async (pool: PoolRow): Promise<void> => {
    const { detail, error } = statusIn((await inventory.describe(poolAt(pool.name)))?.memo);
    pool.detail ??= error ? `${detail ?? ''} Its latest step failed and is being retried: ${error}` : detail;
  };
  await Promise.all(pools.filter(isStuck).slice(-POOLS_EXPLAINED).map(explain));
  const { paused, pauses, kept, coolDowns, limits } = (await inventory.capacity()) ?? {};
  const protectedPools = new Set(kept);
  for (const pool of pools) if (protectedPools.has(pool.name)) pool.kept = true;
  return { ...known, paused, pauses, coolDowns, limits };
}

function phasesIn(text: string): string[] {
  const phases = listOf(oneOf(...POOL_PHASES), 1).read(text);
  if (!phases) throw new Error(`--phase is "${text}"; it must be a list from ${POOL_PHASES.join(', ')}`);
  return phases;
}
