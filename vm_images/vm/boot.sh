# Brings up the base image. A team that needs a service, in its own VM and in every run,
# starts it from an executable /etc/rc.local.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
mkdir -p /dev/pts /dev/shm
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devpts -o gid=5,mode=620 devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
hostname blindrun
ip link set lo up
if [ -e /sys/class/net/eth0 ]; then
    ip address add 10.0.3.15/24 dev eth0
    ip link set eth0 up
    ip route add default via 10.0.3.2
fi
if [ -x /etc/rc.local ]; then
    /etc/rc.local
fi

mkdir -p /run/blindrun/seed
mount -t iso9660 -o ro /dev/vdb /run/blindrun/seed && /bin/sh /run/blindrun/seed/start ||
    poweroff -f
