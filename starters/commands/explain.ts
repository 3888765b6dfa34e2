import { Kube } from '../../kubernetes/client.ts';
import { poolStatusIn, statusIn } from '../../domain/insight/memos.ts';
import { parseTarget } from '../../domain/insight/target.ts';
import { isStuck, poolRows, type PoolRow } from '../../domain/insight/overview.ts';
import { ownerKey } from '../../domain/owner.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { drainAt, poolAt, type Address } from '../../workflows/ids.ts';
import type { Inventory } from '../inventory.ts';
import { readMachines } from './explain-machines.ts';
import { readSubject, type Subject } from './explain-subject.ts';
import {
  formatExplanation,
  type Explanation,
  type PoolExplanation,
  type WorkflowReport,
} from './explain-text.ts';
import { print, printJson, type OutputFormat } from './output.ts';

const POOLS_SHOWN = 10;

export interface ExplainOptions {
  target: string;
  namespace: string;
  output: OutputFormat;
}

/** Says why a workload is waiting and what happens next. The exit code is 1 when no worker answers. */
export async function runExplain(
  { target, namespace, output }: ExplainOptions,
  inventory: Inventory,
  settings: Settings,
): Promise<number> {
  const parsed = parseTarget(target);
  if ('problem' in parsed) throw new Error(`Cannot explain "${target}": ${parsed.problem}`);
  const { kind, name } = parsed;
  const subject =
    kind === 'Pool' || kind === 'Node'
      ? await readMachines(Kube.connect(), { kind, name }, inventory, settings)
      : await readSubject(Kube.connect(), { kind, name }, namespace, settings);

  // The pools of a deleted owner are worth explaining: something is holding them.
  const pools = subject.pools ?? (await poolsOf(subject, inventory));
  if (!subject.verdict && pools.length === 0) throw new Error(`There is no ${subject.title}`);

  const explanation = await investigate(subject, pools, inventory, settings);
  if (output === 'json') printJson(explanation);
  else print(formatExplanation(explanation, Date.now()));
  return explanation.workerAnswers ? 0 : 1;
}

async function poolsOf({ owner }: Subject, inventory: Inventory): Promise<PoolRow[]> {
  if (!owner?.owner) return [];
  const key = ownerKey(owner.owner);
  const own = (await inventory.pools()).filter((pool) => pool.owner === key);
  return poolRows(own, Date.now()).sort((a, b) => Number(isStuck(b)) - Number(isStuck(a)));
}

async function investigate(
  { title, verdict, owner, node, pods }: Subject,
  pools: PoolRow[],
  inventory: Inventory,
  { clusterId }: Settings,
): Promise<Explanation> {
  async function report(address: Address | undefined): Promise<WorkflowReport | undefined> {
    const run = address && (await inventory.describe(address));
    if (!run) return undefined;
    const { detail, error } = statusIn(run.memo);
    return { ...inventory.locate(address), detail, error };
  }

  async function explainPool({ name, shape, ...listed }: PoolRow): Promise<PoolExplanation> {
    const run = await inventory.describe(poolAt(name));
    const status = poolStatusIn(run?.memo);
    const {
      phase = listed.phase,
      detail = listed.detail,
      error,
      attempts = [],
      nextAttemptAt,
      degraded,
    } = status;
    return {
      name,
      phase,
      shape,
      detail,
      error,
      attempts,
      nextAttemptAt,
      degraded,
      ...inventory.locate(poolAt(name)),
    };
  }

  const workerAnswers = await inventory.workerAnswers();
  const [capacity, workflow, drain, shown] = await Promise.all([
    workerAnswers ? inventory.capacity() : undefined,
    report(owner),
    report(node ? drainAt(node) : undefined),
    Promise.all(pools.slice(0, POOLS_SHOWN).map(explainPool)),
  ]);
  return {
    subject: title,
    owner: owner?.owner && ownerKey(owner.owner),
    cluster: clusterId,
    ignored: verdict?.ignored ?? false,
    summary: verdict?.sentence ?? 'It no longer exists, but it still has pools.',
    workerAnswers,
    paused: capacity?.paused,
    pauses: capacity?.pauses,
    pods,
    workflow,
    drain,
    pools: shown.map((pool) => (capacity?.kept?.includes(pool.name) ? { ...pool, kept: true } : pool)),
    morePools: pools.length - shown.length,
  };
}
