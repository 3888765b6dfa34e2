// One run: users and faults for a while, then calm, and then what has to be true.
import type { JobSet } from '../../../domain/kubernetes.ts';
import { ownerKey, type WorkloadOwner } from '../../../domain/owner.ts';
import type { ChipLimit } from '../../../domain/settings/settings.ts';
import { contextOf } from '../planning/workloads.ts';
import { Clock, MINUTE, SECOND, Violation } from './clock.ts';
import { ACCELERATOR, chipsFor, ownerOf } from './cluster.ts';
import { World, type Sabotage } from './world.ts';

const FAULTS_LAST = 6 * MINUTE;
/** The slowest repair is a spec sent again after 15 minutes, and PARTIAL_CAPACITY_TIMEOUT may follow it. */
const SETTLES_WITHIN = 45 * MINUTE;
/** In minutes, and longer than any of the product's timers. */
const RESTS_FOR = 16;
/** In a minute. A pool that waits for chips renews its place every eight, and tells its owner. */
const MESSAGES_PER_WAITING_POD = 2;
/** More than starting every pool at once takes. */
const BUSIEST_MINUTE = 400;

export interface Script {
  env: Record<string, string>;
  play: (world: World) => Promise<void>;
}

export interface Options {
  sabotage?: Sabotage;
  /** Takes the place of the settings, the users and the faults that the seed would choose. */
  script?: Script;
  print?: (line: string) => void;
}

/** Rejects with a `Violation` when the protocol breaks a promise. */
export async function runScenario(seed: number, { sabotage, script, print }: Options = {}): Promise<void> {
  const clock = new Clock(Math.imul(seed, 0x2545f491), print);
  const { now } = Date;
  const { random } = Math;
  Date.now = () => clock.now;
  Math.random = clock.random;
  try {
    await play(clock, sabotage, script);
  } finally {
    Date.now = now;
    Math.random = random;
  }
}

async function play(clock: Clock, sabotage?: Sabotage, script?: Script): Promise<void> {
  const env = script?.env ?? {
    CHIP_LIMITS: [
      ...clock.pick([[], [12], [16], [24]]).map((chips) => `${ACCELERATOR}=${chips}`),
      ...clock.pick([[], [], [8], [12]]).map((chips) => `red/${ACCELERATOR}=${chips}`),
    ].join(),
    CONCURRENCY: clock.pick(['2', '90']),
    KEEP_WARM: clock.pick(['0', '0', '3m']),
    GCP_ZONE: undefined,
    GCP_ZONES: clock.pick(['us-east5-a', 'us-east5-a,us-east5-b']),
  };
  const world = new World(clock, contextOf(env).settings, sabotage);
  const { cluster } = world;
  clock.log(env);
  await (script?.play ?? playAtRandom)(world);
  await checkAtRest(world);

  // Chips that the ledger wrongly sets aside show only when somebody needs them.
  const cap = world.context.settings.capacity.limits.find(({ namespace }) => !namespace);
  const room = cap ? Math.floor((cap.chips - world.cloud.chipsUnder(cap)) / 4) : 0;
  if (room > 0) {
    cluster.submit({ kind: 'JobSet', namespace: 'blue', name: 'filler' }, '2x2', room);
    clock.log('user fills the room for', room);
    await checkAtRest(world);
  }

  // Those who waited now get their turn, and in the end nothing is left.
  for (const jobSet of cluster.live()) if (waitingPods(world, jobSet).length === 0) cluster.complete(jobSet);
  clock.log('those that ran are complete');
  await checkAtRest(world);
  for (const jobSet of cluster.jobSets.all()) cluster.delete(ownerOf(jobSet));
  clock.log('all are deleted');
  await checkAtRest(world);
  const running = [...world.owners.running(), ...world.pools.running()].map(([name]) => name);
  if (running.length > 0) throw new Violation('leak', `the workflows of ${running.join()} never end`);
}

async function playAtRandom(world: World): Promise<void> {
  const { clock } = world;
  const owners = ['a', 'b', 'c', 'd']
    .slice(0, clock.between(1, 4))
    .map((name): WorkloadOwner => ({ kind: 'JobSet', namespace: clock.pick(['red', 'blue']), name }));
  clock.faultRate = clock.pick([0, 0.03, 0.1, 0.2]);
  clock.log(owners, clock.faultRate);

  const sometimes = (times: number, action: () => void): void => {
    for (let count = 0; count < times; count++) clock.after(clock.between(0, FAULTS_LAST), action);
  };
  sometimes(owners.length * clock.between(1, 5), () => useJobSet(world, clock.pick(owners)));
  sometimes(clock.pick([0, 1, 3, 8]), () => loseState(world));
  sometimes(FAULTS_LAST / (20 * SECOND), () => world.backUpLedger());
  await clock.run(FAULTS_LAST);
  clock.faultRate = 0;
}

