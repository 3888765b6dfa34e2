import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Kube } from '../kubernetes/client.ts';
import type { KubeObject } from '../domain/kubernetes.ts';
import type { Child, Env } from './child.ts';
import { startCloud, type CloudOptions, type SimulatedCloud } from './cloud/index.ts';
import { apply } from './control-plane/apply.ts';
import { ControlPlane } from './control-plane/control-plane.ts';
import { DEFAULT_KINDS, installCrds, type CustomKind } from './control-plane/crds.ts';
import { kubeconfig, type Access } from './control-plane/kubeconfig.ts';
import { ApiProxy } from './control-plane/proxy.ts';
import { SANDBOX_PROGRAMS, type SandboxPrograms } from './programs/catalog.ts';
import { ensurePrograms } from './programs/index.ts';
import { controllerStarter, type SimulatedController } from './simulated-controllers.ts';
import { TemporalServer, type TemporalOptions, type TemporalStart } from './temporal-server.ts';
import { together } from './wait.ts';
import { startWorkerProcess, type WorkerOptions, type WorkerProcess } from './worker-process.ts';
import { Workspace } from './workspace.ts';

export const CLUSTER_ID = 'sandbox';

export interface SandboxOptions {
  /** Default: a temporary folder, removed at the end. */
  dir?: string;
  /** Default: `gke`. */
  cloud?: CloudOptions['provider'] | 'none';
  cloudOptions?: Omit<CloudOptions, 'provider' | 'kube'>;
  /** The custom kinds to install. Default: JobSet, and those of claims. */
  crds?: CustomKind[];
  /** Where their definitions are. Default: `POOLWRIGHT_CRD_DIR`, or else the sandbox's small ones. */
  crdDir?: string;
  /** The simulated controllers to switch off. */
  without?: SimulatedController[];
  temporal?: TemporalOptions;
  /** An empty one that outlives the sandbox. Default: one of its own. */
  controlPlane?: ControlPlane;
}

interface Cluster {
  controlPlane: ControlPlane;
  /** Installs the definitions, and starts the controllers that then have work. */
  install: (kinds: CustomKind[]) => Promise<void>;
}

interface Parts extends Cluster {
  workspace: Workspace;
  programs: SandboxPrograms;
  temporal: TemporalServer;
  cloud?: SimulatedCloud;
  /** What keeps the user's own Temporal profiles, and their keys, away from the sandbox. */
  emptyProfile: string;
}

