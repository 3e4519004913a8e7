"""A program that mounts what a run may see, gives up its privileges and becomes bubblewrap.

bubblewrap cannot do this itself. Started by root it leaves the system root on the host; started
by anyone else it cannot enter the competition's folder; and it sets no size on an overlay.

It runs as `python -I -S launcher.py`, so it imports only the standard library. Its standard input
is a socket: it reads a plan there, answers with descriptors of the scratch and output folders,
and waits for one byte, by which time it has been put into the run's cgroups.
"""

import ctypes
import marshal
import os
import resource
import socket
import sys

# The mounts are in a namespace of their own, so this hides nothing from other processes.
STAGE = "/tmp"
SCRATCH = f"{STAGE}/scratch"
OUTPUT = f"{STAGE}/output"

# From the kernel's uapi headers. System calls added since Linux 5.1 have one number everywhere.
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 6, 32, 0x1000, 0x4000, 0x40000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_FDCWD, _AT_EMPTY_PATH, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 0x1000, 1, 4
_MOUNT_ATTR_IDMAP = 0x100000

_WORTH_COPYING, _COST_OF_A_FILE = 2**28, 2**15

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    """Integers go as longs, since `syscall` is variadic."""
    values = [
        os.fsencode(a) if isinstance(a, str) else ctypes.c_long(a) if isinstance(a, int) else a
        for a in arguments
    ]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def _write(path: str, text: str) -> None:
    descriptor = os.open(path, os.O_WRONLY)
    os.write(descriptor, text.encode())
    os.close(descriptor)


def _folder(path: str) -> str:
    os.makedirs(path, exist_ok=True)
    return path


def _enter_namespace(as_root: bool) -> None:
    if as_root:
        _call("unshare", _CLONE_NEWNS)
    else:
        uid, gid = os.geteuid(), os.getegid()
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{uid} {uid} 1")
        _write("/proc/self/gid_map", f"{gid} {gid} 1")
    _call("mount", None, "/", None, _MS_REC | _MS_PRIVATE, None)


def _mount_tmpfs(path: str) -> None:
    _call("mount", "tmpfs", _folder(path), "tmpfs", _MS_NOSUID_NODEV, "mode=755")


def _limit_free_space(path: str, size: int, files: int) -> None:
    """Cap a tmpfs at this much more than it holds."""
    now = os.statvfs(path)
    size += (now.f_blocks - now.f_bfree) * now.f_frsize
    files += now.f_files - now.f_ffree
    flags = _MS_REMOUNT | _MS_NOSUID_NODEV
    _call("mount", None, path, None, flags, f"size={size},nr_inodes={files}")


def _bind(source: int, target: str) -> None:
    path = f"/proc/self/fd/{source}"
    if os.path.isdir(path):
        _folder(target)
    else:
        os.mknod(target)
    _call("mount", path, target, None, _MS_BIND | _MS_REC, None)


def _mapping(owner: os.stat_result, user: int) -> int:
    """A user namespace in which `owner` is `user`. Only a process can make one."""
    ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        ours.close()
        _libc.unshare(_CLONE_NEWUSER)
        theirs.send(b".")
        theirs.recv(1)
        os._exit(0)
    try:
        theirs.close()
        ours.recv(1)
        _write(f"/proc/{child}/uid_map", f"{owner.st_uid} {user} 1")
        _write(f"/proc/{child}/gid_map", f"{owner.st_gid} {user} 1")
        return os.open(f"/proc/{child}/ns/user", os.O_RDONLY)
    finally:
        ours.close()
        os.waitpid(child, 0)


def _bind_as(user: int, source: int, target: str) -> None:
    """Mount `source` so that its owner's files seem to be `user`'s."""
    tree = _call("syscall", _OPEN_TREE, source, "", _OPEN_TREE_CLONE | _AT_EMPTY_PATH)
    os.set_inheritable(tree, False)
    change = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_IDMAP, 0, 0, _mapping(os.fstat(source), user))
    _call("syscall", _MOUNT_SETATTR, tree, "", _AT_EMPTY_PATH, change, ctypes.sizeof(change))
    _call("syscall", _MOVE_MOUNT, tree, "", _AT_FDCWD, _folder(target), _MOVE_MOUNT_F_EMPTY_PATH)


def _overlay(name: str, options: str) -> None:
    _call("mount", "overlay", _folder(name), "overlay", _MS_NOSUID_NODEV, options)


def _give(top: str, user: int | None) -> None:
    if user is not None:
        os.chown(top, user, user)
        for parent, folders, files in os.walk(top):
            for name in folders + files:
                os.chown(os.path.join(parent, name), user, user, follow_symlinks=False)


def _stage_read_only(name: str, source: int) -> None:
    """A bind mount would show the host's path in /proc/self/mountinfo. An overlay does not."""
    _bind(source, f"{name}.lower")
    try:
        _overlay(name, f"lowerdir={_folder('empty')}:{name}.lower")
    except OSError:
        _bind(source, name)


