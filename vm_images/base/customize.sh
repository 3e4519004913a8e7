#!/bin/sh
# mmdebstrap runs this on the new root file system, which is in "$1".
set -eu

# The user that a container runs as. Neither Debian nor systemd hands out this number.
echo 'blindrun:x:65523:65523::/blindrun/home:/bin/sh' >> "$1/etc/passwd"
echo 'blindrun:!:::::::' >> "$1/etc/shadow"
echo 'blindrun:x:65523:' >> "$1/etc/group"

# mmdebstrap copies these two from the machine that builds the image.
echo blindrun > "$1/etc/hostname"
rm -f "$1/etc/resolv.conf"
: > "$1/etc/resolv.conf"
