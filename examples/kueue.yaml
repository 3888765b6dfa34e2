# Capacity first, then admission: Kueue keeps the JobSet suspended until Poolwright has both of its slices Ready.
# docs/kueue.md explains each part.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: poolwright
spec:
  provisioningClassName: node-pools.poolwright.dev
  managedResources: [google.com/tpu]
  # No job may override one of these by annotation, or Kueue recreates its request for ever.
  parameters:
    ValidUntilSeconds: '1800'
  # Keeps each job on the pools that were made for it.
  podSetUpdates:
    nodeSelector:
      - key: poolwright.dev/provisioning-request
        valueFromProvisioningClassDetail: NodeLabel
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: poolwright
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters:
    apiGroup: kueue.x-k8s.io
    kind: ProvisioningRequestConfig
    name: poolwright
---
# Optional, with topologyName below: Kueue then chooses each pod's host.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: slices
spec:
  levels:
    - nodeLabel: cloud.google.com/gke-nodepool
    - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: v6e
spec:
  nodeLabels:
    cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
  # Kueue places pods before GKE would add this to them.
  tolerations:
    - key: google.com/tpu
      operator: Exists
      effect: NoSchedule
  topologyName: slices
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: tpus
spec:
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
    - coveredResources: [google.com/tpu]
      flavors:
        - name: v6e
          resources:
            - name: google.com/tpu
              nominalQuota: 64
  admissionChecksStrategy:
    admissionChecks:
      - name: poolwright
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: tpus
spec:
  clusterQueue: tpus
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: queued
  labels:
    kueue.x-k8s.io/queue-name: tpus
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            metadata:
              annotations:
                # Each Job on one slice. Without a Topology, use JobSet's exclusive placement instead.
                kueue.x-k8s.io/podset-slice-required-topology: cloud.google.com/gke-nodepool
                kueue.x-k8s.io/podset-slice-size: '2'
            spec:
              restartPolicy: Never
              nodeSelector:
                cloud.google.com/gke-tpu-topology: 2x4
              containers:
                - name: train
                  image: example.com/train
                  resources:
                    limits:
                      google.com/tpu: 4
