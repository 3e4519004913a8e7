import click
import pytest
from click.testing import CliRunner

from blindrun.cli.main import cli as blindrun
from blindscore.cli.main import cli as blindscore
from support.command_tree import every_command


@pytest.mark.parametrize("program", [blindrun, blindscore])
def test_every_option_that_takes_one_value_refuses_two(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tried = 0
    for path, command in [((), program), *every_command(program)]:
        for option in command.params:
            if not isinstance(option, click.Option) or option.multiple:
                continue
            name = option.opts[0]
            twice = [name, *option.secondary_opts] if option.is_flag else [name, "1", name, "2"]
            if len(twice) > 1:
                done = CliRunner().invoke(program, [*path, *twice, *["runs"] * (not path)])
                assert done.exit_code == 2, (path, name)
                assert name in done.stderr.splitlines()[-1]
                assert "takes one value" in done.stderr
                tried += 1
    assert tried > 30


def test_the_same_value_twice_and_a_value_that_looks_like_an_option_are_accepted(tmp_path):
    arguments = ["init", str(tmp_path / "c"), "--name", "--preset", "--preset=copa"]
    assert CliRunner().invoke(blindrun, [*arguments, "--preset", "copa"]).exit_code == 0
