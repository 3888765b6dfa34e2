// What a pool has to hear of that its owner does not tell it: its hosts, its guests and its protection.
import { isDeepStrictEqual } from 'node:util';
import { CONTROLS, editControls, read } from '../../activities/capacity/config-maps.ts';
import type { Context } from '../../activities/context.ts';
import { followKeepLabel, hasKeepLabel } from '../../domain/controls/keep.ts';
import { controlsIn, keepPatch, type Controls } from '../../domain/controls/stored.ts';
import { runEndOf } from '../../domain/interruptions/notice.ts';
import { hasExited, isTrue, poolOf, type Node } from '../../domain/kubernetes.ts';
import { KEEP, WORKLOAD_TAINT } from '../../domain/labels.ts';
import { sameOwner } from '../../domain/owner.ts';
import { createdAtOf, ownershipOf } from '../../domain/ownership.ts';
import { GPU_RESOURCE, TPU_RESOURCE } from '../../domain/planning/keys.ts';
import { isYoung } from '../../domain/pools/health.ts';
import { isReleasing, userOf } from '../../domain/pools/node-marks.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { timeOf } from '../../domain/time.ts';
import { workloadOf } from '../../domain/workloads/index.ts';
import { nodes } from '../../kubernetes/resources.ts';
import { poolAt } from '../../workflows/ids.ts';
import { adopt } from '../../workflows/messages.ts';
import type { Source } from '../source.ts';

function ourPoolOf(node: Node | undefined, clusterUid: string): string | undefined {
  const name = node && poolOf(node);
  return name && ownershipOf({ name, labels: node.metadata.labels ?? {} }, clusterUid).ours
    ? name
    : undefined;
}

const chipsOn = ({ status }: Node): unknown =>
  status?.allocatable?.[TPU_RESOURCE] ?? status?.allocatable?.[GPU_RESOURCE];

/** A Node that joins sound is no news, unless a worker that has just started finds it unlike its siblings. */
function isHealthNews(now: Node | undefined, before: Node | undefined, siblings: Node[]): boolean {
  if (!now) return before !== undefined && !isReleasing(before);
  if (!before)
    return !isTrue(now, 'Ready') || chipsOn(now) === '0' || chipsOn(now) !== chipsOn(siblings[0] ?? now);
  return (
    !isReleasing(now) &&
    (isTrue(now, 'Ready') !== isTrue(before, 'Ready') || chipsOn(now) !== chipsOn(before))
  );
}

/** It may take a missing one's place, come with an earlier owner's taint, or add to a flex-start pool's bill. */
function isNewHost(node: Node | undefined, before: Node | undefined, settings: Settings): boolean {
  if (!node || before) return node !== undefined && runEndOf(node) !== (before && runEndOf(before));
  const { labels = {}, creationTimestamp } = node.metadata;
  const joinedAt = timeOf(creationTimestamp) ?? 0;
  // A worker that starts sees every Node for the first time.
  if (!isYoung(joinedAt, Date.now(), settings)) return false;
  const isTainted = (node.spec.taints ?? []).some(({ key }) => key === WORKLOAD_TAINT);
  return isTainted || runEndOf(node) !== undefined || !isYoung(createdAtOf(labels), joinedAt, settings);
}

/** Calls back with each pool whose stored protection has changed. */
function onKeepChange({ cache }: Context, changed: (pool: string) => void): void {
  cache.controls.onChange((...versions) => {
    const [now, before] = versions.map((each): Controls['kept'] => cache.controlsOf(each).kept);
    for (const pool of new Set([...(now?.keys() ?? []), ...(before?.keys() ?? [])]))
      if (!isDeepStrictEqual(now?.get(pool), before?.get(pool))) changed(pool);
  });
}

/** It starts no workflow: whether a pool without one is adopted is for the collector to say. */
export function poolSource(context: Context): Source {
  const { cache, messenger, settings, clusterUid } = context;
  return {
    deliver: (to) => messenger.signalIfRunning(to, adopt, { seen: cache.versions() }),
    subscribe(wake) {
      onKeepChange(context, (pool) => wake(poolAt(pool)));
      cache.nodes.onChange((now, before) => {
        const pool = ourPoolOf(now ?? before, clusterUid);
        if (
          pool &&
          (isNewHost(now, before, settings) || isHealthNews(now, before, cache.nodes.find('pool', pool)))
        )
          wake(poolAt(pool));
      });
      // The owner's workflow tells of its own pods' end.
      cache.pods?.onChange((now, before) => {
        if (!before || hasExited(before) || (now && !hasExited(now))) return;
        const hosts = cache.nodes.find('name', before.spec.nodeName ?? '');
        const name = ourPoolOf(hosts[0], clusterUid);
        const user = name && userOf({ name, labels: hosts[0]?.metadata.labels ?? {} }, hosts, clusterUid);
        if (user && !sameOwner(user, workloadOf(before))) wake(poolAt(name));
      });
    },
  };
}

/** Here and not in the pool's workflow, which a labelled pool with no owner does not have. */
export function keepLabelSource(context: Context): Source {
  const { cache, kube, direct, clusterUid } = context;
  const isStored = (pool: string): boolean =>
    cache.controlsOf(cache.controls.find('name', CONTROLS)[0]).kept.has(pool);
  return {
    async deliver({ name: pool }) {
      const stored = await read(context, CONTROLS);
      const hosts = await direct.nodesOfPool(pool);
      const change = followKeepLabel(controlsIn(stored?.data).kept.get(pool), hosts, Date.now());
      if (!change) return;
      if ('store' in change) await editControls(context, stored, keepPatch(pool, change.store));
      else await kube.patch(nodes, change.label.metadata, { metadata: { labels: { [KEEP]: 'true' } } });
    },
    subscribe(wake) {
      onKeepChange(context, (pool) => wake(poolAt(pool)));
      cache.nodes.onChange((now, before) => {
        const pool = ourPoolOf(now ?? before, clusterUid);
        const [is, was] = [now, before].map((node) => node !== undefined && hasKeepLabel(node));
        if (pool && (is !== was || (!before && isStored(pool)))) wake(poolAt(pool));
      });
    },
  };
}
