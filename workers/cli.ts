#!/usr/bin/env node
// Each command imports what it needs when it runs, so that `--help` and `plan` load no SDK.
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import type { Messenger } from '../activities/messenger.ts';
import type { LimitsEdit } from '../domain/capacity/messages.ts';
import { rootMessageOf } from '../domain/errors.ts';
import type { Settings } from '../domain/settings/settings.ts';
import type { SandboxCommand } from '../sandbox/commands.ts';
import type { ExplainOptions } from '../starters/commands/explain.ts';
import type { GcOptions } from '../starters/commands/gc.ts';
import { OUTPUT_FORMATS, printError, type OutputFormat } from '../starters/commands/output.ts';
import type { PlanOptions } from '../starters/commands/plan.ts';
import type { StatusOptions } from '../starters/commands/status.ts';
import type { UsageOptions } from '../starters/commands/usage.ts';
import type { VerifyOptions } from '../starters/commands/verify.ts';
import type { Inventory } from '../starters/inventory.ts';
import type { WorkerFlags } from './worker.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
};

// From Node 22 on, the Kubernetes client's dependencies would print a warning among the JSON lines.
process.noDeprecation ||= true;

const outputOption = (): Option =>
  new Option('-o, --output <format>', 'how to print').choices(OUTPUT_FORMATS).default('table');

async function settings(): Promise<Settings> {
  const { loadSettings } = await import('./load-settings.ts');
  return loadSettings(process.env);
}

/** Runs a command that speaks to this cluster's workflows, and takes its result as the exit code. */
async function withWorkflows(
  run: (messenger: Messenger, settings: Settings) => Promise<number>,
): Promise<void> {
  const loaded = await settings();
  const [{ withTemporal }, { Messenger }] = await Promise.all([
    import('./connect.ts'),
    import('../activities/messenger.ts'),
  ]);
  process.exitCode = await withTemporal((client) => run(new Messenger(client, loaded), loaded));
}

async function withInventory(
  run: (inventory: Inventory, settings: Settings) => Promise<number>,
): Promise<void> {
  const { Inventory } = await import('../starters/inventory.ts');
  await withWorkflows(({ client }, loaded) => run(new Inventory(client, loaded), loaded));
}

const program = new Command('poolwright')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');

program
  .command('worker')
  .description('run the worker and the watches; settings come from the environment')
  .option(
    '--metrics-bind-address <address>',
    'where to serve /metrics',
    `:${process.env.METRICS_PORT || '8080'}`,
  )
  .option(
    '--health-probe-bind-address <address>',
    'where to serve /healthz and /readyz',
    `:${process.env.HEALTH_PROBE_PORT || '8081'}`,
  )
  .option('--leader-elect [boolean]', 'accepted and ignored: replicas need no leader')
  .action(async (flags: WorkerFlags) => {
    const loaded = await settings();
    const { runWorker } = await import('./worker.ts');
    await runWorker(flags, loaded);
    // Cloud calls that outlived their deadline still hold sockets.
    process.exit();
  });

program
  .command('plan')
  .description('print the pools that a manifest would get, with no cluster')
  .requiredOption('-f, --file <file>', 'a manifest, or - for standard input')
  .option('--requests', 'also print the create request that the cloud would get for each pool')
  .addOption(outputOption())
  .action(async (options: PlanOptions) => {
    const [{ runPlan }, { parsePlanSettings }] = await Promise.all([
      import('../starters/commands/plan.ts'),
      import('../domain/settings/parse.ts'),
    ]);
    process.exitCode = await runPlan(options, parsePlanSettings(process.env));
  });

program
  .command('status')
  .description('list pools, cool-downs, limits and drains')
  .option('-w, --watch', 'refresh every two seconds')
  .addOption(outputOption())
  .action(async (options: StatusOptions) => {
    const { runStatus } = await import('../starters/commands/status.ts');
    await withInventory((inventory, loaded) => runStatus(options, inventory, loaded));
  });

