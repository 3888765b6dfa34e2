#!/usr/bin/env node
// Each command imports what it needs when it runs, so that `--help` and `plan` load no SDK.
import { Command } from 'commander';
import { rootMessageOf } from '../domain/errors.ts';
import type { ExplainOptions } from '../starters/commands/explain.ts';
import type { GcOptions } from '../starters/commands/gc.ts';
import { OUTPUT_FORMATS, printError, type OutputFormat } from '../starters/commands/output.ts';
import type { PlanOptions } from '../starters/commands/plan.ts';
import type { StatusOptions } from '../starters/commands/status.ts';
import type { UsageOptions } from '../starters/commands/usage.ts';
import type { VerifyOptions } from '../starters/commands/verify.ts';
import { outputOption, settings, withInventory, withWorkflows } from './command-helpers.ts';
import { addControlCommands } from './control-commands.ts';
import { DESCRIPTION, VERSION } from './package.ts';
import { addSandboxCommands } from './sandbox-commands.ts';
import type { WorkerFlags } from './worker.ts';

// From Node 22 on, the Kubernetes client's dependencies would print a warning among the JSON lines.
process.noDeprecation ||= true;

const program = new Command('poolwright')
  .description(DESCRIPTION)
  .version(VERSION)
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
  .option('-n, --namespace <namespace>', "only the pools of this namespace's workloads")
  .option('--owner <owner>', 'only the pools of KIND/NAMESPACE/NAME, KIND/NAME or NAME')
  .option('--phase <phases>', 'only pools in these phases, such as Waiting,Held')
  .option('--stuck', 'only pools that wait, are refused, held, degraded or failing, or have no workflow')
  .addOption(outputOption())
  .action(async (options: StatusOptions) => {
    const { runStatus } = await import('../starters/commands/status.ts');
    await withInventory((inventory, loaded) => runStatus(options, inventory, loaded));
  });

program
  .command('explain')
  .description('say why a workload is waiting, or how a pool stands, and what happens next')
  .argument(
    '<target>',
    'KIND/NAME, where KIND is jobset, job, lws, raycluster, deployment, statefulset, pod, provreq, nodeclaim, pool or node',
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
    process.exitCode = await runVerify(options, await settings(), VERSION);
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

addControlCommands(program);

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

addSandboxCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (process.env.LOG_LEVEL === 'debug') console.error(error);
  else printError(`poolwright: ${rootMessageOf(error)}`);
  process.exit(1);
}
