// A pool is degraded when a host is missing, is not Ready, or offers fewer chips than it should.
import { conditionOf, isTrue, type Node } from '../kubernetes.ts';
import { nameSome } from '../list.ts';
import { GPU_RESOURCE, TPU_RESOURCE } from '../planning/keys.ts';
import type { CloudPool } from '../pool.ts';
import { parseQuantity } from '../quantity.ts';
import type { Settings } from '../settings/settings.ts';
import { earliest, nextLook, timeOf } from '../time.ts';
import type { PoolFacts } from './deletion.ts';
import type { Health, PoolRecord } from './state.ts';
import { eventOn, type Effect } from './step.ts';

const LOOK_AT_LEAST_AFTER = 2000;
/** Rare, since a whole cluster's pools can be degraded at once. */
export const LOOK_AT_MOST_AFTER = 10 * 60_000;

/** A young pool is not woken by each Node that joins it, and so looks for itself while one is missing. */
export const isYoung = (createdAt: number | undefined, at: number, { pools }: Settings): boolean =>
  createdAt !== undefined && at < createdAt + pools.unusedTimeout;

/** Hosts' names differ in their last few characters, and the rest would be most of a large pool's history. */
function packNames(names: string[]): Health['hosts'] {
  const [first = '', last = first] = [names[0], names.at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return { prefix: first.slice(0, length), endings: names.map((name) => name.slice(length)).join() };
}

const namesIn = (hosts: Health['hosts']): string[] =>
  hosts?.endings.split(',').map((ending) => hosts.prefix + ending) ?? [];

const nameOf = ({ metadata }: Node): string => metadata.name;

/** What is wrong with each of a pool's Nodes. GPUs that no host lists may be offered in another way. */
export function faultsOf({ accelerator }: Pick<CloudPool, 'accelerator'>, nodes: Node[]): Map<Node, string> {
  const resource = accelerator?.kind === 'tpu' ? TPU_RESOURCE : GPU_RESOURCE;
  const isListed = resource === TPU_RESOURCE || nodes.some(({ status }) => status?.allocatable?.[resource]);
  const faults = new Map<Node, string>();
  for (const node of nodes) {
    const { allocatable } = node.status ?? {};
    const chips = allocatable && isListed ? (parseQuantity(allocatable[resource] ?? 0) ?? 0) : Infinity;
    if (!isTrue(node, 'Ready')) faults.set(node, `${nameOf(node)} is not Ready`);
    else if (accelerator && chips < accelerator.perNode)
      faults.set(node, `${nameOf(node)} offers ${chips} of ${accelerator.perNode} chips`);
  }
  return faults;
}

/** From the call until the read that follows its end. */
const isBeingDeleted = ({ state, read }: PoolRecord): boolean =>
  state.phase === 'Deleting' && (state.operation !== undefined || read === 'due');

/** Whether its hosts are expected to be up. */
function isInService({ state }: PoolRecord, { existing: { pool, createFailed }, owner }: PoolFacts): boolean {
  const isChanging = state.phase === 'Creating' || pool.state === 'provisioning' || pool.state === 'stopping';
  return !isChanging && !createFailed && owner.state !== 'leaving' && owner.state !== 'drained';
}

/** The pool's health now, and when to look at it again. New hosts get POOL_UNUSED_TIMEOUT to come up. */
export function healthOf(record: PoolRecord, facts: PoolFacts): { health: Health; lookAt?: number } {
  const { existing, nodes, occupants, ownership, settings, now } = facts;
  const { pool } = existing;
  const { hosts, degraded } = record.health ?? {};
  if (isBeingDeleted(record)) return { health: { hosts, degraded } };

  const known = new Set(namesIn(hosts));
  const present = new Set(nodes.map(nameOf));
  // The autoscaler adds and removes a flex-start pool's hosts.
  const size = pool.flexStart ? nodes.length : known.size || pool.nodeCount;
  const faults = faultsOf(pool, nodes);
  if (faults.size === 0 && nodes.length >= size) {
    const isExact = nodes.length === size;
    return { health: { hosts: isExact ? (size > 0 ? packNames([...present].sort()) : undefined) : hosts } };
  }

  // Only here, since its hosts can be up, and one of them lost again, before its create is seen to end.
  if (!isInService(record, facts)) return { health: { hosts } };

  const inUse = new Set(occupants.map(({ pod }) => pod.spec.nodeName));
  const upBy = (since = 0): number => (degraded ? 0 : since + settings.pools.unusedTimeout);
  const dueAt = (node: Node): number =>
    known.has(nameOf(node)) || inUse.has(nameOf(node)) || conditionOf(node, 'Ready')?.status === 'Unknown'
      ? 0
      : upBy(timeOf(node.metadata.creationTimestamp));
  const findings = [...faults].map(([node, fault]) => ({ fault, at: dueAt(node) }));
  if (nodes.length < size) {
    const lost = [...known].filter((name) => !present.has(name));
    const at = hosts ? 0 : upBy(record.attempts.at(-1)?.at ?? ownership.createdAt);
    const unnamed = `${size - nodes.length} of its ${size} hosts ${size - nodes.length > 1 ? 'are' : 'is'} missing`;
    const missing = lost.length > 0 ? lost.map((name) => `${name} is missing`) : [unnamed];
    findings.push(...missing.map((fault) => ({ fault, at })));
  }

  const due = findings.flatMap(({ fault, at }) => (at <= now ? fault : []));
  if (due.length === 0) return { health: { hosts }, lookAt: earliest(findings.map(({ at }) => at)) };
  const since = degraded?.since ?? now;
  return {
    health: { hosts, degraded: { since, problem: nameSome(due) } },
    lookAt: isYoung(ownership.createdAt, now, settings)
      ? nextLook(since, now, LOOK_AT_LEAST_AFTER)
      : now + LOOK_AT_MOST_AFTER,
  };
}

/** For its owner, and for any other workload that runs on it. */
export function healthEvents(before: PoolRecord, record: PoolRecord, facts: PoolFacts): Effect[] {
  const [was, is] = [before, record].map(({ health }) => health?.degraded?.problem);
  if (was === is || !isInService(record, facts)) return [];
  const guests = facts.occupants.flatMap(({ workload }) => workload?.object ?? []);
  const eventsOn = [...new Map([...record.eventsOn, ...guests].map((each) => [each.uid, each])).values()];
  return [
    is
      ? eventOn({ ...record, eventsOn }, 'NodePoolDegraded', `It is degraded: ${is}.`)
      : eventOn({ ...record, eventsOn }, 'NodePoolRecovered', 'All its hosts are Ready again.'),
  ];
}
