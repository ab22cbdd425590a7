#!/usr/bin/env bash
# site.sh DISKS API_ADDRESS GATEWAY: holds what the nodes of one rig share, and what outlives their reboots. That is a
# bridge with no link to this machine, and a tmpfs for their disks. Both go when its standard input closes.
set -euo pipefail
disks=$1 api=$2 gateway=$3
for kind in mnt net; do
  if [[ $(readlink "/proc/self/ns/$kind") == "$(readlink "/proc/$PPID/ns/$kind")" ]]; then
    echo 'site.sh must run in mount and network namespaces of its own' >&2
    exit 2
  fi
done

# On a tmpfs, a node sees no file system of this machine that its shutdown could remount.
mount -n -t tmpfs -o size=6g disks "$disks"

ip link set lo up
# Without an address of its own, a bridge takes another each time that a node leaves it.
ip link add bridge address 02:00:00:00:00:01 type bridge
ip address add "$gateway/24" dev bridge
ip address add "$api/32" dev bridge
ip link set bridge up
echo 1 >/proc/sys/net/ipv4/ip_forward

echo ready
read -r _ || true
