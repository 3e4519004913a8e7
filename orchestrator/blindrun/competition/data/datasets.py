"""Finding datasets, the boards that they fit, and their gold."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from blindrun.competition.access import Actor, Forbidden, NotFound, require_member
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import Dataset, DatasetRole, latest_versions
from blindrun.competition.records.licences import lacking
from blindscore.limits import ReadLimits
from blindscore.problems import Reading, did_you_mean
from blindscore.task import AnyTask


class DatasetView(Struct, frozen=True, kw_only=True):
    """A team learns of a hidden set only that it exists: its size and digest are None."""

    name: str
    tasks: tuple[str, ...]
    language: str
    variant: str | None
    role: DatasetRole
    public: bool
    boards: tuple[str, ...]
    version: int
    contents: str | None
    digest: str | None
    licence: str | None = None
    corpus: str | None = None


def all_datasets(comp: Competition) -> list[Dataset]:
    return [dataset for dataset in latest_versions(comp.db) if not dataset.retired]


def dataset_by_id(comp: Competition, dataset_id: int) -> Dataset:
    return latest_versions(comp.db, id=dataset_id)[0]


def find_dataset(comp: Competition, name: str) -> Dataset:
    datasets = {dataset.name: dataset for dataset in all_datasets(comp)}
    if name not in datasets:
        known = f", only {', '.join(datasets)}" if datasets else "; `dataset add` imports one"
        raise NotFound(f"there is no dataset {name!r}{did_you_mean(name, datasets) or known}")
    return datasets[name]


def list_datasets(comp: Competition, actor: Actor) -> list[DatasetView]:
    require_member(actor)
    return [view_dataset(comp, actor, dataset) for dataset in all_datasets(comp)]


def view_dataset(comp: Competition, actor: Actor, dataset: Dataset) -> DatasetView:
    is_open = actor.is_organizer or not dataset.hidden
    return DatasetView(
        name=dataset.name,
        tasks=dataset.tasks,
        language=dataset.language,
        variant=dataset.variant,
        role=dataset.role,
        public=dataset.public,
        boards=tuple(name for name, board in comp.config.boards.items() if dataset.fits(board)),
        licence=dataset.licence,
        corpus=dataset.corpus,
        version=dataset.version,
        contents=dataset.contents if is_open else None,
        digest=dataset.digest if is_open else None,
    )


def sets_of(board: Board, role: DatasetRole, datasets: list[Dataset]) -> list[Dataset]:
    return [one for one in datasets if one.role == role and one.fits(board)]


def ranking_datasets(
    comp: Competition, board: Board, datasets: list[Dataset]
) -> list[Dataset] | str:
    """The blind set that ranks the board, or those of its mean, or why there are none.

    A release pins them. If one of a mean is removed after that, only `datasets` can name others.
    """
    fitting = {one.name: one for one in sets_of(board, "blind", datasets)}
    closed = closed_boards(comp.db).get(board.name)
    if closed and closed.mean_of:
        ids = {name: one.id for name, one in fitting.items()}
        gone = [name for name, pinned in closed.mean_of.items() if ids.get(name) != pinned]
        if not gone:
            return [fitting[name] for name in closed.mean_of]
        if not board.datasets:
            return (
                f"the released mean includes {', '.join(gone)}, which the board no longer has; "
                f"to rank on other sets, list them in `datasets` under [boards.{board.name}]"
            )
    elif closed and (pinned := [one for one in fitting.values() if closed.pins(one.id)]):
        return pinned
    if named := dict.fromkeys([board.dataset] if board.dataset else board.datasets):
        for name in (name for name in named if name not in fitting):
            return (
                f"its dataset {name!r} is not a blind set of its task and language"
                + did_you_mean(name, fitting.keys() - named if board.aggregate else ())
            )
        return [fitting[name] for name in named]
    if len(fitting) > 1 and not board.aggregate:
        return (
            f"several blind sets fit ({', '.join(fitting)}); name the one that ranks with "
            f'dataset = "NAME" under [boards.{board.name}] in competition.toml'
        )
    return list(fitting.values()) or "it has no blind set yet"


def describe_sets(sets: list[Dataset]) -> str:
    """Datasets of one role: the name of one, or a phrase such as "39 blind sets"."""
    return sets[0].name if len(sets) == 1 else f"{len(sets)} {sets[0].role} sets"


def may_read_dev_data(comp: Competition, actor: Actor) -> bool:
    return actor.is_organizer or (actor.role == "team" and comp.config.rules.share_dev_data)


def why_withheld(comp: Competition, team_id: int | None, dataset: Dataset) -> str | None:
    """Why a team may not have this dataset with its labels, if it may not."""
    if dataset.hidden:
        return f"the dataset {dataset.name!r} is hidden"
    if team_id is not None and dataset.role == "dev" and not comp.config.rules.share_dev_data:
        return "the organizer does not share the dev data here, as it may be licensed"
    return why_unlicensed(comp, team_id, [dataset.licence])


def corpus_of(dataset: Dataset, board: Board | None) -> str | None:
    """A run's $corpus."""
    return dataset.corpus or (dataset.name if board and board.aggregate else None)


def why_unlicensed(
    comp: Competition, team_id: int | None, needed: Iterable[str | None]
) -> str | None:
    if missing := lacking(comp.db, team_id, needed):
        return (
            f"the organizer has not recorded that the team holds the licence {', '.join(missing)}"
        )
    return None


def open_data(comp: Competition, actor: Actor, name: str) -> Path:
    """A training or dev set's folder, labels included. No actor gets a hidden set this way."""
    require_member(actor)
    dataset = find_dataset(comp, name)
    if reason := why_withheld(comp, actor.team_id, dataset):
        raise Forbidden(reason)
    return gold_folder(comp, dataset)


def gold_folder(comp: Competition, dataset: Dataset) -> Path:
    return comp.store.checked(
        dataset.digest, f"version {dataset.version} of the dataset {dataset.name!r}"
    )


def gold_of(comp: Competition, dataset: Dataset, task: str) -> Any:
    return _loaded_gold(comp, dataset, comp.config.task(task), comp.config.reading)


@lru_cache(maxsize=16)
def _loaded_gold(comp: Competition, dataset: Dataset, task: AnyTask, limits: ReadLimits) -> Any:
    """Stored folders never change, so their gold is checked and loaded once."""
    return task.load_gold(gold_folder(comp, dataset), dataset.language, Reading(limits=limits))
