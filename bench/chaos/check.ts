// The invariants. Labels are spelled out here, so that a mistake in `domain/` cannot hide itself.
import { groupBy } from '../../domain/list.ts';
import type { Life } from '../../sandbox/cloud/index.ts';
import type { Deletion, Evidence, Limit, Occupant, PodRecord, Protection } from './evidence.ts';
import { PARTIAL_TIMEOUT } from './setting.ts';

const NAMESPACE = 'google.com/tpu-provisioner-jobset-namespace';
const JOBSET = 'google.com/tpu-provisioner-jobset-name';
const JOB = 'google.com/tpu-provisioner-parent-name';
const WORKLOAD_NAMESPACE = 'poolwright.dev/workload-namespace';
const WORKLOAD = 'poolwright.dev/workload-name';
const OUR_TAINT = /^(poolwright\.dev|karpenter\.sh)\//;
const LEGAL_NAME = /^[a-z][-a-z0-9]*$/;
const STANDING_WORKFLOWS = ['capacity', 'collectGarbage'];

/** What Kubernetes' rounding can take off a time. */
const ROUNDING = 1000;
/** A leftover that was told to stop this close to a delete may have been told after the last read. */
const READ_TO_DELETE = 2000;
/** From the read that finds a Job waiting to its create call, with retries and a dead worker between. */
const DECISION_TO_CREATE = 15_000;
/** How long one failed create keeps others from trying its offering, with room to spare. */
const SCARCITY_LASTS = 15_000;

/** How long after a pause was saved a call may still arrive: on a lease from before it, or on a last read. */
const PAUSE_HOLDS_AFTER = { accepted: 11_000, deleteAccepted: 3000 };

/** With fewer pools, one that a worker was killed over is more than a hundredth of the whole. */
const POOLS_TO_BILL = 50;

const INVARIANTS = {
  duplicate: duplicates,
  leak: leaks,
  foreign: foreignWrites,
  badInput: createsOnBadInput,
  inUse: deletesInUse,
  evicted: needlessEvictions,
  paused: callsWhilePaused,
  budget: overriddenBudgets,
  starved: unmetDemands,
  stalled: ({ stalls }: Evidence): string[] => stalls.map((step) => `waited in vain for ${step}`),
  limit: exceededLimits,
  intruder: intruders,
  usage: wrongBill,
  crash: ({ crashes }: Evidence): string[] => crashes,
};

export interface Violation {
  kind: keyof typeof INVARIANTS;
  detail: string;
}

export const check = (evidence: Evidence): Violation[] =>
  Object.entries(INVARIANTS).flatMap(([kind, find]) =>
    find(evidence).map((detail) => ({ kind: kind as Violation['kind'], detail })),
  );

const time = (at: number): string => new Date(at).toISOString().slice(11, 23);

const namespaceOf = ({ labels }: Life): string | undefined => labels[NAMESPACE] ?? labels[WORKLOAD_NAMESPACE];

const labelled = (life: Life, key: string): string | undefined =>
  life.labels[key] && `${namespaceOf(life) ?? ''}/${life.labels[key]}`;

const madeFor = (life: Life): string | undefined => labelled(life, JOB) ?? labelled(life, WORKLOAD);

const madeByUs = ({ ledger }: Evidence): Life[] =>
  ledger.lives().filter(({ createdBy }) => createdBy === 'api');

/**
 * A JobSet's Job may have one pool, and another kind of workload its allowance. A pool that is taken does not
 * count: the latest pod to land there was another's.
 */
function duplicates(evidence: Evidence): string[] {
  const isTaken = (life: Life, at: number): boolean => {
    const landed = evidence.pods.filter(
      ({ pool, boundAt = Infinity }) =>
        pool === life.name && boundAt + ROUNDING > life.acceptedAt && boundAt <= at,
    );
    // One that landed while the create call was on its way does not undo the reason for that call.
    const settled = landed
      .map(({ boundAt = 0 }) => boundAt)
      .filter((bound) => bound < at - DECISION_TO_CREATE);
    const since = Math.max(0, ...settled);
    return landed.some(({ job, boundAt = 0 }) => boundAt >= since && job !== madeFor(life));
  };

  return madeByUs(evidence).flatMap((life, index, lives) => {
    const job = madeFor(life);
    const { name, acceptedAt } = life;
    const idle = lives
      .slice(0, index)
      .filter((other) => job && madeFor(other) === job)
      .filter((other) => (other.deleteAcceptedAt ?? Infinity) > acceptedAt && !isTaken(other, acceptedAt));
    return [
      ...idle
        .slice((evidence.allowances[job ?? ''] ?? 1) - 1)
        .map(
          (other) =>
            `${name} was made at ${time(acceptedAt)} while ${other.name} stood free for ${job ?? ''}`,
        ),
      ...life.updatedAt.map((at) => `${name} was created again, in place, at ${time(at)}`),
    ];
  });
}

