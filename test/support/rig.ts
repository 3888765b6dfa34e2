import assert from 'node:assert/strict';
import { namespaces } from '../../kubernetes/resources.ts';
import type { KubeObject, ObjectName } from '../../domain/kubernetes.ts';
import { applyChartRoles, installChartIdentity, kindsValue, RELEASE } from '../../sandbox/chart-identity.ts';
import type { ApiProxy } from '../../sandbox/control-plane/proxy.ts';
import { eventsOn } from '../../sandbox/events.ts';
import { submitJobSet } from '../../sandbox/jobset/actions.ts';
import type { JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { CLUSTER_ID, startSandbox, type Sandbox, type SandboxOptions } from '../../sandbox/sandbox.ts';
import { eventually, type Patience } from '../../sandbox/wait.ts';
import { shippedNode, type WorkerOptions } from '../../sandbox/worker-process.ts';
import { submitWorkload, type Kind, type WorkloadOptions } from '../../sandbox/workloads/index.ts';
import { workflowId, type Address } from '../../workflows/ids.ts';
import { sharedControlPlane } from './control-plane.ts';

const SUITE_TIMEOUT = 600_000;
const LOG_LINES = 40;

/** Waits that take minutes in production take a second or two here. */
const SHORT_TIMINGS = {
  NODE_MIN_LIFESPAN: '0s',
  NODEPOOL_DELETION_DELAY: '2s',
  CLOUD_POLL_INTERVAL: '200ms',
  CAPACITY_RETRY_INITIAL: '1s',
  CAPACITY_RETRY_MAX: '3s',
  OFFERING_COOLDOWN: '5s',
  GC_INTERVAL: '5s',
  GC_GRACE: '2s',
  WATCH_TIMEOUT: '5s',
};

export interface RigOptions extends SandboxOptions {
  /** For every worker, on top of the short timings. */
  env?: WorkerOptions['env'];
  /** Whether a worker is running when the first test starts. Default: true. */
  worker?: boolean;
  /** Whether workers reach the API server through `rig.proxy`. Default: false. */
  proxy?: boolean;
  /** Arguments of `--set` for the Helm chart, whose roles the workers run under. */
  chartValues?: string[];
}

type Workflow = Pick<Address, 'type' | 'name'>;
type Subject = KubeObject | ObjectName;

/** Gives the enclosing `describe` a sandbox and a worker of its own. Use the rig inside tests and hooks. */
export function useSandbox(options: RigOptions = {}) {
  const rig = new Rig(options);
  before('start the sandbox', function () {
    this.timeout(SUITE_TIMEOUT);
    extendTimeouts(this.runnable().parent);
    return rig.start();
  });
  afterEach(function () {
    if (this.currentTest?.state === 'failed') rig.printLogs();
  });
  after('stop the sandbox', () => rig.stop());
  return rig;
}

/** Tests and hooks took the short default when they were declared. */
function extendTimeouts(suite?: Mocha.Suite) {
  if (!suite) return;
  const hooks = ['_beforeAll', '_beforeEach', '_afterEach', '_afterAll'].flatMap(
    (kind) => Reflect.get(suite, kind) as Mocha.Hook[],
  );
  for (const runnable of [...suite.tests, ...hooks]) {
    if (runnable.timeout() < SUITE_TIMEOUT) runnable.timeout(SUITE_TIMEOUT);
  }
  suite.suites.forEach(extendTimeouts);
}

export class Rig {
  /** What a worker is started with: the sandbox's variables, the chart's identity and the short timings. */
  env: WorkerOptions['env'] = {};
  private started?: Sandbox;
  private startedProxy?: ApiProxy;
  private namespaces = 0;
  private printed = '';
  private grantedKinds?: string;

  constructor(private readonly options: RigOptions) {}

  async start() {
    const { env, worker = true, proxy } = this.options;
    const controlPlane = await sharedControlPlane();
    const sandbox = (this.started = await startSandbox({ ...this.options, controlPlane }));
    if (proxy) this.startedProxy = await sandbox.startProxy();
    this.grantedKinds = env?.WORKLOAD_KINDS;
    const token = await installChartIdentity(sandbox, this.chartValues);
    const KUBECONFIG = await sandbox.writeKubeconfig({ token, server: this.startedProxy?.url });
    this.env = { ...sandbox.env, ...SHORT_TIMINGS, KUBECONFIG, POD_NAMESPACE: RELEASE, ...env };
    if (worker) await this.startWorker();
  }

  async stop() {
    await this.started?.stop();
  }

  private get chartValues() {
    return [kindsValue(this.grantedKinds), ...(this.options.chartValues ?? [])];
  }

  get sandbox() {
    return this.started ?? assert.fail('The sandbox exists only inside tests and hooks');
  }

  get kube() {
    return this.sandbox.kube;
  }

  get cloud() {
    return this.sandbox.cloud;
  }

  get temporal() {
    return this.sandbox.temporal;
  }

  get proxy() {
    return this.startedProxy ?? assert.fail('Pass { proxy: true } to useSandbox');
  }

  /** The newest worker that is still running. */
  get worker() {
    return this.sandbox.workers.findLast(({ running }) => running) ?? assert.fail('No worker is running');
  }

  /** Starts one more worker. As in a Helm upgrade, the roles follow the newest worker's WORKLOAD_KINDS. */
  async startWorker(overrides: WorkerOptions['env'] = {}, { waitUntilReady = true } = {}) {
    const env = { ...this.env, ...overrides };
    if (env.WORKLOAD_KINDS !== this.grantedKinds) {
      this.grantedKinds = env.WORKLOAD_KINDS;
      await applyChartRoles(this.sandbox, this.chartValues);
    }
    return this.sandbox.startWorker({ env, waitUntilReady, node: await shippedNode() });
  }

  /** Sends SIGKILL to every worker. */
  async killWorkers() {
    await Promise.all(this.sandbox.workers.map((worker) => worker.kill()));
  }

  async restartWorker(env?: WorkerOptions['env']) {
    await this.killWorkers();
    return this.startWorker(env);
  }

  /** Makes a namespace that no other case uses, and returns its name. */
  async namespace(prefix = 'case') {
    const name = `${prefix}-${++this.namespaces}`;
    await this.kube.create(namespaces, { metadata: { name } });
    return name;
  }

  /** Submits a TPU JobSet, in a new namespace unless one is given. */
  async submit(options: JobSetOptions) {
    return submitJobSet(this.kube, { ...options, namespace: options.namespace ?? (await this.namespace()) });
  }

  /** Submits a workload of another kind, in a new namespace unless one is given. */
  async submitWorkload<K extends Kind>(kind: K, options: WorkloadOptions<K>) {
    const namespace = options.namespace ?? (await this.namespace());
    return submitWorkload(this.kube, kind, { ...options, namespace });
  }

  /** The Events on an object, oldest first, or only those with a reason. */
  async events(subject: Subject, reason?: string) {
    const all = await eventsOn(this.kube, 'metadata' in subject ? subject.metadata : subject);
    return all.filter((event) => !reason || event.reason === reason);
  }

  /** Waits for an Event with this reason whose message matches, and returns it. */
  untilEvent(subject: Subject, reason: string, message = /(?:)/, patience?: Patience) {
    return eventually(
      async () => {
        const all = await this.events(subject);
        const seen = all.map((event) => `\n  ${event.reason}: ${event.message}`).join('');
        const found = all.find((event) => event.reason === reason && message.test(event.message));
        return found ?? assert.fail(`No ${reason} Event matches ${message}. There are:${seen}`);
      },
      { interval: 300, ...patience },
    );
  }

  /** The handle of a workflow, such as `poolAt(name)` or `jobSetAt(jobSet.metadata)`. */
  workflow(address: Workflow) {
    return this.temporal.workflow.getHandle(workflowId(this.env?.CLUSTER_ID ?? CLUSTER_ID, address));
  }

  /** Its answer to the `status` query. */
  status<T extends object = Record<string, unknown>>(address: Workflow) {
    return this.workflow(address).query<T & { detail: string }>('status');
  }

  printLogs() {
    const logs = this.started?.workers.at(-1)?.logs(LOG_LINES);
    if (logs && logs !== this.printed) console.error(`\n--- The worker's last lines ---\n${logs}\n---\n`);
    this.printed = logs ?? '';
  }
}
