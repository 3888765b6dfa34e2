# A reservation first, then two hours in GKE's flex-start queue, then on-demand. Flex-start Nodes run for a day.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: patient
  annotations:
    alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
    poolwright.dev/capacity: reservation:team,flex-start,on-demand
    poolwright.dev/flex-start-wait: 2h
    poolwright.dev/max-run-duration: 24h
spec:
  failurePolicy:
    maxRestarts: 10
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              nodeSelector:
                cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
                cloud.google.com/gke-tpu-topology: 2x4
              containers:
                - name: train
                  image: example.com/train
                  resources:
                    limits:
                      google.com/tpu: 4
