import type { Fleet } from '../fleet.ts';
import type { Api, ApiRequest, Pool, Route } from '../model.ts';
import { parseJson } from '../server.ts';
import type { CloudOptions, Verb } from '../types.ts';
import { admit } from './admission.ts';
import { CLUSTER, PROJECT, PROJECT_NUMBER, REGION, VERSION, ZONES } from './cluster.ts';
import { computeRoute } from './compute.ts';
import { conflict, invalid, quotaRefusal, refusal, reservationRefusal } from './errors.ts';
import {
  operationId,
  operationMessage,
  operationName,
  poolMessage,
  repairMessage,
  UPGRADE,
} from './messages.ts';
import type { NodePool } from './node-pool.ts';
import { masked, transcode } from './proto.ts';

const PATH =
  /^\/v1\/projects\/([^/]+)\/locations\/([^/]+)\/(?:clusters\/([^/]+)(\/nodePools)?|(operations))(?:\/([^/]+))?$/;

/** The REST binding of GKE's ClusterManager, for one cluster. */
export class GkeApi implements Api {
  readonly refusal = refusal;

  constructor(
    private readonly fleet: Fleet,
    private readonly options: CloudOptions,
  ) {}

  route(request: ApiRequest): Route {
    return request.url.pathname.startsWith('/compute/')
      ? computeRoute(this.fleet, request)
      : this.container(request);
  }

  private container({ method, url, headers, body }: ApiRequest): Route {
    const [, project, location, cluster, nodePools, operations, name] = PATH.exec(url.pathname) ?? [];
    const enums = url.searchParams.get('$alt')?.includes('enum-encoding=int') ? 'number' : 'name';
    const route = (verb: Verb, pool: string | undefined, message: string, answer: () => object): Route => ({
      verb,
      pool,
      apply: () => {
        if (project !== PROJECT && project !== PROJECT_NUMBER) throw refusal(403);
        const isHere = operations
          ? location === REGION || location === '-'
          : location === REGION && cluster === CLUSTER && !this.fleet.faults.missing.strike();
        if (!isHere) throw refusal(404, `Not found: ${url.pathname.replace(/^\/v1\/|\/nodePools.*/g, '')}.`);
        const mask = headers['x-goog-fieldmask']?.toString().split(',');
        return { status: 200, body: transcode(message, mask ? masked(answer(), mask) : answer(), enums) };
      },
    });

    if (nodePools && name) {
      if (method === 'GET') return route('get', name, 'NodePool', () => poolMessage(this.find(name)));
      if (method === 'DELETE') return route('delete', name, 'Operation', () => this.delete(name));
    } else if (nodePools) {
      if (method === 'GET') return route('list', undefined, 'ListNodePoolsResponse', () => this.list());
      if (method === 'POST') {
        const request = parseJson(body, invalid) as { nodePool?: NodePool };
        return route('create', request.nodePool?.name, 'Operation', () => this.create(request));
      }
    } else if (operations && method === 'GET') {
      if (!name) return route('listOperations', undefined, 'ListOperationsResponse', () => this.operations());
      const operation = this.fleet.operations.get(operationId(name));
      return route('getOperation', operation?.shape.name, 'Operation', () => {
        if (!operation) throw refusal(404, `Not found: operation "${name}".`);
        return operationMessage(operation);
      });
    } else if (cluster && !name && method === 'GET') {
      return route('getCluster', undefined, 'Cluster', () => this.cluster());
    }
    throw refusal(404, `Not found: ${method} ${url.pathname}.`);
  }

  private create(request: object): object {
    const { nodePool = {} } = transcode('CreateNodePoolRequest', request, 'name') as { nodePool?: NodePool };
    const { shape, flaw } = admit(nodePool, this.fleet.inventory, this.options.releaseChannel);
    if (this.fleet.pools.has(shape.name)) throw refusal(409, `Already exists: ${pathOf(shape.name)}.`);
    this.checkWritable(shape.name);
    const quota = this.fleet.inventory.refusal(shape);
    if (quota === 'reservationFull') throw reservationRefusal(shape);
    if (quota) throw quotaRefusal(quota, shape);
    return operationMessage(this.fleet.create(shape, flaw));
  }

  private delete(name: string): object {
    const pool = this.find(name);
    const cancels = pool.queued ?? (this.options.deleteCancelsCreate && pool.operation?.verb === 'create');
    if (!cancels && pool.operation) throw conflict(operationName(pool.operation));
    if (!cancels && ['provisioning', 'reconciling', 'stopping'].includes(pool.state)) {
      const message = `Node pool "${name}" is currently being created, deleted, updated or repaired.`;
      throw refusal(400, message, 'FAILED_PRECONDITION');
    }
    this.checkWritable(name);
    return operationMessage(this.fleet.delete(pool));
  }

  private checkWritable(pool: string): void {
    const { faults, isAtOperationCap, maxOperations } = this.fleet;
    if (faults.busy.strike({ pool })) throw conflict(UPGRADE.name);
    if (isAtOperationCap) {
      throw refusal(
        429,
        `Too many operations: the concurrent operations quota of the cluster is ${maxOperations}.`,
      );
    }
  }

  private find(name: string): Pool {
    const pool = this.fleet.pools.get(name);
    if (!pool) throw refusal(404, `Not found: ${pathOf(name)}.`);
    return pool;
  }

  private list(): object {
    return { nodePools: unlessEmpty(this.fleet.faults.listed().map(poolMessage)) };
  }

  private operations(): object {
    const operations = [
      ...[...this.fleet.operations.values()].map(operationMessage),
      ...[...this.fleet.repairs].map(repairMessage),
    ];
    return {
      operations: unlessEmpty(this.fleet.faults.busy.strike() ? [...operations, UPGRADE] : operations),
    };
  }

  private cluster(): object {
    const { releaseChannel: channel } = this.options;
    return {
      name: CLUSTER,
      location: REGION,
      locations: ZONES,
      status: this.fleet.faults.busy.strike() ? 'RECONCILING' : 'RUNNING',
      currentMasterVersion: VERSION,
      releaseChannel: channel && { channel },
      nodePools: unlessEmpty([...this.fleet.pools.values()].map(poolMessage)),
    };
  }
}

const pathOf = (pool: string): string =>
  `projects/${PROJECT}/locations/${REGION}/clusters/${CLUSTER}/nodePools/${pool}`;

/** Google's JSON leaves an empty list out. */
const unlessEmpty = (items: object[]): object[] | undefined => (items.length > 0 ? items : undefined);
