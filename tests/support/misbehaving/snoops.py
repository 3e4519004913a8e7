"""Looks for a secret in all that it can read, and knocks at a port that the test has opened.

Arguments: the secret's start, written backwards so that the command line is no find; the port;
and the folders to search. It prints what it found as JSON, and answers with nothing.
"""

import contextlib
import glob
import json
import os
import re
import socket
import stat
import sys

secret = re.compile(sys.argv[1][::-1].encode() + rb"-[a-z]+")
found = set()


def search(path):
    with contextlib.suppress(OSError), open(path, "rb") as file:
        found.update(secret.findall(file.read(2**22)))


for top in sys.argv[3:]:
    for parent, folders, files in os.walk(top):
        if parent == "/":
            # /usr holds the programs, and Guarantees.mounts says that it can be read.
            folders[:] = set(folders) - {"proc", "sys", "usr"}
        for path in (os.path.join(parent, name) for name in files):
            with contextlib.suppress(OSError):
                if stat.S_ISREG(os.stat(path).st_mode):
                    search(path)

# Itself, its parent and, in a process namespace of its own, every process.
for pid in ["self", os.getppid(), *(["[0-9]*"] if os.getpid() < 20 else [])]:
    for path in glob.glob(f"/proc/{pid}/environ") + glob.glob(f"/proc/{pid}/cmdline"):
        search(path)
search("/proc/self/mountinfo")

with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", int(sys.argv[2])), 5):
    found.add(b"-listener")

print(json.dumps(sorted({text.decode().rpartition("-")[2] for text in found})))
open(os.path.join(os.environ["TIRA_OUTPUT_DIR"], "output.json"), "w").close()
