"""`forked.py SOCKET ARGUMENTS...` has the fork server run `blindrun ARGUMENTS...` in its stead."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
    link.connect(sys.argv[1])
    request = marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd()))
    socket.send_fds(link, [request], [0, 1, 2])
    _pid, status = link.recv(16), int(link.recv(16))
    sys.exit(status if status >= 0 else 128 - status)
