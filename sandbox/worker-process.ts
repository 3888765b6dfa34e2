import { existsSync } from 'node:fs';
import { flags, type Child } from './child.ts';
import { CLI } from './paths.ts';
import { freePort, LOOPBACK } from './ports.ts';
import { ensurePrograms } from './programs/index.ts';
import type { Workspace } from './workspace.ts';

/** As the image and the chart's default memory limit have it. */
const AS_SHIPPED = {
  MALLOC_ARENA_MAX: '2',
  NODE_OPTIONS: '--max-old-space-size=512 --max-semi-space-size=8',
};

/** The Node that the image runs. */
export const shippedNode = async (): Promise<string> => (await ensurePrograms(['node24'])).node24;

export interface WorkerOptions {
  /** On top of the sandbox's variables. An undefined value takes one away. */
  env?: Record<string, string | undefined>;
  /** False returns at once, for a worker that is not expected to get ready. Default: true. */
  waitUntilReady?: boolean;
  /** The `cli.js` of another build. Default: this one's. */
  cli?: string;
  /** The Node that runs it. Default: this process's. */
  node?: string;
}

/** A real `poolwright worker`, run from the build. */
export type WorkerProcess = Child & {
  metricsUrl: string;
  /** Whether `/readyz` answers 200 now. */
  isReady: () => Promise<boolean>;
};

export async function startWorkerProcess(
  workspace: Workspace,
  name: string,
  { env, cli = CLI, node = process.execPath }: WorkerOptions,
): Promise<WorkerProcess> {
  if (!existsSync(cli)) throw new Error(`${cli} is missing: run "npm run build"`);
  const metrics = `${LOOPBACK}:${await freePort()}`;
  const health = `${LOOPBACK}:${await freePort()}`;
  const args = [
    cli,
    'worker',
    ...flags({ 'metrics-bind-address': metrics, 'health-probe-bind-address': health }),
  ];
  return Object.assign(workspace.spawn(name, { path: node, args, env: { ...AS_SHIPPED, ...env } }), {
    metricsUrl: `http://${metrics}/metrics`,
    isReady: () =>
      fetch(`http://${health}/readyz`).then(
        async (response) => {
          await response.body?.cancel();
          return response.ok;
        },
        () => false,
      ),
  });
}
