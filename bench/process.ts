import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type { WorkerProcess } from '../sandbox/worker-process.ts';

/** Resident memory, in megabytes of a million bytes. */
export const memoryOf = ({ pid }: WorkerProcess): number =>
  (Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) * 1024) / 1e6;

/** CPU time of all its threads, as the worker itself reports it. */
export async function cpuSecondsOf({ metricsUrl }: WorkerProcess): Promise<number> {
  const metrics = await (await fetch(metricsUrl)).text();
  return Number(/^process_cpu_seconds_total (\S+)$/m.exec(metrics)?.[1]);
}

const TICKS_A_SECOND = 100;

/** CPU seconds so far, of each program that this process has started and of itself. Empty without `/proc`. */
function cpuByProgram(): Map<string, number> {
  const seconds = new Map<string, number>();
  for (const pid of existsSync('/proc/self/stat') ? readdirSync('/proc').filter(Number) : []) {
    const [, name = '', rest = ''] = /\((.*)\) (.*)/.exec(statOf(pid)) ?? [];
    const [, parent, , , , , , , , , , user = 0, system = 0] = rest.split(' ').map(Number);
    const program = Number(pid) === process.pid ? 'simulators' : parent === process.pid && programOf(name);
    if (program) seconds.set(program, (seconds.get(program) ?? 0) + (user + system) / TICKS_A_SECOND);
  }
  return seconds;
}

function statOf(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return ''; // It has just ended.
  }
}

function programOf(name: string): string | undefined {
  if (name === 'sh') return undefined;
  if (name === 'temporal') return 'Temporal';
  return name === 'etcd' || name.startsWith('kube-') ? 'Kubernetes' : 'worker';
}

/** Seconds, by program. */
export type Cpu = Map<string, number>;

/** Returns a function that says where the CPU time since this call has gone. */
export function startProfile(): () => Cpu {
  const before = cpuByProgram();
  return () =>
    new Map([...cpuByProgram()].map(([program, seconds]) => [program, seconds - (before.get(program) ?? 0)]));
}

export const describeCpu = (cpu: Cpu): string =>
  [...cpu].map(([program, seconds]) => `${program} ${seconds.toFixed(0)}`).join(', ');
