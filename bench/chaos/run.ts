import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { poolClasses } from '../../kubernetes/resources.ts';
import { installChartIdentity, kindsValue, RELEASE } from '../../sandbox/chart-identity.ts';
import { CUSTOM_KINDS } from '../../sandbox/control-plane/crds.ts';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox.ts';
import { shippedNode } from '../../sandbox/worker-process.ts';
import { Bill } from './bill.ts';
import { check, describeBill, describePeak, leaks, type Violation } from './check.ts';
import { playClaim } from './claims.ts';
import { Crew } from './crew.ts';
import { Dice } from './dice.ts';
import type { Evidence, Isolation } from './evidence.ts';
import { playJobSet } from './job-sets.ts';
import { playQueuedJobSet } from './queued.ts';
import {
  baitFor,
  CAPPED,
  limitsFor,
  NAMESPACES,
  NOTICE,
  POOL_CLASS,
  settingsFor,
  type Provider,
} from './setting.ts';
import { PATIENCE, Stage } from './stage.ts';
import { storm } from './storm.ts';
import { Witness } from './witness.ts';
import { KINDS, playWorkload } from './workloads.ts';

const IN_TURN = ['Kueue', ...KINDS, 'Kueue'] as const;

export interface ChaosOptions {
  seed: number;
  cloud: Provider;
  /** Workloads keep coming until this many pools have been made. */
  lifecycles: number;
  kills: number;
  /** Workloads at once. */
  atOnce: number;
  faults: boolean;
  /** Default: `none`. */
  isolation?: Isolation;
  /** Where the logs and the evidence stay. Default: nowhere. */
  dir?: string;
  /** The `cli.js` of another build, for the workers. */
  cli?: string;
}

export interface ChaosReport {
  lifecycles: number;
  kills: number;
  /** Starts, restarts and resumptions that had to run. */
  demands: number;
  longestWaitSeconds: number;
  deletesInspected: number;
  deletesUnseen: number;
  budgets: number;
  /** By kind. */
  workloads: Record<string, number>;
  faults: Record<string, number>;
  /** How close each limit came. */
  peaks: string[];
  /** How close the record of usage came to the cloud's. */
  bill: string;
  violations: Violation[];
}

/** Runs workloads under faults in a sandbox of its own, lets it settle, and checks what happened. */
export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const cloudOptions = {
    createMs: 700,
    deleteMs: 500,
    pageSize: 20,
    speedup: 100,
    subnets: { nodes: 'nodes', pods: 'pods' },
  };
  const crds = options.cloud === 'gke' ? CUSTOM_KINDS : undefined;
  const sandbox = await startSandbox({ cloud: options.cloud, dir: options.dir, cloudOptions, crds });
  const over = new AbortController();
  try {
    return await play(sandbox, new Witness(sandbox, over.signal), options);
  } finally {
    over.abort();
    await sandbox.stop();
  }
}