program
  .command('explain')
  .description('say why a workload is waiting and what happens next')
  .argument(
    '<target>',
    'KIND/NAME, where KIND is jobset, job, lws, raycluster, deployment, statefulset, pod, provreq or nodeclaim',
  )
  .option('-n, --namespace <namespace>', 'of the workload or pod', 'default')
  .addOption(outputOption())
  .action(async (target: string, options: Omit<ExplainOptions, 'target'>) => {
    const { runExplain } = await import('../starters/commands/explain.ts');
    await withInventory((inventory, loaded) => runExplain({ target, ...options }, inventory, loaded));
  });

program
  .command('doctor')
  .description('check settings, Temporal, RBAC, CRDs and cloud access, and say how to fix each')
  .addOption(outputOption())
  .action(async (options: { output: OutputFormat }) => {
    const [{ runDoctor }, { withTemporal }] = await Promise.all([
      import('../starters/commands/doctor.ts'),
      import('./connect.ts'),
    ]);
    process.exitCode = await runDoctor(options, { loadSettings: settings, withTemporal });
  });

program
  .command('verify')
  .description('check what Poolwright assumes against your cloud and cluster; only reads, unless --create')
  .option('--create', 'also create and delete a pool of one small machine, which costs money')
  .option('-y, --yes', 'do not ask before creating it')
  .option('--machine-type <type>', 'use this machine for it')
  .option('--transcript <file>', 'write the calls and results, without identifiers or secrets')
  .addOption(outputOption())
  .action(async (options: VerifyOptions) => {
    const { runVerify } = await import('../starters/commands/verify.ts');
    process.exitCode = await runVerify(options, await settings(), version);
  });

program
  .command('gc')
  .description('sweep for leaked pools now, and print the verdict on each pool')
  .option('--dry-run', 'decide, and change nothing')
  .addOption(outputOption())
  .action(async (options: GcOptions) => {
    const { runGc } = await import('../starters/commands/gc.ts');
    await withWorkflows((messenger, loaded) => runGc(options, messenger, loaded));
  });

for (const [name, summary] of [
  ['pause', 'stop new creates; releases, drains and collection carry on'],
  ['resume', 'allow creates again'],
] as const) {
  program
    .command(name)
    .description(summary)
    .addOption(outputOption())
    .action(async ({ output }: { output: OutputFormat }) => {
      const { runPause } = await import('../starters/commands/pause.ts');
      await withWorkflows((messenger, loaded) => runPause(name === 'pause', output, messenger, loaded));
    });
}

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

program
  .command('usage')
  .description('show who used how many chip-hours, and how many of them were idle')
  .option('--since <time>', 'a duration such as 7d or 12h, or a date', '24h')
  .option('--until <time>', 'the same (default: now)')
  .option('--by <columns>', 'what to add up by', 'namespace,workload,accelerator,capacity')
  .option('-n, --namespace <namespace>', 'only this one')
  .option('--prices <file>', 'YAML or JSON with the price of a chip-hour by accelerator')
  .addOption(outputOption().choices([...OUTPUT_FORMATS, 'csv']))
  .action(async (options: UsageOptions) => {
    const { runUsage } = await import('../starters/commands/usage.ts');
    await withWorkflows(({ client }, loaded) => runUsage(options, client, loaded));
  });

program
  .command('demo')
  .description('watch a JobSet get its pools through a crash, on a local sandbox')
  .option('--keep', 'leave the sandbox up afterwards, for the Web UI')
  .action(async (options: { keep?: boolean }) => {
    const { runDemo } = await import('../sandbox/commands.ts');
    await runDemo(options);
  });

program
  .command('sandbox')
  .description('run a local control plane, Temporal and a simulated cloud until Ctrl-C')
  .option('--dir <dir>', 'where to keep its files, and the env file to source', '.sandbox')
  .addOption(new Option('--cloud <cloud>', 'which cloud to simulate').choices(['gke', 'aks']).default('gke'))
  .option('--no-worker', 'start no worker')
  .addOption(
    new Option('--without <controller...>', 'simulated controllers to switch off').choices([
      'jobset',
      'lws',
      'ray',
      'kubelet',
    ]),
  )
  .action(async (options: SandboxCommand) => {
    const { runSandbox } = await import('../sandbox/commands.ts');
    await runSandbox(options);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (process.env.LOG_LEVEL === 'debug') console.error(error);
  else printError(`poolwright: ${rootMessageOf(error)}`);
  process.exit(1);
}
