import subprocess

import pytest

from blindrun.backends.common.ssh_keys import (
    fingerprint,
    load_private_key,
    new_private_key,
    public_half,
    read_public_keys,
)
from blindscore.problems import InputError

pytestmark = pytest.mark.needs("ssh-keygen")


def keygen(*arguments):
    command = ["ssh-keygen", "-q", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_key_is_read_as_openssh_and_putty_save_it(tmp_path, kind):
    key = tmp_path / "key"
    keygen("-t", kind, "-N", "", "-C", "José's laptop: ssh-work", "-f", key)
    text = key.with_suffix(".pub").read_text()
    bare = " ".join(text.split()[:2])
    for saved in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        f"# ssh-ed25519 AAAAold\n\n{text}{text}",
        f'command="true",no-pty {text}',
        f"[gpu.example.org]:22 {text}",
        keygen("-e", "-f", key).replace("\n", "\r\n"),
    ):
        assert read_public_keys(saved) == (bare,)
    assert public_half(key.read_text()) == bare
    assert fingerprint(bare) == keygen("-l", "-f", key).split()[1]


def test_a_team_may_have_several_keys():
    keys = tuple(public_half(new_private_key()) for _ in range(2))
    assert read_public_keys("\n".join(keys)) == keys


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no public SSH key"),
        (new_private_key(), "this is a private key"),
        (public_half(new_private_key())[:40], "cut short"),
        ("---- BEGIN SSH2 PUBLIC KEY ----\né\n---- END SSH2 PUBLIC KEY ----", "damaged"),
    ],
    ids=["empty", "private", "cut", "block"],
)
def test_what_is_no_public_key_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_public_keys(text)


def test_a_private_key_with_a_passphrase_is_refused(tmp_path):
    keygen("-t", "ed25519", "-N", "a passphrase", "-f", tmp_path / "key")
    with pytest.raises(InputError, match="passphrase"):
        load_private_key((tmp_path / "key").read_text())
