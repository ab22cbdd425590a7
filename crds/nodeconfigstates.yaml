# Written by `npm run generate` from src/install.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeconfigstates.nodeconfig.dev
spec:
  group: nodeconfig.dev
  scope: Cluster
  names:
    kind: NodeConfigState
    plural: nodeconfigstates
    singular: nodeconfigstate
    shortNames:
      - ncs
    categories:
      - nodeconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Agent
          type: string
          jsonPath: .status.agent.version
          priority: 1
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
              description: What is asked for.
              type: object
              properties:
                streams:
                  description: What the node should have.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The stream.
                      hash:
                        description: The content hash.
                        type: string
                      bundle:
                        description: A ControllerRevision in the controller's namespace.
                        type: string
                      attempt:
                        description: Raised to make the agent try a failed bundle again.
                        format: int64
                        type: integer
                      source:
                        description: Where the bundle comes from.
                        type: object
                        properties:
                          kind:
                            type: string
                            description: The target's kind.
                          name:
                            type: string
                            description: The target's name.
                          namespace:
                            description: The target's namespace, if it has one.
                            type: string
                          uid:
                            type: string
                            description: The target's UID.
                          revision:
                            type: integer
                            description: The number of the revision.
                          configHash:
                            type: string
                            description: The revision's config hash.
                          ephemeral:
                            description: Whether the target is time-limited.
                            type: boolean
                        required:
                          - kind
                          - name
                          - uid
                          - revision
                          - configHash
                      release:
                        description: The release that moved the node to this bundle.
                        type: string
                      keys:
                        description: The keys to the secrets of `bundle` and of `previous`.
                        type: array
                        items:
                          type: object
                          properties:
                            version:
                              type: string
                              description: The version of a secret.
                            publicKey:
                              type: string
                              description: The node's public key when this was written.
                            wrapped:
                              type: string
                              description: The version's key, encrypted with HPKE to that public key.
                          required:
                            - version
                            - publicKey
                            - wrapped
                      remove:
                        description: Tells the agent to stop delivering this stream. The entry goes once it has.
                        type: boolean
                      keep:
                        description: "With `remove`: the files stay, whatever deletionPolicy their bundle has."
                        type: boolean
                      retryToken:
                        description: "With `remove`: the ConfigStream's retry annotation at the time. Another one retries a failed removal."
                        type: string
                      undo:
                        description: Set on a rollback. If it goes to no bundle, or to one in Observe mode, what the node had before is put back.
                        type: boolean
                      joining:
                        description: Set when the node seems new to the cluster, and so skips the budget. An agent that has other files of this stream from the cluster reports Diverged instead of acting.
                        type: boolean
                      slot:
                        description: Set when the move counts against a budget. The agent must then acknowledge it before it acts.
                        type: object
                        properties:
                          since:
                            type: string
                            description: When the node was given this, by the controller's clock.
                          ephemeral:
                            description: Whether the move is onto or off an ephemeral target.
                            type: boolean
                          late:
                            description: Whether the release was stable already.
                            type: boolean
                          back:
                            description: Whether the move is a way back, which no window, freeze or wave holds up.
                            type: boolean
                        required:
                          - since
                      previous:
                        description: What the node would go back to. Empty if it had nothing.
                        type: object
                        properties:
                          hash:
                            description: The content hash.
                            type: string
                          bundle:
                            description: A ControllerRevision in the controller's namespace.
                            type: string
                          attempt:
                            description: Raised to make the agent try a failed bundle again.
                            format: int64
                            type: integer
                          source:
                            description: Where the bundle comes from.
                            type: object
                            properties:
                              kind:
                                type: string
                                description: The target's kind.
                              name:
                                type: string
                                description: The target's name.
                              namespace:
                                description: The target's namespace, if it has one.
                                type: string
                              uid:
                                type: string
                                description: The target's UID.
                              revision:
                                type: integer
                                description: The number of the revision.
                              configHash:
                                type: string
                                description: The revision's config hash.
                              ephemeral:
                                description: Whether the target is time-limited.
                                type: boolean
                            required:
                              - kind
                              - name
                              - uid
                              - revision
                              - configHash
                          release:
                            description: The release that moved the node to this bundle.
                            type: string
                      watch:
                        description: Set when the Node was Ready as it got the bundle, under a budget.
                        type: object
                        properties:
                          first:
                            description: True while other nodes wait for this one to stay Ready for 90s. False once that has proved needless.
                            type: boolean
                          loadedAt:
                            description: When the controller saw the files loaded.
                            type: string
                          notReadySince:
                            description: Since when the Node has not been Ready.
                            type: string
                          rebootingSince:
                            description: Since when kcc has been rebooting the node. The times here then move on by as much.
                            type: string
                          inOutage:
                            description: Set while most unchanged Nodes are not Ready either.
                            type: boolean
                          recoveredAt:
                            description: When the Node last turned Ready again.
                            type: string
                          unmetSince:
                            description: Since when the Node has failed a nodeCondition test.
                            type: string
                          podSince:
                            description: Since when its test pods have existed.
                            type: string
                          queries:
                            description: Why its prometheus tests have yet to pass.
                            type: object
                            properties:
                              of:
                                type: string
                                description: A hash of the queries that this is about.
                              message:
                                type: string
                                description: What Prometheus answered, or why it gave no answer.
                              failingSince:
                                description: Since when a query has returned series.
                                type: string
                              invalid:
                                description: Set if a query has to be corrected.
                                type: boolean
                            required:
                              - of
                              - message
                          failedBefore:
                            description: "The tests that fail on the earlier files too: `pod`, or the type of a condition."
                            type: array
                            items:
                              type: string
                          result:
                            description: Set once the node has stayed Ready and its tests have ended, which frees its slot.
                            type: string
                            enum:
                              - Passed
                              - Inconclusive
                      sentBack:
                        description: Set when the controller has sent the node back to what it had.
                        type: object
                        properties:
                          from:
                            type: object
                            properties:
                              hash:
                                description: The content hash.
                                type: string
                              bundle:
                                description: A ControllerRevision in the controller's namespace.
                                type: string
                              attempt:
                                description: Raised to make the agent try a failed bundle again.
                                format: int64
                                type: integer
                              source:
                                description: Where the bundle comes from.
                                type: object
                                properties:
                                  kind:
                                    type: string
                                    description: The target's kind.
                                  name:
                                    type: string
                                    description: The target's name.
                                  namespace:
                                    description: The target's namespace, if it has one.
                                    type: string
                                  uid:
                                    type: string
                                    description: The target's UID.
                                  revision:
                                    type: integer
                                    description: The number of the revision.
                                  configHash:
                                    type: string
                                    description: The revision's config hash.
                                  ephemeral:
                                    description: Whether the target is time-limited.
                                    type: boolean
                                required:
                                  - kind
                                  - name
                                  - uid
                                  - revision
                                  - configHash
                              release:
                                description: The release that moved the node to this bundle.
                                type: string
                            description: What the node was sent back from.
                          reason:
                            type: string
                            enum:
                              - NodeNotReady
                              - VerifyFailed
                            description: The cause, in one word.
                          message:
                            type: string
                            description: The cause in full.
                          at:
                            type: string
                            description: When, by the controller's clock.
                          podTest:
                            description: The index of the pod test that failed, which is now made on the earlier files.
                            format: int64
                            type: integer
                          podSince:
                            description: Since when that test pod has existed.
                            type: string
                          failed:
                            description: Set once the change is known to be to blame.
                            type: boolean
                        required:
                          - from
                          - reason
                          - message
                          - at
                      clearance:
                        description: The answer to an agent that asks for a drain or a reboot.
                        type: object
                        properties:
                          since:
                            type: string
                            description: When the node's turn came, by the controller's clock. A drain starts then.
                          blockedBy:
                            description: The pod that holds the drain up, and the cause.
                            type: string
                          grantedAt:
                            description: When the controller let the agent go on.
                            type: string
                        required:
                          - since
                      restart:
                        description: Unless it is NotNeeded, the agent runs the actions even if no file changes.
                        type: object
                        properties:
                          id:
                            type: string
                            description: A hash of the annotations that ask for it.
                          how:
                            type: string
                            enum:
                              - Alone
                              - WithChange
                              - NotNeeded
                            description: Whether this move is the restart, is a change that serves as one, or comes after it.
                          ignoresWhen:
                            description: Whether the actions and the drain that have a `when` apply too.
                            type: boolean
                        required:
                          - id
                          - how
                      missed:
                        description: Set when a move was taken back before the agent had begun it.
                        type: object
                        properties:
                          at:
                            type: string
                            description: When, by the controller's clock.
                          generation:
                            type: integer
                            description: A report on a later generation shows that the agent is back.
                          frozen:
                            description: Set if a rollback was taken back because it would drain or reboot the node during a freeze.
                            type: boolean
                          drainFor:
                            description: Stands for the move and the drain settings that timed out. Any other need not wait.
                            type: string
                          drainBlockedBy:
                            description: "If the move was taken back because its drain timed out: the pod, and the cause."
                            type: string
                        required:
                          - at
                          - generation
                    required:
                      - name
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
                agent:
                  description: Present once an agent has reported.
                  type: object
                  properties:
                    version:
                      description: The agent's version.
                      type: string
                    features:
                      description: What it can do that a bundle may need.
                      type: array
                      items:
                        type: string
                publicKey:
                  description: The agent's X25519 key, to which secrets are encrypted.
                  type: string
                  maxLength: 64
                streams:
                  description: What the node has.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The stream.
                      bundle:
                        description: The bundle that this report is about. Absent for a removal.
                        type: string
                      attempt:
                        description: The attempt that this report is about.
                        format: int64
                        type: integer
                      phase:
                        type: string
                        enum:
                          - Applying
                          - Ready
                          - Failed
                        description: How far the agent is.
                      writtenHash:
                        description: The content hash on disk.
                        type: string
                      loadedHash:
                        description: The content hash for which the actions ran and health passed.
                        type: string
                      reason:
                        description: The cause of a failure, or of anything else worth knowing, in one word.
                        type: string
                      message:
                        description: The cause in full.
                        type: string
                      retrying:
                        description: The failure lies with the disk or the network, so the agent keeps trying.
                        type: boolean
                      revertFailed:
                        description: "With the phase Failed: an action to load the previous files failed too."
                        type: boolean
                      disruption:
                        description: "With the reason AwaitingClearance: what the change needs. The agent waits for `clearance.grantedAt`."
                        type: array
                        items:
                          type: string
                          enum:
                            - Drain
                            - Reboot
                      paths:
                        description: The first few paths that have drifted, or that would change in Observe mode.
                        type: array
                        items:
                          type: string
                    required:
                      - name
                      - phase
                history:
                  description: The node's last changes, the oldest first. Only people read it.
                  type: array
                  items:
                    type: object
                    properties:
                      at:
                        type: string
                        description: When it ended, by the node's clock.
                      stream:
                        type: string
                        description: The stream.
                      target:
                        description: The target that the files came from, as Kind/name.
                        type: string
                      revision:
                        description: The number of its revision at the time.
                        format: int64
                        type: integer
                      release:
                        description: The id of the release.
                        type: string
                      from:
                        description: The content hash before. Absent if there were no files.
                        type: string
                      to:
                        description: The content hash that the change was to. Absent for a removal.
                        type: string
                      ran:
                        description: The check, the actions and the probe that ran, in order.
                        type: array
                        items:
                          type: string
                      outcome:
                        type: string
                        description: Loaded, Observed, Restarted, RolledBack, Removed, Kept or Failed.
                      reason:
                        description: The cause of a failure or a rollback, in one word.
                        type: string
                      message:
                        description: The cause, cut short.
                        type: string
                    required:
                      - at
                      - stream
                      - outcome
          description: What one node should have, written by the controller, and what it has, written by its agent.