async function play(sandbox: Sandbox, witness: Witness, options: ChaosOptions): Promise<ChaosReport> {
  const { cloud, lifecycles, kills, atOnce, cli, isolation = 'none' } = options;
  const { ledger } = sandbox.cloud;
  const logs = join(sandbox.dir, 'logs');
  const say = (line: string): void =>
    appendFileSync(join(logs, 'chaos.log'), `${new Date().toISOString()} ${line}\n`);
  const stage = new Stage(sandbox, witness, say);
  const dice = new Dice(`${cloud} ${options.seed}`);
  const limits = limitsFor(cloud, atOnce);
  const bill = new Bill(sandbox);
  let made = 0;

  const proxy = await sandbox.startProxy();
  const token = await installChartIdentity(sandbox, [
    kindsValue('*'),
    `settings.POOL_ISOLATION=${isolation}`,
    'jobSets.resourceTypes={nvidia.com/gpu}',
  ]);
  const KUBECONFIG = await sandbox.writeKubeconfig({ token, server: proxy.url });
  const crew = new Crew(sandbox, {
    cli,
    node: await shippedNode(),
    env: { ...settingsFor(limits), KUBECONFIG, POD_NAMESPACE: RELEASE, POOL_ISOLATION: isolation },
  });
  await sandbox.apply(
    [...NAMESPACES, CAPPED].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
  );
  const poolClass = await stage.create(POOL_CLASS);
  await sandbox.cloud.seed(...baitFor(cloud));
  await crew.hire(2);
  say(`Temporal is at ${sandbox.env.TEMPORAL_ADDRESS ?? ''}, and its Web UI at ${sandbox.uiUrl}`);
  ledger.listen((entry) => {
    if (entry.type === 'accepted') made++;
    if (entry.type !== 'call') say(`cloud: ${entry.pool} ${entry.type}`);
  });

  async function weather(): Promise<ChaosReport['faults']> {
    const target = { sandbox, proxy, crew, bill, stage, dice: dice.fork('storm') };
    if (options.faults) return storm({ ...target, lifecycles, kills, say, made: () => made });
    stage.calmSince = Date.now();
    return {};
  }

  let stormy = true;
  let submitted = 0;
  let others = 0;
  const played: ChaosReport['workloads'] = {};
  async function submitInTurn(): Promise<void> {
    while (!stage.stuck && (made < lifecycles || stormy)) {
      const own = dice.fork(++submitted);
      if (cloud === 'aks' || own.chance(0.2)) await playClaim(stage, own, `claim${submitted}`);
      else {
        const kind = own.chance(0.5) ? 'JobSet' : (IN_TURN[others++ % IN_TURN.length] ?? 'JobSet');
        played[kind] = (played[kind] ?? 0) + 1;
        if (kind === 'JobSet') await playJobSet(stage, own, `set${submitted}`);
        else if (kind === 'Kueue') await playQueuedJobSet(stage, own, `queued${submitted}`);
        else await playWorkload(stage, own, kind, `${kind.toLowerCase()}${submitted}`);
      }
    }
  }

  const [faults] = await Promise.all([
    weather().finally(() => (stormy = false)),
    ...Array.from({ length: atOnce }, submitInTurn),
  ]);
  await sandbox.kube.delete(poolClasses, poolClass.metadata);
  say('the workloads are over');

  const { demands, allowances, stalls, oversized, protections, requests } = stage;
  const atRest = await settled(stage.stuck ? 10_000 : PATIENCE, async () => ({
    ...(await witness.testimony()),
    ...{
      ledger,
      limits,
      notice: NOTICE,
      demands,
      allowances,
      stalls,
      oversized,
      protections,
      requests,
      crashes: crew.crashes,
      isolation,
      bill: [],
    },
  }));
  const evidence = { ...atRest, bill: await bill.compare() };
  writeFileSync(join(logs, 'evidence.json'), JSON.stringify({ ...evidence, ledger: ledger.entries }));
  return {
    lifecycles: made,
    kills: crew.kills,
    demands: demands.length,
    longestWaitSeconds: Math.ceil(
      Math.max(0, ...demands.map(({ at, metAt = Date.now() }) => metAt - at)) / 1000,
    ),
    deletesInspected: evidence.deletions.length,
    deletesUnseen: witness.unseenDeletes,
    budgets: protections.length,
    workloads: played,
    faults,
    peaks: limits.map((limit) => describePeak(limit, ledger)),
    bill: describeBill(evidence),
    violations: check(evidence),
  };
}

/** The evidence once nothing is left to clean up, or when patience runs out. */
async function settled(patience: number, gather: () => Promise<Evidence>): Promise<Evidence> {
  const deadline = Date.now() + patience;
  for (;;) {
    const evidence = await gather();
    if (Date.now() > deadline || leaks(evidence).length === 0) return evidence;
    await sleep(1000);
  }
}
