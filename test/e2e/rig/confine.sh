#!/usr/bin/env bash
# confine.sh ID COMMAND...: runs COMMAND as process 1 of new namespaces, in new child cgroups named ID, and removes
# those afterwards. It prints the id of that process's parent. When its standard input closes, it kills them all.
set -euo pipefail
id=$1
shift

cgroups=()
remove_cgroups() {
  for cgroup in "${cgroups[@]}"; do
    # A cgroup stays busy for a moment after its last process has gone.
    for _ in {1..100}; do
      find "$cgroup" -depth -type d -delete 2>/dev/null && break
      sleep 0.1
    done
    [[ ! -d $cgroup ]] || echo "could not remove $cgroup" >&2
  done
}
trap remove_cgroups EXIT

while IFS=: read -r _ controllers current; do
  hierarchy=${controllers#name=}
  parent=/sys/fs/cgroup/${hierarchy:-unified}$current
  [[ -d $parent ]] || continue
  child=$parent/$id
  mkdir "$child"
  cgroups+=("$child")
  if [[ $hierarchy == cpuset ]]; then
    for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$child/$file"; done
  fi
done </proc/self/cgroup

(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  echo "$BASHPID"
  exec unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child --mount-proc "$@" >&2
) </dev/null &
read -r _ <&0 &
# When one of the two ends, so does the other. Bash would print a line about the kill.
{
  wait -n || true
  for job in $(jobs -pr); do kill -KILL "$job" || true; done
  wait
} 2>/dev/null
