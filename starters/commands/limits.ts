import type { Messenger } from '../../activities/messenger.ts';
import { formatLimits, scopeOf } from '../../domain/capacity/live-limits.ts';
import type { LimitsEdit } from '../../domain/controls/edits.ts';
import type { CapacityMemo } from '../../domain/insight/memos.ts';
import { splitList } from '../../domain/list.ts';
import { chipLimits } from '../../domain/settings/formats.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { setLimits } from '../../workflows/messages.ts';
import { Inventory } from '../inventory.ts';
import { print, printError, printJson, printTable, type OutputFormat } from './output.ts';
import { neverRan, tellCapacity } from './tell-capacity.ts';

/** Shows the limits in force, after any edit. */
export async function runLimits(
  edit: LimitsEdit,
  output: OutputFormat,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  const inventory = new Inventory(messenger.client, settings);
  const before = await inventory.capacity();
  if (!before) throw neverRan(settings);
  const [set, unset] = [splitList(edit.set?.join() ?? ''), splitList(edit.unset?.join() ?? '')];
  const asked = chipLimits.read(set.join());
  if (!asked) throw new Error(`Cannot set ${set.join(' ')}: limits are ${chipLimits.valid}`);
  const unknown = unset.find((scope) => !liveIn(before).some((limit) => scopeOf(limit) === scope));
  if (unknown)
    throw new Error(
      `Cannot unset ${unknown}: the ConfigMap sets ${formatLimits(liveIn(before)) || 'no limit'}. One of CHIP_LIMITS can only be set over`,
    );

  if (set.length + unset.length > 0) {
    const isSaved = (memo: CapacityMemo): boolean =>
      asked.every((limit) => liveIn(memo).some((each) => formatLimits([each]) === formatLimits([limit]))) &&
      liveIn(memo).every((limit) => !unset.includes(scopeOf(limit)));
    await tellCapacity(
      messenger,
      settings,
      'change',
      (handle) => handle.signal(setLimits, { set, unset }),
      isSaved,
    );
  }
  show((await inventory.capacity()) ?? before, output, settings.clusterId);
  return 0;
}

const liveIn = ({ stated = [] }: CapacityMemo): NonNullable<CapacityMemo['stated']> =>
  stated.filter(({ source }) => source === 'ConfigMap');

function show(
  { stated = [], limits: inUse, limitsProblem: problem }: CapacityMemo,
  output: OutputFormat,
  cluster: string,
): void {
  const sourceOf = (scope: string): string | undefined =>
    stated.find((limit) => scopeOf(limit) === scope)?.source;
  const limits = [
    ...stated.filter(({ namespace }) => namespace === '*'),
    ...inUse.map((cap) => ({
      ...cap,
      source: sourceOf(scopeOf(cap)) ?? sourceOf(scopeOf({ ...cap, namespace: '*' })),
    })),
  ] as (Partial<CapacityMemo['limits'][number]> & { source?: string })[];

  if (output === 'json') printJson({ cluster, limits, problem });
  else if (limits.length === 0) print(`Cluster ${cluster} has no limits.`);
  else
    printTable(
      ['ACCELERATOR', 'NAMESPACE', 'LIMIT', 'IN-USE', 'IDLE', 'SET-ASIDE', 'FROM'],
      limits.map(({ accelerator, namespace = '(all)', chips, inUse, idle, setAside, source }) => [
        accelerator,
        namespace,
        chips,
        inUse,
        idle,
        setAside,
        source,
      ]),
    );
  if (problem && output !== 'json') printError(`poolwright: ${problem}`);
}
