import assert from 'node:assert/strict';
import { DRAIN_DEADLINE } from '../../../domain/claims/keys.ts';
import { budgetsOver } from '../../../domain/drain/budgets.ts';
import { deadlineOf } from '../../../domain/drain/deadline.ts';
import { DO_NOT_DISRUPT, planPods } from '../../../domain/drain/pods.ts';
import type { Node, OwnerReference, Pod } from '../../../domain/kubernetes.ts';
import { kaitoClaim, oneOf } from '../../support/claim-manifests.ts';
import { metadataOf, nodeWith, NOW, podWith, secondsFromNow, stored, type PodParts } from './objects.ts';

const ownedBy = (apiVersion: string, kind: string) => ({
  ownerReferences: [{ apiVersion, kind } as OwnerReference],
});
const DAEMON = ownedBy('apps/v1', 'DaemonSet');
const CRITICAL = { spec: { priorityClassName: 'system-node-critical' } };
const guarded = (value: string, startedAgo?: number): PodParts => ({
  annotations: { [DO_NOT_DISRUPT]: value },
  status: startedAgo === undefined ? {} : { startTime: secondsFromNow(-startedAgo) },
});
const terminating = (endsIn: number, grace = 3600) => ({
  deletionTimestamp: secondsFromNow(endsIn),
  deletionGracePeriodSeconds: grace,
});
const unknownFor = (seconds: number) =>
  nodeWith({
    status: {
      conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: secondsFromNow(-seconds) }],
    },
  });

function fateOf(pod: Pod, deadlineIn?: number, node = nodeWith()) {
  const plan = planPods(node, [pod], NOW, deadlineIn === undefined ? undefined : NOW + deadlineIn * 1000);
  if (plan.force.length > 0) return `deleted with ${plan.force[0].graceSeconds}s`;
  return (
    (['evict', 'protected', 'awaited', 'staying'] as const).find((list) => plan[list].length > 0) ?? 'ignored'
  );
}

describe('the pods of a draining Node', () => {
  const cases: [title: string, pod: PodParts, fate: string, deadlineIn?: number, node?: Node][] = [
    ['an ordinary pod', {}, 'evict'],
    ['a DaemonSet pod', DAEMON, 'evict'],
    ['a finished pod', { status: { phase: 'Succeeded' } }, 'ignored'],
    ['a static pod', ownedBy('v1', 'Node'), 'staying', -10],
    ['a pod that tolerates everything', { spec: { tolerations: [{ operator: 'Exists' }] } }, 'staying', -10],
    ['a terminating pod', terminating(-60), 'awaited'],
    ['a pod stuck terminating', terminating(-61), 'staying'],
    [
      'a terminating pod whose kubelet just went quiet',
      terminating(3000),
      'awaited',
      undefined,
      unknownFor(30),
    ],
    [
      'a terminating pod whose kubelet is long silent',
      terminating(3000),
      'staying',
      undefined,
      unknownFor(61),
    ],
    ['do-not-disrupt', guarded('true'), 'protected'],
    ['timed protection that runs', guarded('30m', 1799), 'protected'],
    ['timed protection before the start', guarded('30m'), 'protected'],
    ['timed protection that is over', guarded('30m', 1800), 'evict'],
    ['unusable protection', guarded('yes', 0), 'evict'],
    ['do-not-disrupt while its grace still fits', guarded('true'), 'protected', 30],
    ['do-not-disrupt once its grace no longer fits', guarded('true'), 'deleted with 29s', 29],
    ['a pod past the deadline', {}, 'deleted with 1s', -100],
    ['a pod that would terminate after the deadline', terminating(3000), 'deleted with 20s', 20],
    ['a pod that will terminate in time', terminating(10), 'awaited', 20],
    ['a pod already deleted for the deadline', terminating(1, 1), 'awaited', -5],
  ];
  for (const [title, parts, fate, deadlineIn, node] of cases) {
    it(`${title}: ${fate}`, () => assert.equal(fateOf(podWith('pod', parts), deadlineIn, node), fate));
  }

  it('go in four tiers, whatever their numeric priority', () => {
    let left = [
      podWith('fourth', { ...DAEMON, ...CRITICAL }),
      podWith('third', CRITICAL),
      podWith('second', DAEMON),
      podWith('first', { spec: { priority: 2e9 } }),
    ];
    const rounds = [];
    while (left.length > 0) {
      const { evict } = planPods(nodeWith(), left, NOW);
      rounds.push(evict.map(({ metadata }) => metadata.name));
      left = left.filter((pod) => !evict.includes(pod));
    }
    assert.deepEqual(rounds, [['first'], ['second'], ['third'], ['fourth']]);
  });

  it('hold up the next tier while they terminate, but not their own', () => {
    const pods = [podWith('slow', terminating(100)), podWith('peer'), podWith('daemon', DAEMON)];
    assert.deepEqual(planPods(nodeWith(), pods, NOW).evict, [pods[1]]);
  });

  it('are matched to budgets as Kubernetes does', () => {
    const selectors = {
      all: {},
      none: undefined,
      equal: { matchLabels: { app: 'a' } },
      other: { matchLabels: { app: 'a' }, matchExpressions: [oneOf('tier', 'db')] },
    };
    const budgets = Object.entries(selectors).map(([name, selector]) => ({
      metadata: metadataOf(name),
      spec: { selector },
    }));
    assert.deepEqual(
      budgetsOver(podWith('pod', { labels: { app: 'a' } }), budgets).map(({ metadata }) => metadata.name),
      ['all', 'equal'],
    );
  });
});

describe("a claim's drain deadline", () => {
  const cases = [
    [undefined, undefined, undefined],
    ['1m30s', undefined, 90],
    ['0s', undefined, 0],
    ['1h', secondsFromNow(30), 30],
    ['10s', secondsFromNow(30), 10],
    [undefined, '5', undefined],
  ] as const;
  for (const [terminationGracePeriod, annotated, seconds] of cases) {
    it(`is ${seconds ?? 'none'} with period ${terminationGracePeriod} and annotation ${annotated}`, () => {
      const metadata = { deletionTimestamp: secondsFromNow(0), annotations: { [DRAIN_DEADLINE]: annotated } };
      const deadline = deadlineOf(stored(kaitoClaim('gpu', { terminationGracePeriod, metadata })));
      assert.equal(deadline, seconds === undefined ? undefined : NOW + seconds * 1000);
    });
  }
});
