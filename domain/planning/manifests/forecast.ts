import { type Labels, qualifiedName } from '../../kubernetes.ts';
import type { WorkloadKind, WorkloadOwner } from '../../owner.ts';
import { isOwnershipKey } from '../../ownership.ts';
import type { PlanContext, Refusal } from '../../plan.ts';
import type { Offering, PoolSpec } from '../../pool.ts';
import type { Settings } from '../../settings/settings.ts';
import { asksForAccelerators, outlineOf } from '../../workloads/index.ts';
import type { GroupTemplate, PodGroup } from '../../workloads/workload.ts';
import { planGroup } from '../group-plan.ts';
import { groupPastLimit, pastLimit } from '../limits.ts';
import { poolLabels } from '../pool-labels.ts';
import { poolName } from '../pool-name.ts';
import { orRefusal, quote } from '../refusal.ts';
import { requirementsOf, satisfies } from '../requirements.ts';
import { usesAccelerator } from '../waiting.ts';
import { warningsFor } from '../warnings.ts';
import { classNameOf } from '../workload-class.ts';
import { addClaim, CLAIM, type Classes, classesIn, POOL_CLASS } from './claims.ts';
import { ManifestError, objectsIn } from './documents.ts';
import { meansKind, STAND_IN_UID } from './schema.ts';
import { type InputWorkload, workloadsIn } from './workloads.ts';

export interface ForecastPool extends PoolSpec {
  name: string;
  owner: WorkloadOwner;
  /** Set when the owner is one. */
  jobSet?: string;
  /** The pod group that it is made for. */
  job: string;
  /** The stages that are complete before it is made. */
  after?: string[];
  /** Tried in this order when `offering` has no capacity. */
  fallbacks: Offering[];
}

/** A claim's pool, which has the claim's name. */
export type ForecastClaim = Omit<ForecastPool, 'owner' | 'jobSet' | 'job'>;

export interface Remark {
  /** Such as `JobSet default/train, replicated job workers`. */
  subject: string;
  message: string;
}

/** What applying some manifests to an empty cluster would lead to. */
export interface Forecast {
  pools: ForecastPool[];
  claims: ForecastClaim[];
  refused: (Remark & Refusal)[];
  ignored: Remark[];
  warnings: Remark[];
}

const REPEATS_TOLD = 10;

export function forecast(text: string, settings: Settings, now: number): Forecast {
  const { manifests, repeated } = objectsIn(text);
  if (manifests.length === 0) throw new ManifestError('it holds no Kubernetes objects');

  const { workloads, ignored } = workloadsIn(
    manifests.filter((each) => !meansKind(each, CLAIM) && !meansKind(each, POOL_CLASS)),
    settings,
  );
  const groups = workloads.flatMap(({ templates }) => templates).reduce((sum, { count }) => sum + count, 0);
  const noun = workloads.every(({ adapter }) => adapter.groupNoun === 'Job') ? 'Jobs' : 'pod groups';
  const tooMany = pastLimit('groups', groups, 'its replicas add up to', noun);
  if (tooMany) throw new ManifestError(tooMany.message);

  const warnings = repeated.slice(0, REPEATS_TOLD).map(({ key, line }) => ({
    subject: `line ${line}`,
    message: `the key ${quote(key)} is repeated, and only its last value counts`,
  }));
  const result: Forecast = { pools: [], claims: [], refused: [], ignored, warnings };
  const context = {
    settings,
    clusterUid: STAND_IN_UID,
    now,
    classes: classesIn(manifests, settings, result),
  };
  for (const workload of workloads) addWorkload(result, workload, context);
  for (const claim of manifests.filter((each) => meansKind(each, CLAIM))) addClaim(result, claim, context);
  return {
    ...result,
    refused: once(result.refused),
    ignored: once(result.ignored),
    warnings: once(result.warnings),
  };
}

function addWorkload(
  result: Forecast,
  { subject: whole, adapter, object, templates, assumption }: InputWorkload,
  context: PlanContext & { classes: Classes },
): void {
  const { settings } = context;
  const { state, refusal, declared, mistakes = [] } = outlineOf(adapter, object, settings);
  result.warnings.push(...mistakes.map((message) => ({ subject: whole, message })));
  if (assumption) result.warnings.push({ subject: whole, message: assumption });
  if (refusal) {
    result.refused.push({ subject: whole, ...refusal });
    return;
  }
  const warnings = declared.length > 0 ? (adapter.warningsOf?.(object, settings) ?? []) : [];
  result.warnings.push(...warnings.map((message) => ({ subject: whole, message })));
  const withChips = templates.some(({ groupAt }) => usesAccelerator(groupAt(0).pod, settings.defaults));
  if (templates.length === 0) result.ignored.push({ subject: whole, message: 'it runs no pods' });
  else if (!withChips && asksForAccelerators(adapter, object, settings)) {
    const message = 'its pods that request accelerators are scaled to zero, and get pools when it scales up';
    result.ignored.push({ subject: whole, message });
  }
  if (state === 'suspended') {
    result.warnings.push({ subject: whole, message: 'it is suspended, and gets no pool until it resumes' });
  }
  for (const template of templates) {
    const isOnly = ONE_TEMPLATE.includes(adapter.resource.kind);
    const subject = isOnly ? whole : `${whole}, ${adapter.templateNoun} ${template.name}`;
    const sample = template.groupAt(0);
    const because = adapter.whyIgnored(sample.pod, settings, object);
    const tooLarge = groupPastLimit(sample);
    if (because) result.ignored.push({ subject, message: `we ignore its pod because ${because}` });
    else if (tooLarge) result.refused.push({ subject, ...tooLarge });
    else if (template.count === 0) result.ignored.push({ subject, message: SHARES });
    else addGroups(result, subject, template, context);
  }
}