export function leaks(evidence: Evidence): string[] {
  const { nodes, finalizers, workflows } = evidence.remains;
  const standing = evidence.ledger.lives().filter(({ goneAt }) => goneAt === undefined);
  return [
    ...standing.filter(({ createdBy }) => createdBy === 'api').map(({ name }) => `pool ${name}`),
    ...nodes
      .filter(({ pool }) => !standing.some(({ name }) => name === pool))
      .map(({ name }) => `Node ${name}`),
    ...nodes.flatMap(({ name, taints }) =>
      taints.filter((key) => OUR_TAINT.test(key)).map((key) => `taint ${key} on Node ${name}`),
    ),
    ...finalizers.map(({ object, finalizer }) => `finalizer ${finalizer} on ${object}`),
    ...workflows
      .filter(({ type }) => !STANDING_WORKFLOWS.includes(type))
      .map(
        ({ id, status }) => `workflow ${id}${status ? `, with the status ${JSON.stringify(status)}` : ''}`,
      ),
  ];
}

/** Asking is enough, even if a fault got in the way of the call. */
function foreignWrites({ ledger }: Evidence): string[] {
  return ledger
    .lives()
    .filter(({ createdBy }) => createdBy === 'seed')
    .flatMap(({ name }) => ledger.calls({ pool: name, verb: ['delete', 'update'] }))
    .map(({ verb, pool = '', at }) => `${verb} of ${pool} at ${time(at)}`);
}

function createsOnBadInput(evidence: Evidence): string[] {
  return [
    ...evidence.ledger
      .calls({ verb: 'create', pool: (name) => !LEGAL_NAME.test(name) })
      .map(({ pool = '', at }) => `a pool named ${JSON.stringify(pool)} was asked for at ${time(at)}`),
    ...madeByUs(evidence)
      .filter((life) => evidence.oversized.includes(labelled(life, JOBSET) ?? ''))
      .map(({ name }) => `${name} was made for a JobSet that is past a limit`),
  ];
}

function deletesInUse(evidence: Evidence): string[] {
  return evidence.deletions.flatMap((deletion) => {
    const life = evidence.ledger.lives(deletion.pool).findLast(({ acceptedAt }) => acceptedAt <= deletion.at);
    if (!life) return [];
    const owner = labelled(life, JOBSET) ?? labelled(life, WORKLOAD);
    const keeper = deletion.follows ?? owner;
    const mayEvict = keeper !== undefined && isExcepted(evidence, deletion, life, keeper);

    const holds = ({ workload, leftover, graceEndsAt, removedBy = Infinity }: Occupant): boolean => {
      if (mayEvict && workload === keeper) return false;
      if (graceEndsAt !== undefined && graceEndsAt <= deletion.at) return false;
      const ownLeftover = leftover && (workload === keeper || workload === owner);
      return !ownLeftover || removedBy + READ_TO_DELETE < deletion.at;
    };
    return deletion.occupants
      .filter(holds)
      .map(({ name }) => `${deletion.pool} was deleted at ${time(deletion.at)} under pod ${name}`);
  });
}

/** The two reasons that override a keeper's own pods: an interruption, and having only some of its slices. */
function isExcepted(
  { ledger, pods, limits }: Evidence,
  { at }: Deletion,
  life: Life,
  keeper: string,
): boolean {
  const setbacks = ledger.entries
    .filter((entry) => entry.type !== 'call')
    .filter(({ type }) => type === 'failed' || type === 'preempted')
    .filter((setback) => setback.at <= at && setback.life.machineType === life.machineType);
  if (setbacks.some((setback) => setback.type === 'preempted' && setback.life === life)) return true;

  const own = pods.filter(({ workload, createdAt }) => workload === keeper && createdAt <= at);
  const jobs = [...groupBy(own, ({ job }) => job).values()];
  const wentShort = own.some(({ createdAt, boundAt = at }) =>
    setbacks.some((setback) => setback.at > createdAt - SCARCITY_LASTS && setback.at < boundAt + ROUNDING),
  );
  // A limit leaves no mark in the ledger, only a Job that has waited out the timeout.
  const heldBack = limits.length > 0 && jobs.some((ofJob) => waitOf(ofJob, at) >= PARTIAL_TIMEOUT);
  const whole = jobs.every((ofJob) => ofJob.some((pod) => isPlaced(pod, ledger, at)));
  return (wentShort || heldBack) && jobs.length > 1 && !whole;
}

