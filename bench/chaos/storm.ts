import { setTimeout as sleep } from 'node:timers/promises';
import { MISHAPS, OUTAGES, type Fault, type Target } from './faults.ts';
import { hostileTenantsOn, type HostileTenant } from './hostile.ts';
import { INCIDENTS } from './incidents.ts';

const LIFECYCLES_PER_OUTAGE = 50;
const LIFECYCLES_PER_MISHAP = 5;
const LIFECYCLES_PER_HOSTILE_TENANT = 40;
const LIFECYCLES_PER_INCIDENT = 20;
/** However stuck the product is, the storm ends: it never waits longer than this for each pool it expects. */
const SLOWEST_LIFECYCLE = 2500;

export interface StormPlan extends Target {
  lifecycles: number;
  kills: number;
  /** How many pools have been made so far. */
  made: () => number;
  say: (line: string) => void;
}

/** Spreads the kills, the hostile tenants and every kind of fault over the run, and resolves to how often each struck. */
export async function storm(plan: StormPlan): Promise<Record<string, number>> {
  const { stage, crew, lifecycles, kills, made, say } = plan;
  const struck: Record<string, number> = {};
  const startedAt = Date.now();

  /** Paced by pools made, so that a slow machine meets the same density of faults as a fast one. */
  async function untilDue(index: number, count: number): Promise<void> {
    const pools = (lifecycles * (index + 1)) / (count + 1);
    while (made() < pools && Date.now() < startedAt + pools * SLOWEST_LIFECYCLE) await sleep(100);
  }

  async function strike(name: string, fault: Fault, index: number): Promise<void> {
    const dice = plan.dice.fork(`${name} ${index}`);
    await dice.wait(0, 1000);
    say(`fault begins: ${name}`);
    if ((await fault({ ...plan, dice })) !== false) struck[name] = (struck[name] ?? 0) + 1;
    say(`fault ends: ${name}`);
  }

  async function deal(faults: Record<string, Fault>, spacing: number, overlap: boolean): Promise<void> {
    const deck = Object.entries(faults);
    const hand = plan.dice.fork(spacing).deal(deck, Math.max(deck.length, Math.round(lifecycles / spacing)));
    const underWay: Promise<void>[] = [];
    for (const [index, [name, fault]] of hand.entries()) {
      await untilDue(index, hand.length);
      if (stage.stuck) break;
      underWay.push(strike(name, fault, index));
      if (!overlap) await underWay.at(-1);
    }
    await Promise.all(underWay);
  }

  async function killWorkers(): Promise<void> {
    const dice = plan.dice.fork('kills');
    for (let round = 0; crew.kills < kills && crew.running.length > 0; round++) {
      await untilDue(crew.kills, kills);
      const count = round % 4 === 1 && crew.kills + 1 < kills ? 2 : 1;
      const name = count === 1 ? 'one worker killed' : 'both workers killed';
      await strike(name, () => crew.kill(dice.deal(crew.running, count)), round);
    }
  }

  let tenants = 0;
  const asFaults = (plays: Record<string, HostileTenant>, prefix: string): Record<string, Fault> =>
    Object.fromEntries(
      Object.entries(plays).map(([name, play]): [string, Fault] => [
        name,
        ({ dice }) => play(stage, dice, `${prefix}${++tenants}`),
      ]),
    );
  const { provider } = plan.sandbox.cloud;

  await Promise.all([
    // A tenant's patience runs from the calm, so the calm cannot wait for it.
    deal(asFaults(hostileTenantsOn(provider), 'hostile'), LIFECYCLES_PER_HOSTILE_TENANT, false),
    provider === 'gke' && deal(asFaults(INCIDENTS, 'patient'), LIFECYCLES_PER_INCIDENT, true),
    Promise.all([
      killWorkers(),
      deal(OUTAGES, LIFECYCLES_PER_OUTAGE, false),
      deal(MISHAPS, LIFECYCLES_PER_MISHAP, true),
    ]).then(() => {
      stage.calmSince = Date.now();
      say('the faults are over');
    }),
  ]);
  return struck;
}
