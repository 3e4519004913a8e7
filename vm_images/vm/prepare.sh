# Lays out /blindrun for a run, from the tar on standard input and these disks:
# vdc, empty, for all that the run writes; vdd, a folder system; $resources, if there are any.
# The host also sets $kind, $memory, $processes and $output.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mkdir -p /blindrun
mount -t ext4 -o noatime,noinit_itable,discard /dev/vdc /blindrun
cd /blindrun
mkdir input output resources home system .changes .work .tmp
tar -x --warning=no-timestamp
mount --bind -o ro input input
# One page more than the limit, so that a full folder means that the limit was passed.
mount -t tmpfs -o size=$((output + 4096)),nr_inodes=10000 output output
if [ "$kind" = folder ]; then
    mount -t ext4 -o ro /dev/vdd system
    mount -t overlay -o lowerdir=system,upperdir=.changes,workdir=.work system system
    chmod 1777 .tmp
    mount --bind .tmp /tmp
fi
[ -z "$resources" ] || mount -t ext4 -o ro "$resources" resources

echo '+memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/blindrun
cd /sys/fs/cgroup/blindrun
echo "$memory" >memory.max
echo 1 >memory.oom.group
echo "$processes" >pids.max
# The host measures the disks, so what is written must reach them soon.
echo 100 >/proc/sys/vm/dirty_expire_centisecs
echo 100 >/proc/sys/vm/dirty_writeback_centisecs
sync
