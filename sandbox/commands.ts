// `poolwright sandbox` and `poolwright demo`.
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { print } from '../starters/commands/output.ts';
import type { Env } from './child.ts';
import type { CloudOptions } from './cloud/index.ts';
import { CUSTOM_KINDS } from './control-plane/crds.ts';
import { Narrator, styled } from './demo/narrator.ts';
import { DEMO_SETTINGS, POOLS_NEEDED, Story } from './demo/story.ts';
import { narrate } from './demo/timeline.ts';
import { countsFrom } from './demo/verdict.ts';
import { packagePath } from './paths.ts';
import { SANDBOX_PROGRAMS } from './programs/catalog.ts';
import { ensurePrograms } from './programs/index.ts';
import { serveFaults } from './rehearsal.ts';
import { startSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';
import { writeShellEnv } from './shell-env.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const INTERRUPTED = 130;

/** Slow enough to watch. */
const cloudOptions = { createMs: 3000, deleteMs: 1000 };

const EXAMPLES = { gke: 'two-slices.yaml', aks: 'kaito-claim.yaml' };

export interface SandboxCommand extends Pick<SandboxOptions, 'without'> {
  dir: string;
  cloud: CloudOptions['provider'];
  worker: boolean;
}

/** Stays up until Ctrl-C, printing what happens. */
export async function runSandbox({ dir, cloud, worker, without }: SandboxCommand): Promise<void> {
  await withSandbox({ dir, cloud, without, cloudOptions, crds: CUSTOM_KINDS }, async (sandbox, signal) => {
    const env = { POD_RESOURCE_TYPE: 'google.com/tpu,nvidia.com/gpu' };
    const narrator = new Narrator();
    const proxy = await sandbox.startProxy();
    const KUBECONFIG = await sandbox.writeKubeconfig({ server: proxy.url });
    async function startWorker(): Promise<void> {
      const started = await sandbox.startWorker({ env: { ...env, KUBECONFIG } });
      void started.exited.then((outcome) => {
        if (signal.aborted) return;
        const text = `The worker ended (${outcome}). Start another with: poolwright worker`;
        narrator.say('poolwright', text, { warning: true });
      });
    }
    if (worker) await startWorker();
    narrate(sandbox, narrator, { signal });
    const apply = `kubectl apply -f ${shortPath(packagePath(`examples/${EXAMPLES[cloud]}`))}`;
    const commands = worker ? [apply, 'poolwright status'] : ['poolwright worker &', apply];
    const faults = await serveFaults({ sandbox, proxy, startWorker });
    await stayUp(sandbox, { ...env, SANDBOX_URL: faults.url }, commands, signal).finally(faults.stop);
  });
}

/** Fails if the cloud's counts are wrong. */
export async function runDemo({ keep = false }: { keep?: boolean }): Promise<void> {
  const finished = await withSandbox({ cloudOptions }, async (sandbox, signal) => {
    const worker = await sandbox.startWorker({ env: DEMO_SETTINGS });
    print(`Ready. Follow along in Temporal's Web UI: ${sandbox.uiUrl}`);
    const narrator = new Narrator();
    narrate(sandbox, narrator, { signal, brief: true });
    try {
      await new Story(sandbox, narrator, signal).tell(worker);
    } catch (error) {
      if (signal.aborted) throw error;
      narrator.heading("The worker's last lines");
      print(sandbox.workers.at(-1)?.logs(15));
      printCounts(sandbox, narrator);
      throw error;
    }
    if (!printCounts(sandbox, narrator)) throw new Error("The cloud's counts are wrong");
    if (keep) await stayUp(sandbox, DEMO_SETTINGS, ['kubectl get events', 'temporal workflow list'], signal);
    else print('\nTo keep the sandbox up afterwards and explore it, run the demo with --keep.');
  });
  if (!finished) process.exitCode = INTERRUPTED;
}

/** Returns whether they are all right. */
function printCounts({ cloud }: Sandbox, narrator: Narrator): boolean {
  const counts = countsFrom(cloud.ledger, POOLS_NEEDED);
  narrator.heading("Node pools, from the simulated cloud's own ledger");
  for (const { name, value, meaning, right } of counts) {
    const mark = right ? styled('green', '✓') : styled('red', '✗');
    print(`  ${mark} ${name.padEnd(10)} ${value}   ${styled('dim', meaning)}`);
  }
  return counts.every(({ right }) => right);
}

/** Runs `use` in a sandbox that is stopped whatever happens. False if Ctrl-C cut it short. */
async function withSandbox(
  options: SandboxOptions & { cloud?: CloudOptions['provider'] },
  use: (sandbox: Sandbox, stopping: AbortSignal) => Promise<void>,
): Promise<boolean> {
  // While this downloads there is nothing to clean up, and Ctrl-C can keep its usual effect.
  await ensurePrograms(SANDBOX_PROGRAMS);
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  for (const name of STOP_SIGNALS) process.on(name, stop);

  const cloud = (options.cloud ?? 'gke').toUpperCase();
  print(`Starting a real Temporal server, a real Kubernetes control plane and a simulated ${cloud}...`);
  let sandbox: Sandbox | undefined;
  try {
    sandbox = await startSandbox(options);
    stopping.signal.throwIfAborted();
    await use(sandbox, stopping.signal);
    return true;
  } catch (error) {
    if (stopping.signal.aborted) return false;
    throw error;
  } finally {
    stop();
    await sandbox?.stop();
    for (const name of STOP_SIGNALS) process.off(name, stop);
  }
}

async function stayUp(sandbox: Sandbox, env: Env, commands: string[], signal: AbortSignal): Promise<void> {
  const SANDBOX_CERT_DIR = await sandbox.writeWebhookCertificate();
  const envFile = await writeShellEnv(sandbox, { ...sandbox.env, ...env, SANDBOX_CERT_DIR });
  print(`
${styled('bold', 'The sandbox is up.')} Ctrl-C stops it.

  Web UI   ${sandbox.uiUrl}
  Logs     ${shortPath(join(sandbox.dir, 'logs'))}

In another terminal:

  ${[`source ${shortPath(envFile)}`, ...commands].join('\n  ')}
`);
  if (!signal.aborted) await once(signal, 'abort');
  await rm(envFile, { force: true });
}

function shortPath(path: string): string {
  const inside = relative('.', path);
  return inside.startsWith('..') ? path : `./${inside}`;
}
