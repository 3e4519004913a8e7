"""What blinding took from a dataset, found by comparing its files with a system's input."""

import filecmp
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from blindscore.task import AnyTask, Blinding
from blindscore.units import MB

_LARGEST = 16 * MB
_MOST_NAMES = 8

_Key = tuple[str, ...]


class _Keys(NamedTuple):
    """How often each key of a JSON file occurs, and how often with something in it."""

    present: Counter[_Key]
    filled: Counter[_Key]


def blinding_report(
    task: AnyTask, dataset: Path, given: Path, blinding: Blinding, scratch: Path
) -> list[str]:
    """`given` is the input that `blinding` gave. `scratch` is an empty folder."""
    before, after = _files(dataset), _files(given)
    gone, keys_of = sorted(before - after), cache(_keys)
    changed = [name for name in sorted(before & after) if _differ(name, dataset, given)]
    lines, rewritten = [], []
    for name in changed:
        if losses := _losses(keys_of(dataset / name), keys_of(given / name)):
            lines.append(f"in {name}, {losses}")
        else:
            rewritten.append(name)
    for name in [name for name in gone if "/" not in name]:
        old = keys_of(dataset / name)
        heirs = ((one, keys_of(given / one)) for one in sorted(after) if old and "/" not in one)
        if heir := next((one for one in heirs if _mostly_from(old, one[1])), None):
            losses = _losses(old, heir[1])
            lines.append(f"{name} became {heir[0]}" + f", where {losses}" * bool(losses))
            gone.remove(name)
    if gone:
        lines.insert(0, f"{_listed(_grouped(gone, after))}: left out")
    if rewritten:
        lines.append(f"{_listed(_grouped(rewritten, after - set(rewritten)))}: rewritten")

    key = task.write_input(dataset, scratch, replace(blinding, hidden=True, secret=b"rehearsal"))
    hidden = _files(scratch)
    differing = (hidden ^ after) | {one for one in hidden & after if _differ(one, given, scratch)}
    if key or differing:
        where = _listed(_grouped(sorted(differing), after - differing)) or "the input"
        lost = "its order and its ids" if key else "its order, or more"
        lines.append(f"on hidden data, {where} also loses {lost}")
    return lines


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _differ(name: str, one: Path, other: Path) -> bool:
    return not filecmp.cmp(one / name, other / name, shallow=False)


def _grouped(names: list[str], others: set[str]) -> list[str]:
    """A folder stands for its files, unless some of `others` are in it."""
    mixed = {name.partition("/")[0] for name in others}
    parts = (name.partition("/") for name in names)
    return [top + slash + rest * (top in mixed) for top, slash, rest in parts]


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMES
    return ", ".join(distinct[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def _keys(path: Path) -> _Keys | None:
    if path.suffix not in (".json", ".jsonl") or path.stat().st_size > _LARGEST:
        return None
    keys = _Keys(Counter(), Counter())
    try:
        _count(msgspec.json.Decoder().decode_lines(path.read_bytes()), (), keys)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    return keys


def _count(value: object, at: _Key, keys: _Keys) -> bool:
    """Says whether there is anything in the value."""
    if isinstance(value, list):
        return sum(_count(item, at, keys) for item in value) > 0
    if not isinstance(value, dict):
        return value is not None and value != ""
    anything = False
    for name, item in value.items():
        key = (*at, name)
        keys.present[key] += 1
        if _count(item, key, keys):
            keys.filled[key] += 1
            anything = True
    return anything


def _mostly_from(old: _Keys | None, new: _Keys | None) -> bool:
    if old is None or new is None:
        return False
    return 2 * len(old.present.keys() & new.present.keys()) > len(new.present)


def _losses(old: _Keys | None, new: _Keys | None) -> str:
    if old is None or new is None:
        return ""
    lost = [key for key, count in old.filled.items() if new.filled[key] < count]
    # A key goes by its last name, since those above it may be ids.
    by_name, parents = defaultdict(list), set(lost)
    for key in lost:
        if key[:-1] not in parents:
            by_name[key[-1]].append(key)
    fates = defaultdict(list)
    for name, keys in by_name.items():
        had, has = (sum(side.filled[key] for key in keys) for side in (old, new))
        fate = "emptied" if any(new.present[key] for key in keys) else "removed"
        fates[fate].append(name + f" ({had - has:,} of {had:,})" * bool(has))
    return " and ".join(
        f"{_listed(names)} {'are' if names[1:] else 'is'} {fate}" for fate, names in fates.items()
    )
