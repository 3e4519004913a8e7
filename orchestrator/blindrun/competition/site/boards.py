"""What anyone may know of a board: what it asks for, and how it is scored."""

from msgspec import Struct

from blindrun.competition.access import Actor
from blindrun.competition.cache import cached
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.pages import require_site
from blindrun.competition.submissions.finals import is_closed, scores_released


class BoardAccount(Struct, frozen=True, kw_only=True):
    """`input`, `output` and `metric` are Markdown. `switches` are the input options that are on."""

    board: Board
    title: str
    input: str
    output: str
    metric: str
    switches: tuple[str, ...]
    closed: bool
    released: bool


def board_accounts(comp: Competition, actor: Actor) -> dict[str, BoardAccount]:
    require_site(comp, actor)

    def compute() -> dict[str, BoardAccount]:
        return {name: _account(comp, board) for name, board in comp.config.boards.items()}

    return cached(comp, board_accounts, compute)


def _account(comp: Competition, board: Board) -> BoardAccount:
    task = comp.config.task(board.task)
    files = " or ".join(f"`$outputDir/{name}`" for name in task.output_names)
    options = comp.config.inputs.get(board.task, {}) | board.inputs
    return BoardAccount(
        board=board,
        title=board.title or board.name,
        input=task.about_input or "The data without its labels, in the folder `$inputDataset`.",
        output=task.about_output or f"The answers, in {files or 'the folder `$outputDir`'}.",
        metric=task.about_metrics.get(board.metric) or f"The task's metric `{board.metric}`.",
        switches=tuple(name for name, is_on in options.items() if is_on),
        closed=is_closed(comp, board.name),
        released=scores_released(comp, board.name),
    )
