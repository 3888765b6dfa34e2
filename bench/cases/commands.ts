import { run, type Env } from '../../sandbox/child.ts';
import { CLI } from '../../sandbox/paths.ts';
import { under, type Figure } from '../figure.ts';
import { median } from '../rig.ts';

const SAMPLES = 20;

export async function timeCommand(args: string[], env?: Env): Promise<number> {
  const startedAt = performance.now();
  await run(process.execPath, [CLI, ...args], env);
  return performance.now() - startedAt;
}

export async function help(): Promise<Figure[]> {
  const samples: number[] = [];
  while (samples.length < SAMPLES) samples.push(await timeCommand(['--help']));
  return [under('poolwright --help, median', median(samples), 300, 'ms')];
}
