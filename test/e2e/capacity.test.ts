import assert from 'node:assert/strict';
import { nodes } from '../../kubernetes/resources.ts';
import type { WorkloadStatus } from '../../domain/owners/status.ts';
import { capacityAt, jobSetAt } from '../../workflows/ids.ts';
import { capacityKit, zone, type Host } from '../support/capacity.ts';
import { concurrently, consistently, deleteJobSet, eventually, useSandbox } from '../support/index.ts';
import { poolsOf } from '../support/job-set-steps.ts';

const RETRY_INITIAL = 1000;
const REPLACE_AFTER = 4000;

describe('scarce capacity', () => {
  const rig = useSandbox({
    crds: ['JobSet'],
    env: {
      OFFERING_COOLDOWN: '40s',
      CAPACITY_RETRY_INITIAL: `${RETRY_INITIAL}ms`,
      CAPACITY_RETRY_MAX: '10s',
      PARTIAL_CAPACITY_TIMEOUT: '15s',
      INTERRUPTION_REPLACE_AFTER: `${REPLACE_AFTER}ms`,
      GC_INTERVAL: '1m',
    },
  });
  const { submit, running, lives, trail, holdings, creates, poolOf, poolStatus, ledger } = capacityKit(rig);

  const stock = (machineType: Host, letter: string, nodes: number) =>
    rig.cloud.capacity.setStock({ machineType, zone: zone(letter), nodes });
  const marksOn = async (host: Host) =>
    (await ledger()).coolDowns.filter(({ scope }) => scope.machineType === host);
  const loseSlice = (name: string) =>
    rig.cloud.preempt(poolOf(name), { noticeMs: 2000, recoverAfterMs: 'never' });

  it('lands in zone b after a stockout in zone a, and remembers that across a restart', async () => {
    const restock = stock('ct6e-standard-1t', 'a', 0);
    const jobSet = await running(submit('first', 'ct6e-standard-1t', { zones: 'a,b' }));
    assert.deepEqual(trail('first'), ['on-demand a stockout', 'on-demand b']);
    await rig.untilEvent(jobSet, 'NodePoolCreationFailed', /in us-east5-a ended in a stockout/);
    await rig.untilEvent(jobSet, 'NodePoolCreationSucceeded', /in us-east5-b/);

    const marks = await marksOn('ct6e-standard-1t');
    assert.deepEqual(
      marks.map(({ cause, offering }) => [cause, offering]),
      [['Stockout', 'on-demand ct6e-standard-1t in us-east5-a']],
    );
    restock();
    await rig.worker.stop();
    await rig.startWorker();
    assert.deepEqual(await marksOn('ct6e-standard-1t'), marks);
    await running(submit('second', 'ct6e-standard-1t', { zones: 'a,b' }));
    assert.deepEqual(trail('second'), ['on-demand b']);
  });

  concurrently(
    {
      'goes back to zone a once the mark has expired': async () => {
        await eventually(async () => (await marksOn('ct6e-standard-1t')).length === 0, { interval: 2000 });
        await running(submit('third', 'ct6e-standard-1t', { zones: 'a,b' }));
        assert.deepEqual(trail('third'), ['on-demand a']);
      },

      'moves on from an unknown error, a create that runs on, and a queued request': async () => {
        const host = 'tpu7x-standard-4t';
        const { faults, ledger: cloud } = rig.cloud;
        faults.error({ pool: poolsOf('novel'), verb: 'create', status: 500, message: 'Sunspots.', times: 6 });
        await rig.untilEvent(
          await running(submit('novel', host, { zones: 'a,b' })),
          'NodePoolCreationFailed',
          /once more: Sunspots/,
        );
        assert.deepEqual(trail('novel'), ['on-demand b']);

        faults.failOperation({ pool: poolsOf('early'), times: 1 });
        const create = faults.hold({ pool: poolsOf('early'), times: 1 });
        const early = await submit('early', host, { zones: 'a,b' });
        await rig.untilEvent(early, 'NodePoolCreationFailed', /ZONE_RESOURCE_POOL_EXHAUSTED/);
        assert.equal((await marksOn(host)).length, 1);
        // The cloud refuses it while the create runs, so it is sent again and again.
        await eventually(() => cloud.calls({ verb: 'delete', pool: poolsOf('early') }).length > 0);
        create.lift();
        await running(early);
        assert.deepEqual(trail('early'), ['on-demand a stockout', 'on-demand b']);

        faults.failOperation({ pool: /^(queued|orphan)-/, queued: true, times: 2 });
        const orphan = await submit('orphan', host, { zones: 'c' });
        await rig.untilEvent(orphan, 'NodePoolCreationFailed', /created asynchronously/);
        await rig.workflow(capacityAt).signal('clearCoolDowns', { machineType: host });
        await running(submit('queued', host, { zones: 'a,b' }));
        assert.deepEqual(trail('queued'), ['on-demand a', 'on-demand b']);
        assert.equal(lives('orphan')[0].deleteAcceptedAt, undefined);
        await deleteJobSet(rig.kube, orphan);
        await eventually(() => rig.cloud.pools(poolsOf('orphan')).length === 0);
      },

      'clears the marks that a signal names': async () => {
        const machineType = 'ct6e-standard-8t';
        const restock = [stock(machineType, 'a', 0), stock(machineType, 'b', 0)];
        await running(submit('marker', machineType, { zones: 'a,b,c' }));
        for (const lift of restock) lift();

        await rig.workflow(capacityAt).signal('clearCoolDowns', { machineType, zone: zone('b') });
        assert.ok((await marksOn(machineType)).every(({ scope }) => scope.zone !== zone('b')));
        await running(submit('cleared', machineType, { zones: 'b,c' }));
        assert.deepEqual(trail('cleared'), ['on-demand b']);
      },

      'goes from a reservation to spot to on-demand, and tells of every attempt': async () => {
        const machineType = 'ct5lp-hightpu-1t';
        rig.cloud.capacity.addReservation({ name: 'full', nodes: 0 });
        rig.cloud.capacity.setStock({ machineType, capacityType: 'spot', nodes: 0 });
        const capacity = 'reservation:full,spot,on-demand';
        const jobSet = await running(submit('ladder', machineType, { zones: 'a', capacity }));
        assert.deepEqual(trail('ladder'), [
          'reservation a reservationFull',
          'spot a stockout',
          'on-demand a',
        ]);

        await rig.untilEvent(jobSet, 'NodePoolCreationSucceeded', /as on-demand/);
        for (const [index, name] of ['reservation full', 'spot', 'on-demand'].entries())
          await rig.untilEvent(
            jobSet,
            'NodePoolCreationStarted',
            new RegExp(`as ${name} .*attempt ${index + 1}`),
          );
        for (const name of ['reservation full', 'spot'])
          await rig.untilEvent(
            jobSet,
            'NodePoolCreationFailed',
            new RegExp(`Creating ${name} .*a stockout: \\S`),
          );
        assert.deepEqual(
          (await poolStatus('ladder')).attempts.map(
            ({ offering, outcome }) => `${offering.capacity} ${outcome}`,
          ),
          ['reserved Stockout', 'spot Stockout', 'on-demand Created'],
        );
      },

      'never moves to dearer capacity than is listed, and says when it tries next': async () => {
        const machineType = 'ct5lp-hightpu-4t';
        rig.cloud.capacity.setStock({ machineType, capacityType: 'spot', nodes: 0 });
        const jobSet = await submit('thrifty', machineType, { zones: 'a', capacity: 'spot' });
        await rig.untilEvent(
          jobSet,
          'WaitingForCapacity',
          /it needs spot ct5lp-hightpu-4t in us-east5-a; next try \d\d:/,
        );
        await eventually(
          async () => {
            const { attempts, nextAttemptAt = 0 } = await poolStatus('thrifty');
            return attempts.length >= 3 && attempts.every(({ at }) => at < nextAttemptAt);
          },
          { interval: 700 },
        );
        assert.deepEqual(
          new Set(lives('thrifty').map(({ capacityType }) => capacityType)),
          new Set(['spot']),
        );
        await deleteJobSet(rig.kube, jobSet);
      },

      "skips the region's other zones after a quota error": async () => {
        const machineType = 'ct3-hightpu-4t';
        rig.cloud.capacity.setQuota({ kind: 'family', machineType, nodes: 0 });
        const jobSet = await running(
          submit('quota', machineType, { zones: 'a,b,c', capacity: 'on-demand,spot' }),
        );
        assert.deepEqual([creates('quota').length, trail('quota')], [2, ['spot a']]);
        await rig.untilEvent(jobSet, 'NodePoolCreationFailed', /ended in a lack of quota/);
        const mark = (await ledger()).coolDowns.find(({ scope }) => scope.family === 'ct3');
        assert.deepEqual([mark?.cause, mark?.offering], ['Quota', 'on-demand ct3 family in us-east5']);
      },

      'probes with one of many waiting pools at a time, and serves all after a restock': async () => {
        const machineType = 'ct5l-hightpu-1t';
        const restock = stock(machineType, 'a', 0);
        const namespace = await rig.namespace();
        const join = (index: number) => submit(`crowd${index}`, machineType, { zones: 'a', namespace });
        const scout = await join(0);
        await rig.untilEvent(scout, 'WaitingForCapacity');
        const crowd = [scout, ...(await Promise.all([1, 2, 3, 4, 5].map(join)))];
        for (const jobSet of crowd) await rig.untilEvent(jobSet, 'WaitingForCapacity');

        const probes = await eventually(() => {
          const failed = rig.cloud.ledger.lives(/^crowd/).filter(({ failedAt }) => failedAt);
          return failed.length >= 4 && failed;
        });
        for (const [index, { acceptedAt }] of probes.slice(1).entries())
          assert.ok(
            acceptedAt >= Number(probes[index].failedAt) + RETRY_INITIAL,
            `probe ${index + 2} was early`,
          );
        restock();
        for (const jobSet of crowd) await running(jobSet);
        assert.deepEqual(await marksOn(machineType), []);
      },

      'moves all slices to the next zone at once when none can be made': async () => {
        stock('ct5l-hightpu-4t', 'a', 0);
        const jobSet = await running(submit('whole', 'ct5l-hightpu-4t', { zones: 'a,b', slices: 2 }));
        assert.deepEqual(holdings('whole'), ['on-demand b', 'on-demand b']);
        await rig.untilEvent(jobSet, 'ReleasingSlices', /moves? to us-east5-b/);
      },

      'finds the zone that a multislice reservation is in': async () => {
        rig.cloud.capacity.addReservation({ name: 'in-b', nodes: 2, zone: zone('b') });
        const wish = { zones: 'a,b', capacity: 'reservation:in-b', slices: 2 };
        await running(submit('booked', 'ct5lp-hightpu-8t', wish));
        assert.deepEqual(holdings('booked'), ['reservation b', 'reservation b']);
      },

      'gives half a JobSet back after the timeout, and only then starts in the next zone': async () => {
        stock('ct5l-hightpu-8t', 'a', 1);
        const jobSet = await running(submit('half', 'ct5l-hightpu-8t', { zones: 'a,b', slices: 2 }));
        assert.deepEqual(holdings('half'), ['on-demand b', 'on-demand b']);
        await rig.untilEvent(
          jobSet,
          'ReleasingSlices',
          /Still short of slices after 15s.* moves to us-east5-b/,
        );

        const inZone = (letter: string) => lives('half').filter((life) => life.zone === zone(letter));
        const leftAt = Math.max(...inZone('a').map(({ goneAt = Infinity }) => goneAt));
        assert.ok(inZone('b').every(({ acceptedAt }) => acceptedAt >= leftAt));
        await eventually(async () => {
          const status = await rig.status<WorkloadStatus>(jobSetAt(jobSet.metadata));
          assert.deepEqual([status.zone, status.started], [zone('b'), true]);
        });
      },

      'lets the older of two JobSets that each hold half of a zone keep its half': async () => {
        const machineType = 'ct4p-hightpu-4t';
        stock(machineType, 'a', 2);
        const names = ['elder', 'junior'];
        const shares = names.map((name) => rig.cloud.capacity.setStock({ pool: poolsOf(name), nodes: 1 }));
        const wish = { zones: 'a', slices: 2, namespace: await rig.namespace() };
        // Were the elder to fail first, its cool-down could keep the junior from any slice until the timeout.
        const pool = /^(elder|junior)-/;
        const together = rig.cloud.faults.hold({ pool });
        // Instances show a stockout even while their create is held.
        const unseen = rig.cloud.faults.error({ verb: 'listInstances', pool, status: 503 });
        const elder = await submit('elder', machineType, wish);
        const junior = await submit('junior', machineType, wish);
        await eventually(() => together.hits === 4);
        together.lift();
        unseen.lift();
        await eventually(() => names.every((name) => holdings(name).length === 1));
        for (const lift of shares) lift();

        await running(elder);
        await rig.untilEvent(junior, 'ReleasingSlices', /tries again at/);
        assert.deepEqual(await rig.events(elder, 'ReleasingSlices'), []);
        await deleteJobSet(rig.kube, elder);
        await running(junior);
      },

      'keeps an interrupted slice that comes back, with no taint left': async () => {
        const wish = { zones: 'a,b', capacity: 'spot', topology: '2x4' };
        const jobSet = await running(submit('returns', 'ct6e-standard-4t', wish));
        await rig.cloud.preempt(poolOf('returns'), { noticeMs: 2000, recoverAfterMs: 500 });
        await eventually(() => rig.cloud.ledger.entries.some((entry) => entry.type === 'recovered'));
        await running(jobSet);
        await consistently(() => assert.deepEqual(trail('returns'), ['spot a']), { duration: REPLACE_AFTER });
        assert.equal(lives('returns')[0].deleteAcceptedAt, undefined);
        for (const node of await rig.kube.list(nodes, { labelSelector: 'lane=returns' }))
          assert.ok(node.spec.taints?.every(({ key }) => !key.startsWith('poolwright.dev/')));
      },

      'replaces an interrupted slice that stays away, with quota for one slice only': async () => {
        rig.cloud.capacity.setQuota({ kind: 'spot', pool: poolsOf('replaced'), nodes: 1 });
        const jobSet = await running(
          submit('replaced', 'ct5p-hightpu-4t', { zones: 'a,b', capacity: 'spot' }),
        );
        await loseSlice('replaced');
        await rig.untilEvent(
          jobSet,
          'ReplacingSlice',
          /replacing it with spot ct5p-hightpu-4t in us-east5-b/,
        );
        await running(jobSet);
        assert.deepEqual([creates('replaced').length, trail('replaced')], [2, ['spot a', 'spot b']]);
      },

      'replaces one slice of several within their zone': async () => {
        const wish = { zones: 'a,b', capacity: 'spot,on-demand', slices: 2 };
        const jobSet = await running(submit('stays', 'tpu7x-standard-1t', wish));
        await loseSlice('stays');
        await rig.untilEvent(jobSet, 'ReplacingSlice', /with on-demand tpu7x-standard-1t in us-east5-a/);
        await running(jobSet);
        assert.deepEqual(trail('stays'), ['spot a', 'spot a', 'on-demand a']);
      },

      'moves all slices when the only alternative is in another zone': async () => {
        const wish = { zones: 'a,b', capacity: 'spot', slices: 2 };
        const jobSet = await running(submit('moves', 'tpu7-standard-1t', wish));
        await loseSlice('moves');
        await rig.untilEvent(jobSet, 'ReleasingSlices', /all slices move to us-east5-b/);
        await running(jobSet);
        assert.deepEqual(holdings('moves'), ['spot b', 'spot b']);
      },

      'waits for an interrupted slice that has no alternative': async () => {
        const jobSet = await running(submit('stuck', 'ct4l-hightpu-4t', { zones: 'a', capacity: 'spot' }));
        await loseSlice('stuck');
        await rig.untilEvent(jobSet, 'TerminatingOnInterruption');
        await consistently(() => lives('stuck')[0].deleteAcceptedAt === undefined, {
          duration: 3 * REPLACE_AFTER,
        });
        assert.equal(creates('stuck').length, 1);
      },

      'names the cause of a malformed annotation, and asks the cloud for nothing': async () => {
        for (const [key, value] of Object.entries({
          zones: 'east',
          capacity: 'cheap',
          'keep-warm': 'a while',
        })) {
          const annotations = { [`poolwright.dev/${key}`]: value };
          const jobSet = await submit(`bad-${key}`, 'tpu7-standard-4t', { annotations });
          await rig.untilEvent(
            jobSet,
            'NodePoolCreationFailed',
            new RegExp(`poolwright.dev/${key} is "${value}"`),
          );
        }
        assert.deepEqual(rig.cloud.ledger.calls({ verb: 'create', pool: /^bad-/ }), []);
      },
    },
    { atOnce: 9 },
  );
});
