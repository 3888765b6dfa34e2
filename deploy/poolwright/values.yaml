# docs/settings.md explains each setting. An empty value leaves the worker's own default in force.

# gke, aks, or none for class termination and interruptions alone.
provider: gke
# Prefixes workflow IDs. Required when provider is none.
clusterId: ''

image:
  # Build it from the Dockerfile and push it to a registry that the cluster can read.
  repository: poolwright
  # Defaults to the chart's appVersion.
  tag: ''
  # Such as sha256:0123…. It wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  # host:port of the frontend. The default is where Temporal's own chart puts it.
  address: temporal-frontend.temporal:7233
  namespace: default
  # The Web UI's address, for the links that `poolwright explain` prints.
  uiUrl: ''
  # An API key turns TLS on.
  apiKey:
    secretName: ''
    key: api-key
  tls:
    enabled: false
    serverName: ''
    # A Secret with tls.crt and tls.key, for mutual TLS. Turns TLS on.
    clientSecretName: ''
    # A Secret with ca.crt, for a private authority. Turns TLS on.
    caSecretName: ''

gke:
  # These four default to those of the node that the worker runs on.
  projectId: ''
  location: ''
  cluster: ''
  zones: []
  # The IAM service account that the worker acts as, through Workload Identity.
  serviceAccount: ''
  # The IAM service account of new nodes, and those that a workload may name instead.
  nodeServiceAccount: ''
  allowedNodeServiceAccounts: []
  # The boot disk of new nodes, in GB. 0 leaves it to GKE.
  nodeDiskSize: 0

aks:
  subscriptionId: ''
  tenantId: ''
  resourceGroup: ''
  cluster: ''
  location: ''
  # The managed identity that the worker acts as, through Workload Identity.
  clientId: ''

workloads:
  # The kinds that get pools: '*', or a list from JobSet, Job, LeaderWorkerSet, RayCluster, Deployment,
  # StatefulSet and Pod. The role covers only these.
  kinds: [JobSet]
  # Only workloads in these namespaces get pools. Empty allows all.
  namespaces: []
  # Only workloads that match this label selector get pools, such as 'team=ml,tier notin (test)'.
  selector: ''

# These apply to every kind of workload.
jobSets:
  # Add nvidia.com/gpu to give GPU workloads pools too. On AKS, no workload gets one without it.
  resourceTypes: [google.com/tpu]
  # The GPU of pods that name none, such as nvidia-tesla-t4. Empty leaves them without a pool.
  defaultGpuType: ''
  # Capacity to try, in order, such as ['reservation:NAME', spot, on-demand].
  capacity: []
  # The PoolClass of workloads that name none.
  defaultClass: ''
  # How long a finished workload's pools stay warm unless it says, and the most that it may ask for.
  keepWarm: ''
  maxKeepWarm: ''

# Caps on chips held. An entry with no namespace caps the cluster, and '*' caps each namespace.
#   - { accelerator: tpu-v6e-slice, chips: 512 }
#   - { accelerator: tpu-v6e-slice, chips: 64, namespace: '*' }
limits: []

collector:
  interval: ''
  # Report what would be collected and delete nothing.
  dryRun: false

# More NodeClass kinds to handle the termination of. The role grows to cover them.
#   - { group: karpenter.k8s.aws, version: v1, kind: EC2NodeClass, plural: ec2nodeclasses }
nodeClasses: []

logLevel: info

# Any other variable of docs/settings.md, such as CONCURRENCY: 32. These win over the values above.
settings: {}

replicas: 2
resources:
  requests:
    cpu: 250m
    memory: 1Gi
  limits:
    # In Mi or Gi. The heap limit is half of it; the rest is for Temporal's native core and second thread.
    # The young generation is capped too, since on a large host Node would let it take 200 MB more.
    memory: 1Gi
terminationGracePeriodSeconds: 30
priorityClassName: ''
nodeSelector: {}
tolerations: []
# Added to the chart's own, which keeps the worker off the pools that it may delete.
affinity: {}
podAnnotations: {}
podLabels: {}
# On every object of the chart.
commonLabels: {}
serviceAccount:
  annotations: {}

# As in a pod's spec.
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

networkPolicy:
  enabled: false
  # The peers that may read /metrics. Empty allows all. Nothing else is let in.
  metricsFrom: []
  # Egress rules. Empty leaves egress open. They have to allow DNS, the API server, Temporal, the cloud's API and
  # its source of credentials.
  egress: []

# These need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: '1'
