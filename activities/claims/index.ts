import { met, pending } from '../../domain/claims/conditions.ts';
import { INSTANCE_TERMINATING, TERMINATION } from '../../domain/claims/keys.ts';
import { describeClaim } from '../../domain/claims/launch.ts';
import { claimOwnership, isPaired } from '../../domain/claims/machine.ts';
import { wellFormed } from '../../domain/claims/shape.ts';
import {
  outlookOf,
  stateOf,
  waitsForUs,
  type ClaimState,
  type ObservedClaim,
  type Outlook,
} from '../../domain/claims/state.ts';
import { isOurClaim } from '../../domain/claims/whose.ts';
import { hasFinalizer, isDeleting, isTrue, type Node, type NodeClaim } from '../../domain/kubernetes.ts';
import { nameSome } from '../../domain/list.ts';
import type { ClaimOwner } from '../../domain/owner.ts';
import { nameProblem } from '../../domain/planning/pool-name.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { addFinalizer, removeFinalizer } from '../../kubernetes/edits.ts';
import { nodeClaims, nodes, refTo } from '../../kubernetes/resources.ts';
import { drainAt } from '../../workflows/ids.ts';
import { changed } from '../../workflows/messages.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { tryConditions } from './conditions.ts';
import { advance, registerAgain, type PoolFacts } from './launch.ts';
import { isClaimProtected, isUpgrading, nodesOfClaim, provenPool } from './reads.ts';

interface Progress {
  detail: string;
  /** Set while it needs a pool, and different whenever it needs another. */
  demand?: string;
  timesOutAt?: number;
  failed: boolean;
}

/** Each one that takes an owner reads that claim again, and does nothing if its step is no longer due. */
export interface ClaimActivities {
  /** `absent` is gone, somebody else's, or let go of. */
  observeClaim: (name: string) => Promise<{ stage: 'absent' } | (ClaimState & { uid: string })>;
  readClaimPool: (name: string) => Promise<CloudPool | undefined>;
  updateClaim: (
    owner: ClaimOwner,
    facts: PoolFacts & { watchedSince: number },
  ) => Promise<Progress | undefined>;
  /** Says whether the pool is being upgraded, and if so lets the claim's deleting Node go. */
  releaseNodeToUpgrade: (owner: ClaimOwner) => Promise<boolean>;
  registerReplacedNode: (owner: ClaimOwner) => Promise<void>;
  /** Resolves to why it deleted the claim. */
  deleteFailedClaim: (owner: ClaimOwner, watchedSince: number) => Promise<string | undefined>;
  /** Resolves to what the claim waits for. `held` is why its pool is not being deleted. */
  markClaimTerminating: (owner: ClaimOwner, held?: string) => Promise<string | undefined>;
  deleteNode: (owner: ClaimOwner, node: string) => Promise<void>;
  startDrain: (node: string) => Promise<void>;
  /** These two say whether the object is free of our finalizer. The cloud must show that the machine is gone. */
  removeNodeFinalizer: (owner: ClaimOwner, node: string) => Promise<boolean>;
  removeClaimFinalizer: (owner: ClaimOwner) => Promise<boolean>;
}

type Observed = ObservedClaim & { stored: NodeClaim };

