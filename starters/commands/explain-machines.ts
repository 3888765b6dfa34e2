// What `explain` shows of a pool or a Node.
import { directReader, podsOnNodes, type ClusterReader } from '../../activities/cluster/reader.ts';
import type { PoolRow } from '../../domain/insight/overview.ts';
import { isTrue, poolOf, qualifiedName, type Node } from '../../domain/kubernetes.ts';
import { workloadKeyed } from '../../domain/owner.ts';
import { NOT_OURS, ownershipOf } from '../../domain/ownership.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { readClusterUid } from '../../kubernetes/cluster-uid.ts';
import { claimAt, workloadAt, type Address } from '../../workflows/ids.ts';
import type { Inventory } from '../inventory.ts';
import { findPool } from './cloud-pools.ts';
import type { Subject } from './explain-subject.ts';

/** The pods that use these Nodes' accelerators. */
export async function podsOn(cluster: ClusterReader, hosts: Node[]): Promise<string[]> {
  return (await podsOnNodes(cluster, hosts)).map(({ metadata }) => qualifiedName(metadata));
}

function ownerOf({ name, owner = '' }: PoolRow): Address | undefined {
  const workload = workloadKeyed(owner);
  return workload ? workloadAt(workload) : owner.startsWith('nodeclaim/') ? claimAt(name) : undefined;
}

export async function readMachines(
  kube: Kube,
  { kind, name }: { kind: 'Pool' | 'Node'; name: string },
  inventory: Inventory,
  settings: Settings,
): Promise<Subject> {
  const [cluster, title] = [directReader(kube, settings), `${kind} ${name}`];
  async function ours(pool: PoolRow, hosts: Node[], sentence: string): Promise<Subject> {
    const [verdict, pods] = [{ ignored: false, sentence }, await podsOn(cluster, hosts)];
    return { title, verdict, owner: ownerOf(pool), node: hosts[0]?.metadata.name, pools: [pool], pods };
  }

  if (kind === 'Pool') {
    const [pool, hosts] = [await findPool(name, inventory, settings), await cluster.nodesOfPool(name)];
    const ready = hosts.filter((node) => isTrue(node, 'Ready')).length;
    return ours(pool, hosts, `It has ${hosts.length} Node(s), and ${ready} Ready.`);
  }

  const node = await cluster.node(name);
  if (!node) return { title, pools: [] };
  const pool = poolOf(node) ?? '';
  const ownership = ownershipOf(
    { name: pool, labels: node.metadata.labels ?? {} },
    await readClusterUid(kube),
  );
  if (!ownership.ours)
    return {
      title,
      verdict: { ignored: true, sentence: `We leave it alone, because ${NOT_OURS[ownership.why]}.` },
      pools: [],
    };
  const sentence = `It is a host of pool ${pool}, and is ${isTrue(node, 'Ready') ? '' : 'not '}Ready.`;
  return ours(await findPool(pool, inventory, settings), [node], sentence);
}
