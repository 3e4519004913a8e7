"""A system-call filter for the ways out that namespaces leave open.

The kernel's keyrings are inherited from whoever started blindrun and outlast a run. A vsock
reaches the hypervisor of a virtual machine whatever the network namespace, and io_uring can open
one unseen by this filter. Before 0.8, bubblewrap cannot itself forbid nested user namespaces.
"""

import errno
import platform
import struct

# From linux/audit.h and each architecture's table: AUDIT_ARCH, socket, add_key, clone, unshare.
# request_key and keyctl follow add_key.
_NUMBERS = {"x86_64": (0xC000003E, 41, 248, 56, 272), "aarch64": (0xC00000B7, 198, 217, 220, 97)}
_IO_URING_SETUP = 425
# Its flags lie in memory, which a filter cannot read. On ENOSYS, the C library falls back to clone.
_CLONE3 = 435
_CLONE_NEWUSER = 0x10000000
_FIRST_X32_CALL = 0x40000000
_AF_VSOCK = 40

# From linux/filter.h and linux/seccomp.h.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def system_call_filter() -> bytes | None:
    """The BPF program, or None on an architecture whose numbers are not known here."""
    if platform.machine() not in _NUMBERS:
        return None
    architecture, socket, add_key, clone, unshare = _NUMBERS[platform.machine()]
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    # An instruction is a code, how many to skip if true and if false, and an operand.
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for call in (add_key, add_key + 1, add_key + 2, _IO_URING_SETUP, _CLONE3):
        program += [(_IF_EQUAL, 0, 1, call), refuse]
    for call, test, operand, error in (
        (socket, _IF_EQUAL, _AF_VSOCK, errno.EAFNOSUPPORT),
        (clone, _IF_ANY_BIT, _CLONE_NEWUSER, errno.EPERM),
        (unshare, _IF_ANY_BIT, _CLONE_NEWUSER, errno.EPERM),
    ):
        program += [(_LOAD, 0, 0, _CALL), (_IF_EQUAL, 0, 3, call), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        program += [(test, 0, 1, operand), (_RETURN, 0, 0, _FAIL_WITH | error)]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
