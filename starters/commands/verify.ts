import { open } from 'node:fs/promises';
import { constants } from 'node:os';
import { connectCloud } from '../../activities/cloud/index.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { Kube } from '../../kubernetes/client.ts';
import { Account } from '../verify/account.ts';
import { verify, type Report } from '../verify/verify.ts';
import { ask } from './ask.ts';
import { printError, printJson, printTable, type OutputFormat } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface VerifyOptions {
  create?: boolean;
  yes?: boolean;
  machineType?: string;
  transcript?: string;
  output?: OutputFormat;
}

/** Returns the exit code. */
export async function runVerify(
  options: VerifyOptions,
  settings: Settings,
  version: string,
): Promise<number> {
  const { create, yes, machineType, output } = options;
  if (create && !yes && !process.stdin.isTTY)
    throw new Error('--create buys a machine, and there is no terminal to ask on. Add --yes to agree.');
  const account = new Account(await connectCloud(settings), Kube.connect(), settings);
  // Opened first, so that a wrong path costs nothing.
  const file = options.transcript === undefined ? undefined : await open(options.transcript, 'w', 0o600);

  const interruption = new AbortController();
  const confirm = (): Promise<boolean> => (yes ? Promise.resolve(true) : ask('Create it?'));
  const creating = { machineType, confirm, say: printError, guard: () => catchSignals(interruption) };
  const report = await verify(account, settings, create ? creating : undefined);

  if (output === 'json') printJson(report);
  else printReport(report);
  if (report.pool?.fate === 'left')
    printError(
      `Pool ${report.pool.name} may still exist and be billed. Delete it with your cloud's own tools.`,
    );
  if (file) {
    const { calls, redact } = account.transcript();
    const assumptions = report.assumptions.map((each) => ({ ...each, detail: redact(each.detail) }));
    const transcript = { version, provider: settings.cloud.provider, assumptions, calls };
    await file.writeFile(`${JSON.stringify(transcript, undefined, 2)}\n`);
    await file.close();
  }

  const { signal } = interruption;
  if (signal.aborted) return 128 + constants.signals[signal.reason as (typeof SIGNALS)[number]];
  const declined = report.pool?.fate === 'not created';
  return declined || report.assumptions.some(({ result }) => result === 'broken') ? 1 : 0;
}

/** Every signal is caught, since `npx` passes on a Ctrl-C that the terminal has already sent. */
function catchSignals(interruption: AbortController): AbortSignal {
  // A terminal or a pipe that has closed must not end the clean-up.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      printError('Interrupted. Deleting the pool first, which can take minutes.');
      interruption.abort(signal);
    });
  }
  return interruption.signal;
}

function printReport({ assumptions }: Report): void {
  printTable(
    ['ASSUMPTION', 'RESULT', 'DETAIL'],
    assumptions.map(({ assumption, result, detail }) => [assumption, result, detail.replace(/\s+/g, ' ')]),
  );
}
