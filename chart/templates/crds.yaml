{{- /* Written by `npm run generate` from src/install. */}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefilesets.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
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
                            description: Evaluates each ${{ "{{" }} … }} as a CEL expression over the node.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configstreams.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: nodeconfig.dev
  scope: Cluster
  names:
    kind: ConfigStream
    plural: configstreams
    singular: configstream
    categories:
      - nodeconfig
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Nodes
          type: integer
          jsonPath: .status.nodes
        - name: Loaded
          type: integer
          jsonPath: .status.readyNodes
        - name: Moving
          type: integer
          jsonPath: .status.movingNodes
        - name: Waiting
          type: integer
          jsonPath: .status.waitingNodes
        - name: Held
          type: integer
          jsonPath: .status.heldNodes
        - name: Failed
          type: integer
          jsonPath: .status.failedNodes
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
                check:
                  description: Tests the staged files, in $(KCC_STAGE), before anything live changes.
                  type: object
                  properties:
                    command:
                      minItems: 1
                      type: array
                      items:
                        type: string
                      description: The program and its arguments. $(NAME) expands as in a Pod.
                    timeout:
                      description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                  required:
                    - command
                onChange:
                  description: What runs, in order, when the content hash changes.
                  x-kubernetes-validations:
                    - rule: "self.filter(a, has(a.reboot)).size() == (self.size() > 0 && has(self[self.size() - 1].reboot) ? 1 : 0)"
                      message: only the last action can be a reboot
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      signal:
                        description: Signals a program, if it is running.
                        x-kubernetes-validations:
                          - rule: "[has(self.pidFile), has(self.process)].exists_one(set, set)"
                            message: set exactly one of pidFile, process
                        type: object
                        properties:
                          name:
                            description: The signal. The default is SIGHUP.
                            type: string
                            pattern: ^SIG[A-Z0-9]+$
                          pidFile:
                            description: A file on the node that holds the process id.
                            type: string
                          process:
                            description: The name of the program.
                            type: string
                          hostOnly:
                            description: Spares the processes of containers.
                            type: boolean
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      systemd:
                        description: Restarts or reloads a systemd unit.
                        type: object
                        properties:
                          unit:
                            type: string
                            maxLength: 255
                            pattern: ^[a-zA-Z0-9_][-a-zA-Z0-9_.:@\\]*$
                            description: The systemd unit.
                          action:
                            description: What systemctl does to the unit. The default is restart.
                            type: string
                            enum:
                              - restart
                              - try-restart
                              - reload
                              - reload-or-restart
                          daemonReload:
                            description: Runs systemctl daemon-reload first, even if systemd does not ask for it.
                            type: boolean
                          enable:
                            description: Also enables the unit, so that it starts at boot.
                            type: boolean
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - unit
                      http:
                        description: Sends a request to the node's loopback.
                        type: object
                        properties:
                          port:
                            type: integer
                            minimum: 1
                            maximum: 65535
                            description: A port on the node's loopback.
                          path:
                            description: The path of the request. The default is /.
                            type: string
                            pattern: ^[/]
                          method:
                            description: The method. The default is POST.
                            type: string
                            enum:
                              - GET
                              - HEAD
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - port
                      exec:
                        description: Runs a command.
                        type: object
                        properties:
                          command:
                            minItems: 1
                            type: array
                            items:
                              type: string
                            description: The program and its arguments. $(NAME) expands as in a Pod.
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - command
                      reboot:
                        description: Reboots the node, once.
                        type: object
                        properties:
                          timeout:
                            description: How long the node may take to go down. The default is 5m. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      when:
                        description: Files or fields, such as files['a.yaml'].data.key. The action runs only if one of them changes on the node. The default is any change.
                        minItems: 1
                        maxItems: 64
                        type: array
                        items:
                          type: string
                      timeout:
                        description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                        type: string
                        maxLength: 64
                        pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    x-kubernetes-validations:
                      - rule: "[has(self.signal), has(self.systemd), has(self.http), has(self.exec), has(self.reboot)].exists_one(set, set)"
                        message: set exactly one of signal, systemd, http, exec, reboot
                onRemove:
                  description: What runs in place of onChange on a removal.
                  x-kubernetes-validations:
                    - rule: self.all(a, !has(a.reboot))
                      message: a reboot can only be the last action of onChange
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      signal:
                        description: Signals a program, if it is running.
                        x-kubernetes-validations:
                          - rule: "[has(self.pidFile), has(self.process)].exists_one(set, set)"
                            message: set exactly one of pidFile, process
                        type: object
                        properties:
                          name:
                            description: The signal. The default is SIGHUP.
                            type: string
                            pattern: ^SIG[A-Z0-9]+$
                          pidFile:
                            description: A file on the node that holds the process id.
                            type: string
                          process:
                            description: The name of the program.
                            type: string
                          hostOnly:
                            description: Spares the processes of containers.
                            type: boolean
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      systemd:
                        description: Restarts or reloads a systemd unit.
                        type: object
                        properties:
                          unit:
                            type: string
                            maxLength: 255
                            pattern: ^[a-zA-Z0-9_][-a-zA-Z0-9_.:@\\]*$
                            description: The systemd unit.
                          action:
                            description: What systemctl does to the unit. The default is restart.
                            type: string
                            enum:
                              - restart
                              - try-restart
                              - reload
                              - reload-or-restart
                          daemonReload:
                            description: Runs systemctl daemon-reload first, even if systemd does not ask for it.
                            type: boolean
                          enable:
                            description: Also enables the unit, so that it starts at boot.
                            type: boolean
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - unit
                      http:
                        description: Sends a request to the node's loopback.
                        type: object
                        properties:
                          port:
                            type: integer
                            minimum: 1
                            maximum: 65535
                            description: A port on the node's loopback.
                          path:
                            description: The path of the request. The default is /.
                            type: string
                            pattern: ^[/]
                          method:
                            description: The method. The default is POST.
                            type: string
                            enum:
                              - GET
                              - HEAD
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - port
                      exec:
                        description: Runs a command.
                        type: object
                        properties:
                          command:
                            minItems: 1
                            type: array
                            items:
                              type: string
                            description: The program and its arguments. $(NAME) expands as in a Pod.
                          timeout:
                            description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        required:
                          - command
                      reboot:
                        description: Reboots the node, once.
                        type: object
                        properties:
                          timeout:
                            description: How long the node may take to go down. The default is 5m. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      when:
                        description: Files or fields, such as files['a.yaml'].data.key. The action runs only if one of them changes on the node. The default is any change.
                        minItems: 1
                        maxItems: 64
                        type: array
                        items:
                          type: string
                      timeout:
                        description: When to give up and end its processes. The default is 60s. A duration such as 90s or 1h30m.
                        type: string
                        maxLength: 64
                        pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    x-kubernetes-validations:
                      - rule: "[has(self.signal), has(self.systemd), has(self.http), has(self.exec), has(self.reboot)].exists_one(set, set)"
                        message: set exactly one of signal, systemd, http, exec, reboot
                health:
                  description: How to tell that the new files work. If they do not, the node reverts.
                  type: object
                  properties:
                    exec:
                      description: Passes when the command exits with 0.
                      type: object
                      properties:
                        command:
                          minItems: 1
                          type: array
                          items:
                            type: string
                          description: The program and its arguments. $(NAME) expands as in a Pod.
                      required:
                        - command
                    http:
                      description: Passes when a GET succeeds.
                      type: object
                      properties:
                        port:
                          type: integer
                          minimum: 1
                          maximum: 65535
                          description: A port on the node's loopback.
                        path:
                          description: The path of the request. The default is /.
                          type: string
                          pattern: ^[/]
                      required:
                        - port
                    tcp:
                      description: Passes when the port takes a connection.
                      type: object
                      properties:
                        port:
                          type: integer
                          minimum: 1
                          maximum: 65535
                          description: A port on the node's loopback.
                      required:
                        - port
                    systemd:
                      description: Passes while the unit is active and not restarting.
                      type: object
                      properties:
                        unit:
                          type: string
                          maxLength: 255
                          pattern: ^[a-zA-Z0-9_][-a-zA-Z0-9_.:@\\]*$
                          description: The systemd unit.
                      required:
                        - unit
                    timeout:
                      description: How long the probe has to pass. The default is 60s. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    stableFor:
                      description: How long it must keep passing. The default is 0s. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                  x-kubernetes-validations:
                    - rule: "[has(self.exec), has(self.http), has(self.tcp), has(self.systemd)].exists_one(set, set)"
                      message: set exactly one of exec, http, tcp, systemd
                deletionPolicy:
                  description: What happens to the files when a node has no winner any more. The default is Remove.
                  type: string
                  enum:
                    - Remove
                    - Keep
                driftPolicy:
                  description: What happens when something else changes a file. The default is Repair.
                  type: string
                  enum:
                    - Repair
                    - Report
                mode:
                  description: Observe touches no path, runs nothing, and reports what would change. The default is Enforce.
                  type: string
                  enum:
                    - Enforce
                    - Observe
                file:
                  description: How a typed stream's config is written.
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
                      description: Evaluates each ${{ "{{" }} … }} as a CEL expression over the node.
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
                    name:
                      description: The name of the file. The default is config.json.
                      pattern: ^[-_a-zA-Z0-9][-_.a-zA-Z0-9]*$
                      maxLength: 253
                      type: string
                drain:
                  description: Empties a node of its pods before its files change.
                  type: object
                  properties:
                    when:
                      description: Files or fields, such as files['a.yaml'].data.key. The node is drained only if one of them changes there. The default is any change.
                      minItems: 1
                      maxItems: 64
                      type: array
                      items:
                        type: string
                    timeout:
                      description: When to give up, and let other nodes go first. The default is 15m. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    force:
                      description: Also evicts pods that have no owner, and pods that ask not to be disrupted.
                      type: boolean
                dependsOn:
                  description: Streams whose current release a node must have loaded before it takes a change of this one.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                rollout:
                  description: How carefully a change spreads.
                  type: object
                  properties:
                    maxUnavailable:
                      description: "How many nodes may change at once: a count, or a percentage both of the stream's nodes and of each target's. At least 1. The default is 10%."
                      x-kubernetes-int-or-string: true
                      pattern: ^(100|[1-9]?[0-9])%$
                      minimum: 1
                    failureThreshold:
                      description: How many failed nodes halt a release. The default is 1.
                      x-kubernetes-int-or-string: true
                      pattern: ^(100|[1-9]?[0-9])%$
                      minimum: 1
                    autoRollback:
                      description: Whether the nodes that took a halted release go back. The default is true.
                      type: boolean
                    progressDeadline:
                      description: How long a node may take before the release stalls. The default is 10m. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    minReady:
                      description: How long a node must stay Ready after loading, before it frees its slot. The default is 0s, but after a systemd action or a reboot the second node waits until the first has been Ready for 90s, or has passed a pod test. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    watchFor:
                      description: For how long after loading a node's trouble is put down to the change. The default is 2m. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    notReadyTimeout:
                      description: How long a Node may be not Ready in that time. The default is 30s. A duration such as 90s or 1h30m.
                      type: string
                      maxLength: 64
                      pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    verify:
                      description: Tests that the controller makes on each changed node.
                      maxItems: 8
                      type: array
                      items:
                        type: object
                        properties:
                          pod:
                            description: Passes when a pod of kcc's own image starts on the node, and exits with 0.
                            type: object
                            properties:
                              runtimeClassName:
                                description: The RuntimeClass to run it with.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                          nodeCondition:
                            description: Passes while the Node has this condition.
                            type: object
                            properties:
                              type:
                                type: string
                                minLength: 1
                                maxLength: 316
                                description: The type of the condition.
                              status:
                                type: string
                                enum:
                                  - "True"
                                  - "False"
                                  - Unknown
                                description: The status that it must have, in quotes.
                            required:
                              - type
                              - status
                          prometheus:
                            description: Passes when the query returns no series, once minReady has passed.
                            type: object
                            properties:
                              query:
                                type: string
                                minLength: 1
                                maxLength: 4096
                                description: PromQL. Inside quotes, $(KCC_NODE) stands for the node's name.
                                x-kubernetes-validations:
                                  - rule: "!self.matches(\"^([^\\\"'`#$]|\\\"([^\\\"\\\\\\\\]|\\\\\\\\.)*\\\"|'([^'\\\\\\\\]|\\\\\\\\.)*'|`[^`]*`|#[^\\\\n]*\\\\n)*[$]\")"
                                    message: a $ must be inside quotes, as in {node="$(KCC_NODE)"}
                            required:
                              - query
                          timeout:
                            description: How long the test has to pass. The default is 2m. A duration such as 90s or 1h30m.
                            type: string
                            maxLength: 64
                            pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        x-kubernetes-validations:
                          - rule: "[has(self.pod), has(self.nodeCondition), has(self.prometheus)].exists_one(set, set)"
                            message: set exactly one of pod, nodeCondition, prometheus
                    waves:
                      description: Changes the nodes group by group, such as one zone after another.
                      type: object
                      properties:
                        byLabel:
                          type: string
                          minLength: 1
                          maxLength: 317
                          description: The label. The nodes with one value of it are a wave.
                        order:
                          description: The values that go first. The rest follow alphabetically, and nodes without the label go last.
                          type: array
                          items:
                            type: string
                        soak:
                          description: How long to wait after a wave, before the next starts. The default is 0s. A duration such as 90s or 1h30m.
                          type: string
                          maxLength: 64
                          pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      required:
                        - byLabel
                    paused:
                      description: While true, no further node moves.
                      type: boolean
                    nodeLabelSelector:
                      description: "Only matching nodes may move: for a tool that drains a node, then labels it."
                      type: string
                parameters:
                  description: Named fields that policies may set.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The name by which policies set it.
                      fieldPaths:
                        minItems: 1
                        type: array
                        items:
                          type: string
                        description: The fields that it sets, starting at spec.config.
                      required:
                        description: Holds a node for which no policy sets it.
                        type: boolean
                      description:
                        description: What it is for.
                        type: string
                    required:
                      - name
                      - fieldPaths
                dataOutputs:
                  description: Values taken from other objects.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The name by which inputs refer to it.
                      from:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            description: The object's API version.
                          kind:
                            type: string
                            description: The object's kind. A Secret is refused.
                          namespace:
                            description: The object's namespace, if it has one.
                            type: string
                          name:
                            type: string
                            description: The object's name.
                        required:
                          - apiVersion
                          - kind
                          - name
                        description: The object that holds the value.
                      fieldPath:
                        type: string
                        description: Where the value is in that object.
                      dataPath:
                        description: Where the value is inside that field, if the field is text in JSON, YAML, TOML or INI.
                        type: string
                      conditions:
                        description: All must hold. With none, the value must not be empty.
                        type: array
                        items:
                          type: object
                          properties:
                            op:
                              type: string
                              enum:
                                - eq
                                - notEq
                                - notEmpty
                              description: The test.
                            fieldPath:
                              description: The field to test. The default is the output's value.
                              type: string
                            value:
                              description: What to compare with.
                              x-kubernetes-preserve-unknown-fields: true
                            valueFrom:
                              description: Where to find what to compare with.
                              type: object
                              properties:
                                fieldPath:
                                  type: string
                                  description: A field of the same object.
                              required:
                                - fieldPath
                          required:
                            - op
                    required:
                      - name
                      - from
                      - fieldPath
                dataInputs:
                  description: Where those values go in the config.
                  type: array
                  items:
                    type: object
                    properties:
                      valueFrom:
                        type: object
                        properties:
                          dataOutputName:
                            type: string
                            description: The name of a data output.
                        required:
                          - dataOutputName
                        description: Where the value comes from.
                      toFieldPaths:
                        minItems: 1
                        type: array
                        items:
                          type: string
                        description: Where it goes, starting at spec.config.
                      strategyMergeKeys:
                        description: When arrays meet, an element with an equal key is replaced rather than appended.
                        type: array
                        items:
                          type: string
                      conditions:
                        description: Tests of the config. The input is skipped if one fails.
                        type: array
                        items:
                          type: object
                          properties:
                            op:
                              type: string
                              enum:
                                - eq
                                - notEq
                                - notEmpty
                              description: The test.
                            fieldPath:
                              description: The field to test. The default is the output's value.
                              type: string
                            value:
                              description: What to compare with.
                              x-kubernetes-preserve-unknown-fields: true
                            valueFrom:
                              description: Where to find what to compare with.
                              type: object
                              properties:
                                fieldPath:
                                  type: string
                                  description: A field of the same object.
                              required:
                                - fieldPath
                          required:
                            - op
                    required:
                      - valueFrom
                      - toFieldPaths
                validations:
                  description: Rules that each node's final config must pass.
                  type: array
                  items:
                    type: object
                    properties:
                      rule:
                        type: string
                        description: A CEL expression over self, the final config, and node. It must be true.
                      message:
                        description: What to say when it is false.
                        type: string
                    required:
                      - rule
                schemas:
                  description: By a file's name, the schema that its fields must fit on each node. It also types the rules.
                  maxProperties: 256
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      configMapRef:
                        description: Where the schema is, if it is not written here.
                        type: object
                        properties:
                          namespace:
                            type: string
                            minLength: 1
                            description: The ConfigMap's namespace.
                          name:
                            type: string
                            minLength: 1
                            description: The ConfigMap's name.
                          key:
                            type: string
                            minLength: 1
                            description: The key whose value is the schema, in JSON or YAML.
                        required:
                          - namespace
                          - name
                          - key
                    description: An OpenAPI schema, or a configMapRef.
                    x-kubernetes-preserve-unknown-fields: true
                consumerNamespaces:
                  description: The namespaces whose ConfigBindings may mount this stream, or "*".
                  type: array
                  items:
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
                targets:
                  description: The stream's targets.
                  format: int64
                  type: integer
                nodes:
                  description: The nodes that have a winner, or files still to remove.
                  format: int64
                  type: integer
                readyNodes:
                  description: The nodes that have loaded what they should.
                  format: int64
                  type: integer
                movingNodes:
                  description: The nodes that are changing.
                  format: int64
                  type: integer
                waitingNodes:
                  description: The nodes that wait at a gate, or are down.
                  format: int64
                  type: integer
                heldNodes:
                  description: The nodes that keep what they have, because what they should get can't be worked out.
                  format: int64
                  type: integer
                failedNodes:
                  description: The nodes that failed on what they were given.
                  format: int64
                  type: integer
                dependency:
                  description: The state of the data outputs.
                  type: object
                  properties:
                    unsatisfied:
                      description: The outputs that hold the stream.
                      type: array
                      items:
                        type: object
                        properties:
                          reason:
                            type: string
                            description: Why the value is missing.
                          from:
                            description: The object and field that it should come from.
                            x-kubernetes-preserve-unknown-fields: true
                          to:
                            description: The fields that wait for it.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                          - reason
                          - from
                          - to
              default:
                observedGeneration: -1
          description: What reads a stream's files, and how carefully to change them. It is named after its stream.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeoverridepolicies.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: nodeconfig.dev
  scope: Cluster
  names:
    kind: NodeOverridePolicy
    plural: nodeoverridepolicies
    singular: nodeoverridepolicy
    shortNames:
      - nop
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
        - name: Priority
          type: integer
          jsonPath: .spec.priority
        - name: Nodes
          type: integer
          jsonPath: .status.matchedNodes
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
                stream:
                  description: The stream whose targets it changes. The default is every stream.
                  type: string
                resourceSelectors:
                  description: "The targets that it changes: any that match."
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        description: The target's API version.
                        type: string
                      kind:
                        description: The target's kind.
                        type: string
                      namespace:
                        description: The target's namespace.
                        type: string
                      name:
                        description: The target's name. It makes labelSelector moot.
                        type: string
                      labelSelector:
                        description: The target's labels.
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
                targetNodes:
                  description: "The nodes that it changes: those that match every part. The default is all."
                  type: object
                  properties:
                    nodeNames:
                      description: The nodes, by name.
                      type: array
                      items:
                        type: string
                    exclude:
                      description: Nodes to leave out, whatever else matches.
                      type: array
                      items:
                        type: string
                    labelSelector:
                      description: The nodes, by label.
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
                    fieldSelector:
                      description: The nodes, by field.
                      type: object
                      properties:
                        matchExpressions:
                          description: All must hold.
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                pattern: ^(metadata\.name|spec\.providerID|status\.(nodeInfo|capacity)\..+)$
                                description: metadata.name, spec.providerID, status.nodeInfo.* or status.capacity.*.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  - Gt
                                  - Lt
                                description: Gt and Lt compare quantities.
                              values:
                                description: The values. Gt and Lt take one.
                                type: array
                                items:
                                  type: string
                            required:
                              - key
                              - operator
                priority:
                  description: Policies apply in ascending order, so the highest has the last word.
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                conflictsWith:
                  description: 'Policies that it must not meet on a node: a name, "*", or "labelSelector:k=v".'
                  type: array
                  items:
                    type: string
                parameterValues:
                  description: Values for the stream's parameters.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: A parameter of the stream.
                      value:
                        description: Its value.
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                      - name
                      - value
                overriders:
                  description: "The changes, applied after the parameters in this order: image, command, args, plaintext."
                  type: object
                  properties:
                    imageOverrider:
                      description: Changes to image references.
                      type: array
                      items:
                        type: object
                        properties:
                          component:
                            type: string
                            enum:
                              - Registry
                              - Repository
                              - Tag
                            description: The part of the image reference.
                          operator:
                            type: string
                            enum:
                              - add
                              - remove
                              - replace
                            description: add appends to the part.
                          value:
                            description: The new text, for add and replace.
                            type: string
                          predicate:
                            description: The one field to change. Without it, the containers of every Pod or workload manifest change.
                            type: object
                            properties:
                              path:
                                type: string
                                description: A JSON Pointer, starting at spec.config.
                            required:
                              - path
                        required:
                          - component
                          - operator
                    commandOverrider:
                      description: Changes to containers' commands.
                      type: array
                      items:
                        type: object
                        properties:
                          containerName:
                            description: The container to change. The default is all of them.
                            type: string
                          operator:
                            type: string
                            enum:
                              - add
                              - remove
                            description: add appends, and remove drops equal items.
                          value:
                            type: array
                            items:
                              type: string
                            description: The items.
                          predicate:
                            description: The one field to change. Without it, the containers of every Pod or workload manifest change.
                            type: object
                            properties:
                              path:
                                type: string
                                description: A JSON Pointer, starting at spec.config.
                            required:
                              - path
                        required:
                          - operator
                          - value
                    argsOverrider:
                      description: Changes to containers' arguments.
                      type: array
                      items:
                        type: object
                        properties:
                          containerName:
                            description: The container to change. The default is all of them.
                            type: string
                          operator:
                            type: string
                            enum:
                              - add
                              - remove
                            description: add appends, and remove drops equal items.
                          value:
                            type: array
                            items:
                              type: string
                            description: The items.
                          predicate:
                            description: The one field to change. Without it, the containers of every Pod or workload manifest change.
                            type: object
                            properties:
                              path:
                                type: string
                                description: A JSON Pointer, starting at spec.config.
                            required:
                              - path
                        required:
                          - operator
                          - value
                    plaintext:
                      description: Changes to any field.
                      type: array
                      items:
                        type: object
                        properties:
                          path:
                            type: string
                            description: A JSON Pointer, starting at spec.config.
                          operator:
                            type: string
                            enum:
                              - add
                              - remove
                              - replace
                            description: As in JSON Patch.
                          value:
                            nullable: true
                            description: The value, for add and replace.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                          - path
                          - operator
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
                matchedNodes:
                  description: The nodes that it applies to.
                  format: int64
                  type: integer
              default:
                observedGeneration: -1
          required:
            - spec
          description: Changes a few fields of a config for some nodes.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodedisruptionbudgets.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configbindings.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeconfigstates.nodeconfig.dev
  annotations:
    helm.sh/resource-policy: keep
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
