// Label, annotation and taint keys that more than one concern reads.

export const JOBSET_NAME = 'jobset.sigs.k8s.io/jobset-name';
export const JOBSET_UID = 'jobset.sigs.k8s.io/jobset-uid';
export const JOB_KEY = 'jobset.sigs.k8s.io/job-key';
export const REPLICATED_JOB = 'jobset.sigs.k8s.io/replicatedjob-name';
export const RESTART_ATTEMPT = 'jobset.sigs.k8s.io/restart-attempt';
export const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';

export const ZONE = 'topology.kubernetes.io/zone';
export const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';
export const CAPACITY_TYPE = 'karpenter.sh/capacity-type';

/** Which pool a Node is in. */
export const GKE_POOL = 'cloud.google.com/gke-nodepool';
export const AKS_POOL = 'kubernetes.azure.com/agentpool';

/** Annotation on a Node that the cloud takes away at a set time. */
export const RUN_ENDS = 'node.gke.io/machine-termination-datetime';

/** On a pool's Nodes, blocks every automatic delete. */
export const KEEP = 'poolwright.dev/keep';
/** Label or annotation on a workload or its pods: they get no pool from us. */
export const IGNORE = 'poolwright.dev/ignore';
/** Annotation on a workload: how long its pools outlive it. */
export const KEEP_WARM = 'poolwright.dev/keep-warm';
/** Annotation on a workload: pools or Nodes of its own that it wants replaced. We remove it. */
export const REPLACE = 'poolwright.dev/replace';
/** Annotation that we keep on a workload: its present state, in a sentence. */
export const STATUS = 'poolwright.dev/status';
/** Under POOL_ISOLATION, taints on a pool's Nodes, and the annotation on a pod that we let tolerate them. */
export const NAMESPACE_TAINT = 'poolwright.dev/namespace';
export const WORKLOAD_TAINT = 'poolwright.dev/workload';
export const TOLERATED_AT = 'poolwright.dev/tolerated-at';
/** Taint on the Nodes of a pool that we are about to delete. */
export const RELEASING = 'poolwright.dev/releasing';
/** Annotation on a pool's Nodes: the `namespace/name` of the JobSet that has taken it over. */
export const FOLLOWS = 'poolwright.dev/follows';
/** The same for other kinds, as `kind/namespace/name`. An earlier release would take the first for a JobSet that is gone. */
export const FOLLOWS_WORKLOAD = 'poolwright.dev/follows-workload';
