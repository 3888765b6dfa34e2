import assert from 'node:assert/strict';
import { setLiveLimits } from '../../domain/capacity/leases.ts';
import { misfit } from '../../domain/planning/fit.ts';
import { markPatch } from '../../domain/pools/node-marks.ts';
import { missingTolerations, tokenOf } from '../../domain/tenants/isolation.ts';
import { annotationWarnings } from '../../domain/workloads/annotations.ts';
import { Capacity, capped, holdingFor, offering, requestOf, TPU } from './capacity/fixture.ts';
import {
  bestOf,
  CAPACITY,
  choicesOf,
  contextOf,
  groupOf,
  offeringsIn,
  running,
  TOLERATE_SPOT,
} from './planning/workloads.ts';
import { nodeOf, OWNER } from './pools/world.ts';

describe('isolation', () => {
  const under = (POOL_ISOLATION: string) => ({
    env: { POOL_ISOLATION },
    settings: contextOf({ POOL_ISOLATION }).settings,
  });

  it('taints a pool from its creation, and only when it is on', () => {
    const keys = ['none', 'namespace', 'workload'].map((mode) =>
      bestOf(under(mode)).taints.map(({ key }) => key),
    );
    assert.deepEqual(keys, [
      [],
      ['poolwright.dev/namespace'],
      ['poolwright.dev/namespace', 'poolwright.dev/workload'],
    ]);
  });

  it("fits a pool to its own namespace's pods before they have their tolerations, and to none once it is off", () => {
    const [pool, group, { settings }] = [running(bestOf(under('workload'))), groupOf(), under('workload')];
    assert.equal(misfit(pool, group, settings), undefined);
    assert.match(
      misfit(pool, { ...group, owner: { ...OWNER, namespace: 'other' } }, settings) ?? '',
      /kept for namespace default/,
    );
    assert.match(misfit(pool, group, under('none').settings) ?? '', /tolerations lack/);
  });

  it('gives a pod one toleration for its namespace, and one for each owner', () => {
    const request = { ...OWNER, kind: 'ProvisioningRequest' } as const;
    const missing = missingTolerations(groupOf().pod, [OWNER, request], under('workload').settings);
    assert.deepEqual(
      missing.map(({ value }) => value),
      ['default', tokenOf(OWNER), tokenOf(request)],
    );
  });

  it("keeps a Node's taint for its workload through a release", () => {
    const taint = { key: 'poolwright.dev/workload', value: 'mine', effect: 'NoSchedule' } as const;
    const node = { ...nodeOf(), spec: { taints: [taint] } };
    assert.deepEqual((markPatch(node, { releasing: true })?.spec as typeof node.spec).taints[0], taint);
    assert.deepEqual(markPatch(node, { keptFor: null })?.spec, { taints: [] });
  });
});

describe('the offerings of a namespace', () => {
  const allowed = (ALLOWED_OFFERINGS: string) =>
    offeringsIn(
      choicesOf({
        onJobSet: { [CAPACITY]: 'reservation:a/reservationBlocks/b,reservation:ab,spot' },
        spec: { tolerations: TOLERATE_SPOT },
        env: { ALLOWED_OFFERINGS, GCP_ZONES: 'us-east5-a,us-east5-b' },
      }),
    );

  it('are its own entries, or else those for each, for zones and capacity apart', () => {
    assert.deepEqual(allowed('*/spot,*/us-east5-b,other/on-demand'), ['spot us-east5-b']);
    assert.deepEqual(allowed('*/spot,*/us-east5-b,default/reservation:a'), [
      'reservation:a/reservationBlocks/b us-east5-b',
    ]);
    assert.equal(allowed('other/spot').length, 6);
  });

  it('are checked when the worker starts', () =>
    assert.throws(() => allowed('default/ondemand'), /ALLOWED_OFFERINGS/));
});

it('an annotation that only looks like ours is named', () => {
  const annotations = {
    'poolwright.dev/zone': '',
    'poolwright.io/zones': '',
    'poolwright.dev/zones': '',
    'example.com/zone': '',
  };
  assert.deepEqual(
    annotationWarnings([annotations]).map((text) => /"(.*)"/.exec(text)?.[1]),
    ['poolwright.dev/zone', 'poolwright.io/zones'],
  );
});

describe('limits that are run', () => {
  it('lets others pass a workload that holds nothing and waits on a stockout, until its next try', () => {
    const capacity = capped(8);
    const stuck = { slices: 2, offerings: [offering('a')] };
    assert.equal(capacity.ask('old-1', stuck), 'a');
    capacity.fail('old-1');
    assert.equal(capacity.ask('old-1', stuck), 'Capacity');
    assert.equal(capacity.ask('young-1', { offerings: [offering('b')], createdAt: 5 }), 'b');
    capacity.pass(31_000);
    assert.match(capacity.detailOf('old-1'), /number 1 in line.*jobset\/young holds 4/);
  });

  it('shows chips in use, idle and set aside apart', () => {
    const capacity = capped(32);
    capacity.ask('a-1', { slices: 3 });
    capacity.ask('a-2', { slices: 3 });
    capacity.holds('a-1', { ...holdingFor(requestOf('a-1')), busy: true });
    assert.deepEqual(capacity.summary.limits, [
      { accelerator: TPU, chips: 32, used: 12, inUse: 4, idle: 4, setAside: 4 },
    ]);
  });

  it("puts the ConfigMap's limit in place of the setting's, whatever workers send after it", () => {
    const capacity = capped(4);
    setLiveLimits(capacity.ledger, [{ accelerator: TPU, chips: 8 }], undefined, capacity.now);
    capacity.tell();
    assert.deepEqual([capacity.ask('a-1'), capacity.ask('b-1'), capacity.ask('c-1')], ['a', 'a', 'Line']);
  });

  it('counts the cloud before it grants under a first limit', () => {
    const capacity = new Capacity();
    capacity.tell();
    setLiveLimits(capacity.ledger, [{ accelerator: TPU, chips: 8 }], undefined, capacity.now);
    capacity.count();
    assert.equal(capacity.ask('a-1'), 'Count');
  });
});
