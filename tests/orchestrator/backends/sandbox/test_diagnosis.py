import pytest

from blindrun.backends.sandbox.diagnosis import remedy

APPARMOR = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.mark.parametrize(
    ("file", "content", "advice"),
    [
        (APPARMOR, "1\n", "sysctl kernel.apparmor_restrict_unprivileged_userns=0"),
        (APPARMOR, "0\n", "It needs Linux with user namespaces"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl user.max_user_namespaces=15000"),
        (".dockerenv", "", "--privileged"),
    ],
)
def test_the_remedy_fits_what_blocks_user_namespaces(tmp_path, file, content, advice):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(content)
    assert advice in remedy(tmp_path)
