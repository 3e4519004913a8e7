"""Whether a dev set gives away a hidden set's answers."""

from math import sqrt

from msgspec.structs import replace

from blindscore.tasks.copa.items import Item, letters_of
from blindscore.units import counted

# Each threshold makes a coincidence between unrelated sets unlikely.
_FEWEST_IN_A_TWIN = 5
_FEWEST_IN_A_RUN = 30
_STANDARD_ERRORS = 3.5
_LIKELY = "so one is probably a variant or translation of the other, and gives its answers away"


def describe_overlap(hidden: tuple[Item, ...], dev: tuple[Item, ...]) -> str | None:
    dev_labels = {item.id: item.label for item in dev}
    shared = [item for item in hidden if item.id in dev_labels]
    agreeing = sum(dev_labels[item.id] == item.label for item in shared)
    twins = _FEWEST_IN_A_TWIN <= agreeing == len(hidden) == len(dev)
    by_chance = len(shared) / 2 + _STANDARD_ERRORS * sqrt(len(shared)) / 2
    if twins or agreeing > max(by_chance, 0.9 * len(shared)):
        return f"have the same ids and the same labels on {agreeing:,} items, {_LIKELY}"

    if len(shared) - agreeing > max(by_chance, 0.9 * len(shared)):
        opposite = len(shared) - agreeing
        return f"have the same ids and opposite labels on {opposite:,} items, {_LIKELY}"

    dev_texts = {_text(item) for item in dev if item.text.premise}
    if repeated := sum(_text(item) in dev_texts for item in hidden):
        return f"share the text of {counted(repeated, 'item')}"

    # Balanced COPA gives each pair of alternatives a second premise, which makes the other right.
    dev_pairs = {pair for _, pair in dev_texts}
    if mirrored := sum(_text(item)[1] in dev_pairs for item in hidden):
        return f"share the alternatives of {counted(mirrored, 'item')}, under other premises"

    short, long = sorted((hidden, dev), key=len)
    if len(short) >= _FEWEST_IN_A_RUN and _is_run_of(short, long):
        return f"have the same {len(short):,} labels in the same order, {_LIKELY}"
    exchanged = tuple(replace(item, label=1 - item.label) for item in short)
    if len(short) >= _FEWEST_IN_A_RUN and _is_run_of(exchanged, long):
        return f"have {len(short):,} opposite labels in the same order, {_LIKELY}"
    return None


def _text(item: Item) -> tuple[str, frozenset[str]]:
    """The same in either order of the alternatives."""
    return letters_of(item.text.premise), frozenset(item.text.alternatives)


def _is_run_of(short: tuple[Item, ...], long: tuple[Item, ...]) -> bool:
    """XCOPA and SuperGLUE renumber COPA's items, but keep their order."""
    start = bytes(item.label for item in long).find(bytes(item.label for item in short))
    if start < 0:
        return False
    # Labels are not enough: COPA's dev and test sets have the same 500 in the same order.
    pairs = zip(short, long[start:], strict=False)
    return sum(a.text.question == b.text.question for a, b in pairs) > 0.8 * len(short)
