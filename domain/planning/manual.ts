import type { Labels } from '../kubernetes.ts';
import { ownershipLabels } from '../ownership.ts';
import type { PlanContext, Refusal } from '../plan.ts';
import type { PoolSpec } from '../pool.ts';
import { providerOf } from '../providers/index.ts';
import { tagged } from '../tenants/tags.ts';
import { checkedSize } from './limits.ts';
import { type ManualInput, readManualInput } from './manual-input.ts';
import { isOurKey, isSystemKey } from './node-labels.ts';
import { checkedLabels } from './node-labels.ts';
import { brokenNameRule } from './pool-name.ts';
import { orRefusal, quote, refuse, wrong } from './refusal.ts';

export type ManualPlan =
  { ok: true; name: string; ttl: number; choices: PoolSpec[] } | { ok: false; refusal: Refusal };

/** Plans the pool that somebody typed as a `nodePool` workflow's input. */
export const planManual = (typed: unknown, { settings, clusterUid, now }: PlanContext): ManualPlan =>
  orRefusal(() => {
    const provider = providerOf(settings);
    const input = readManualInput(typed);
    const { name, ttl } = input;
    const rule = brokenNameRule(name, provider.name);
    if (rule) wrong('name', name, `it must be ${rule}`);
    const owned = ownershipLabels({ kind: 'Manual', name, expiresAt: now + ttl }, { clusterUid, now });
    const labels = checkedLabels({ ...labelsOf(input), ...owned });
    const pools = provider.manualPools(input, labels, settings.defaults, settings.cloud);
    return { name, ttl, choices: checkedSize(pools.map((pool) => tagged(pool, settings))) };
  });

function labelsOf({ labels = {} }: ManualInput): Labels {
  const reserved = Object.keys(labels).find(
    (key) => isSystemKey(key) || isOurKey(key) || /azure\.com\//.test(key),
  );
  return reserved
    ? refuse('InvalidLabels', `labels has the reserved key ${quote(reserved)}; use a prefix of your own`)
    : labels;
}
