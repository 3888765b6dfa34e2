// The commands with which an operator steers: pauses, limits, and requests about one pool.
import { hostname } from 'node:os';
import { Option, type Command } from 'commander';
import type { LimitsEdit } from '../domain/controls/edits.ts';
import { CAPACITY_TYPES } from '../domain/protocol.ts';
import type { KeepOptions } from '../starters/commands/keep.ts';
import type { OutputFormat } from '../starters/commands/output.ts';
import type { PauseOptions } from '../starters/commands/pause.ts';
import type { RequestOptions } from '../starters/commands/request.ts';
import { outputOption, withWorkflows } from './command-helpers.ts';

const withScope = (command: Command): Command =>
  command
    .option('-n, --namespace <namespace>', "only for this namespace's workloads")
    .option('--accelerator <type>', 'only for this accelerator')
    .option('--zone <zone>', 'only in this zone')
    .addOption(new Option('--capacity <type>', 'only for this capacity type').choices(CAPACITY_TYPES))
    .option('--machine-type <type>', 'only for this machine type')
    .option('--reservation <name>', 'only from this reservation')
    .addOption(outputOption());

const withAuthor = (command: Command): Command =>
  command
    .option('--reason <text>', 'why, for whoever comes across it')
    .option('--by <name>', 'who asks', [process.env.USER, hostname()].filter(Boolean).join('@'));

export function addControlCommands(program: Command): void {
  withAuthor(withScope(program.command('pause')))
    .description('stop new creates, or close a zone or an offering; releases, drains and collection carry on')
    .option('--deletes', 'also freeze every automatic delete')
    .option('--for <duration>', 'end by itself after this long, such as 2h')
    .action(async (options: PauseOptions) => {
      const { runPause } = await import('../starters/commands/pause.ts');
      await withWorkflows((messenger, loaded) => runPause(options, messenger, loaded));
    });

  withScope(program.command('resume'))
    .description('end the pause of this scope, and its freeze')
    .option('--all', 'end the pauses of every scope')
    .action(async (options: PauseOptions) => {
      const { runResume } = await import('../starters/commands/pause.ts');
      await withWorkflows((messenger, loaded) => runResume(options, messenger, loaded));
    });

  for (const [request, summary] of [
    ['replace', "evict a pool's pods, delete it and make another, unless none could be made"],
    ['delete', "evict a pool's pods and delete it; a workload that still needs one gets another"],
  ] as const) {
    program
      .command(request)
      .description(summary)
      .argument('<pool>')
      .option('-y, --yes', 'do not ask')
      .addOption(outputOption())
      .action(async (pool: string, options: RequestOptions) => {
        const { runRequest } = await import('../starters/commands/request.ts');
        await withWorkflows((messenger, loaded) => runRequest(request, pool, options, messenger, loaded));
      });
  }

  withAuthor(program.command('keep'))
    .description('protect a pool from every delete')
    .argument('<pool>')
    .option('--undo', 'remove the protection, and the label poolwright.dev/keep')
    .addOption(outputOption())
    .action(async (pool: string, options: KeepOptions) => {
      const { runKeep } = await import('../starters/commands/keep.ts');
      await withWorkflows((messenger, loaded) => runKeep(pool, options, messenger, loaded));
    });

  addLimitCommands(program);
}

function addLimitCommands(program: Command): void {
  const limits = program
    .command('limits')
    .description('show the chip limits and what is under them, or change them with no restart')
    .addOption(outputOption());

  async function runLimits(edit: LimitsEdit): Promise<void> {
    const command = await import('../starters/commands/limits.ts');
    const { output } = limits.opts<{ output: OutputFormat }>();
    await withWorkflows((messenger, loaded) => command.runLimits(edit, output, messenger, loaded));
  }

  limits.allowExcessArguments(false).action(() => runLimits({}));
  limits
    .command('set')
    .description('set limits in the ConfigMap, over those of CHIP_LIMITS')
    .argument('<limit...>', '[NAMESPACE/]ACCELERATOR=CHIPS, where the namespace may be *')
    .action((set: string[]) => runLimits({ set }));
  limits
    .command('unset')
    .description('take limits out of the ConfigMap')
    .argument('<scope...>', '[NAMESPACE/]ACCELERATOR')
    .action((unset: string[]) => runLimits({ unset }));
}
