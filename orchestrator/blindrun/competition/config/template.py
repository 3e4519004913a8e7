"""The commented competition.toml that `init` writes."""

import json

from blindrun.backends.interface import Limits
from blindrun.competition.config.presets import OwnPreset
from blindrun.competition.config.settings import (
    FORMAT_VERSION,
    TRAINING_LIMITS,
    Rules,
    ServerSettings,
    TrainingSettings,
)
from blindrun.environments.settings import BuildSettings
from blindscore.registry import get_task
from blindscore.task import BoardPlan, Preset
from blindscore.units import format_seconds, format_size


def config_text(name: str, preset: Preset, backend: str) -> str:
    limits, rules, server, builds = Limits(), Rules(), ServerSettings(), BuildSettings()
    head = f"""\
# Changes take effect at once, also in a running server.
format = {FORMAT_VERSION}
name = {_quoted(name)}

# Where folder systems run: sandbox, docker, vm, ssh or process. `blindrun doctor` compares them.
backend = {_quoted(backend)}

[rules]
# Give the zone: AoE, UTC, an offset such as +02:00, or a name such as Europe/Berlin.
# opens = "2027-03-01 09:00 UTC"
# deadline = "2027-04-24 23:59 AoE"

# Dev runs that a team may start in any 24 hours.
dev_runs_per_day = {rules.dev_runs_per_day}

# Hidden runs that a team may start on each board. With 0, only the organizer starts them.
hidden_attempts = {rules.hidden_attempts}

# Whether a released board takes late entries, and how many of each team's it scores.
afterwards = false
late_entries = {rules.late_entries}

# Whether teams may download the dev data, labels included. Check the corpus's licence first.
share_dev_data = false

# On hidden data, count a label outside the task's inventory as wrong, and keep the run's score.
lenient_on_hidden = true
# Names under which a closed-track system may declare the task's own training data.
training_data = {json.dumps(rules.training_data)}

# The rules, in Markdown, for the site and each team's first page.
# text = "..."

# The site: the Markdown files in pages/, dates, announcements, boards and released results.
[site]
# Whether it can be read without a token, and whether it then shows the dev leaderboard.
public = false
leaderboard = false
# Whether teams can sign up themselves: closed, approval or open.
registration = "closed"

# Shown beside the opening and the deadline.
[site.dates]
# "System papers due" = "2027-05-22"

# What one run may use. A board can differ, in a table such as [boards.NAME.limits].
[limits]
time = "{format_seconds(limits.time)}"
memory = "{format_size(limits.memory)}"
cpus = {limits.cpus}
processes = {limits.processes}
disk = "{format_size(limits.disk)}"
output = "{format_size(limits.output)}"
log = "{format_size(limits.log)}"

# Systems with a `train` command are trained here. Other limits are those of [limits].
[training]
jobs_per_day = {TrainingSettings().jobs_per_day}

[training.limits]
time = "{format_seconds(TRAINING_LIMITS["time"])}"
output = "{format_size(int(TRAINING_LIMITS["output"]))}"

# Environments and hub models, built here from a system's blindrun.toml.
[builds]
enabled = true
time = "{format_seconds(builds.time)}"
size = "{format_size(builds.size)}"

# For `blindrun serve`. An upload that began in time may end `upload_grace` after the deadline.
[server]
upload_size = "{format_size(server.upload_size)}"
upload_grace = "{format_seconds(server.upload_grace)}"
team_storage = "{format_size(server.team_storage)}"

# Mail to teams. The password goes in BLINDRUN_SMTP_PASSWORD. Try it with `blindrun mail test`.
# [mail]
# host = "smtp.example.org"
# username = "task"
# sender = "task@example.org"
# url = "https://task.example.org"
"""
    tasks = dict.fromkeys(board.task for board in preset.boards)
    about_boards = """\
# Each board gets a ranking. Besides the keys below, it may have:
#   title = "..."      its name on the site; `about` adds a description, in Markdown
#   dataset = "NAME"   the blind set that ranks, if more than one fits
#   lenient = true     count a stray label as wrong on dev data too; false refuses it everywhere
#   training = "required"   take only small folders that are trained here
# After changing a metric or the leniency, run `blindrun rescore`."""
    sections = [head, *filter(None, map(_input_options, tasks)), about_boards]
    if isinstance(preset, OwnPreset):
        sections.append(f"\n{preset.declaration}")
    return "\n".join([*sections, *map(_board, preset.boards)])


def _input_options(task: str) -> str:
    options = "".join(f"{option} = false\n" for option in get_task(task).input_options)
    heading = f"# Switches for what a system's input holds.\n[inputs.{_key(task)}]\n"
    return heading + options if options else ""


def _board(board: BoardPlan) -> str:
    keys = {
        "title": board.title,
        "task": board.task,
        "language": board.language,
        "track": board.track,
        "variant": board.variant,
        "aggregate": board.aggregate,
        "metric": get_task(board.task).metrics[0],
    }
    lines = "".join(f"{key} = {_quoted(value)}\n" for key, value in keys.items() if value)
    if board.inputs:
        switches = ", ".join(f"{name} = {json.dumps(on)}" for name, on in board.inputs.items())
        lines += f"inputs = {{ {switches} }}\n"
    return f"[boards.{_key(board.name)}]\n{lines}"


def _key(name: str) -> str:
    return _quoted(name) if "." in name else name


def _quoted(text: str) -> str:
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)
