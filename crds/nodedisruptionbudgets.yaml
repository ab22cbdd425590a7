# Written by `npm run generate` from src/install.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodedisruptionbudgets.nodeconfig.dev
spec:
  group: nodeconfig.dev
  scope: Cluster
  names:
    kind: NodeDisruptionBudget
    plural: nodedisruptionbudgets
    singular: nodedisruptionbudget
    shortNames:
      - ndb
    categories:
      - nodeconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Selector
          type: string
          jsonPath: .spec.nodeLabelSelector
          priority: 1
        - name: Nodes
          type: integer
          jsonPath: .status.nodes
        - name: Unavailable
          type: integer
          jsonPath: .status.unavailableNodes
        - name: Max
          type: integer
          jsonPath: .status.maxUnavailable
        - name: Next-Window
          type: string
          jsonPath: .status.nextWindow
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
              default: {}
              description: What is asked for.
              type: object
              properties:
                nodeLabelSelector:
                  description: Its nodes. The default is all.
                  type: string
                streams:
                  description: Its streams, or "*" for every stream. The default is those that have a budget.
                  minItems: 1
                  type: array
                  items:
                    type: string
                maxUnavailable:
                  description: "How many of its nodes may be changing, not Ready or cordoned at once: a count, or a percentage. At least 1. The default is no limit."
                  x-kubernetes-int-or-string: true
                  pattern: ^(100|[1-9]?[0-9])%$
                  minimum: 1
                windows:
                  description: When a change may begin. The default is always.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      schedule:
                        type: string
                        maxLength: 256
                        description: When it opens, as a cron line of five fields, such as "0 2 * * 1-5".
                      duration:
                        type: string
                        maxLength: 64
                        pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        description: How long it stays open, such as 3h.
                      timeZone:
                        description: The time zone of the schedule, such as Europe/Berlin. The default is UTC.
                        type: string
                    required:
                      - schedule
                      - duration
                paused:
                  description: While true, no change begins.
                  type: boolean
                reason:
                  description: Why it is paused. The nodes that wait show this.
                  maxLength: 1024
                  type: string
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
                nodes:
                  description: The nodes that it selects.
                  format: int64
                  type: integer
                unavailableNodes:
                  description: Those that are changing, not Ready or cordoned.
                  format: int64
                  type: integer
                changingNodes:
                  description: Those that are changing in one of its streams.
                  format: int64
                  type: integer
                maxUnavailable:
                  description: Its limit, as a count.
                  format: int64
                  type: integer
                openUntil:
                  description: When the window that is open now closes.
                  format: date-time
                  type: string
                nextWindow:
                  description: When its next window opens.
                  format: date-time
                  type: string
              default:
                observedGeneration: -1
          description: Limits how many nodes change at once, and when, across streams.