def _stage_system(source: int, user: int | None, methods: list[str]) -> str:
    """Make `system` a writable throwaway copy by the first method that works, and name it."""
    if user is None and not _takes_attributes(SCRATCH) and _is_small(source):
        methods = ["copy"]
    for method in methods:
        lower, layer = f"{method}.lower", f"scratch/{method}"
        upper, work = _folder(f"{layer}/upper"), _folder(f"{layer}/work")
        # Stored files of one content are hard links. With an index, writing one would change all.
        layers = f"lowerdir={lower},upperdir={upper},workdir={work},index=off"
        _give(upper, user)
        try:
            if method == "overlay" and user is None:
                _bind(source, lower)
                _overlay("system", f"{layers},userxattr")
            elif method == "overlay" and user is not None:
                _bind_as(user, source, lower)
                _overlay("system", f"{layers},redirect_dir=on")
            elif method == "metacopy":
                _bind(source, lower)
                _overlay("system", f"{layers},metacopy=on")
                _give("system", user)
            else:
                _copy(source, upper)
                _give(upper, user)
                _call("mount", upper, _folder("system"), None, _MS_BIND, None)
        except OSError:
            if method == methods[-1]:
                raise
        else:
            return method
    raise ValueError("there is no method to try")


def _takes_attributes(folder: str) -> bool:
    """Before Linux 6.6 a tmpfs does not, and a user's overlay then cannot delete a folder."""
    try:
        os.setxattr(folder, "user.blindrun", b"")
    except OSError:
        return False
    return True


def _is_small(source: int) -> bool:
    size = 0
    for parent, folders, files in os.walk(f"/proc/self/fd/{source}"):
        for name in folders + files:
            size += max(os.lstat(os.path.join(parent, name)).st_size, _COST_OF_A_FILE)
            if size > _WORTH_COPYING:
                return False
    return True


def _copy(source: int, target: str) -> None:
    """By `cp`, as Python's own library may lie under the stage, where it cannot be imported."""
    arguments = ["cp", "-RP", "--preserve=mode,timestamps", f"/proc/self/fd/{source}/.", target]
    os.set_inheritable(source, True)
    child = os.posix_spawn("/bin/cp", arguments, {})
    os.set_inheritable(source, False)
    if os.waitpid(child, 0)[1] != 0:
        raise OSError("the system's folder could not be copied")


def _become(user: int | None, process_limit: int | None) -> None:
    # If the whole machine runs out of memory, the kernel should end the system and not us.
    _write("/proc/self/oom_score_adj", "1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if process_limit is not None:
        allowed = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        if allowed != resource.RLIM_INFINITY:
            process_limit = min(process_limit, allowed)
        resource.setrlimit(resource.RLIMIT_NPROC, (process_limit, process_limit))
    if user is not None:
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
    # Python ignores SIGPIPE and SIGXFSZ, and a program inherits whatever is ignored.
    for number in range(1, 32):
        _libc.signal(number, None)


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    with open(0, "rb", closefd=False) as stream:
        plan = marshal.load(stream)
    user = plan["user"]
    os.umask(0o022)
    _enter_namespace(as_root=user is not None)

    # All is opened first, because the stage may cover it.
    bwrap = os.open(plan["bwrap"], os.O_PATH)
    system = os.open(plan["system"], os.O_PATH)
    data = {name: path and os.open(path, os.O_PATH) for name, path in plan["data"].items()}
    binds = {name: os.open(path, os.O_PATH) for name, path in plan["binds"].items()}
    for path in (STAGE, SCRATCH, OUTPUT):
        _mount_tmpfs(path)
    os.chdir(STAGE)
    for name, source in binds.items():
        _bind(source, name)
    for name, source in data.items():
        _stage_read_only(name, source or os.open(_folder("nothing"), os.O_PATH))
    for name, text in plan["files"].items():
        with open(name, "wb") as file:
            file.write(text.encode())
    method = _stage_system(system, user, plan["methods"])
    for path in (OUTPUT, f"{SCRATCH}/home", f"{SCRATCH}/temp", f"{SCRATCH}/shm"):
        _give(_folder(path), user)
    _limit_free_space(SCRATCH, *plan["scratch_free_space"])
    _limit_free_space(OUTPUT, *plan["output_free_space"])

    folders = [os.open(path, os.O_RDONLY) for path in (SCRATCH, OUTPUT)]
    channel.sendmsg(
        [method.encode()],
        [(socket.SOL_SOCKET, socket.SCM_RIGHTS, (ctypes.c_int * 2)(*folders))],
    )
    if channel.recv(1):
        _become(user, plan["process_limit"])
        os.execve(bwrap, plan["arguments"], {})


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"launcher: {error}")
