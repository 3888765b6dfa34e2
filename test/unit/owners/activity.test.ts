import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import type { ClusterReader } from '../../../activities/cluster/reader.ts';
import type { Context } from '../../../activities/context.ts';
import { ownerActivities } from '../../../activities/owners/index.ts';
import { controlsIn } from '../../../domain/controls/stored.ts';
import type { Pod } from '../../../domain/kubernetes.ts';
import { MAX_POOLS } from '../../../domain/owners/matching.ts';
import { newWorkloadRecord, type OwnerMessage, withMessages } from '../../../domain/owners/record.ts';
import { workloadStatus } from '../../../domain/owners/status.ts';
import { ownershipLabels } from '../../../domain/ownership.ts';
import type { PoolReport } from '../../../domain/protocol.ts';
import { cgc, jobSetOf, leadersOf } from '../planning/workloads.ts';
import { at, ENV, MINUTE, nodeOf } from '../pools/world.ts';

const PAYLOAD_LIMIT = 2_000_000;
const text = (length: number) => 'x'.repeat(length);
const uid = (index: number) => String(index).padStart(36, '0');
const OFFERING = {
  capacity: 'reserved',
  machineType: 'ct6e-standard-4t',
  zone: 'northamerica-northeast1-a',
  reservation: `projects/${text(30)}/reservations/${text(63)}`,
} as const;

const terminating = (pod: Pod): Pod => ({
  ...pod,
  metadata: { ...pod.metadata, deletionTimestamp: at(Date.now() + MINUTE) },
});

/** A JobSet whose Jobs all wait, with names as long as Kubernetes allows, and the activity that serves it. */
function start(replicas: number) {
  const owner = { kind: 'JobSet', namespace: text(63), name: text(43), uid: uid(0) } as const;
  const jobSet = jobSetOf({ replicas });
  Object.assign(jobSet.metadata, { namespace: owner.namespace, name: owner.name, uid: owner.uid });
  const pods = leadersOf(jobSet);
  for (const [index, pod] of pods.entries()) {
    pod.metadata.uid = uid(index);
    pod.status!.conditions![0].message = text(1024);
  }

  const labels = ownershipLabels(owner, ENV);
  const world = { record: newWorkloadRecord(owner), hasNodes: false, occupants: [] as Pod[] };
  const reader: Partial<ClusterReader> = {
    object: async () => jobSet,
    podsOf: async () => pods,
    podsOn: async () => world.occupants,
    nodesOfPool: async () => [],
    controls: async () => controlsIn(),
    nodesMadeFor: async () =>
      (world.hasNodes ? world.record.pools : []).map(({ name }) =>
        nodeOf({ name, labels: { ...labels, [cgc('gke-nodepool')]: name } }),
      ),
  };
  const { reconcileWorkload } = ownerActivities({
    ...ENV,
    direct: reader,
    cache: { reader: () => reader, versions: () => ({}) },
    capacity: { scarcity: async () => ({ coolDowns: [], contenders: [] }) },
  } as unknown as Context);

  async function pass(inbox: OwnerMessage[] = []) {
    const record = withMessages(world.record, inbox, Date.now());
    const run = () => reconcileWorkload(record, {}, { pools: [], spareFor: [] });
    const step = await new MockActivityEnvironment().run(run);
    assert.ok('record' in step);
    world.record = step.record;
    const status = workloadStatus(step.record, { detail: '', jobs: { waiting: 0, bound: 0 } });
    for (const payload of [step, status]) {
      const bytes = Buffer.byteLength(JSON.stringify(payload));
      assert.ok(bytes < PAYLOAD_LIMIT, `${bytes} bytes`);
    }
    return step;
  }

  const allReport = (status: Pick<PoolReport, 'phase'> & Partial<PoolReport>) =>
    pass(
      world.record.pools.map(({ name, spec, group }) => ({
        report: {
          name,
          group,
          observedGeneration: spec?.generation ?? 0,
          version: Date.now(),
          detail: text(700),
          offering: OFFERING,
          nodeCount: 1,
          ...status,
        },
      })),
    );

  /** The next pass is as if an hour had gone by since the last. */
  function age() {
    for (const pool of world.record.pools) {
      pool.since -= 60 * MINUTE;
      if (pool.emptySince) pool.emptySince -= 60 * MINUTE;
    }
  }
  return { world, pods, pass, allReport, age };
}

describe('what a workload with the most pools carries fits one payload', () => {
  it('when all of them fail', async () => {
    const { pass, allReport } = start(MAX_POOLS);
    assert.equal((await pass()).send.length, MAX_POOLS);
    const failure = { at: Date.now(), offering: OFFERING, outcome: 'Stockout', message: text(700) } as const;
    const { record } = await allReport({ phase: 'Waiting', failure, scarce: true, blocked: false });
    assert.equal(record.pools.filter(({ status }) => status?.failure).length, MAX_POOLS);
  });

  it('when all of them are unusable', async () => {
    const { world, pass, allReport, age } = start(MAX_POOLS);
    await pass();
    world.hasNodes = true;
    await allReport({ phase: 'Ready' });
    age();
    const { record, refusal } = await pass();
    assert.equal(record.pools.filter(({ spec }) => spec?.intent === 'Unusable').length, MAX_POOLS);
    assert.match(refusal ?? '', /stayed unschedulable.*The scheduler said: xxx/);
  });

  it('when none of them is free yet', async () => {
    const { world, pods, pass, allReport, age } = start(MAX_POOLS);
    await pass();
    Object.assign(world, { hasNodes: true, occupants: [terminating(pods[0])] });
    await allReport({ phase: 'Ready' });
    age();
    assert.equal((await pass()).events[0].reason, 'WaitingForNodes');
  });
});

describe("a Ready pool with a namesake's terminating pod on it", () => {
  it('is waited for, neither given up nor replaced', async () => {
    const { world, pods, pass, allReport, age } = start(1);
    const { send } = await pass();
    Object.assign(world, { hasNodes: true, occupants: [terminating(pods[0])] });
    await allReport({ phase: 'Ready' });
    age();
    const { record, refusal } = await pass();
    assert.deepEqual(
      [record.pools.map(({ name, spec }) => [name, spec?.intent]), record.unusable, refusal],
      [[[send[0], 'Provision']], [], undefined],
    );
  });
});