function useJobSet({ clock, cluster }: World, owner: WorkloadOwner): void {
  const jobSet = cluster.jobSets.get(ownerKey(owner));
  const isLive = jobSet && cluster.live().includes(jobSet);
  const choices = isLive ? ['submit', 'delete', 'restart', 'suspend', 'complete'] : ['submit'];
  const choice = clock.pick(jobSet?.spec.suspend ? ['submit', 'resume', 'resume'] : choices);
  const [topology, slices] = [clock.pick(['2x2', '2x2', '2x2', '2x4']), clock.between(1, 3)];
  clock.log('user', choice, owner.name, choice === 'submit' ? `${slices} of ${topology}` : '');
  if (!jobSet || choice === 'submit') cluster.submit(owner, topology, slices);
  else if (choice === 'delete') cluster.delete(owner);
  else if (choice === 'restart') cluster.restart(jobSet);
  else if (choice === 'complete') cluster.complete(jobSet);
  else cluster.suspend(jobSet, choice === 'suspend');
}

function loseState(world: World): void {
  const { clock } = world;
  const what = clock.pick(['owner', 'pool', 'pool', 'ledger', 'restore', 'restore', 'everything']);
  const [owners, pools] = [world.owners.running(), world.pools.running()];
  const some = what === 'owner' ? owners : what === 'pool' ? pools : [];
  const lost = what === 'everything' ? [...owners, ...pools] : some.length > 0 ? [clock.pick([...some])] : [];
  clock.log('lose', what, ...lost.map(([name]) => name));
  for (const [, run] of lost) run.ended = true;
  if (what !== 'owner' && what !== 'pool') world.loseLedger(what === 'restore');
}

const waitingPods = ({ cluster }: World, jobSet: JobSet) =>
  cluster.podsOf(jobSet).filter(({ spec }) => !spec.nodeName);

/** Waits for the desired state, which then has to last, with no cloud operation and next to no messages. */
async function checkAtRest(world: World): Promise<void> {
  const { clock, cluster, cloud } = world;
  const startedAt = clock.now;
  let before = { messages: world.messages, operations: cloud.operations };
  for (let rested = 1; rested <= RESTS_FOR; rested++) {
    const earlier = world.messages;
    await clock.run(MINUTE);
    if (world.messages - earlier > BUSIEST_MINUTE)
      throw new Violation('noise', `${world.messages - earlier} messages in a minute without faults`);
    const waiting = cluster.live().flatMap((jobSet) => waitingPods(world, jobSet)).length;
    const [sent, operations] = [world.messages - before.messages, cloud.operations - before.operations];
    const isNoisy = operations > 0 || sent > waiting * MESSAGES_PER_WAITING_POD * RESTS_FOR;
    const noise = `${sent} messages and ${operations} operations in ${rested} minutes, for ${waiting} waiting pods`;
    const violation = whyUndesired(world) ?? (isNoisy ? new Violation('noise', noise) : undefined);
    if (!violation) continue;
    // A pod that jumps the line onto another's new pool is one more fault, and nothing of ours can stop it.
    if (clock.now > Math.max(startedAt, cluster.takenAt) + SETTLES_WITHIN) {
      for (const [, { record }] of [...world.owners.running(), ...world.pools.running()]) clock.log(record);
      throw violation;
    }
    before = { messages: world.messages, operations: cloud.operations };
    rested = 0;
  }
}

function whyUndesired(world: World): Violation | undefined {
  const { cluster, cloud } = world;
  const unused = [...cloud.pools.keys()].filter((pool) => cluster.usersOf(pool).length === 0);
  if (unused.length > 0) return new Violation('leak', `no pod runs on ${unused.join()}`);
  const waiting = cluster.live().filter((jobSet) => waitingPods(world, jobSet).length > 0);
  const stuck = waiting.find((jobSet) => !isHeldByLimit(world, jobSet, waiting));
  return stuck && new Violation('stuck', `${stuck.metadata.name} fits the limits and does not run`);
}

/** It does not fit a limit, or it is in line behind one that will fit that limit only later. */
function isHeldByLimit(world: World, jobSet: JobSet, waiting: JobSet[]): boolean {
  const { cluster, cloud, context } = world;
  const limitsOn = (each: JobSet): ChipLimit[] =>
    context.settings.capacity.limits.filter(
      ({ namespace }) => !namespace || namespace === ownerOf(each).namespace,
    );
  const total = (pods: Parameters<typeof chipsFor>[0][]): number =>
    pods.reduce((sum, pod) => sum + chipsFor(pod), 0);
  const neverFits = (each: JobSet): boolean =>
    limitsOn(each).some(({ chips }) => total(cluster.podsOf(each)) > chips);
  const isShort = (each: JobSet, limit: ChipLimit): boolean =>
    limitsOn(each).includes(limit) && cloud.chipsUnder(limit) + total(waitingPods(world, each)) > limit.chips;
  return (
    neverFits(jobSet) ||
    limitsOn(jobSet).some((limit) => waiting.some((each) => !neverFits(each) && isShort(each, limit)))
  );
}
