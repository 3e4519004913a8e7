#!/bin/sh
# Installs bubblewrap where that needs no password, and otherwise prints the command.
# It never fails: without a sandbox, blindrun still scores, and its demo runs unisolated.

command -v bwrap >/dev/null && exit 0
if [ "$(uname)" != Linux ]; then
    echo "bubblewrap exists only for Linux, so systems will run here without isolation."
    exit 0
fi

if command -v apt-get >/dev/null; then
    install="apt-get update -qq; apt-get install -y -qq bubblewrap"
elif command -v dnf >/dev/null; then
    install="dnf install -y bubblewrap"
elif command -v pacman >/dev/null; then
    install="pacman -S --noconfirm bubblewrap"
elif command -v zypper >/dev/null; then
    install="zypper --non-interactive install bubblewrap"
elif command -v apk >/dev/null; then
    install="apk add bubblewrap"
else
    echo "bubblewrap, which isolates runs, is missing. Install it with your package manager."
    exit 0
fi

echo "bubblewrap, which isolates runs, is missing."
if [ "$(id -u)" = 0 ]; then
    echo "Installing it: $install"
    sh -c "$install" && exit 0
elif sudo -n true 2>/dev/null; then
    echo "Installing it: sudo sh -c '$install'"
    sudo -n sh -c "$install" && exit 0
fi
echo "To install it: sudo sh -c '$install'"