const waitOf = (pods: PodRecord[], at: number): number =>
  pods
    .map(
      ({ createdAt, boundAt = at, removedBy = at }) =>
        Math.min(boundAt + ROUNDING, removedBy, at) - createdAt,
    )
    .reduce((sum, wait) => sum + wait, 0);

/** Bound before the last read, and neither leaving nor on a machine that was taken away. */
function isPlaced(pod: PodRecord, { entries }: Evidence['ledger'], at: number): boolean {
  const { pool, boundAt = at, removedBy = Infinity } = pod;
  const lost = entries.some(
    (entry) =>
      entry.pool === pool &&
      entry.at <= at &&
      (entry.type === 'preempted' || (entry.type === 'deleteAccepted' && entry.life.deletedBy === 'hand')) &&
      (entry.life.goneAt ?? Infinity) >= boundAt,
  );
  return !lost && boundAt + ROUNDING + READ_TO_DELETE < at && removedBy > at + ROUNDING;
}

/** A request can be taken up by the next pool of that name, if it comes late. */
const isRequested = ({ requests }: Evidence, { name, acceptedAt }: Life, by: number): boolean =>
  requests.some(({ pool, at }) => pool === name && at <= by && at > acceptedAt - DECISION_TO_CREATE);

/** A claim's pods are evicted by its drain, which budgets judge. */
function needlessEvictions(evidence: Evidence): string[] {
  const { ledger, pods } = evidence;
  const harmed = new Set(
    ledger.entries.flatMap((entry) =>
      entry.type === 'broken' || entry.type === 'preempted' ? entry.life : [],
    ),
  );
  return pods.flatMap(({ name, pool, evicted, boundAt = 0, removedBy = Infinity }) => {
    const life =
      evicted && pool && ledger.lives(pool).findLast(({ acceptedAt }) => acceptedAt < boundAt + ROUNDING);
    return life && namespaceOf(life) && !harmed.has(life) && !isRequested(evidence, life, removedBy)
      ? `pod ${name} was evicted from ${life.name}, whose hosts were sound`
      : [];
  });
}

function callsWhilePaused(evidence: Evidence): string[] {
  return evidence.ledger.entries.flatMap((entry) => {
    if (entry.type !== 'accepted' && entry.type !== 'deleteAccepted') return [];
    const { type, at, life } = entry;
    const isDelete = type === 'deleteAccepted';
    if (
      life.createdBy !== 'api' ||
      (isDelete && (life.deletedBy !== 'api' || isRequested(evidence, life, at)))
    )
      return [];
    const isPaused = evidence.pauses.some(
      ({ accelerator = life.accelerator, zone = life.zone, deletes = false, from, until }) =>
        accelerator === life.accelerator &&
        zone === life.zone &&
        (deletes || !isDelete) &&
        at > from + PAUSE_HOLDS_AFTER[type] &&
        at < until,
    );
    return isPaused ? `${life.name} was ${isDelete ? 'deleted' : 'made'} at ${time(at)}, during a pause` : [];
  });
}

function overriddenBudgets({ protections, pods, ledger, claimsDeletedAt, notice }: Evidence): string[] {
  /** When the pod may go regardless: its machine is lost, or its grace period has to start. */
  const endOf = ({ pool, until = Infinity, grace, drainLimit = Infinity }: Protection): number => {
    const noticed = ledger.entries.find((entry) => entry.type === 'preempted' && entry.pool === pool)?.at;
    const lost = ledger.lives(pool).findLast(({ deletedBy }) => deletedBy === 'hand')?.deleteAcceptedAt;
    const deadline = Math.min(
      (claimsDeletedAt[pool] ?? Infinity) + drainLimit,
      (noticed ?? Infinity) - ROUNDING + notice,
    );
    return Math.min(until, lost ?? Infinity, deadline - grace);
  };
  return protections.flatMap((protection) => {
    const removedBy = pods.find(({ name }) => name === protection.pod)?.removedBy ?? Infinity;
    return removedBy > protection.from + ROUNDING && removedBy < endOf(protection)
      ? [
          `pod ${protection.pod} was removed by ${time(removedBy)}, against its budget and before any deadline`,
        ]
      : [];
  });
}

