import pLimit from 'p-limit';
import type { Kube } from '../../kubernetes/client.ts';
import { nodes, pods } from '../../kubernetes/resources.ts';
import { isKubeError } from '../../kubernetes/transport.ts';
import { hasExited, isTrue } from '../../domain/kubernetes.ts';
import type { Condition, Node, Taint } from '../../domain/kubernetes.ts';
import type { Machine, Notice } from './model.ts';
import type { Timers } from './timers.ts';

/** Annotation, set to `down` on a Node that has outlived its machine. No kubelet runs there. */
export const MACHINE = 'sandbox.poolwright.dev/machine';

const WRITES_AT_ONCE = 16;
const RETRY_MS = 250;
const NOT_READY_TAINT = 'node.kubernetes.io/not-ready';

const READY: Condition = { type: 'Ready', status: 'True', reason: 'KubeletReady' };
const SILENT: Condition = {
  type: 'Ready',
  status: 'Unknown',
  reason: 'NodeStatusUnknown',
  message: 'Kubelet stopped posting node status.',
};

/** Shows machines in the cluster. The changes to one Node are made in order, and outlast an outage. */
export class Registrar {
  private readonly queues = new Map<string, Promise<void>>();
  private readonly limit = pLimit(WRITES_AT_ONCE);

  constructor(
    private readonly kube: Kube | undefined,
    private readonly timers: Timers,
  ) {}

  /** Makes the Node exist and be Ready. One that was there keeps its taints, but for the notice's. */
  register(machine: Machine, past: Notice = {}): Promise<void> {
    return this.enqueue(machine, async (kube) => {
      const node = (await create(kube, machine)) ?? (await revive(kube, machine, past));
      // Admission taints every new Node. Lifting that here means that a registered Node can take pods.
      if (node) await dropTaints(kube, node, [NOT_READY_TAINT, past.taint?.key]);
    });
  }

  warn(machine: Machine, { condition, taint, labels }: Notice): Promise<void> {
    return this.enqueue(machine, async (kube) => {
      const node = await kube.get(nodes, machine);
      if (node && condition) await setCondition(kube, node, condition);
      if (!node || !taint) return;
      await kube.edit(nodes, node, (current) => ({
        metadata: { labels },
        spec: { taints: [...taintsBut(current, [taint.key]), taint] },
      }));
    });
  }

  /** The machine has stopped, and its Node stays. */
  silence(machine: Machine): Promise<void> {
    return this.enqueue(machine, (kube) => markDown(kube, machine));
  }

  /** Its kubelet stops posting, so nothing is known of its pods. */
  disconnect(machine: Machine): Promise<void> {
    return this.enqueue(machine, async (kube) => {
      const node = await kube.get(nodes, machine);
      if (node) await setCondition(kube, node, SILENT);
    });
  }

  /** A device plugin takes an unhealthy chip out of what is allocatable, and leaves the capacity. */
  offer(machine: Machine, difference: number): Promise<void> {
    const chips = Object.entries(machine.allocatable).filter(([name]) => name.includes('/'));
    const allocatable = Object.fromEntries(
      chips.map(([name, count]) => [name, String(Number(count) + difference)]),
    );
    return this.enqueue(machine, async (kube) => {
      await kube.patch(nodes, machine, { status: { allocatable } }, 'status');
    });
  }

  /** The machine is deleted. A finalizer may keep its Node. */
  deregister(machine: Machine): Promise<void> {
    return this.enqueue(machine, async (kube) => {
      const node = await kube.get(nodes, machine);
      if (!node) return;
      await kube.delete(nodes, node.metadata);
      await markDown(kube, machine);
    });
  }

  untilGone(machine: Machine): Promise<void> {
    return this.enqueue(machine, async (kube) => {
      if (await kube.get(nodes, machine)) throw new Error(`Node ${machine.name} is still there`);
    });
  }

