import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cloud } from '../../../activities/cloud/cloud.ts';
import { aksGpus, connect, faultOf, offered, simulate, tpuSlice, waitFor } from './support.ts';

const names = (count: number) => Array.from({ length: count }, (_, index) => `pool${index}`);

for (const [provider, spec] of [
  ['gke', tpuSlice],
  ['aks', aksGpus],
] as const) {
  describe(`the cloud contract on ${provider}`, () => {
    const start = simulate(provider);
    const createAll = (cloud: Cloud, count: number) =>
      Promise.all(names(count).map(async (name) => (await cloud.createPool(name, spec))!));
    /** The fault of a create, whether the call or its operation reports it. */
    const createFault = (cloud: Cloud, wanted = spec) =>
      cloud.createPool('a', wanted).then(
        async (operation) => (await waitFor(cloud, operation)).fault,
        (error) => faultOf(Promise.reject(error)),
      );

    describe('a pool', () => {
      it('goes from absent to running and back, and reads back as it was asked for', async () => {
        const { cloud, faults, ledger } = await start();
        assert.equal(await cloud.getPool('a'), undefined);

        const creating = faults.hold();
        const create = await cloud.createPool('a', spec);
        assert.equal((await cloud.getPool('a'))?.state, 'provisioning');
        assert.deepEqual(await cloud.finished([create!]), []);
        creating.lift();
        const { endedAt = 0, ...ended } = await waitFor(cloud, create);
        assert.deepEqual(ended, { operation: create });
        assert.ok(Math.abs(endedAt - ledger.lives('a')[0].readyAt!) < 1000);
        assert.deepEqual(await cloud.getPool('a'), { ...spec, name: 'a', state: 'running' });
        assert.deepEqual(await cloud.listPools(), [await cloud.getPool('a')]);

        const deleting = faults.hold({ verb: 'delete' });
        const remove = await cloud.deletePool('a');
        assert.equal((await cloud.getPool('a'))?.state, 'stopping');
        deleting.lift();
        const { operation, fault } = await waitFor(cloud, remove);
        assert.deepEqual([operation, fault], [remove, undefined]);
        assert.deepEqual(await cloud.listPools(), []);
        assert.equal(await cloud.deletePool('a'), undefined);
      });

      it('can be spot, in a chosen zone', async () => {
        const { cloud, simulated } = await start();
        const spot = offered(spec, { capacity: 'spot', zone: simulated.zones[1] });
        await waitFor(cloud, await cloud.createPool('a', spot));
        assert.deepEqual((await cloud.getPool('a'))?.offering, spot.offering);
        assert.equal(simulated.pool('a')?.capacityType, 'spot');
        assert.equal(simulated.pool('a')?.zone, simulated.zones[1]);
      });

      it('is left untouched by a create of the same name', async () => {
        const { cloud, simulated, ledger } = await start();
        await simulated.seed({ name: 'a', labels: { owner: 'another' } });
        assert.equal(await cloud.createPool('a', spec), undefined);
        assert.deepEqual(simulated.pool('a')?.labels, { owner: 'another' });
        assert.deepEqual(ledger.calls({ verb: 'update' }), []);
      });

      it('is made once by two creates at the same moment', async () => {
        const { cloud, ledger } = await start();
        await Promise.allSettled([cloud.createPool('a', spec), cloud.createPool('a', spec)]);
        assert.deepEqual(
          ledger.lives().map(({ updatedAt }) => updatedAt),
          [[]],
        );
      });

      it('is reported even in a state that we have no name for', async () => {
        const { cloud, simulated } = await start();
        await simulated.seed({ name: 'a', state: 'unknown' });
        assert.equal((await cloud.getPool('a'))?.state, 'unknown');
      });
    });

    describe('a create that cannot work', () => {
      it('reports a stockout on the operation and on the pool that stays behind', async () => {
        const { cloud, capacity } = await start();
        capacity.setStock({ nodes: 0 });
        assert.equal((await createFault(cloud))?.kind, 'Stockout');
        const pool = await cloud.getPool('a');
        assert.deepEqual([pool?.state, pool?.fault?.kind], ['errored', 'Stockout']);
        assert.equal((await waitFor(cloud, await cloud.deletePool('a'))).fault, undefined);
      });

      for (const kind of ['spot', 'family', 'region'] as const) {
        for (const upFront of [true, false]) {
          it(`tells a ${kind} quota that refuses the ${upFront ? 'call' : 'operation'}`, async () => {
            const { cloud, capacity } = await start();
            capacity.setQuota({ kind, upFront, nodes: 0, machineType: spec.offering.machineType });
            const fault = await createFault(
              cloud,
              kind === 'spot' ? offered(spec, { capacity: 'spot' }) : spec,
            );
            assert.deepEqual([fault?.kind, fault?.quotaScope], ['Quota', kind], fault?.message);
          });
        }
      }

      for (const [failure, kind] of [
        ['ipExhausted', 'Blocked'],
        ['canceled', 'Transient'],
        ['internal', 'Transient'],
      ] as const) {
        it(`is ${kind} when its operation ends as ${failure}`, async () => {
          const { cloud, faults } = await start();
          faults.failOperation({ kind: failure });
          assert.equal((await createFault(cloud))?.kind, kind);
        });
      }

      it('is Invalid for a machine type that does not exist', async () => {
        const { cloud } = await start();
        assert.equal((await createFault(cloud, offered(spec, { machineType: 'made-up' })))?.kind, 'Invalid');
      });

      it('is Transient while the cluster is busy or has too many operations', async () => {
        const { cloud, faults } = await start({ maxOperations: 1 });
        const busy = faults.clusterBusy();
        assert.equal((await createFault(cloud))?.kind, 'Transient');
        busy.lift();
        faults.hold();
        await cloud.createPool('first', spec);
        assert.equal((await createFault(cloud))?.kind, 'Transient');
      });

      it('is Blocked when the cluster is missing, which only checkCluster tells from a missing pool', async () => {
        const { cloud, faults } = await start();
        await cloud.checkCluster();
        faults.clusterMissing();
        assert.equal(await cloud.getPool('a'), undefined);
        for (const call of [cloud.checkCluster(), cloud.listPools(), cloud.createPool('a', spec)].map(
          faultOf,
        )) {
          assert.equal((await call).kind, 'Blocked');
        }
      });
    });

    describe('a call', () => {
      for (const [status, kind] of [
        [401, 'Blocked'],
        [403, 'Blocked'],
        [429, 'Transient'],
        [500, 'Transient'],
        [503, 'Transient'],
      ] as const) {
        it(`is made once and is ${kind} on HTTP ${status}`, async () => {
          const { cloud, faults, simulated } = await start();
          await simulated.seed({ name: 'a' });
          const refusals = faults.error({ status, verb: ['list', 'create', 'delete'] });
          const calls = [cloud.listPools(), cloud.createPool('b', spec), cloud.deletePool('a')];
          for (const fault of await Promise.all(calls.map(faultOf)))
            assert.equal(fault.kind, kind, fault.message);
          assert.equal(refusals.hits, 3);
        });
      }

      it('gives up on a cloud that hangs', async () => {
        const { cloud, faults } = await start({}, { CLOUD_CALL_TIMEOUT: '100ms' });
        faults.hang();
        const calls = [
          cloud.getPool('a'),
          cloud.listPools(),
          cloud.checkCluster(),
          cloud.createPool('a', spec),
        ];
        for (const fault of await Promise.all([...calls, cloud.deletePool('a')].map(faultOf))) {
          assert.deepEqual(fault, { kind: 'Transient', message: 'The cloud did not answer within 100ms.' });
        }
      });

      it('makes no second pool when repeated after a lost reply', async () => {
        const { cloud, faults, ledger } = await start();
        faults.loseReply({ verb: 'create', times: 1 });
        assert.equal((await faultOf(cloud.createPool('a', spec))).kind, 'Transient');
        assert.equal(await cloud.createPool('a', spec), undefined);
        assert.equal(ledger.summary().created, 1);
      });
    });

    describe('operations', () => {
      it('can be taken over by another worker from plain data', async () => {
        const { cloud, simulated } = await start();
        const handedOver = JSON.parse(JSON.stringify(await cloud.createPool('a', spec)));
        const { operation, fault } = await waitFor(await connect(simulated.env), handedOver);
        assert.deepEqual([operation, fault], [handedOver, undefined]);
      });

      it('cost one call a poll with 64 in flight, and each ends with its own result', async () => {
        const { cloud, faults, ledger, simulated } = await start();
        const held = faults.hold();
        faults.failOperation({ pool: 'pool7' });
        const operations = await createAll(cloud, 64);

        const before = ledger.calls().length;
        assert.deepEqual(await cloud.finished(operations), []);
        assert.equal(ledger.calls().length - before, 1);

        held.lift();
        while (simulated.pools().some(({ state }) => state === 'provisioning')) await sleep(5);
        const finished = await cloud.finished(operations);
        assert.equal(finished.length, 64);
        assert.deepEqual(
          finished.flatMap(({ operation, fault }) => (fault ? [[operation.pool, fault.kind]] : [])),
          [['pool7', 'Stockout']],
        );
      });

      it('end with a Transient fault once the cloud has forgotten them', async () => {
        const { cloud } = await start();
        const [{ id }] = await createAll(cloud, 1);
        const forgotten = { pool: 'lost', id: id.replace(/[0-9a-f](?=\?|$)/, 'x') };
        assert.equal((await waitFor(cloud, forgotten)).fault?.kind, 'Transient');
      });

      it('are not held up by one that cannot be read', async () => {
        const { cloud, faults } = await start();
        const operations = await createAll(cloud, 2);
        for (const operation of operations) await waitFor(cloud, operation);

        faults.error({ verb: 'getOperation', status: 500, times: 1 });
        assert.equal((await cloud.finished(operations)).length, 1);
        faults.error({ verb: 'getOperation', status: 500 });
        assert.equal((await faultOf(cloud.finished(operations))).kind, 'Transient');
      });
    });
  });
}

describe('with no cloud', () => {
  it('refuses every call and says why', async () => {
    const cloud = await connect({ PROVIDER: 'none', CLUSTER_ID: 'c' });
    const reads = [cloud.getPool('a'), cloud.listPools(), cloud.checkCluster(), cloud.finished([])];
    const calls = [...reads, cloud.createPool('a', tpuSlice), cloud.deletePool('a')];
    for (const { message } of await Promise.all(calls.map(faultOf)))
      assert.match(message, /PROVIDER is none/);
  });
});
