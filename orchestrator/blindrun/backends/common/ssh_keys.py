"""SSH keys: making ours, and reading those that users bring."""

import base64
import hashlib
import io
import re

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from blindscore.problems import InputError

_KEY_LINE = re.compile(r"(?:^|[\s\"'])((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/=]+)")
# RFC 4716, which PuTTYgen saves. A header line has a colon, and a backslash continues it.
_KEY_BLOCK = re.compile(r"---- BEGIN SSH2 PUBLIC KEY ----\n(.*?)---- END", re.DOTALL)
_PRIVATE_KINDS = (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey)


def new_private_key() -> str:
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
    key = Ed25519PrivateKey.generate()
    return key.private_bytes(encoding, form, serialization.NoEncryption()).decode()


def load_private_key(text: str) -> paramiko.PKey:
    for kind in _PRIVATE_KINDS:
        try:
            return kind.from_private_key(io.StringIO(text.strip() + "\n"))
        except paramiko.PasswordRequiredException:
            raise InputError("the key has a passphrase; runs need a key without one") from None
        except (paramiko.SSHException, ValueError, IndexError, TypeError):
            continue
    raise InputError("this is not a private SSH key; give the file without .pub in its name")


def public_line(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.get_base64()}"


def public_half(private_key: str) -> str:
    return public_line(load_private_key(private_key))


def fingerprint(line: str) -> str:
    """As `ssh` shows it on first contact."""
    digest = hashlib.sha256(base64.b64decode(line.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def read_public_keys(text: str) -> tuple[str, ...]:
    """Each key of a .pub, authorized_keys or known_hosts file, bare of options and comments."""
    if "PRIVATE KEY-----" in text or "PuTTY-User-Key-File" in text:
        raise InputError("this is a private key; give the public one, whose name ends in .pub")
    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
    found = [_from_block(block) for block in _KEY_BLOCK.findall(text)]
    for line in text.splitlines():
        if not line.lstrip().startswith("#") and (match := _KEY_LINE.search(line)):
            found.append(f"{match[1]} {match[2]}")
    if not found:
        raise InputError('no public SSH key was found; one looks like "ssh-ed25519 AAAA..."')
    for line in found:
        try:
            serialization.load_ssh_public_key(line.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise InputError(
                f"the public key {line[:40]!r} is damaged or cut short; it must be on one line"
            ) from None
    return tuple(dict.fromkeys(found))


def _from_block(block: str) -> str:
    lines = block.replace("\\\n", "").splitlines()
    body = "".join(line.strip() for line in lines if ":" not in line)
    try:
        blob = base64.b64decode(body)
    except ValueError:
        return body
    return f"{blob[4 : 4 + int.from_bytes(blob[:4])].decode(errors='replace')} {body}"
