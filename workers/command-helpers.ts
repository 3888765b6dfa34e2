import { Option } from 'commander';
import type { Messenger } from '../activities/messenger.ts';
import type { Settings } from '../domain/settings/settings.ts';
import { OUTPUT_FORMATS } from '../starters/commands/output.ts';
import type { Inventory } from '../starters/inventory.ts';

export const outputOption = (): Option =>
  new Option('-o, --output <format>', 'how to print').choices(OUTPUT_FORMATS).default('table');

export async function settings(): Promise<Settings> {
  const { loadSettings } = await import('./load-settings.ts');
  return loadSettings(process.env);
}

/** Runs a command that speaks to this cluster's workflows, and takes its result as the exit code. */
export async function withWorkflows(
  run: (messenger: Messenger, settings: Settings) => Promise<number>,
): Promise<void> {
  const loaded = await settings();
  const [{ withTemporal }, { Messenger }] = await Promise.all([
    import('./connect.ts'),
    import('../activities/messenger.ts'),
  ]);
  process.exitCode = await withTemporal((client) => run(new Messenger(client, loaded), loaded));
}

export async function withInventory(
  run: (inventory: Inventory, settings: Settings) => Promise<number>,
): Promise<void> {
  const { Inventory } = await import('../starters/inventory.ts');
  await withWorkflows(({ client }, loaded) => run(new Inventory(client, loaded), loaded));
}
