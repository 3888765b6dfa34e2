import { array, type } from 'superstruct';
import type { ClaimActivities } from '../activities/claims/index.ts';
import type { OwnerActivities } from '../activities/owners/index.ts';
import type { ClaimNode, ClaimState } from '../domain/claims/state.ts';
import type { ClaimOwner } from '../domain/owner.ts';
import { observed, sendAt, withSpec, withStatus, type Link } from '../domain/owners/link.ts';
import { PoolReport, type Spec } from '../domain/protocol.ts';
import { earliest } from '../domain/time.ts';
import type { Carried } from './format.ts';
import { interruptible } from './interruptible.ts';
import { Loop, type Next } from './loop.ts';
import { poolStatus } from './messages.ts';
import { activities } from './proxies.ts';
import { onSignal } from './signals.ts';
import { checkStart, Name } from './start.ts';

/** Whoever we wait for may have been terminated, or lost with Temporal's database, so we ask again. */
const ASK_AGAIN_AFTER = 60_000;

const quick = activities<ClaimActivities & OwnerActivities>().quick({
  observeClaim: 'Read the claim and its Nodes, and add the finalizer',
  updateClaim: "Register the Node, and update the claim's conditions",
  registerReplacedNode: "Register the machine's new Node",
  deleteFailedClaim: 'Delete the claim',
  markClaimTerminating: "Update the claim's conditions",
  deleteNode: (_, node) => `Delete Node ${node}`,
  startDrain: (node) => `Have Node ${node} drained`,
  sendSpecs: 'Send its pool its spec',
});
const durable = activities<ClaimActivities>().durable({
  readClaimPool: 'Read the pool from the cloud',
  releaseNodeToUpgrade: 'Let the Node go, if its pool is being upgraded',
  removeNodeFinalizer: (_, node) => `Let Node ${node} go, if its machine is gone`,
  removeClaimFinalizer: 'Let the claim go, if its machine is gone',
});

interface State {
  /** The claim of this name that is being followed, and since when. */
  following?: { uid: string; since: number };
  link?: Link;
}

