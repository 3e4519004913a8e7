import pytest

from blindrun.backends.interface import Limits
from blindrun.environments.platforms import architecture
from blindrun.jobs.board_terms import Runtime, operating_system
from blindrun.jobs.nearest_runtime import nearest_runtime


@pytest.mark.parametrize("same", [True, False])
def test_only_another_operating_system_is_a_difference(same):
    system = operating_system() if same else "Other Linux 1"
    runtime = Runtime(backend="process", architecture=architecture(), system=system)
    found = nearest_runtime(runtime, Limits(cpus=1), "process").differences
    assert ["Other Linux 1" in one for one in found] == ([] if same else [True])
