import subprocess
import sys

from blindrun.storage.scratch import holding, is_held

# A plain flock, as the first release takes it.
HOLDER = """
import fcntl, sys
file = open(sys.argv[1], "a")
fcntl.flock(file, fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()
"""


def test_a_lock_of_another_process_holds_until_it_is_killed(tmp_path):
    lock = tmp_path / "lock"
    command = [sys.executable, "-c", HOLDER, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert is_held(lock)
        with holding(lock) as held:
            assert not held
        holder.kill()
    assert not is_held(lock)
    with holding(lock) as held:
        assert held
        assert is_held(lock)


def test_asking_about_a_lock_makes_no_file(tmp_path):
    assert not is_held(tmp_path / "lock")
    assert not list(tmp_path.iterdir())