const SHARES = 'it needs no pool of its own, since there is room on that of an earlier pod';
const ONE_TEMPLATE: WorkloadKind[] = ['Job', 'Deployment', 'StatefulSet', 'Pod'];

/** What sets the number of pods in a group, where that is not as in a Job. */
const SIZE_FIELDS: Partial<Record<WorkloadKind, string>> = {
  LeaderWorkerSet: 'the number of pods with chips in each group or subgroup',
  RayCluster: 'numOfHosts',
};

/** Like groups differ only in their labels, so they share a plan unless those labels decide where they can run. */
function addGroups(
  result: Forecast,
  subject: string,
  { count, after, groupAt }: GroupTemplate,
  context: PlanContext & { classes: Classes },
): void {
  const plans = new Map<string, { best: PoolSpec; fallbacks: Offering[] } | undefined>();
  const plan = (group: PodGroup): ReturnType<typeof plans.get> => {
    const planned = planGroup(group, context);
    if (!planned.ok) result.refused.push({ subject, ...planned.refusal });
    const [best, ...others] = planned.ok ? planned.choices : [];
    if (best?.accelerator?.kind === 'tpu' && group.size !== best.nodeCount) {
      const fields = SIZE_FIELDS[group.owner.kind] ?? 'parallelism and completions';
      const message = `it runs ${group.size} pod(s) at once on a slice of ${best.nodeCount} host(s); set ${fields} to ${best.nodeCount}`;
      result.warnings.push({ subject, message });
    }
    if (best) result.warnings.push(...warningsFor(group, planned).map((message) => ({ subject, message })));
    return best && { best, fallbacks: others.map(({ offering }) => offering) };
  };

  for (let index = 0; index < count; index++) {
    const group = withClass(groupAt(index), context);
    const own = orRefusal(() => ({ labels: poolLabels(group, context) }));
    const sort = own.ok ? requirementsMet(group, own.labels) : own.refusal.message;
    if (!plans.has(sort)) plans.set(sort, plan(group));
    const planned = plans.get(sort);
    if (!planned || !own.ok) continue;
    const { kind, namespace, name } = group.owner;
    result.pools.push({
      name: poolName(group.owner, group.key, 0, context.settings.cloud.provider),
      owner: { kind, namespace, name },
      ...(kind === 'JobSet' && { jobSet: qualifiedName(group.owner) }),
      job: group.name,
      ...(after.size > 0 && { after: [...after] }),
      ...planned.best,
      labels: { ...planned.best.labels, ...own.labels },
      fallbacks: planned.fallbacks,
    });
  }
}

function withClass(group: PodGroup, { settings, classes }: PlanContext & { classes: Classes }): PodGroup {
  const name = classNameOf(group, settings);
  if (name === undefined) return group;
  return { ...group, poolClass: { name, object: classes.get(name), unreadable: 'is not in the input' } };
}

const requirementsMet = ({ pod }: PodGroup, labels: Labels): string =>
  requirementsOf(pod.spec)
    .filter(({ key }) => Object.hasOwn(labels, key))
    .map((requirement) => satisfies(requirement, labels[requirement.key]))
    .join();

/** Our own ownership labels hold UIDs and a time, which only a cluster can supply. */
const isStandIn = (key: string): boolean => key.startsWith('poolwright.dev/') && isOwnershipKey(key);

export function withoutStandIns(result: Forecast): Forecast {
  const without = <Pool extends PoolSpec>(pool: Pool): Pool => ({
    ...pool,
    labels: Object.fromEntries(Object.entries(pool.labels).filter(([key]) => !isStandIn(key))),
  });
  return { ...result, pools: result.pools.map(without), claims: result.claims.map(without) };
}

/** Like groups all have the same thing to say. */
const once = <T extends Remark>(remarks: T[]): T[] => [
  ...new Map(remarks.map((remark) => [`${remark.subject}\n${remark.message}`, remark])).values(),
];
