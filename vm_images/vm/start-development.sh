# Opens a team's own VM to its keys, and shows it the dev data.
set -e
seed=/run/blindrun/seed
mkdir -p /run/sshd /data
mount --bind $seed/data /data
cp $seed/team_keys /run/blindrun/team_keys
/usr/sbin/sshd -f $seed/sshd_config \
    -o "AuthorizedKeysFile $seed/our_key /run/blindrun/team_keys .ssh/authorized_keys"