function unmetDemands({ demands }: Evidence): string[] {
  return demands
    .filter(({ metAt }) => metAt === undefined)
    .map(({ workload, at }) => `${workload} waited from ${time(at)} and never ran`);
}

/** Names the pools of the first moment over a limit, since the logs of a run may be gone. */
function exceededLimits({ ledger, limits, pods }: Evidence): string[] {
  return limits.flatMap((limit) => {
    const counts = countsUnder(limit);
    if (ledger.peakChips(counts) <= limit.chips) return [];
    const lives = ledger.lives().filter(counts);
    // A pool is charged to the namespace whose pods land on it.
    const takenAt = (life: Life): number =>
      Math.min(
        ...landedOn(life, pods).flatMap((pod) => (limit.namespace && !isIn(pod, life) ? pod.boundAt : [])),
      );
    const chargedUntil = new Map(lives.map((life) => [life, takenAt(life)]));
    const isOverBy = (at: number): boolean =>
      ledger.peakChips((life) => life.acceptedAt <= at && (chargedUntil.get(life) ?? 0) > at) > limit.chips;
    const at = lives.map(({ acceptedAt }) => acceptedAt).find(isOverBy);
    if (at === undefined) return [];
    const standing = lives
      .filter(({ acceptedAt, goneAt = Infinity }) => acceptedAt <= at && goneAt >= at)
      .map(({ name, acceptedAt }) => `${name} from ${time(acceptedAt)}`);
    return `${describePeak(limit, ledger)}: ${standing.join(', ')}`;
  });
}

const landedOn = (
  { name, acceptedAt, goneAt = Infinity }: Life,
  pods: PodRecord[],
): (PodRecord & { boundAt: number })[] =>
  pods.flatMap(({ boundAt = -Infinity, ...pod }) =>
    pod.pool === name && boundAt + ROUNDING > acceptedAt && boundAt < goneAt ? { ...pod, boundAt } : [],
  );

const isIn = ({ name }: PodRecord, life: Life): boolean => name.startsWith(`${namespaceOf(life) ?? ''}/`);

/** Under `workload` a pool may pass on if it is kept warm, from a request to its job, and among bare pods. */
function intruders(evidence: Evidence): string[] {
  const { isolation, pods } = evidence;
  return madeByUs(evidence).flatMap((life) => {
    const owner = labelled(life, JOBSET) ?? labelled(life, WORKLOAD);
    if (isolation === 'none' || !owner) return [];
    const isMeant = ({ name, workload = '' }: PodRecord): boolean =>
      isolation === 'namespace' ||
      workload === owner ||
      'poolwright.dev/keep-warm' in life.labels ||
      owner.startsWith(`${workload.replace('/', '/jobset-')}-`) ||
      (life.labels['poolwright.dev/workload-kind'] === 'pod' && workload === name);
    return landedOn(life, pods)
      .filter((pod) => !isIn(pod, life) || !isMeant(pod))
      .map(({ name }) => `pod ${name} ran on ${life.name}, which was made for ${owner}`);
  });
}

function errorOf({ bill }: Evidence): number {
  const total = (side: 'billed' | 'reported'): number => bill.reduce((sum, pool) => sum + pool[side], 0);
  return total('reported') / total('billed') - 1;
}

export const describeBill = (evidence: Evidence): string =>
  evidence.bill.some(({ billed }) => billed > 0)
    ? `Over ${evidence.bill.length} pools, usage differs from the ledger by ${(100 * errorOf(evidence)).toFixed(2)}%.`
    : 'No pool lived wholly between two losses of the database, so usage was not compared.';

function wrongBill(evidence: Evidence): string[] {
  return evidence.bill.length >= POOLS_TO_BILL && Math.abs(errorOf(evidence)) > 0.01
    ? [describeBill(evidence)]
    : [];
}

export const describePeak = (limit: Limit, ledger: Evidence['ledger']): string =>
  `${limit.namespace ?? 'the cluster'} held ${ledger.peakChips(countsUnder(limit))} of ${limit.chips} ${limit.accelerator} chips`;

const countsUnder =
  ({ accelerator, machineType, namespace }: Limit) =>
  (life: Life): boolean =>
    life.createdBy === 'api' &&
    (life.accelerator === accelerator || life.machineType === machineType) &&
    (namespace === undefined || namespaceOf(life) === namespace);
