#!/bin/sh
# The guest's first process. The kernel's initial root has no parent mount, which breaks pivot_root, so
# this covers it with a bind mount of itself. If any step of the boot fails, the kernel panics.
set -eu
export PATH=/bin HOME=/root

busybox mount --bind / /mnt
cd /mnt
busybox mount --move . /
exec busybox chroot . /vm/boot.sh
