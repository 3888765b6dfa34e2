import { Command, InvalidArgumentError, Option } from 'commander';
import { print, printTable } from '../../starters/commands/output.ts';
import { runChaos, type ChaosOptions } from './run.ts';

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`It must be a whole number from ${least} up.`);
  }
  return Number(text);
};

const options = new Command('npm run chaos --')
  .description('Run random workloads under random faults in a sandbox, then check the invariants')
  .option('--seed <n>', 'chooses the workloads and the faults', atLeast(0), 1)
  .addOption(new Option('--cloud <name>', 'the simulated cloud').choices(['gke', 'aks']).default('gke'))
  .option('--lifecycles <n>', 'pools to make, at least', atLeast(1), 100)
  .option('--kills <n>', 'workers to kill', atLeast(0), 10)
  .option('--at-once <n>', 'workloads at a time', atLeast(1), 20)
  .addOption(
    new Option('--isolation <mode>', 'POOL_ISOLATION')
      .choices(['none', 'namespace', 'workload'])
      .default('none'),
  )
  .option('--no-faults', 'run the workloads alone')
  .option('--dir <path>', 'keep the logs and the evidence in this folder')
  .parse()
  .opts<ChaosOptions>();

print(`Seed ${options.seed} on ${options.cloud}, until ${options.lifecycles} pools have been made.\n`);
const startedAt = Date.now();
const report = await runChaos(options);

const counts = {
  'Pool lifecycles': report.lifecycles,
  'Worker kills': report.kills,
  'Starts that had to run': report.demands,
  'Longest wait to run, in seconds': report.longestWaitSeconds,
  'Deletes inspected': report.deletesInspected,
  'Deletes unseen, with the API server down': report.deletesUnseen,
  'Drains against a budget': report.budgets,
  ...Object.fromEntries(
    Object.entries(report.workloads).map(([kind, count]) => [`Workload: ${kind}`, count]),
  ),
  ...Object.fromEntries(Object.entries(report.faults).map(([name, count]) => [`Fault: ${name}`, count])),
  Seconds: Math.round((Date.now() - startedAt) / 1000),
  Violations: report.violations.length,
};
printTable(
  ['WHAT', 'COUNT'],
  Object.entries(counts).map(([what, count]) => [what, String(count)]),
);
print(`\nAt the peak, with each pool under the namespace that it was made for, ${report.peaks.join('; ')}.`);
print(report.bill);
for (const { kind, detail } of report.violations) print(`${kind}: ${detail}`);
if (report.violations.length > 0) process.exitCode = 1;
