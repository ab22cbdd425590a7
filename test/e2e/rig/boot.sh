#!/usr/bin/env bash
# boot.sh LAYERS DISK IMAGES KUBELET ADDRESS GATEWAY: process 1 of a test node. It turns fresh namespaces into a machine
# that can change nothing but DISK, and hands it to systemd. LAYERS are the read-only folders beneath its root.
set -euo pipefail
layers=$1 disk=$2 images=$3 kubelet=$4 address=$5 gateway=$6
if (($$ != 1)); then
  echo 'boot.sh must run in namespaces of its own: start it through confine.sh' >&2
  exit 2
fi
umask 022
mount() { command mount -n "$@"; }

# The rig plugs the cable in, once it knows our namespace.
until ip link show eth0 &>/dev/null; do sleep 0.05; done
ip link set lo up
ip address add "$address/24" dev eth0
ip link set eth0 up
ip route add default via "$gateway"
echo 1 >/proc/sys/net/ipv4/ip_forward

mkdir -p "$disk"/{changes,work,containerd,root}
mount -t overlay -o "lowerdir=$layers,upperdir=$disk/changes,workdir=$disk/work" overlay "$disk/root"
cd "$disk/root"
# Containers' overlays can't have their upper layers on another overlay.
mkdir -p var/lib/containerd images
mount --bind "$disk/containerd" var/lib/containerd
mount --bind -o ro "$images" images
[[ -e usr/local/bin/kubelet ]] || touch usr/local/bin/kubelet
mount --bind -o ro "$kubelet" usr/local/bin/kubelet
mount -t tmpfs -o mode=755 tmpfs run

# No device of this machine but the harmless ones. What goes to the kernel's log or the console is dropped.
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,tty} dev
for sink in kmsg console; do cp -a /dev/null "dev/$sink"; done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# Of the kernel's settings, only those of the node's own network can be written.
mount -t proc proc proc
mount --bind proc/sys/net proc/sys/net
mount --rbind proc/sys proc/sys
mount -o remount,bind,ro proc/sys
[[ ! -e proc/sysrq-trigger ]] || mount --bind dev/null proc/sysrq-trigger
# Plain files stand in for some others. The kubelet exits unless the first three read so, examples/fleet sets the next
# two, and each boot needs an id of its own.
mkdir run/sysctl
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 \
  fs/inotify/max_user_watches=8192 vm/max_map_count=65530 "kernel/random/boot_id=$(</proc/sys/kernel/random/uuid)"; do
  file=run/sysctl/$(basename "${setting%=*}")
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "proc/sys/${setting%=*}"
done

# The node's cgroup roots are the children that confine.sh made.
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  hierarchy=${controllers#name=}
  folder=sys/fs/cgroup/${hierarchy:-unified}
  mkdir "$folder"
  case $controllers in
    '') mount -t cgroup2 cgroup2 "$folder" ;;
    name=*) mount -t cgroup -o "none,$controllers" cgroup "$folder" ;;
    *) mount -t cgroup -o "$controllers" cgroup "$folder" ;;
  esac
done </proc/self/cgroup
mount -o remount,ro sys/fs/cgroup

pivot_root . mnt
cd /
export PATH=/usr/sbin:/usr/bin
umount -n --lazy /mnt
# As systemd leaves a real node. unshare has made every mount private, so these share only among themselves.
mount --make-rshared /

# Without the right to reboot, systemd ends a shutdown by exiting. The other rights reach the kernel that we all share.
dropped=-sys_boot,-sys_module,-sys_time,-sys_rawio,-syslog,-wake_alarm,-audit_control,-audit_read,-mac_admin
exec setpriv --bounding-set="$dropped" env -i container=kcc-test /lib/systemd/systemd --unit=multi-user.target
