// Everything that an end-to-end suite needs, in one import.
export * from '../../sandbox/jobset/actions.ts';
export { UNMANAGED } from '../../sandbox/jobset/api.ts';
export { tpuJobSet } from '../../sandbox/jobset/builder.ts';
export { jobKey } from '../../sandbox/jobset/jobs.ts';
export { finishPod, SHUTDOWN_SECONDS } from '../../sandbox/kubelet/pod-status.ts';
export { eventually } from '../../sandbox/wait.ts';
export { concurrently } from './concurrently.ts';
export { consistently } from './consistently.ts';
export { registerNode } from './nodes.ts';
export { useSandbox, type Rig } from './rig.ts';
