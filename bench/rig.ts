import { setTimeout as sleep } from 'node:timers/promises';
import type { Resource } from '../kubernetes/resources.ts';
import { pods } from '../kubernetes/resources.ts';
import { Watch } from '../kubernetes/watch.ts';
import { inParallel } from '../activities/parallel.ts';
import type { JobSet, KubeObject } from '../domain/kubernetes.ts';
import type { Env } from '../sandbox/child.ts';
import { DEFAULT_KINDS, type CustomKind } from '../sandbox/control-plane/crds.ts';
import { deleteJobSet, submitJobSet, untilRunning } from '../sandbox/jobset/actions.ts';
import type { JobSetOptions } from '../sandbox/jobset/builder.ts';
import { startSandbox, type Sandbox } from '../sandbox/sandbox.ts';
import { eventually } from '../sandbox/wait.ts';
import { shippedNode, type WorkerProcess } from '../sandbox/worker-process.ts';
import { startProfile, type Cpu } from './process.ts';

export interface Span {
  took: number;
  cpu: Cpu;
}

export const PATIENT = { timeout: 30 * 60_000, interval: 50 };

/** A sandbox of its own for one measurement, so that none inherits another's load. */
export async function withRig<T>(measure: (rig: Rig) => Promise<T>, more: CustomKind[] = []): Promise<T> {
  const sandbox = await startSandbox({ crds: [...DEFAULT_KINDS, ...more] });
  const stop = new AbortController();
  try {
    return await measure(new Rig(sandbox, stop.signal));
  } finally {
    stop.abort();
    await sandbox.stop();
  }
}

export class Rig {
  constructor(
    readonly sandbox: Sandbox,
    private readonly signal: AbortSignal,
  ) {}

  /** On the image's Node. */
  async startWorker(env: Env = {}): Promise<WorkerProcess> {
    return this.sandbox.startWorker({ env, node: await shippedNode() });
  }

  /** A worker on default settings that has already seen one JobSet through. */
  async warmWorker(env: Env = {}): Promise<WorkerProcess> {
    const { sandbox } = this;
    const worker = await this.startWorker(env);
    const jobSet = await submitJobSet(sandbox.kube, alone('warm-up'));
    await untilRunning(sandbox.kube, jobSet, PATIENT);
    await deleteJobSet(sandbox.kube, jobSet);
    await eventually(() => sandbox.cloud.pools().length === 0, PATIENT);
    await sleep(2000);
    return worker;
  }

  submit(all: JobSetOptions[]): Promise<JobSet[]> {
    return inParallel(all, (options) => submitJobSet(this.sandbox.kube, options));
  }

  /** When each object, by name, was first seen to pass the test. One watch costs less than any polling. */
  async firstSeen<T extends KubeObject>(
    resource: Resource<T>,
    test: (object: T) => boolean,
  ): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    const watch = new Watch(this.sandbox.kube, {
      resource,
      digest: (object) => (test(object) ? object.metadata.name : undefined),
      onChange(name) {
        if (name && !times.has(name)) times.set(name, Date.now());
      },
    });
    void watch.run(this.signal);
    await eventually(() => watch.state === 'watching', PATIENT);
    return times;
  }

  /** Milliseconds from the start of `begin` until that many more pods run, and where the CPU went meanwhile. */
  async timeUntilRunning(count: number, begin: () => Promise<unknown>): Promise<Span> {
    const running = await this.firstSeen(pods, (pod) => pod.status?.phase === 'Running');
    const profile = startProfile();
    const [before, startedAt] = [running.size, Date.now()];
    await begin();
    await eventually(() => running.size >= before + count, PATIENT);
    return { took: Math.max(...running.values()) - startedAt, cpu: profile() };
  }
}

/** A one-host JobSet that can run only on its own pool. */
export const alone = (name: string): JobSetOptions => ({
  name,
  topology: '2x2',
  exclusive: false,
  nodeSelector: { 'bench/job': name },
});

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}