export function claimActivities(context: Context): ClaimActivities {
  const { kube, messenger, settings, clusterUid, tell } = context;
  const { provider } = settings.cloud;
  const isPoolName = (name: string): boolean => !nameProblem(name, provider);

  async function readOurClaim(name: string): Promise<NodeClaim | undefined> {
    const claim = await kube.get(nodeClaims, { name });
    return claim && isOurClaim(claim, provider) ? claim : undefined;
  }

  async function withNodes(stored: NodeClaim | undefined): Promise<Observed | undefined> {
    if (!stored || !hasFinalizer(stored, TERMINATION)) return undefined;
    const claim = wellFormed(stored);
    const hasPoolName = isPoolName(claim.metadata.name);
    return { claim, stored, hasPoolName, nodes: hasPoolName ? await nodesOfClaim(context, claim) : [] };
  }

  async function reread({ name, uid }: ClaimOwner): Promise<Observed | undefined> {
    const claim = await readOurClaim(name);
    return claim?.metadata.uid === uid ? withNodes(claim) : undefined;
  }

  async function readOutlook(observed: Observed, watchedSince: number): Promise<Outlook> {
    const outlook = outlookOf(observed, settings, watchedSince, Date.now());
    const isProtected = outlook.failure && (await isClaimProtected(context, observed.claim.metadata.name));
    return isProtected
      ? outlookOf({ ...observed, isProtected }, settings, watchedSince, Date.now())
      : outlook;
  }

  const nodeNamed = (observed: Observed | undefined, name: string): Node | undefined =>
    observed?.nodes.find(({ metadata }) => metadata.name === name);

  /** `foreign` is a pool of the claim's name that is not ours to delete. */
  async function readMachine(name: string): Promise<'present' | 'foreign' | 'gone'> {
    const pool = isPoolName(name) ? await heartbeating(provenPool(context, name)) : undefined;
    if (!pool) return 'gone';
    return claimOwnership(pool, clusterUid) ? 'present' : 'foreign';
  }

  return {
    async observeClaim(name) {
      const claim = await readOurClaim(name);
      // The finalizer comes before anything that it would have to undo.
      const observed = await withNodes(claim && (await addFinalizer(kube, nodeClaims, claim, TERMINATION)));
      return observed ? { ...stateOf(observed), uid: observed.claim.metadata.uid } : { stage: 'absent' };
    },

    readClaimPool: (name) => heartbeating(context.cloud.getPool(name)),

    async updateClaim(owner, facts) {
      const observed = await reread(owner);
      if (!observed || stateOf(observed).stage !== 'starting') return undefined;
      const { claim, demand } = await advance(context, observed, facts);
      const { failure, timesOutAt } = await readOutlook({ ...observed, claim }, facts.watchedSince);
      return { detail: describeClaim(claim), demand, timesOutAt, failed: failure !== undefined };
    },

    async releaseNodeToUpgrade(owner) {
      if (!(await heartbeating(isUpgrading(context, owner.name)))) return false;
      const observed = await heartbeating(reread(owner));
      const node = observed?.nodes.find((each) => isPaired(observed.claim, each));
      if (observed && node && stateOf(observed).stage === 'nodeDeleted')
        await removeFinalizer(kube, nodes, node, TERMINATION);
      return true;
    },

    async registerReplacedNode(owner) {
      const observed = await reread(owner);
      const node = observed?.nodes.find((each) => isPaired(observed.claim, each));
      if (observed && node && stateOf(observed).stage === 'nodeReplaced')
        await registerAgain(context, observed.claim, node);
    },

    async deleteFailedClaim(owner, watchedSince) {
      const observed = await reread(owner);
      const failure = observed && (await readOutlook(observed, watchedSince)).failure;
      if (!failure) return undefined;
      await tell({ on: [refTo(nodeClaims, observed.claim)], type: 'Warning', ...failure });
      await kube.delete(nodeClaims, observed.claim.metadata);
      return failure.message;
    },

    async markClaimTerminating(owner, held) {
      const observed = await reread(owner);
      const state = observed && stateOf(observed);
      if (!observed || (state?.stage !== 'draining' && state?.stage !== 'drained')) return undefined;
      const names = nameSome(state.nodes.map(({ name }) => name));
      // Once true, this condition is the record that lets the pool's workflow delete the machine.
      const update =
        state.stage === 'draining'
          ? pending('InstanceTerminating', 'Draining', `Draining Node ${names}`)
          : {
              ...met('InstanceTerminating'),
              message: held ?? `Waiting for pool ${owner.name} to be deleted`,
            };
      if (!(await tryConditions(kube, observed.claim, [update])) && state.stage === 'drained') {
        const annotations = { [INSTANCE_TERMINATING]: 'true' };
        await kube.edit(nodeClaims, observed.claim, () => ({ metadata: { annotations } }));
      }
      return update.message;
    },

    async deleteNode(owner, name) {
      const observed = await reread(owner);
      const node = nodeNamed(observed, name);
      if (!observed || !node || !isDeleting(observed.claim)) return;
      // Even a Node that never registered may have pods, so it too is held for its drain.
      await addFinalizer(kube, nodes, node, TERMINATION);
      await kube.delete(nodes, node.metadata);
    },

    startDrain: (node) => messenger.signal(drainAt(node), changed),

    async removeNodeFinalizer(owner, name) {
      if ((await readMachine(owner.name)) === 'present') return false;
      const observed = await heartbeating(reread(owner));
      const node = nodeNamed(observed, name);
      if (!observed || !node) return true;
      if (stateOf(observed).stage !== 'drained' || !isDeleting(node)) return false;
      await removeFinalizer(kube, nodes, node, TERMINATION);
      return true;
    },

    async removeClaimFinalizer(owner) {
      const machine = await readMachine(owner.name);
      if (machine === 'present') return false;
      const observed = await heartbeating(reread(owner));
      if (!observed) return true;
      const { claim } = observed;
      if (!isDeleting(claim) || observed.nodes.some(waitsForUs)) return false;
      if (machine === 'foreign' && isTrue(claim, 'Launched')) {
        const message = `Pool ${owner.name} has no ownership labels, so it is left running. Delete it by hand.`;
        await tell({ on: [refTo(nodeClaims, claim)], type: 'Warning', reason: 'NodePoolHeld', message });
      }
      await removeFinalizer(kube, nodeClaims, claim, TERMINATION);
      return true;
    },
  };
}
