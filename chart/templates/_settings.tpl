{{- /*
The parts of the two pod templates that follow from the values, as JSON. This file is not generated. It follows
src/install/pod-settings.ts, which gives the reasons, and a test holds the two together.
*/}}
{{- define "kcc.settings" -}}
{{- $paths := list }}
{{- range .Values.allowPaths }}{{ $paths = append $paths (clean .) | uniq }}{{ end }}
{{- $kinds := list }}
{{- range .Values.allowActions }}{{ $kinds = append $kinds (splitList "=" . | first) }}{{ end }}
{{- $entersHost := or (has "exec" $kinds) (has "systemd" $kinds) (has "reboot" $kinds) }}
{{- $signals := has "signal" $kinds }}

{{- $flags := list }}
{{- range uniq .Values.bindNamespaces }}{{ $flags = append $flags (print "--bind-namespace=" .) }}{{ end }}
{{- range .Values.secretNamespaces | default list | uniq }}{{ $flags = append $flags (print "--secret-namespace=" .) }}{{ end }}
{{- with .Values.startupTaint }}{{ $flags = append $flags (print "--startup-taint=" .) }}{{ end }}
{{- if .Values.verifyPods }}{{ $flags = append $flags "--verify-pods" }}{{ end }}
{{- with .Values.prometheusUrl }}{{ $flags = append $flags (print "--prometheus-url=" .) }}{{ end }}
{{- if .Values.allowDrain }}{{ $flags = append $flags "--allow-drain" }}{{ end }}
{{- $controllerArgs := list "controller" "--namespace=$(POD_NAMESPACE)" }}
{{- range concat $flags .Values.controllerArgs }}{{ $controllerArgs = append $controllerArgs (replace "$" "$$" .) }}{{ end }}

{{- $flags = list }}
{{- if or $paths $signals }}{{ $flags = append $flags "--host-root=/host" }}{{ end }}
{{- range $paths }}{{ $flags = append $flags (print "--allow-path=" .) }}{{ end }}
{{- range uniq .Values.allowActions }}{{ $flags = append $flags (print "--allow-action=" .) }}{{ end }}
{{- if $entersHost }}
  {{- range list "nsenter" "-t1" "-m" "-u" "-i" "-n" "-p" "--" }}{{ $flags = append $flags (print "--exec-prefix=" .) }}{{ end }}
{{- end }}
{{- if eq (toString .Values.rescue) "false" }}{{ $flags = append $flags "--no-rescue" }}{{ end }}
{{- $agentArgs := list "agent" "--namespace=$(POD_NAMESPACE)" }}
{{- range concat $flags .Values.agentArgs }}{{ $agentArgs = append $agentArgs (replace "$" "$$" .) }}{{ end }}

{{- $security := dict "readOnlyRootFilesystem" true }}
{{- if $entersHost }}
  {{- $_ := set $security "privileged" true }}
{{- else }}
  {{- $added := list "CHOWN" "DAC_OVERRIDE" "FOWNER" }}
  {{- if $signals }}
    {{- $added = append $added "KILL" }}
    {{- $_ := set $security "appArmorProfile" (dict "type" "Unconfined") }}
  {{- end }}
  {{- $_ := set $security "allowPrivilegeEscalation" false }}
  {{- $_ := set $security "capabilities" (dict "drop" (list "ALL") "add" $added) }}
  {{- $_ := set $security "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- end }}

{{- $mounted := $paths }}
{{- range $run := ternary (list "/run" "/var/run") list $signals }}
  {{- $writable := false }}
  {{- range $paths }}{{ $writable = or $writable (hasPrefix (print (trimSuffix "/" .) "/") (print $run "/")) }}{{ end }}
  {{- if not $writable }}{{ $mounted = append $mounted $run }}{{ end }}
{{- end }}
{{- $mounts := list (dict "name" "root" "mountPath" "/var/lib/kcc") }}
{{- $volumes := list (dict "name" "root" "hostPath" (dict "path" "/var/lib/kcc" "type" "DirectoryOrCreate")) }}
{{- range $i, $path := $mounted }}
  {{- $name := printf "host-%d" $i }}
  {{- $mounts = append $mounts (dict "name" $name "mountPath" (clean (print "/host" $path)) "readOnly" (ge $i (len $paths)) "mountPropagation" "HostToContainer") }}
  {{- $volumes = append $volumes (dict "name" $name "hostPath" (dict "path" $path "type" "DirectoryOrCreate")) }}
{{- end }}

{{- $secrets := list }}
{{- range .Values.imagePullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end }}

{{- /* The defaults stand here too, since `helm upgrade --reuse-values` leaves out those of values.yaml. */}}
{{- $all := list (dict "operator" "Exists") }}
{{- $defaults := dict
  "controller" (dict "requests" (dict "cpu" "100m" "memory" "192Mi") "tolerations" list "priority" "system-cluster-critical")
  "agent" (dict "requests" (dict "cpu" "10m" "memory" "96Mi") "tolerations" $all "priority" "system-node-critical")
}}
{{- $workloads := dict }}
{{- range $name, $default := $defaults }}
  {{- $given := get $.Values $name | default dict }}
  {{- $ours := dict "app.kubernetes.io/name" "kcc" "nodeconfig.dev/component" $name }}
  {{- $metadata := dict "labels" (merge $ours (dig "podLabels" dict $given)) }}
  {{- with $given.podAnnotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
  {{- $tolerations := dig "tolerations" $default.tolerations $given }}
  {{- if and $.Values.startupTaint (not (and (eq $name "agent") (deepEqual $tolerations $all))) }}
    {{- $tolerations = append $tolerations (dict "key" $.Values.startupTaint "operator" "Exists") }}
  {{- end }}
  {{- $_ := set $workloads $name (dict
    "metadata" $metadata
    "resources" (dig "resources" (dict "requests" $default.requests) $given)
    "tolerations" $tolerations
    "nodeSelector" (merge (dict "kubernetes.io/os" "linux") (dig "nodeSelector" dict $given))
    "priorityClassName" (dig "priorityClassName" $default.priority $given)
  ) }}
{{- end }}
{{- $monitor := .Values.podMonitor | default dict }}

{{- toJson (dict
  "image" .Values.image
  "imagePullSecrets" $secrets
  "controllerArgs" $controllerArgs
  "controller" $workloads.controller
  "agent" $workloads.agent
  "monitorLabels" (merge (dict "app.kubernetes.io/name" "kcc" "nodeconfig.dev/component" "shared") (dig "labels" dict $monitor))
  "monitorInterval" (dig "interval" "30s" $monitor)
  "agentArgs" $agentArgs
  "hostPID" (or $entersHost $signals)
  "hostNetwork" (has "http" $kinds)
  "agentSecurity" $security
  "agentMounts" $mounts
  "agentVolumes" $volumes
) }}
{{- end }}
