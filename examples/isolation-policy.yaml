# With POOL_ISOLATION, forbids pods that would get onto another namespace's pools by tolerating its taint, or every
# taint, or by naming a Node. Exempt the namespaces whose DaemonSets have to run everywhere.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: poolwright-isolation
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, gke-managed-system, gmp-system, gpu-operator]
  validations:
    - message: A pod may tolerate poolwright.dev/namespace only for its own namespace, and may not tolerate every taint.
      expression: >-
        object.spec.?tolerations.orValue([]).all(t,
          t.?effect.orValue('') in ['NoExecute', 'PreferNoSchedule'] ||
          !(t.?key.orValue('') in ['', 'poolwright.dev/namespace']) ||
          (t.?operator.orValue('Equal') == 'Equal' && t.?value.orValue('') == request.namespace))
    - message: A pod may not name its Node, which would pass over the taints.
      expression: request.operation != 'CREATE' || object.spec.?nodeName.orValue('') == ''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: poolwright-isolation
spec:
  policyName: poolwright-isolation
  validationActions: [Deny]
