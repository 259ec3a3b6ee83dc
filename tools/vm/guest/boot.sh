#!/bin/sh
# Sets up the guest like a small Debian system. The kernel's command line supplies SCHEDWHY_GUEST and
# CGROUP_VERSION.
set -eu

mount_cgroups() {
  if [ "${CGROUP_VERSION:?}" = 2 ]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
  else
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    mkdir /sys/fs/cgroup/cpu,cpuacct
    mount -t cgroup -o cpu,cpuacct cgroup /sys/fs/cgroup/cpu,cpuacct
    ln -s cpu,cpuacct /sys/fs/cgroup/cpu
  fi
}

busybox mount -t proc proc /proc
busybox --install -s /bin
chmod 755 /
chmod 1777 /out
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
mount_cgroups
# As under systemd, so that a mount which leaks out of a new namespace leaks here too.
mount --make-rshared /

ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ln -s /bin/env /usr/bin/env
hostname "${SCHEDWHY_GUEST:?}"
ip link set lo up
for module in /vm/modules/*.ko; do
  [ ! -e "$module" ] || insmod "$module"
done

unset CGROUP_VERSION
exec /vm/run.sh
