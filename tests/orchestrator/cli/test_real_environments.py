"""Interpreters from conda-forge, by name."""

import pytest

from blindrun.backends.images.vm import build_vm_image
from support.command import blindrun, blindrun_json
from support.contest import BOARD
from support.images import built_base

PARSER_OF_2016 = """\
import shutil, sys
input_dataset, input_run, output_dir = sys.argv[1:]
print "Python", sys.version_info[0]
shutil.copy(input_run + "/answers.json", output_dir + "/output.json")
"""


@pytest.mark.needs("bwrap", "mmdebstrap", "qemu-system-x86_64")
def test_a_python_2_system_scores_the_same_on_every_backend(contest, docker_engine):
    built_base(docker_engine)
    build_vm_image([])
    folder = contest.system(right=10)
    (folder / "parser.py").write_text(PARSER_OF_2016)
    (folder / "blindrun.toml").write_text(
        "python = '2.7'\ncommand = 'python parser.py $inputDataset $inputRun $outputDir'\n"
    )
    contest.team("a")
    here = ("-C", contest.folder)
    blindrun(*here, "submit", "old", "--team", "a", "--board", BOARD, "--folder", folder)
    for backend in ("sandbox", "docker", "vm"):
        [run] = blindrun_json(*here, "run", "--dataset", "blind", "--again", "--backend", backend)
        assert (run["verdict"], run["score"]) == ("ok", 20 / (10 + len(contest.gold())))
        assert blindrun(*here, "logs", run["id"]).stdout == "Python 2\n"