/** Gets a NodeClaim its machine, and takes the machine away again when the claim or its Node is deleted. */
export async function nodeClaim(input: { name: string }, carried?: Carried<State>): Promise<void> {
  checkStart(input, type({ name: Name }), carried);
  const { name } = input;
  let { following, link = {} } = carried?.state ?? {};
  let detail = 'Reading the claim';
  const loop = new Loop(() => ({ detail, generation: link.spec?.generation, pool: link.status }));

  onSignal(poolStatus, array(PoolReport), (reports) => {
    link = reports.reduce(withStatus, link);
    loop.wake();
  });

  async function pass(): Promise<Next> {
    const claim = await quick.observeClaim(name);
    if (claim.stage === 'absent') {
      // Somebody took our finalizer off, so the pool may be left without an owner.
      if (link.spec && following) await desire(link.spec.owner, 'Keep', 'gone');
      return end('There is no claim of ours by this name');
    }
    if (following?.uid !== claim.uid) following = { uid: claim.uid, since: Date.now() };
    const owner: ClaimOwner = { kind: 'NodeClaim', name, uid: claim.uid };

    switch (claim.stage) {
      case 'starting':
        return start(owner, claim, following.since);
      case 'ready':
        detail = link.status?.degraded ? `Its pool is degraded: ${link.status.degraded}` : claim.detail;
        return { until: await keep(owner), why: 'Send its pool its spec again' };
      case 'nodeDeleted':
        return loseNode(owner, following.since);
      case 'nodeReplaced':
        await quick.registerReplacedNode(owner);
        return 'again';
      case 'draining':
        return drainNodes(owner, claim.nodes);
      case 'drained':
        return deleteMachine(owner, claim.nodes);
      case 'neverLaunched':
        return release(owner, []);
    }
  }

  async function start(
    owner: ClaimOwner,
    { launched, registered, hasNode }: ClaimState & { stage: 'starting' },
    watchedSince: number,
  ): Promise<Next> {
    const report = observed(link);
    // Until a report or a Node hints that the pool is up, the cloud is spared the question.
    const mayBeUp = !registered && (hasNode || (!launched && report?.phase === 'Ready'));
    loop.publish();
    // The claim may be deleted while the cloud hangs, and its Node's drain must not wait for the answer.
    const pool = mayBeUp
      ? await interruptible(
          () => durable.readClaimPool(name),
          () => loop.woken,
        )
      : undefined;
    if (mayBeUp && !pool && loop.woken) return 'again';

    const progress = await quick.updateClaim(owner, { pool, report, watchedSince });
    if (!progress) return 'again';
    detail = progress.detail;
    if (progress.failed) return giveUp(owner, watchedSince);
    const askAt = progress.demand ? await desire(owner, 'Provision', progress.demand) : await keep(owner);
    return { until: earliest([askAt, progress.timesOutAt]), why: 'See whether the claim is getting on' };
  }

  async function loseNode(owner: ClaimOwner, watchedSince: number): Promise<Next> {
    detail = 'Its Node was deleted. Asking the cloud whether that is an upgrade';
    loop.publish();
    const upgrading = await interruptible(
      () => durable.releaseNodeToUpgrade(owner),
      () => loop.woken,
    );
    if (upgrading === undefined) return 'again';
    if (!upgrading) return giveUp(owner, watchedSince);
    detail = 'Its pool is being upgraded. Waiting for the Node to come back';
    return { until: Date.now() + ASK_AGAIN_AFTER, why: 'See whether the upgrade is over' };
  }

  async function giveUp(owner: ClaimOwner, watchedSince: number): Promise<Next> {
    detail = (await quick.deleteFailedClaim(owner, watchedSince)) ?? detail;
    return 'again';
  }

  async function drainNodes(owner: ClaimOwner, nodes: ClaimNode[]): Promise<Next> {
    detail = (await quick.markClaimTerminating(owner)) ?? detail;
    for (const node of nodes) {
      if (!node.deleting) await quick.deleteNode(owner, node.name);
      await quick.startDrain(node.name);
    }
    await desire(owner, 'Keep', 'draining');
    return { until: Date.now() + ASK_AGAIN_AFTER, why: 'See that the drain is running' };
  }

  async function deleteMachine(owner: ClaimOwner, nodes: ClaimNode[]): Promise<Next> {
    const held = link.status?.phase === 'Held' ? link.status.detail : undefined;
    detail = (await quick.markClaimTerminating(owner, held)) ?? detail;
    const askAt = await desire(owner, 'Keep', 'drained');
    // Only an answer to this spec rules out a create that an earlier one allowed.
    const phase = observed(link)?.phase;
    const settled = phase === 'Gone' || phase === 'NameTaken';
    return settled ? release(owner, nodes) : { until: askAt, why: 'Ask after the pool again' };
  }

  async function release(owner: ClaimOwner, nodes: ClaimNode[]): Promise<Next> {
    const later = { until: Date.now() + ASK_AGAIN_AFTER, why: 'See whether the machine is gone' };
    loop.publish();
    for (const node of nodes) {
      if (!node.deleting) await quick.deleteNode(owner, node.name);
      if (!(await durable.removeNodeFinalizer(owner, node.name))) return later;
    }
    return (await durable.removeClaimFinalizer(owner))
      ? end('The machine is gone and the claim is released')
      : later;
  }

  function end(how: string): Next {
    following = undefined;
    detail = how;
    return 'done';
  }

  /** Sends the pool this spec if it is due, and resolves to when it is due again. */
  async function desire(
    owner: Spec['owner'],
    intent: 'Provision' | 'Keep',
    revision: string,
  ): Promise<number | undefined> {
    const { spec } = (link = withSpec(link, { owner, intent, revision }, Date.now()));
    const dueAt = (): number | undefined =>
      sendAt(link, intent === 'Provision' || revision === 'drained', ASK_AGAIN_AFTER);
    if ((dueAt() ?? Infinity) <= Date.now()) {
      await quick.sendSpecs({ specs: [[name, spec]] });
      link = { ...link, sentAt: Date.now() };
    }
    return dueAt();
  }

  /** A claim that never asked for a pool may have a name that no pool can have. */
  async function keep(owner: ClaimOwner): Promise<number | undefined> {
    return link.spec && desire(owner, 'Keep', 'live');
  }

  if ((await loop.run(pass)) === 'full') await loop.continueAsNew({ name }, { following, link });
}
