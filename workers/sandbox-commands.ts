import { Argument, Option, type Command } from 'commander';
import type { SandboxCommand } from '../sandbox/commands.ts';
import type { FaultRequest } from '../sandbox/rehearsal.ts';

export function addSandboxCommands(program: Command): void {
  program
    .command('demo')
    .description('watch a JobSet get its pools through a crash, on a local sandbox')
    .option('--keep', 'leave the sandbox up afterwards, for the Web UI')
    .action(async (options: { keep?: boolean }) => {
      const { runDemo } = await import('../sandbox/commands.ts');
      await runDemo(options);
    });

  const sandbox = program
    .command('sandbox')
    .description('run a local control plane, Temporal and a simulated cloud until Ctrl-C')
    .allowExcessArguments(false)
    .option('--dir <dir>', 'where to keep its files, and the env file to source', '.sandbox')
    .addOption(
      new Option('--cloud <cloud>', 'which cloud to simulate').choices(['gke', 'aks']).default('gke'),
    )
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

  /** Its argument and options go to the sandbox that the shell's env file names. */
  const fault = (name: FaultRequest['fault'], description: string): Command =>
    sandbox
      .command(name)
      .description(description)
      .action(async function (this: Command) {
        const { causeFault } = await import('../sandbox/rehearsal.ts');
        await causeFault({ ...this.opts(), fault: name, target: this.args[0] });
      });
  const calls = (): Option =>
    new Option('--on <call>', 'only these calls').choices(['create', 'delete', 'get', 'list']);

  fault('stockout', 'leave the running sandbox with no machines to sell').option(
    '--zone <zone>',
    'only here',
  );
  fault('quota', 'use up the quota of its region');
  fault('preempt', 'take a spot pool away').argument('<pool>');
  fault('break', 'break a host')
    .argument('<pool-or-node>')
    .addOption(
      new Option('--how <how>', 'in which way')
        .choices(['not-ready', 'missing', 'chips'])
        .default('not-ready'),
    );
  fault('error', 'have its cloud refuse calls').argument('<status>', 'such as 403 or 503').addOption(calls());
  fault('stall', 'have its creates and deletes never end');
  fault('leak', 'add a pool whose workload is gone');
  fault('outage', 'take one part away').addArgument(
    new Argument('<part>').choices(['worker', 'temporal', 'watches']),
  );
  fault('mend', 'end every fault');
}
