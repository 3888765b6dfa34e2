import type { KubeObject, Labels, Pod, Requirement } from '../kubernetes.ts';
import { satisfies } from '../planning/requirements.ts';

export interface Budget extends KubeObject {
  spec?: { selector?: { matchLabels?: Labels; matchExpressions?: Requirement[] } };
}

function covers({ spec }: Budget, { metadata: { labels = {} } }: Pod): boolean {
  if (!spec?.selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = spec.selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every((requirement) => satisfies(requirement, labels[requirement.key]))
  );
}

export const budgetsOver = (pod: Pod, budgets: Budget[]): Budget[] =>
  budgets.filter((budget) => covers(budget, pod));
