import assert from 'node:assert/strict';
import { directReader } from '../../../activities/cluster/reader.ts';
import { advancePool, type Observer } from '../../../activities/pools/observe.ts';
import type { Pod } from '../../../domain/kubernetes.ts';
import type { Kube } from '../../../kubernetes/client.ts';
import type { Resource } from '../../../kubernetes/resources.ts';
import { groupsOf, jobSetOf } from '../planning/workloads.ts';
import { ENV, recordOf, specOf } from './world.ts';

const jobSet = jobSetOf({ replicas: 2 });
const [waiter, sibling] = groupsOf(jobSet);
const bound = { ...sibling.pod, spec: { ...sibling.pod.spec, nodeName: 'other' } };

/** The Job on the label of a pool that is asked for in the name of `group`, while `waiter` waits for it. */
async function labelled(group: string, others: Pod[]) {
  const kube = {
    get: async ({ kind }: Resource) => (kind === 'JobSet' ? jobSet : undefined),
    list: async ({ kind }: Resource) => (kind === 'Pod' ? [waiter.pod, ...others] : []),
  } as unknown as Kube;
  const context = { ...ENV, kube, cluster: directReader(kube, ENV.settings) };
  const spec = specOf({ owner: waiter.owner, group: { name: group }, waiter: waiter.name });
  const { action } = await advancePool(context as unknown as Observer, recordOf({ spec }), []);
  assert.equal(action.do, 'create');
  return action.order?.choices[0].labels['google.com/tpu-provisioner-parent-name'];
}

describe('the Job that a new pool is labelled for', () => {
  const table: [string, Parameters<typeof labelled>, string][] = [
    ['the waiting one, when it is its own', [waiter.name, [bound]], waiter.name],
    ["the sibling that took the waiting one's pool", [sibling.name, [bound]], sibling.name],
    ['that sibling, also while its leader is being made again', [sibling.name, []], sibling.name],
    ['the waiting one, when the JobSet has no such sibling', ['earlier', [bound]], waiter.name],
  ];
  for (const [title, world, expected] of table) {
    it(`is ${title}`, async () => assert.equal(await labelled(...world), expected));
  }
});
