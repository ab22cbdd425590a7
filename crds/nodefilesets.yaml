# Written by `npm run generate` from src/install.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefilesets.nodeconfig.dev
spec:
  group: nodeconfig.dev
  scope: Cluster
  names:
    kind: NodeFileSet
    plural: nodefilesets
    singular: nodefileset
    shortNames:
      - fileset
    categories:
      - nodeconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Stream
          type: string
          jsonPath: .spec.stream
        - name: Selector
          type: string
          jsonPath: .spec.nodeLabelSelector
        - name: Priority
          type: integer
          jsonPath: .spec.priority
        - name: Named
          type: string
          jsonPath: .spec.ephemeralSelector.nodeNames
          priority: 1
        - name: For
          type: string
          jsonPath: .spec.ephemeralSelector.lastDuration
          priority: 1
        - name: Nodes
          type: integer
          jsonPath: .status.targetNodes
        - name: Updated
          type: integer
          jsonPath: .status.updatedTargetNodes
        - name: Hash
          type: string
          jsonPath: .status.currentHash
        - name: Valid
          type: string
          jsonPath: .status.conditions[?(@.type=="Valid")].status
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
                nodeLabelSelector:
                  description: The nodes that this target is for, as a selector such as "pool=gpu,zone in (a,b)".
                  type: string
                priority:
                  description: Among the selectors that match a node, the highest priority wins. The default is 0.
                  format: int32
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                ephemeralSelector:
                  description: Makes this a time-limited override of some nodes.
                  type: object
                  properties:
                    nodeNames:
                      description: The nodes that get this config, whatever else matches them.
                      type: array
                      items:
                        type: string
                    lastDuration:
                      description: How long after its creation the target expires, such as 30m.
                      type: string
                revisionHistoryLimit:
                  description: How many revisions are kept beyond those in use.
                  format: int64
                  default: 10
                  minimum: 0
                  type: integer
                paused:
                  description: While true, no further node gets the current revision.
                  type: boolean
                updateStrategy:
                  description: How a new revision spreads.
                  type: object
                  properties:
                    type:
                      description: RollingUpdate is the only strategy.
                      type: string
                      enum:
                        - RollingUpdate
                    rollingUpdate:
                      description: Limits a new revision to some nodes.
                      type: object
                      properties:
                        canary:
                          description: "How many nodes get a new revision: a count, or a percentage rounded down."
                          x-kubernetes-int-or-string: true
                          pattern: ^(100|[1-9]?[0-9])%$
                stream:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  description: "The stream that this target competes in: a DNS label. A node gets one winner per stream."
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "stream is immutable: create another NodeFileSet instead"
                config:
                  description: What the nodes get.
                  type: object
                  properties:
                    files:
                      description: The files, by their names in the stream's folder.
                      maxProperties: 256
                      x-kubernetes-validations:
                        - rule: self.all(name, size(name) <= 253 && name.matches('^[-_a-zA-Z0-9][-_.a-zA-Z0-9]*$'))
                          message: a file name holds up to 253 letters, digits, "-", "_" and ".", and has no leading dot
                          messageExpression: "'a file name holds up to 253 letters, digits, \"-\", \"_\" and \".\", and has no leading dot: rename \"%s\". Its path can end in any name'.format([self.filter(name, !(size(name) <= 253 && name.matches('^[-_a-zA-Z0-9][-_.a-zA-Z0-9]*$')))[0]])"
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          path:
                            description: An absolute path on the node where the file is also placed. The stream needs a ConfigStream.
                            type: string
                            maxLength: 4096
                            pattern: ^[/].*[^/]$
                          mode:
                            description: The permissions, in octal and in quotes. The default is "0644". No set-uid or set-gid.
                            type: string
                            pattern: ^0?[0-7]{3}$
                          owner:
                            description: The numeric owner and group, such as "0:0".
                            type: string
                            pattern: ^[0-9]{1,10}:[0-9]{1,10}$
                          inPlace:
                            description: Keeps the inode at path, for a file that is bind-mounted singly. The write is not atomic.
                            type: boolean
                          template:
                            description: Evaluates each ${{ … }} as a CEL expression over the node.
                            type: boolean
                          format:
                            description: How data is written, and how content is parsed. The default follows the name's extension.
                            type: string
                            enum:
                              - json
                              - yaml
                              - toml
                              - keyvalue
                              - ini
                              - env
                          merge:
                            description: Merges these keys into the file that the node has at path, and leaves the rest of it alone.
                            type: boolean
                          append:
                            description: "With merge: field paths of lists that only have to contain the given items."
                            maxItems: 256
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 4096
                          remove:
                            description: "With merge: field paths of keys that must not be in the file."
                            maxItems: 256
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 4096
                          data:
                            description: Structured content, written in the format with sorted keys.
                            x-kubernetes-preserve-unknown-fields: true
                          content:
                            description: Text, written byte for byte.
                            type: string
                          binary:
                            description: Bytes, in base64.
                            format: byte
                            type: string
                          secret:
                            description: A value of a Secret, which only the nodes that get it can read. The default mode is "0600".
                            type: object
                            properties:
                              namespace:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                description: One that the install names with --secret-namespace.
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                description: A Secret whose annotation nodeconfig.dev/streams names this stream.
                              key:
                                type: string
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                description: The key in the Secret's data.
                            required:
                              - namespace
                              - name
                              - key
                          parse:
                            description: Lets policies, inputs and rules reach the fields of content, as if they were the file's data.
                            type: boolean
                          absent:
                            description: Nothing may stand at path. What does is saved, and comes back when this entry goes.
                            type: boolean
                        description: A file. It has exactly one of data, content, binary, secret and absent.
                        oneOf:
                          - required:
                              - data
                          - required:
                              - content
                          - required:
                              - binary
                          - required:
                              - secret
                          - required:
                              - absent
                            properties:
                              absent:
                                enum:
                                  - true
                        x-kubernetes-validations:
                          - rule: "!(has(self.merge) && self.merge) || has(self.path)"
                            message: merge needs a path, which names the file to merge into
                            fieldPath: .merge
                          - rule: "!has(self.append) || (has(self.merge) && self.merge)"
                            message: "append needs merge: true"
                            fieldPath: .append
                          - rule: "!has(self.remove) || (has(self.merge) && self.merge)"
                            message: "remove needs merge: true"
                            fieldPath: .remove
                          - rule: "!(has(self.merge) && self.merge) || !has(self.binary)"
                            message: "binary can't be merged: use data or content"
                            fieldPath: .merge
                          - rule: "!(has(self.template) && self.template) || !has(self.secret)"
                            message: a secret can't be a template
                            fieldPath: .template
                          - rule: "!(has(self.parse) && self.parse) || has(self.content)"
                            message: parse is for content, and this file has none
                            fieldPath: .parse
                          - rule: "!(has(self.absent) && self.absent) || has(self.path) && !(has(self.mode) || has(self.owner) || has(self.format) || (has(self.inPlace) && self.inPlace) || (has(self.template) && self.template) || (has(self.merge) && self.merge))"
                            message: absent takes a path, and no other field
                            fieldPath: .absent
              required:
                - stream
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
                currentHash:
                  description: The config hash of the last valid spec.config.
                  type: string
                collisionCount:
                  description: How many times the name of a revision was taken already.
                  format: int64
                  type: integer
                targetNodes:
                  description: The nodes that this target wins.
                  format: int64
                  type: integer
                canaryNodes:
                  description: How many of them may take the current revision.
                  format: int64
                  type: integer
                updatedTargetNodes:
                  description: How many of them have been given the current revision.
                  format: int64
                  type: integer
                updatedNodes:
                  description: The nodes that have been given the current revision, won or not.
                  format: int64
                  type: integer
                latestRevision:
                  description: The number of the newest revision.
                  format: int64
                  type: integer
                readyNodes:
                  description: How many of the nodes that it wins have loaded the current revision.
                  format: int64
                  type: integer
                revisions:
                  description: The revisions that are still on nodes.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        description: The number of the revision.
                        format: int64
                        type: integer
                      configHash:
                        description: Its config hash.
                        type: string
                      nodes:
                        description: How many nodes have been given it.
                        format: int64
                        type: integer
              default:
                observedGeneration: -1
          required:
            - spec
          description: Files for the nodes that this target wins.
