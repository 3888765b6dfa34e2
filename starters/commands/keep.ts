import type { Messenger } from '../../activities/messenger.ts';
import { KeepInput } from '../../domain/controls/edits.ts';
import { keepPatch } from '../../domain/controls/stored.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import * as messages from '../../workflows/messages.ts';
import { Inventory } from '../inventory.ts';
import { findPool } from './cloud-pools.ts';
import { print, printJson, type OutputFormat } from './output.ts';
import { checked, tellCapacity, warnUnprotected } from './tell-capacity.ts';

export type KeepOptions = Omit<KeepInput, 'pool'> & { output: OutputFormat };

/** The exit code is 1 while the protection is not saved. */
export async function runKeep(
  pool: string,
  { output, ...options }: KeepOptions,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  const input = checked({ pool, ...options }, KeepInput);
  const kept = !input.undo;
  const inventory = new Inventory(messenger.client, settings);
  // A protection can outlast its pool.
  if (kept || !(await inventory.capacity())?.kept?.includes(pool)) await findPool(pool, inventory, settings);

  const saved = await tellCapacity(
    messenger,
    settings,
    'change',
    (handle) => handle.signal(messages.keep, input),
    (memo) => (memo.kept?.includes(pool) ?? false) === kept,
  );
  if (!saved && kept) return warnUnprotected(keepPatch(pool, {}), settings);
  if (output === 'json') printJson({ cluster: settings.clusterId, pool, kept });
  else if (kept) print(`Pool ${pool} is protected, and billed, until \`poolwright keep --undo ${pool}\`.`);
  else print(`Pool ${pool} is no longer protected, and goes if nothing needs it.`);
  return 0;
}
