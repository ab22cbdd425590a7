# Written by `npm run generate` from src/install.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configbindings.nodeconfig.dev
spec:
  group: nodeconfig.dev
  scope: Namespaced
  names:
    kind: ConfigBinding
    plural: configbindings
    singular: configbinding
    shortNames:
      - cb
    categories:
      - nodeconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                name:
                  description: The folder beneath $SERVICE_BINDING_ROOT. The default is the binding's name.
                  type: string
                  pattern: ^[a-z0-9][-.a-z0-9]{0,252}$
                mountPath:
                  description: An absolute path to mount at instead.
                  type: string
                  pattern: ^[/]
                application:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                      description: The workload's API version.
                    kind:
                      type: string
                      description: "The workload's kind: any that has a pod template."
                    name:
                      description: The workload's name.
                      type: string
                    selector:
                      description: The workloads' labels.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be there.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                description: The label.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                description: How the label is tested.
                              values:
                                description: The values, for In and NotIn.
                                type: array
                                items:
                                  type: string
                            required:
                              - key
                              - operator
                    containers:
                      description: Containers by index or name. Names also match init containers. The default is all.
                      type: array
                      items:
                        x-kubernetes-int-or-string: true
                  required:
                    - apiVersion
                    - kind
                  description: The workloads, in this namespace.
                  x-kubernetes-validations:
                    - rule: "[has(self.name), has(self.selector)].exists_one(set, set)"
                      message: set exactly one of name, selector
                binding:
                  type: object
                  properties:
                    stream:
                      description: A stream.
                      type: string
                    name:
                      description: A Secret in this namespace.
                      type: string
                  description: What is mounted.
                  x-kubernetes-validations:
                    - rule: "[has(self.stream), has(self.name)].exists_one(set, set)"
                      message: set exactly one of stream, name
                env:
                  description: Environment variables taken from a Secret.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The variable.
                      key:
                        type: string
                        description: The Secret's key.
                    required:
                      - name
                      - key
                restart:
                  description: Whether a pod restarts when its node's files change. For streams. The default is OnChange.
                  type: string
                  enum:
                    - OnChange
                    - Never
              required:
                - application
                - binding
              description: What is asked for.
            status:
              description: What was last observed.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  format: int64
                  type: integer
                conditions:
                  description: The state of the object.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, and the way out.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        format: date-time
                        type: string
                      observedGeneration:
                        description: The generation that this condition describes.
                        format: int64
                        type: integer
                    required:
                      - type
                      - status
                boundKind:
                  description: The kind of workload that may hold the mount, which is where an edit or a deletion undoes it.
                  type: object
                  properties:
                    apiVersion:
                      type: string
                      description: The API version.
                    kind:
                      type: string
                      description: The kind.
                  required:
                    - apiVersion
                    - kind
                boundStream:
                  description: The stream that the workloads may have mounted, which therefore gets no secret.
                  type: string
              default:
                observedGeneration: -1
          required:
            - spec
          description: Mounts a stream or a Secret into workloads, and restarts a pod when its node's config changes.
