import assert from 'node:assert/strict';
import {
  observed,
  sendAt,
  withSpec,
  withStatus,
  type Desired,
  type Link,
} from '../../../domain/owners/link.ts';
import type { PoolReport } from '../../../domain/protocol.ts';
import { MINUTE, NOW, OWNER } from '../pools/world.ts';
import { Scene } from './scene.ts';

const DESIRED: Desired = { owner: OWNER, intent: 'Provision', revision: 'live' };
const SENT: Link = { spec: { ...DESIRED, generation: NOW }, sentAt: NOW };

const statusOf = (observedGeneration: number, version = 1): PoolReport => ({
  name: 'pool',
  phase: 'Ready',
  detail: '',
  observedGeneration,
  version,
});

describe("an owner's link to a pool", () => {
  it('keeps its generation while the desired state is the same', () => {
    assert.deepEqual(withSpec({}, DESIRED, NOW).spec, SENT.spec);
    assert.deepEqual(withSpec(SENT, { ...DESIRED }, NOW + MINUTE), SENT);
  });

  const changes: Partial<Desired>[] = [
    { owner: { ...OWNER, uid: 'namesake' } },
    { intent: 'Keep' },
    { revision: 'suspended' },
    { group: { name: 'other' } },
    { waiter: 'other' },
    { zone: 'us-east5-b' },
  ];
  for (const change of changes) {
    it(`sends a new ${Object.keys(change)[0]} at once, under a new generation`, () => {
      const link = withSpec(SENT, { ...DESIRED, ...change }, NOW + 5);
      assert.deepEqual([link.spec, sendAt(link, false)], [{ ...DESIRED, ...change, generation: NOW + 5 }, 0]);
    });
  }

  it('has generations that grow when the clock goes back', () => {
    assert.equal(withSpec(SENT, { ...DESIRED, intent: 'Keep' }, NOW - MINUTE).spec.generation, NOW + 1);
  });

  it('overtakes the generation of a lost run whose clock was ahead', () => {
    const link = withSpec(withStatus(SENT, statusOf(NOW + MINUTE)), DESIRED, NOW);
    assert.deepEqual(
      [link.spec.generation, observed(link), sendAt(link, false)],
      [NOW + MINUTE + 1, undefined, 0],
    );
  });

  it('sends an unobserved spec again, ever more rarely', () => {
    const link = withStatus(SENT, statusOf(NOW - 1));
    const waits = Array.from({ length: 9 }, () => -link.sentAt! + (link.sentAt = sendAt(link, false)!));
    assert.deepEqual(
      waits.map((wait) => wait / 1000),
      [15, 15, 30, 60, 120, 240, 480, 900, 900],
    );
  });

  it('sends an observed one again only while its outcome is awaited', () => {
    const link = withStatus(SENT, statusOf(NOW));
    assert.deepEqual(
      [sendAt(link, false), sendAt(link, true), sendAt({}, true)],
      [undefined, NOW + MINUTE, undefined],
    );
  });

  it('leaves a pool that is in the queue alone for as long as a terminated one may wait', () => {
    const link = withStatus(SENT, { ...statusOf(NOW), phase: 'Waiting', waiting: 'WaitingForTurn' });
    assert.equal(sendAt(link, true), NOW + 15 * MINUTE);
  });

  it('orders statuses by generation, then by version', () => {
    const link = withStatus(SENT, statusOf(NOW, 5));
    const late = [statusOf(NOW, 4), statusOf(NOW - 1, 6), statusOf(NOW, 6), statusOf(NOW + 1, 1)];
    assert.deepEqual(
      late.map((status) => withStatus(link, status).status === status),
      [false, false, true, true],
    );
  });

  it('lets go of a pool that a late status brought back', () => {
    const scene = new Scene(1);
    const [pool] = scene.provision();
    const late = scene.pool(pool).status;
    scene.bind(0);
    scene.look();
    scene.hear(pool, 'Gone');
    scene.hear(pool, 'Deleting', { ...late, phase: 'Deleting' });
    const { send, requested } = scene.look();
    assert.deepEqual([send, requested], [[pool], []]);
    scene.hear(pool, 'Gone');
    assert.ok(scene.look().done);
  });
});
