#!/usr/bin/env bash
# debian.sh ROOT SUITE PACKAGES: installs Debian in ROOT, unless that is there already. ROOT appears whole or not at all.
set -euo pipefail
root=$1 suite=$2 packages=$3
umask 022
mkdir -p "$(dirname "$root")"
exec 9>"$root.lock"
flock 9
[[ ! -d $root ]] || exit 0

rm -rf "$root.partial"
# Its mounts, and whatever a package starts, end with these namespaces.
unshare --mount --pid --fork --kill-child \
  debootstrap --variant=minbase --include="$packages" "$suite" "$root.partial" >&2
rm -f "$root.partial"/var/cache/apt/archives/*.deb
mv "$root.partial" "$root"
