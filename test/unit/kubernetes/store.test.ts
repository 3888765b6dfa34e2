import assert from 'node:assert/strict';
import type { KubeObject } from '../../../domain/kubernetes.ts';
import { cgc, workloadOf } from '../planning/workloads.ts';
import { nodeOf, OWNER, POOL } from '../pools/world.ts';
import { ApiServer } from './api-server.ts';

const [LEADER, JOBSET] = workloadOf();
const hostOf = (name: string, pool: string, uid = name) =>
  nodeOf({ name, uid, labels: { ...POOL.labels, [cgc('gke-nodepool')]: pool } });
const names = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata.name);

describe("a worker's cache", () => {
  let server: ApiServer;
  beforeEach(() => void (server = new ApiServer()));
  afterEach(() => server.stop());

  describe('in each store', () => {
    it('keeps its indexes through lists, changes and deletes, whatever the keys', async () => {
      const { nodes } = server.context.cache;
      const pools = () => ['constructor', '__proto__'].map((pool) => names(nodes.find('pool', pool)));
      assert.deepEqual(pools(), [[], []]);
      await server.put('nodes', hostOf('a', 'constructor'));
      await server.watch();
      await server.put('nodes', hostOf('b', 'constructor'));
      assert.deepEqual(pools(), [['a', 'b'], []]);
      await server.put('nodes', hostOf('a', '__proto__'));
      assert.deepEqual(pools(), [['b'], ['a']]);
      await server.put('nodes', hostOf('b', 'constructor'), 'DELETED');
      assert.deepEqual(
        [pools(), nodes.find('name', 'b'), nodes.find('name', '__proto__')],
        [[[], ['a']], [], []],
      );
    });

    it('keeps a namesake when the earlier object goes after it came', async () => {
      await server.watch();
      await server.put('nodes', hostOf('a', 'pool', 'old'));
      await server.put('nodes', hostOf('a', 'pool', 'new'));
      await server.put('nodes', hostOf('a', 'pool', 'old'), 'DELETED');
      assert.deepEqual(
        server.context.cache.nodes.find('name', 'a').map(({ metadata }) => metadata.uid),
        ['new'],
      );
    });

    it('has indexed a change by the time that it tells of it', async () => {
      const { nodes } = server.context.cache;
      const told: string[][] = [];
      nodes.onChange(() => told.push(names(nodes.find('pool', 'pool'))));
      await server.watch();
      await server.put('nodes', hostOf('a', 'pool'));
      assert.deepEqual(told, [['a']]);
    });

    it('has reached a version only while it watches, and waits a moment for the next', async () => {
      const { nodes } = server.context.cache;
      assert.equal(await nodes.hasReached(), false);
      server.version = 9;
      await server.watch();
      assert.equal(await nodes.hasReached(9), true);
      const next = nodes.hasReached(10);
      await server.put('nodes', hostOf('a', 'pool'));
      assert.deepEqual([await next, await nodes.hasReached(11)], [true, false]);
    });
  });

  describe('as a reader', () => {
    async function fill() {
      await server.put('jobsets', JOBSET);
      await server.put('pods', { ...LEADER, spec: { ...LEADER.spec, nodeName: 'a' } } as KubeObject);
      await server.put('nodes', hostOf('a', 'pool'));
    }
    async function readAll(seen: Record<string, number>) {
      const reader = server.context.cache.reader(seen);
      const lists = await Promise.all([
        reader.object(OWNER),
        reader.podsOf(OWNER, JOBSET),
        reader.podsOn('a'),
        reader.node('a'),
        reader.nodesOfPool('pool'),
        reader.nodesMadeFor(OWNER),
      ]);
      return lists.map((list) => names([list ?? []].flat()).join());
    }
    const ALL = ['demo', LEADER.metadata.name, LEADER.metadata.name, 'a', 'a', 'a'];

    it('asks the API server nothing once it has caught up', async () => {
      await server.watch();
      await fill();
      const seen = server.context.cache.versions();
      assert.deepEqual(seen, {
        JobSet: 2,
        Pod: 3,
        Node: 4,
        ConfigMap: 0,
        ProvisioningRequest: 0,
        Workload: 0,
      });
      assert.deepEqual([await readAll(seen), server.reads], [ALL, []]);
    });

    it('asks it everything before the watches have started', async () => {
      await fill();
      assert.deepEqual([await readAll({}), server.reads.length], [ALL, 6]);
    });

    it('asks it for the kinds in which another worker has seen more', async () => {
      await server.watch();
      server.isLagging = true;
      await fill();
      assert.deepEqual(await readAll({ Pod: 3 }), [...ALL.slice(0, 4), '', '']);
      assert.deepEqual(await readAll({ Pod: 3, Node: 4 }), ALL);
    });

    it('never takes an object for gone because the cache lacks it', async () => {
      await server.watch();
      server.isLagging = true;
      await fill();
      assert.deepEqual(await readAll({}), ['demo', '', '', 'a', '', '']);
    });

    it('keeps no pod that uses no accelerator', async () => {
      await server.watch();
      await server.put('pods', { ...LEADER, spec: { containers: [{ name: 'main' }] } } as KubeObject);
      assert.deepEqual(server.context.cache.pods!.watch.values(), []);
      assert.equal(server.context.cache.versions().Pod, 2);
    });
  });
});
