# A small stand-in for the real definition: the same names, with a schema that checks little.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequests.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names: { kind: ProvisioningRequest, plural: provisioningrequests, shortNames: [provreq] }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [provisioningClassName, podSets]
              properties:
                provisioningClassName: { type: string }
                parameters: { type: object, additionalProperties: { type: string } }
                podSets:
                  type: array
                  items:
                    type: object
                    required: [count, podTemplateRef]
                    properties:
                      count: { type: integer, minimum: 1 }
                      podTemplateRef: { type: object, properties: { name: { type: string } } }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