/** Starts Temporal, a Kubernetes control plane and a simulated cloud, all on loopback. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const programs = await ensurePrograms(SANDBOX_PROGRAMS);
  const workspace = await Workspace.open(options.dir);
  try {
    const [temporal, cluster] = await together([
      TemporalServer.launch(workspace, programs.temporal, options.temporal),
      startCluster(workspace, programs, options),
    ]);
    const { cloud: provider = 'gke', cloudOptions } = options;
    const { kube } = cluster.controlPlane.admin;
    const cloud = provider === 'none' ? undefined : await startCloud({ ...cloudOptions, provider, kube });
    workspace.onClose(() => cloud?.stop());
    const emptyProfile = await workspace.write('temporal.toml', '');
    return new Sandbox({ ...cluster, workspace, programs, temporal, cloud, emptyProfile });
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

async function startCluster(
  workspace: Workspace,
  programs: SandboxPrograms,
  { crds = DEFAULT_KINDS, crdDir, without = [], controlPlane: given }: SandboxOptions,
): Promise<Cluster> {
  const controlPlane = given ?? (await ControlPlane.launch(workspace, programs));
  const { admin } = controlPlane;
  const startControllers = controllerStarter(workspace, admin, without);
  const install = async (kinds: CustomKind[]): Promise<void> => {
    await installCrds(programs.kubectl, admin, kinds, crdDir);
    await startControllers(kinds);
    await controlPlane.restartControllers();
  };
  await install(crds);
  await controlPlane.controllersReady();
  return { controlPlane, install };
}

export class Sandbox {
  readonly dir: string;
  /** The part of `dir` that goes when the sandbox stops. */
  readonly state: string;
  readonly programs: SandboxPrograms;
  readonly provider: NonNullable<SandboxOptions['cloud']>;
  /** With every right. */
  readonly kube: Kube;
  readonly temporal: Client;
  readonly uiUrl: string;
  /** What points `poolwright`, `kubectl` and `temporal` at this sandbox. */
  readonly env: Env;
  /** Every worker started so far, oldest first. */
  readonly workers: WorkerProcess[] = [];
  private workersStarted = 0;

  constructor(private readonly parts: Parts) {
    const { workspace, controlPlane, temporal, cloud } = parts;
    this.dir = workspace.dir;
    this.state = workspace.state;
    this.programs = parts.programs;
    this.provider = cloud?.provider ?? 'none';
    this.kube = controlPlane.admin.kube;
    this.temporal = temporal.client;
    this.uiUrl = temporal.uiUrl;
    this.env = {
      ...cloud?.env,
      PROVIDER: this.provider,
      CLUSTER_ID,
      KUBECONFIG: controlPlane.admin.kubeconfig,
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: 'default',
      TEMPORAL_CONFIG_FILE: parts.emptyProfile,
      TEMPORAL_UI_URL: temporal.uiUrl,
    };
  }

  get cloud(): SimulatedCloud {
    if (!this.parts.cloud) throw new Error('This sandbox was started without a cloud');
    return this.parts.cloud;
  }

  /** Freezing it stands in for a real cluster's backoff, which is ten times the sandbox's. */
  get scheduler(): Child | undefined {
    return this.parts.controlPlane.scheduler;
  }

  /** Creates or merges objects, given as YAML or as values, and returns them. `namespace` is for those that name none. */
  apply<T extends KubeObject = KubeObject>(
    manifests: string | object | object[],
    namespace = 'default',
  ): Promise<T[]> {
    return apply(this.kube, manifests, namespace) as Promise<T[]>;
  }

  installCrd(kind: CustomKind): Promise<void> {
    return this.parts.install([kind]);
  }

  /** Starts a real worker process, which ends with the sandbox at the latest. */
  async startWorker({ env, waitUntilReady = true, ...build }: WorkerOptions = {}): Promise<WorkerProcess> {
    const worker = await startWorkerProcess(this.parts.workspace, `worker-${++this.workersStarted}`, {
      env: { ...this.env, ...env },
      ...build,
    });
    this.workers.push(worker);
    if (waitUntilReady) await worker.ready(worker.isReady);
    return worker;
  }

  async startProxy(): Promise<ApiProxy> {
    const proxy = new ApiProxy(this.parts.controlPlane.admin);
    await proxy.start();
    this.parts.workspace.onClose(() => proxy.stop());
    return proxy;
  }

  /** Writes a kubeconfig for another identity, or for the way through a proxy, and returns its path. */
  writeKubeconfig(access: Partial<Pick<Access, 'server' | 'token'>>): Promise<string> {
    const { access: own } = this.parts.controlPlane.admin;
    const content = kubeconfig({
      ...own,
      server: access.server ?? own.server,
      token: access.token ?? own.token,
    });
    return this.parts.workspace.write(`kubeconfig-${randomUUID()}`, content);
  }

  /** Writes `tls.crt` and `tls.key`, with which a webhook can serve on 127.0.0.1, and returns their folder. */
  async writeWebhookCertificate(): Promise<string> {
    const { workspace, controlPlane } = this.parts;
    await workspace.write('tls.crt', controlPlane.admin.tls.cert);
    await workspace.write('tls.key', controlPlane.admin.tls.key);
    return this.state;
  }

  stopApiServer(): Promise<void> {
    return this.parts.controlPlane.stopApiServer();
  }

  startApiServer(): Promise<void> {
    return this.parts.controlPlane.startApiServer();
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  /** Returns the backup, for the option `restore`. */
  backUpTemporal(): Promise<string> {
    return this.parts.temporal.backUp();
  }

  stopTemporal(): Promise<void> {
    return this.parts.temporal.stop();
  }

  startTemporal(options?: TemporalStart): Promise<void> {
    return this.parts.temporal.start(options);
  }

  async restartTemporal(options?: TemporalStart): Promise<void> {
    await this.stopTemporal();
    await this.startTemporal(options);
  }

  /** Ends every process and server. Calling it again does nothing. */
  stop(): Promise<void> {
    return this.parts.workspace.close();
  }
}
