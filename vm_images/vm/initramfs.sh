#!/bin/busybox sh
# The first program of the base image. It loads the drivers, which Debian builds as modules,
# mounts the disk, and hands over to BusyBox's init: several times sooner than systemd is ready.
set -e
export PATH=/bin
busybox mkdir -p /dev /root
for module in /modules/*; do
    busybox insmod "$module"
done
busybox mount -t devtmpfs devtmpfs /dev
busybox mount -t ext4 -o noatime,noinit_itable,discard /dev/vda /root
busybox mount --move /dev /root/dev
exec busybox switch_root /root /bin/busybox init
