import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { CLI } from '../../sandbox/paths.ts';

type Env = Record<string, string | undefined>;

/** Runs the built `poolwright` with these variables and no others. Whatever happens, no stack trace may show. */
export async function poolwright(env: Env | undefined, ...args: string[]) {
  const result = await new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(
      process.execPath,
      [CLI, ...args],
      { env: { ...env }, timeout: 90_000 },
      (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr }),
    ),
  );
  assert.doesNotMatch(result.stdout + result.stderr, /^\s+at .*:\d+:\d+\)?$/m);
  return result;
}
