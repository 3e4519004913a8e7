# Opens a team's own VM to its keys, and shows it the dev data and blindrun-try.
set -e
seed=/run/blindrun/seed
mkdir -p /run/sshd /data
mount --bind $seed/data /data
# The team must get in even if these fail, as on a disk that it has filled.
{
    [ ! -e /dev/vdc ] || mount -t ext4 -o ro /dev/vdc /data/resources
    [ -L /usr/local/bin/blindrun-try ] || ln -s $seed/tools/blindrun-try /usr/local/bin
    [ -e /etc/motd ] || touch /etc/motd
    [ ! -e $seed/motd ] || mount --bind $seed/motd /etc/motd
} || true
cp $seed/team_keys /run/blindrun/team_keys
/usr/sbin/sshd -f $seed/sshd_config \
    -o "AuthorizedKeysFile $seed/our_key /run/blindrun/team_keys .ssh/authorized_keys"
