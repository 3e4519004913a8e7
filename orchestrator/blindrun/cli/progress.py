"""Waiting for runs, with a progress display on stderr."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

import click

from blindrun.cli.connection import Connection
from blindrun.competition.records.systems import system_label
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.views import RunFilter, RunView
from blindrun.jobs.log_text import LogText
from blindscore.cli.output import printable, show, show_table, tell
from blindscore.table import Cell, Column, Table, figure

UNFINISHED = ("queued", "running")

_LOOK_EVERY = 0.1
_FEW_DATASETS = 2
_MOST_LETTERS = 80


@contextmanager
def interruptible() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP like Ctrl-C, and let no second signal cut the clean-up short."""

    def interrupt(_signal: int, _frame: FrameType | None) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: tell("Still cleaning up."))
        raise KeyboardInterrupt

    named = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [n for n in named if n and signal.getsignal(n) is not signal.SIG_IGN]
    before = [signal.signal(number, interrupt) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def views_of(connection: Connection, plan: Sequence[Planned]) -> list[RunView]:
    run_ids = {planned.id for planned in plan}
    datasets = _datasets(plan)
    wanted = RunFilter(dataset=datasets[0] if len(datasets) == 1 else None)
    views = [view for view in connection.runs(wanted) if view.id in run_ids] if datasets else []
    return sorted(views, key=lambda view: datasets.index(view.dataset))


def show_grids(views: Sequence[RunView]) -> bool:
    """Each board's runs, by dataset and system. Says False, and shows nothing, if they are few."""
    boards: dict[str, dict[str, dict[str, Cell]]] = {}
    for view in views:
        row = boards.setdefault(view.board, {}).setdefault(view.dataset, {"": view.dataset})
        status = f"{view.verdict or view.state} (run {view.id})"
        row[system_label(view.team, view.system, view.version)] = figure(view.score) or status
    if all(len(rows) <= _FEW_DATASETS for rows in boards.values()):
        return False
    for board, rows in boards.items():
        labels = dict.fromkeys(label for row in rows.values() for label in row if label)
        columns = [Column("", board), *(Column(label, label, "score") for label in labels)]
        turned = sum(map(len, labels)) > _MOST_LETTERS
        show_table(Table(columns=columns, rows=list(rows.values()), turned=turned))
        show()
    return True


def wait_for(
    connection: Connection, plan: Sequence[Planned], jobs: int, *, each: bool = True
) -> list[RunView]:
    """Until each run has ended, or can never start here. `each` prints a line for every run."""
    here, datasets = connection.runs_here(), _datasets(plan)
    run_ids = {planned.id for planned in plan if planned.id}
    said: set[str] = set()
    named = ", ".join(datasets) if len(datasets) <= _FEW_DATASETS else f"{len(datasets)} datasets"
    with (
        _progress(named, len(run_ids)) as update,
        connection.attending(run_ids, jobs) as advance,
    ):
        while True:
            began = time.monotonic()
            views = views_of(connection, plan)
            left = [view for view in views if view.state in UNFINISHED]
            lines = (_news(view, name_dataset=len(datasets) > 1) for view in views if each)
            news = [line for line in lines if line and line not in said]
            said.update(news)
            update(len(views) - len(left), news)
            if all(view.blocked and here for view in left):
                return views
            # Listing hundreds of runs is slow, and must not take the time that they need.
            now = time.monotonic()
            look_at = now + max(_LOOK_EVERY, min(2.0, 4 * (now - began)))
            while time.monotonic() < look_at:
                advance()


def _datasets(plan: Sequence[Planned]) -> list[str]:
    return list(dict.fromkeys(planned.dataset for planned in plan if planned.id))


def _news(view: RunView, *, name_dataset: bool) -> str | None:
    what = f"run {view.id}, {system_label(view.team, view.system, view.version)} on {view.board}"
    what += f" with {view.dataset}" * name_dataset
    if view.blocked:
        return f"{what} waits: {view.waiting}"
    if (
        view.state == "queued"
        and view.trained_by
        and (view.waiting or "").startswith("its training")
    ):
        return f"{what} waits for its training; `logs --follow {view.trained_by}` shows that"
    if view.state in UNFINISHED:
        return None
    return f"{what}: {view.verdict or view.state} {figure(view.score)}".rstrip()


@contextmanager
def _progress(dataset: str, total: int) -> Iterator[Callable[[int, list[str]], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    columns = (
        progress.TextColumn("Running on {task.description:<12}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, redirect_stdout=False) as display:
        bar = display.add_task(dataset, total=total)

        def update(done: int, news: list[str]) -> None:
            for line in news:
                console.print(printable(line))
            display.update(bar, completed=done)

        yield update


def show_build_line(line: str) -> None:
    text = LogText(margin="build| ")
    click.echo(text.feed(line.encode(errors="replace")) + text.end(), nl=False, err=True)
