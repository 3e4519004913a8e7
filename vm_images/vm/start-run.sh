# Serves one SSH connection, for a key made for this run, on a serial port. There is no network.
set -e
seed=/run/blindrun/seed
mkdir -p /run/sshd
[ -e /dev/vport*p1 ] || modprobe virtio_console
until [ -e /dev/vport*p1 ]; do sleep 0.1; done
port=$(echo /dev/vport*p1)
{
    # A run that fills the memory must not cost us the connection.
    echo -1000 >/proc/self/oom_score_adj
    /usr/sbin/sshd -i -e -f $seed/sshd_config -o "AuthorizedKeysFile $seed/our_key" \
        -o LogLevel=ERROR <>"$port" >&0 || true
    poweroff -f
} 2>/dev/console &
