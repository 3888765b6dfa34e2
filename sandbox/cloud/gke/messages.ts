// Pools and operations as GKE reads them back.
import type { Operation, Pool } from '../model.ts';
import type { PoolState } from '../types.ts';
import { bootDisksOf } from './catalog.ts';
import { CLUSTER, PROJECT_NUMBER, REGION, VERSION } from './cluster.ts';
import { instanceGroupUrl } from './compute.ts';
import { describeFailure, QUEUED } from './errors.ts';
import { isSlice, machineTypeOf, requestOf, zonesOf } from './node-pool.ts';

const LOCATION_LINK = `https://container.googleapis.com/v1/projects/${PROJECT_NUMBER}/locations/${REGION}`;
const CLUSTER_LINK = `${LOCATION_LINK}/clusters/${CLUSTER}`;

const STATUSES: Record<PoolState, string | number> = {
  provisioning: 'PROVISIONING',
  running: 'RUNNING',
  degraded: 'RUNNING_WITH_ERROR',
  reconciling: 'RECONCILING',
  stopping: 'STOPPING',
  error: 'ERROR',
  canceled: 'ERROR',
  unknown: 99,
};

export const UPGRADE = {
  name: 'operation-0-cluster-upgrade',
  operationType: 'UPGRADE_MASTER',
  status: 'RUNNING',
  targetLink: CLUSTER_LINK,
};

export function poolMessage({ id, shape, state, failure }: Pool): object {
  const request = requestOf(shape);
  const { config = {}, placementPolicy } = request;
  const { gpu } = machineTypeOf(shape.machineType);
  const condition = failure && describeFailure(failure, shape).condition;
  return {
    ...request,
    config: {
      ...config,
      machineType: shape.machineType,
      diskType: config.diskType || bootDisksOf(shape.machineType)[0],
      diskSizeGb: config.diskSizeGb || 100,
      imageType: config.imageType || 'COS_CONTAINERD',
      accelerators: config.accelerators?.length
        ? config.accelerators
        : gpu && [{ acceleratorType: gpu.type, acceleratorCount: String(gpu.count) }],
      resourceLabels: {
        ...config.resourceLabels,
        'goog-gke-node-pool-provisioning-model': shape.capacityType,
        ...(shape.accelerator && { 'goog-gke-accelerator-type': shape.accelerator }),
        ...(shape.topology && {
          'goog-gke-tpu-node-pool-type': isSlice(shape) ? 'multi-host' : 'single-host',
        }),
      },
    },
    locations: zonesOf(request),
    placementPolicy: isSlice(shape) ? { ...placementPolicy, tpuTopology: shape.topology } : placementPolicy,
    management: request.management ?? { autoUpgrade: true, autoRepair: true },
    selfLink: `${CLUSTER_LINK}/nodePools/${shape.name}`,
    instanceGroupUrls: [instanceGroupUrl(shape)],
    version: VERSION,
    etag: `${id}-${state}`,
    status: STATUSES[state],
    statusMessage: condition?.message,
    conditions: condition && [condition],
  };
}

export const operationName = ({ startedAt, id }: Operation): string => `operation-${startedAt}-${id}`;

export const operationId = (name: string): string => name.replace(/^operation-\d+-/, '');

export function operationMessage(operation: Operation): object {
  const { verb, shape, startedAt, endedAt, failure } = operation;
  const reason = failure && describeFailure(failure, shape);
  if (reason && operation.queued) reason.error.message = reason.condition.message = QUEUED;
  return {
    name: operationName(operation),
    location: REGION,
    operationType: verb === 'delete' ? 'DELETE_NODE_POOL' : 'CREATE_NODE_POOL',
    status: endedAt === undefined ? 'RUNNING' : 'DONE',
    selfLink: `${LOCATION_LINK}/operations/${operationName(operation)}`,
    targetLink: `${CLUSTER_LINK}/nodePools/${shape.name}`,
    startTime: new Date(startedAt).toISOString(),
    endTime: endedAt === undefined ? undefined : new Date(endedAt).toISOString(),
    error: reason?.error,
    statusMessage: reason?.error.message,
    nodepoolConditions: reason && [reason.condition],
  };
}

export const repairMessage = ({ pool, node }: { pool: string; node: string }): object => ({
  name: `operation-0-repair-${node}`,
  location: REGION,
  operationType: 'AUTO_REPAIR_NODES',
  status: 'RUNNING',
  targetLink: `${CLUSTER_LINK}/nodePools/${pool}/node/${node}`,
});
