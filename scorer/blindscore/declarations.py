"""Tasks that an organizer declares in competition.toml, with no Python package."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Column = Annotated[str, Meta(min_length=1)]


class LabelsDeclaration(Struct, frozen=True, kw_only=True, tag_field="kind", tag="labels"):
    """One label for each item. `id`, `label` and `show` name columns of the gold.

    An empty `id` numbers the rows. A system sees only what `show` lists. If `labels` are listed,
    neither the gold nor an output may have another.
    """

    id: str = "id"
    label: Column = "label"
    show: Annotated[tuple[Column, ...], Meta(min_length=1)]
    metric: Literal["accuracy", "macro-f1"] = "accuracy"
    labels: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        label, shown = self.label.strip().casefold(), [one.strip().casefold() for one in self.show]
        item_id = self.id.strip().casefold()
        if label in shown:
            raise ValueError(f"`show` holds the label, {self.label!r}, so systems could read it")
        if label == item_id:
            raise ValueError("`id` and `label` must be different columns")
        if {"id", item_id}.intersection(shown):
            raise ValueError(
                "`show` cannot hold the id or a column named id: every item is given an `id`, "
                "and a hidden item's is a new one"
            )
        if len(set(shown)) < len(shown):
            raise ValueError("`show` names a column twice")
        if not all(str(one).strip() for one in self.labels):
            raise ValueError("`labels` holds an empty label")
