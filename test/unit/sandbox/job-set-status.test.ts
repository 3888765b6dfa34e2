import assert from 'node:assert/strict';
import { REPLICATED_JOB } from '../../../domain/labels.ts';
import type { FullJobSet, Job } from '../../../sandbox/jobset/api.ts';
import { mayStart, nextStatus } from '../../../sandbox/jobset/status.ts';

const STATES = {
  starting: {},
  ready: { ready: 1 },
  complete: { succeeded: 1, conditions: [{ type: 'Complete', status: 'True' }] },
};

const jobSetOf = (spec: object, workers: object = {}) =>
  ({
    spec: { replicatedJobs: [{ name: 'driver' }, { name: 'workers', ...workers }], ...spec },
  }) as FullJobSet;
const driver = (state: keyof typeof STATES) =>
  [
    { metadata: { labels: { [REPLICATED_JOB]: 'driver' } }, spec: {}, status: STATES[state] },
  ] as unknown as Job[];

describe('the simulated JobSet controller', () => {
  const orders: [string, FullJobSet, boolean[]][] = [
    ['at once by default', jobSetOf({}), [true, true, true]],
    ['in order', jobSetOf({ startupPolicy: { startupPolicyOrder: 'InOrder' } }), [false, true, true]],
    [
      'after another is Ready',
      jobSetOf({}, { dependsOn: [{ name: 'driver', status: 'Ready' }] }),
      [false, true, true],
    ],
    [
      'after another is Complete',
      jobSetOf({}, { dependsOn: [{ name: 'driver', status: 'Complete' }] }),
      [false, false, true],
    ],
  ];
  for (const [title, jobSet, expected] of orders) {
    it(`starts a replicated job ${title}`, () => {
      const workers = jobSet.spec.replicatedJobs![1];
      const states = ['starting', 'ready', 'complete'] as const;
      assert.deepEqual(
        states.map((state) => mayStart(jobSet, workers, driver(state))),
        expected,
      );
    });
  }

  it('completes a JobSet on the Jobs that its success policy names', () => {
    const outcome = (successPolicy?: object) =>
      nextStatus(jobSetOf({ successPolicy }), driver('complete')).terminalState;
    assert.deepEqual(
      [
        outcome(),
        outcome({ operator: 'Any' }),
        outcome({ targetReplicatedJobs: ['driver'] }),
        outcome({ operator: 'Any', targetReplicatedJobs: ['workers'] }),
      ],
      [undefined, 'Completed', 'Completed', undefined],
    );
  });
});
