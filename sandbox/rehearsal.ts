// Faults on command, so that people can rehearse. `poolwright sandbox FAULT` sends one to a running sandbox.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf } from '../domain/errors.ts';
import { ownershipLabels } from '../domain/ownership.ts';
import { readClusterUid } from '../kubernetes/cluster-uid.ts';
import { print } from '../starters/commands/output.ts';
import type { SimulatedPool } from './cloud/index.ts';
import type { ApiProxy } from './control-plane/proxy.ts';
import { close, listen, LOOPBACK } from './ports.ts';
import type { Sandbox } from './sandbox.ts';

const FaultRequest = z.object({
  fault: z.enum(['stockout', 'quota', 'preempt', 'break', 'error', 'stall', 'leak', 'outage', 'mend']),
  target: z.string().default(''),
  zone: z.string().optional(),
  how: z.enum(['not-ready', 'missing', 'chips']).optional(),
  on: z.enum(['create', 'delete', 'get', 'list']).optional(),
});
export type FaultRequest = z.input<typeof FaultRequest>;

const NOTICE = 15_000;
const BACK_AFTER = 60_000;
const HOUR = 3_600_000;

export interface Rehearsed {
  sandbox: Sandbox;
  /** What its workers reach the API server through. */
  proxy: ApiProxy;
  startWorker: () => Promise<unknown>;
}

class Rehearsal {
  private readonly cures: (() => unknown)[] = [];
  private leaks = 0;

  constructor(private readonly parts: Rehearsed) {}

  /** Resolves to what it has done. */
  async cause({ fault, target, zone, how, on }: z.output<typeof FaultRequest>): Promise<string> {
    const { cures } = this;
    const { cloud } = this.parts.sandbox;
    switch (fault) {
      case 'stockout':
        if (zone && !cloud.zones.includes(zone)) throw new Error(`Its zones are ${cloud.zones.join(', ')}`);
        cures.push(cloud.capacity.setStock({ nodes: 0, zone }));
        return `There are no machines left in ${zone ?? 'any zone'}.`;
      case 'quota':
        cures.push(
          ...(['region', 'spot'] as const).map((kind) => cloud.capacity.setQuota({ kind, nodes: 0 })),
        );
        return 'The quota is used up.';
      case 'preempt':
        if (this.poolWith(target).capacityType !== 'spot') throw new Error(`${target} is not spot`);
        await cloud.preempt(target, {
          noticeMs: NOTICE,
          ...(cloud.provider === 'gke' && { recoverAfterMs: BACK_AFTER }),
        });
        return `${target} is under notice, and goes in ${NOTICE / 1000} s.`;
      case 'break': {
        const { nodes, name } = this.poolWith(target);
        const host = name === target ? nodes.at(-1) : target;
        if (!host) throw new Error(`Pool ${name} has no host that is up`);
        cures.push(await cloud.breakHost(host, how));
        return `Host ${host} is broken.`;
      }
      case 'error':
        if (!/^[45]\d\d$/.test(target))
          throw new Error(`The status is "${target}"; it must be from 400 to 599`);
        cures.push(cloud.faults.error({ status: Number(target), verb: on }).lift);
        return `The cloud answers ${on ? `each ${on}` : 'every call'} with ${target}.`;
      case 'stall':
        cures.push(...(['create', 'delete'] as const).map((verb) => cloud.faults.hold({ verb }).lift));
        return 'Creates and deletes that start from now on do not end.';
      case 'leak':
        return `Pool ${await this.leak()} has no owner.`;
      case 'outage':
        cures.push(await this.takeAway(target));
        return `The outage has begun: ${target}.`;
      case 'mend':
        for (const cure of cures.splice(0).reverse()) await cure();
        return 'Every fault has ended.';
    }
  }

  private poolWith(name: string): SimulatedPool {
    const pools = this.parts.sandbox.cloud.pools();
    const pool = pools.find((each) => each.name === name || each.nodes.includes(name));
    if (pool) return pool;
    throw new Error(
      `There is no pool or Node ${name}. The pools are: ${pools.map((each) => each.name).join(', ') || 'none'}`,
    );
  }

  private async leak(): Promise<string> {
    const { cloud, kube } = this.parts.sandbox;
    const name = `leak${++this.leaks}`;
    const stamp = { clusterUid: await readClusterUid(kube), now: Date.now() - HOUR };
    await cloud.seed({ name, labels: ownershipLabels({ kind: 'NodeClaim', name }, stamp) });
    return name;
  }

  private async takeAway(part: string): Promise<() => unknown> {
    const { sandbox, proxy, startWorker } = this.parts;
    if (part === 'temporal') {
      await sandbox.stopTemporal();
      return () => sandbox.startTemporal();
    }
    if (part === 'worker') {
      const running = sandbox.workers.filter((worker) => worker.running);
      await Promise.all(running.map((worker) => worker.kill()));
      return () => Promise.all(running.map(startWorker));
    }
    const lift = proxy.fail({ match: ({ watch }) => watch });
    proxy.cutWatches();
    return lift;
  }
}

/** The URL goes in `SANDBOX_URL`. */
export async function serveFaults(parts: Rehearsed): Promise<{ url: string; stop: () => Promise<void> }> {
  const rehearsal = new Rehearsal(parts);
  const server = createServer((request, response) => {
    void json(request)
      .then((body) => rehearsal.cause(FaultRequest.parse(body)))
      .then(
        (done) => response.end(done),
        (error: unknown) => response.writeHead(400).end(messageOf(error)),
      );
  });
  return { url: `http://${LOOPBACK}:${await listen(server)}`, stop: () => close(server) };
}

export async function causeFault(request: FaultRequest): Promise<void> {
  const url = process.env.SANDBOX_URL;
  if (!url) throw new Error('SANDBOX_URL is not set. Start `poolwright sandbox`, and source its env file.');
  const response = await fetch(url, { method: 'POST', body: JSON.stringify(request) }).catch(() => {
    throw new Error(`No sandbox answers at ${url}. Source the env file of the one that is running.`);
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  print(text);
}
