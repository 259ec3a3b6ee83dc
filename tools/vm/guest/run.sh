#!/bin/sh
# Runs /vm/commands, reports to the host over the virtio ports that qemu.py names, and powers off.
set -eu

# Prints the device of the named port. Ports appear a moment after their driver is loaded.
port() {
  until found=$(grep -lxs "$1" /sys/class/virtio-ports/*/name); do
    sleep 0.05
  done
  found=${found%/name}
  echo "/dev/${found##*/}"
}

describe_kernel() {
  page_kib=$(awk '/^KernelPageSize/ { print $2; exit }' /proc/self/smaps)
  btf="no BTF"
  [ ! -e /sys/kernel/btf/vmlinux ] || btf=BTF
  echo "Linux $(uname -r), ${page_kib}K pages, $btf"
}

# A port can be open only once, so the commands get a pipe, which /dev/stdout can open again.
relay() {
  device=$(port "$1")
  mkfifo -m 666 "/vm/$1"
  { cat "/vm/$1" >"$device" && rm "/vm/$1"; } &
}

# Bounded, because a process left in the background keeps the pipes open.
wait_for_relays() {
  for _ in $(seq 20); do
    [ -e /vm/stdout ] || [ -e /vm/stderr ] || break
    sleep 0.1
  done
}

relay stdout
relay stderr
describe_kernel >"$(port booted)"

cd /tmp
status=0
# In the foreground: a background job would inherit an ignored SIGINT.
setsid env PATH=/usr/local/bin:/usr/bin:/bin /bin/sh /vm/commands \
  </dev/null >/vm/stdout 2>/vm/stderr || status=$?
wait_for_relays

tar -C /out -cf - . >"$(port out)"
echo "$status" >"$(port status)"
poweroff -f
