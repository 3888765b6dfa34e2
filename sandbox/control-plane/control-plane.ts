import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { Kube } from '../../kubernetes/client.ts';
import { namespaces } from '../../kubernetes/resources.ts';
import type { Child } from '../child.ts';
import { freePort, LOOPBACK } from '../ports.ts';
import type { SandboxPrograms } from '../programs/catalog.ts';
import type { Workspace } from '../workspace.ts';
import { untilNoneServed } from './crds.ts';
import { Etcd } from './etcd.ts';
import {
  apiServerFlags,
  controllerManagerFlags,
  schedulerConfig,
  schedulerFlags,
  type ApiServerSetup,
} from './flags.ts';
import { kubeconfig, type Access } from './kubeconfig.ts';

/** The API server's own certificate for 127.0.0.1, which the sandbox's other HTTPS servers borrow. */
export interface Tls {
  cert: string;
  key: string;
}

export interface Admin {
  access: Access;
  tls: Tls;
  kubeconfig: string;
  kube: Kube;
}

/** etcd, kube-apiserver, kube-scheduler and kube-controller-manager. */
export class ControlPlane {
  private controllers: Child[] = [];
  private readonly inTurn = pLimit(1);

  private constructor(
    private readonly workspace: Workspace,
    private readonly programs: SandboxPrograms,
    private readonly setup: ApiServerSetup,
    private apiServer: Child,
    readonly admin: Admin,
    private readonly etcd: Etcd,
    private readonly launchedAtRevision: number,
  ) {}

  /** Starts etcd and the API server. The controllers wait for `restartControllers`. */
  static async launch(workspace: Workspace, programs: SandboxPrograms): Promise<ControlPlane> {
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const signingKey = privateKey.export({ type: 'sec1', format: 'pem' }).toString();
    const etcd = await Etcd.launch(workspace, programs.etcd);
    const setup = {
      port: await freePort(),
      etcdUrl: etcd.url,
      certDir: join(workspace.state, 'certs'),
      tokenFile: await workspace.write('tokens.csv', `${token},admin,admin,system:masters\n`),
      signingKeyFile: await workspace.write('service-accounts.key', signingKey),
    };
    const apiServer = spawnApiServer(workspace, programs, setup);
    const admin = await apiServer.ready(() => signIn(workspace, setup, token));
    await apiServer.ready(() => probe(admin.kube));
    return new ControlPlane(workspace, programs, setup, apiServer, admin, etcd, await etcd.revision());
  }

  get scheduler(): Child | undefined {
    return this.controllers[0];
  }

  async stopApiServer(): Promise<void> {
    await this.apiServer.kill();
  }

  async startApiServer(): Promise<void> {
    if (this.apiServer.running) return;
    await this.replaceApiServer();
    await this.restartControllers();
  }

  private async replaceApiServer(): Promise<void> {
    this.apiServer = spawnApiServer(this.workspace, this.programs, this.setup);
    await this.apiServer.ready(() => probe(this.admin.kube));
  }

  /** Stops the controllers and removes every object made since the launch, for a fraction of what a launch costs. */
  async empty(): Promise<void> {
    await this.inTurn(() => this.stopControllers());
    await this.etcd.deleteCreatedAfter(this.launchedAtRevision);
    if (!this.apiServer.running) await this.replaceApiServer();
    await untilNoneServed(this.admin.kube);
  }

  /** Left alone, they take up to 30 s to notice a new CRD or an API server that is back. */
  async restartControllers(): Promise<void> {
    // Restarts that overlapped would leave two schedulers, which overfill Nodes.
    await this.inTurn(() => this.replaceControllers());
  }

  private async stopControllers(): Promise<void> {
    await Promise.all(this.controllers.map((controller) => controller.kill()));
  }

  private async replaceControllers(): Promise<void> {
    await this.stopControllers();
    const { workspace, programs } = this;
    const config = JSON.stringify(schedulerConfig(this.admin.kubeconfig));
    const commands = [
      ['kube-scheduler', schedulerFlags(await workspace.write('scheduler.json', config))],
      ['kube-controller-manager', controllerManagerFlags(this.admin.kubeconfig)],
    ] as const;
    this.controllers = commands.map(([name, args]) => workspace.spawn(name, { path: programs[name], args }));
  }

  /** Waits for the controller manager's first piece of work, and fails if either controller has ended. */
  async controllersReady(): Promise<void> {
    const path = '/api/v1/namespaces/default/serviceaccounts/default';
    for (const controller of this.controllers.toReversed()) {
      await controller.ready(() => this.admin.kube.request('GET', path));
    }
  }
}

function spawnApiServer(workspace: Workspace, programs: SandboxPrograms, setup: ApiServerSetup): Child {
  return workspace.spawn('kube-apiserver', { path: programs['kube-apiserver'], args: apiServerFlags(setup) });
}

/** Fails until the API server has written its certificate. */
async function signIn(workspace: Workspace, setup: ApiServerSetup, token: string): Promise<Admin | false> {
  const key = await readFile(join(setup.certDir, 'apiserver.key'), 'utf8');
  const cert = await readFile(join(setup.certDir, 'apiserver.crt'), 'utf8');
  if (!key) return false;
  const access = { server: `https://${LOOPBACK}:${setup.port}`, certificate: cert, token };
  const path = await workspace.write('kubeconfig', kubeconfig(access));
  return { access, tls: { cert, key }, kubeconfig: path, kube: Kube.connect(path) };
}

async function probe(kube: Kube): Promise<boolean> {
  (await kube.transport({ method: 'GET', path: '/readyz', signal: AbortSignal.timeout(5000) })).resume();
  return Boolean(await kube.get(namespaces, { name: 'default' }));
}
