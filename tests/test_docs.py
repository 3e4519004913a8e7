import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import blindrun_json
from support.command_tree import every_command
from support.machine import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def code_in(markdown):
    return "\n".join(re.findall(r"(?sm)^```.*?^```|^    [^\n]*", markdown))


def shell_blocks(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (PROJECT / page).read_text())


def run_as_written(blocks, folder):
    """With a login of its own. Whatever it leaves running is stopped."""
    env = os.environ | {"XDG_CONFIG_HOME": str(folder / "config"), "NO_PROXY": "127.0.0.1"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    script = f"trap 'jobs -p | xargs -r kill; wait' EXIT\n{''.join(blocks)}"
    subprocess.run(["bash", "-ec", script], cwd=folder, env=env, check=True)


def test_the_docs_use_only_commands_and_options_that_exist():
    commands = dict(every_command())
    checked = 0
    for page in PAGES:
        code = code_in(page.read_text().replace("\\\n", " "))
        for line in re.findall(
            r"(?m)^(?:    |exec )?blind(?:run|score) (?:-C \S+ )?([a-z][^#\n]*)", code
        ):
            words = re.sub(r"'[^']*'|\"[^\"]*\"", "", line).split()
            command = commands.get(tuple(words[:2])) or commands.get(tuple(words[:1]))
            assert command, f"{page.name}: {line}"
            known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, f"{page.name}: {line}"
            checked += 1
    assert checked > 30


def test_the_docs_link_only_to_pages_and_headings_that_exist():
    for page in PAGES:
        prose = re.sub(r"`[^`\n]+`", "", page.read_text())
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
    assert all(page.relative_to(PROJECT).as_posix() in PAGES[0].read_text() for page in PAGES[1:])


@pytest.mark.needs("bwrap", "curl")
def test_the_readmes_tour_runs_as_written(tmp_path):
    (tmp_path / "clone").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    tour = [block.replace("8000", port) for block in shell_blocks("README.md")[1:]]
    visit = f"curl --silent --fail http://127.0.0.1:{port}/site/results/en-main-closed > visited"
    run_as_written([*tour, visit], tmp_path / "clone")
    assert "parser@1" in (tmp_path / "tour/visited").read_text()
    assert (tmp_path / "tour/archive/SHA256SUMS").is_file()
    assert blindrun_json("-C", tmp_path / "tour/task", "runs")[0]["score"] > 0
    assert (tmp_path / "tour/results/index.html").is_file()


@pytest.mark.needs("bwrap")
def test_the_page_on_an_organizers_own_task_runs_as_written(tmp_path):
    run_as_written(shell_blocks("docs/organizers/own-task.md"), tmp_path)
    for name in ("stance", "syllables"):
        [standing] = blindrun_json("-C", tmp_path / name, "rank")
        [row] = standing["rows"]
        assert row["low"] < row["score"] < row["high"]
        assert f"{row['score']:.4f}" in (tmp_path / f"{name}-report/index.html").read_text()


def test_the_developers_guide_names_only_files_and_folders_that_exist():
    page = (PROJECT / "docs/development/guide.md").read_text()
    tables = re.findall(r"(?m)^\| (?:In `(\S+)`|At the top) \|.*\n((?:\|.*\n)+)", page)
    assert len(tables) == 3
    paths = [
        PROJECT / folder / name
        for folder, rows in tables
        for row in rows.splitlines()
        for name in re.findall(r"`(\S+)`", row.split("|")[1])
    ]
    assert [path for path in paths if not path.exists()] == []
