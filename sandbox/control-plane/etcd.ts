import { join } from 'node:path';
import type { Env } from '../child.ts';
import { freePort, LOOPBACK } from '../ports.ts';
import type { Workspace } from '../workspace.ts';
import { etcdFlags } from './flags.ts';

/** Every key under the API server's prefix. */
const OBJECTS = { key: btoa('/registry/'), range_end: btoa('/registry0'), keys_only: true };
/** etcd's default for `--max-txn-ops`. */
const OPERATIONS_AT_ONCE = 128;

/** Before 3.5, etcd runs on Arm only when told to. */
const ENV: Env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};

interface Range {
  header: { revision: string };
  kvs?: { key: string }[];
}

export class Etcd {
  private constructor(readonly url: string) {}

  static async launch(workspace: Workspace, path: string): Promise<Etcd> {
    const clientUrl = `http://${LOOPBACK}:${await freePort()}`;
    const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
    const args = etcdFlags(join(workspace.state, 'etcd'), clientUrl, peerUrl);
    const child = workspace.spawn('etcd', { path, args, env: ENV });
    await child.ready(() => fetch(`${clientUrl}/version`).then((response) => response.text()));
    return new Etcd(clientUrl);
  }

  async revision(): Promise<number> {
    return Number((await this.call<Range>('range', { ...OBJECTS, count_only: true })).header.revision);
  }

  /** Watches see ordinary deletes, but no finalizer or grace period is honoured. */
  async deleteCreatedAfter(revision: number): Promise<void> {
    const { kvs = [] } = await this.call<Range>('range', { ...OBJECTS, min_create_revision: revision + 1 });
    const deletes = kvs.map(({ key }) => ({ request_delete_range: { key } }));
    while (deletes.length > 0) await this.call('txn', { success: deletes.splice(0, OPERATIONS_AT_ONCE) });
  }

  private async call<T>(method: string, body: object): Promise<T> {
    const response = await fetch(`${this.url}/v3/kv/${method}`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`etcd refused a ${method}: ${await response.text()}`);
    return (await response.json()) as T;
  }
}