  private enqueue({ name }: Machine, change: (kube: Kube) => Promise<void>): Promise<void> {
    const { kube } = this;
    if (!kube) return Promise.resolve();
    const run = (): Promise<void> => this.persist(() => change(kube));
    const done = (this.queues.get(name) ?? Promise.resolve()).then(run, run).finally(() => {
      if (this.queues.get(name) === done) this.queues.delete(name);
    });
    this.queues.set(name, done);
    return done;
  }

  private async persist(change: () => Promise<void>): Promise<void> {
    for (;;) {
      try {
        await this.limit(() => (this.timers.stopped ? undefined : change()));
        return;
      } catch (error) {
        if (isKubeError(error, 400) || isKubeError(error, 422)) throw error;
        await this.timers.sleep(RETRY_MS);
      }
    }
  }
}

/** Undefined when the Node is there already. */
async function create(kube: Kube, machine: Machine): Promise<Node | undefined> {
  const { name, labels, annotations, providerID, taints, capacity, allocatable } = machine;
  const node = {
    metadata: { name, labels, annotations },
    spec: { providerID, taints },
    status: { capacity, allocatable, conditions: [stamped(READY)] },
  };
  try {
    return await kube.create(nodes, node);
  } catch (error) {
    if (isKubeError(error, 409)) return undefined;
    throw error;
  }
}

async function revive(kube: Kube, machine: Machine, past: Notice): Promise<Node | undefined> {
  const cleared = Object.fromEntries(Object.keys(past.labels ?? {}).map((key) => [key, null]));
  const metadata = { labels: { ...cleared, ...machine.labels }, annotations: { [MACHINE]: null } };
  const node = await kube.patch(nodes, machine, { metadata });
  if (!node) throw new Error(`Node ${machine.name} was deleted while it registered`);
  return isTrue(node, 'Ready') ? node : setCondition(kube, node, READY);
}

/** The pods of a Node that is gone are left to whatever collects orphaned pods. */
async function markDown(kube: Kube, machine: Machine): Promise<void> {
  const node = await kube.patch(nodes, machine, { metadata: { annotations: { [MACHINE]: 'down' } } });
  if (!node) return;
  if (isTrue(node, 'Ready')) await setCondition(kube, node, SILENT);
  await failPods(kube, machine);
}

const stamped = (condition: Condition): Condition & { lastHeartbeatTime: string } => {
  const now = new Date().toISOString();
  return { ...condition, lastHeartbeatTime: now, lastTransitionTime: now };
};

const withCondition = (conditions: Condition[] = [], condition: Condition): Condition[] => [
  ...conditions.filter(({ type }) => type !== condition.type),
  condition,
];

function setCondition(kube: Kube, node: Node, condition: Condition): Promise<Node | undefined> {
  const change = ({ status }: Node): { status: Node['status'] } => ({
    status: { conditions: withCondition(status?.conditions, stamped(condition)) },
  });
  return kube.edit(nodes, node, change, 'status');
}

const taintsBut = (node: Node, keys: (string | undefined)[]): Taint[] =>
  (node.spec.taints ?? []).filter(({ key }) => !keys.includes(key));

async function dropTaints(kube: Kube, node: Node, keys: (string | undefined)[]): Promise<void> {
  await kube.edit(nodes, node, (current) => {
    const taints = taintsBut(current, keys);
    return taints.length < (current.spec.taints?.length ?? 0) ? { spec: { taints } } : undefined;
  });
}

async function failPods(kube: Kube, { name }: Machine): Promise<void> {
  const message = 'Pod was terminated in response to imminent node shutdown.';
  const disrupted: Condition = {
    type: 'DisruptionTarget',
    status: 'True',
    reason: 'TerminationByKubelet',
    message,
  };
  for (const pod of await kube.list(pods, { fieldSelector: `spec.nodeName=${name}` })) {
    await kube.edit(
      pods,
      pod,
      (current) => {
        if (hasExited(current)) return undefined;
        const conditions = withCondition(current.status?.conditions, disrupted).map((condition) =>
          condition.type === 'Ready' ? { ...condition, status: 'False' } : condition,
        );
        return { status: { phase: 'Failed', reason: 'Terminated', message, conditions } };
      },
      'status',
    );
  }
}
