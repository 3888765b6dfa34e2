import { setTimeout as sleep } from 'node:timers/promises';
import { nodes } from '../../kubernetes/resources.ts';
import { isTainted, signOn } from '../../domain/interruptions/notice.ts';
import { eventually } from '../../sandbox/wait.ts';
import { under, type Figure } from '../figure.ts';
import { median, PATIENT, times, withRig } from '../rig.ts';

const [ALONE, TOGETHER, CREATES] = [20, 100, 64];

/** Spot notices on one-host pools, while the worker waits on 64 creates. */
export const notices = (): Promise<Figure[]> =>
  withRig(async (rig) => {
    const { cloud } = rig.sandbox;
    await rig.warmWorker();
    const names = times(ALONE + TOGETHER, (index) => `spot-${index}`);
    await cloud.seed(...names.map((name) => ({ name, capacityType: 'spot' as const, nodeCount: 1 })));
    cloud.faults.hold();
    await rig.submit([{ name: 'big', slices: CREATES }]);
    await eventually(() => cloud.pools(/^big-/).length === CREATES, PATIENT);
    await sleep(5000);

    const noticed = await rig.firstSeen(nodes, (node) => signOn(node) !== undefined);
    const tainted = await rig.firstSeen(nodes, isTainted);
    async function timeToTaint(pools: string[]): Promise<number> {
      const hosts = pools.flatMap((name) => cloud.pool(name)?.nodes ?? []);
      await Promise.all(pools.map((name) => cloud.preempt(name, { noticeMs: 600_000 })));
      await eventually(() => hosts.every((host) => tainted.has(host)), PATIENT);
      return (
        Math.max(...hosts.map((host) => tainted.get(host) ?? NaN)) -
        Math.min(...hosts.map((host) => noticed.get(host) ?? NaN))
      );
    }

    const singles: number[] = [];
    for (const name of names.slice(0, ALONE)) {
      singles.push(await timeToTaint([name]));
      await sleep(500);
    }
    return [
      under('Notice to taint, one Node, median', median(singles), 50, 'ms'),
      under(
        'Notice to taint, the last of 100 at once',
        (await timeToTaint(names.slice(ALONE))) / 1000,
        5,
        's',
      ),
    ];
  });
