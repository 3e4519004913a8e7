"""Most tests fork their commands with all imported, which would hide a circular import."""

import subprocess
import sys

EACH_FIRST = """
import sys
from importlib import import_module
from blindrun.cli.main import cli
for module in {target.partition(":")[0] for target in cli._targets.values()}:
    for name in [name for name in sys.modules if name.startswith(("blindrun", "blindscore"))]:
        del sys.modules[name]
    import_module(module, "blindrun.cli")
"""


def test_each_command_s_module_can_be_the_first_to_be_imported():
    subprocess.run([sys.executable, "-c", EACH_FIRST], check=True)
