import { failed, ok, skipped, warning, type Check } from '../../domain/insight/check.ts';
import { nearMisses } from '../../domain/settings/near-misses.ts';
import { SettingsError } from '../../domain/settings/parse.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { checkCloud } from './doctor-cloud.ts';
import { checkKubernetes } from './doctor-kubernetes.ts';
import { checkTemporal, type WithTemporal } from './doctor-temporal.ts';
import { formatLines, print, printJson, printTable, type OutputFormat } from './output.ts';

/** Not yet called, because their failures are among the results. */
export interface Connectors {
  loadSettings: () => Promise<Settings>;
  withTemporal: WithTemporal;
}

/** Checks what a worker depends on, with the credentials at hand, and changes nothing. Returns the exit code. */
export async function runDoctor(
  { output }: { output?: OutputFormat },
  connectors: Connectors,
): Promise<number> {
  const checks = await examine(connectors);
  const healthy = checks.every(({ result }) => result !== 'failed');
  if (output === 'json') printJson({ healthy, checks });
  else printChecks(checks);
  return healthy ? 0 : 1;
}

async function examine({ loadSettings, withTemporal }: Connectors): Promise<Check[]> {
  let settings: Settings;
  try {
    settings = await loadSettings();
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    const fix = "Correct the variables above, in the environment or in the chart's values.";
    return [
      ...error.problems.map((problem) => failed('Settings', problem, fix)),
      ...['Temporal', 'Kubernetes', 'Cloud'].map((name) => skipped(name, 'Needs valid settings.')),
    ];
  }

  // In turn, because loading one client blocks the process while another's deadline runs.
  const temporal = await checkTemporal(withTemporal, settings);
  const kubernetes = await checkKubernetes(settings);
  return [
    ok('Settings', `Provider ${settings.cloud.provider}, cluster ${settings.clusterId}.`),
    ...nearMisses(process.env).map((mistake) => warning('Settings', mistake, 'Correct its name.')),
    ...temporal,
    ...kubernetes.checks,
    ...(await checkCloud(settings, kubernetes.cluster)),
  ];
}

function printChecks(checks: Check[]): void {
  printTable(
    ['CHECK', 'RESULT', 'DETAIL'],
    checks.map(({ name, result, detail }) => [name, result, detail.replace(/\s+/g, ' ')]),
  );
  const fixes = new Set(checks.flatMap((check) => ('fix' in check ? [`  ${check.name}: ${check.fix}`] : [])));
  if (fixes.size > 0) print(formatLines(['', 'To fix:', ...fixes]));
}
