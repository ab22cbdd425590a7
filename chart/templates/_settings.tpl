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
{{- $tolerations := list }}
{{- range uniq .Values.bindNamespaces }}{{ $flags = append $flags (print "--bind-namespace=" .) }}{{ end }}
{{- with .Values.startupTaint }}
  {{- $flags = append $flags (print "--startup-taint=" .) }}
  {{- $tolerations = list (dict "key" . "operator" "Exists") }}
{{- end }}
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

{{- toJson (dict
  "image" .Values.image
  "imagePullSecrets" $secrets
  "controllerArgs" $controllerArgs
  "controllerTolerations" $tolerations
  "agentArgs" $agentArgs
  "hostPID" (or $entersHost $signals)
  "hostNetwork" (has "http" $kinds)
  "agentSecurity" $security
  "agentMounts" $mounts
  "agentVolumes" $volumes
) }}
{{- end }}
