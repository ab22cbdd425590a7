# Written by `npm run generate` from src/install.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configstreams.nodeconfig.dev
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
