"""The logs of lm-evaluation-harness and Inspect, in which a choice follows from a response."""

from collections.abc import Iterator
from math import isnan, nan
from typing import Any

from msgspec import Struct

from blindscore.problems import InputError, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.tasks.copa.fields import Fields, whole_number
from blindscore.tasks.copa.formats import Numbered, known_fields
from blindscore.tasks.copa.items import letters_of

_ACCURACIES = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info")
_NAMES = [(f"{word}1", f"{word}2") for word in ("choice", "alternative", "option")]
_CODES = [("a", "b"), ("1", "2"), ("0", "1")]


class Sample(Struct, frozen=True, kw_only=True):
    """One answer in a log. `verdicts` say by each metric whether the log counts it as right."""

    line: int
    filter: str
    item: dict[str, Any]
    response: object
    target: str
    verdicts: dict[str, bool]
    continuations: list[str] = []


def is_log(record: dict[str, Any]) -> bool:
    """Whether this is a line of the harness's samples, its results, or a whole log of Inspect."""
    return (
        (isinstance(record.get("doc"), dict) and "filtered_resps" in record)
        or (isinstance(record.get("results"), dict) and "configs" in record)
        or (isinstance(record.get("eval"), dict) and bool({"samples", "status"} & record.keys()))
    )


def logged_answers(log: list[Numbered], fields: Fields) -> Iterator[Numbered]:
    """Each sample as a record of an output, with its choice under "chosen"."""
    samples = _of_one_filter([s for line, r in log for s in _samples(line, r, fields)], fields)
    labels = [
        whole_number(s.item.get("label", s.item.get("answer", s.item.get("alternative"))))
        for s in samples
    ]
    first = int(2 in labels)
    for sample, label in zip(samples, labels, strict=True):
        expected = label - first if label in (first, first + 1) and label is not None else None
        match sample.response:
            case [str(text)] | [[str(text)]]:
                protocol, chosen = "generated", _generated(text, sample, expected, fields)
            case _:
                protocol, chosen = "log-likelihood", _likelier(sample, expected, fields)
        yield sample.line, {**sample.item, "protocol": protocol, "chosen": chosen}


def _samples(line: int, record: dict[str, Any], fields: Fields) -> list[Sample]:
    if "filtered_resps" in record:
        return [_harness_sample(line, record)]
    if isinstance(samples := record.get("samples"), list) and samples:
        return [_inspect_sample(_mapping(sample)) for sample in samples]
    message = (
        "is a summary, with no item's answer. Give the samples_*.jsonl that lm-evaluation-harness "
        "writes with --log_samples, or an Inspect log with its samples."
    )
    raise InputError(str(fields.place(message, line)))


def _harness_sample(line: int, record: dict[str, Any]) -> Sample:
    item = known_fields(_mapping(record.get("doc")))
    response = record["filtered_resps"]
    if isinstance(response, list) and len(response) == 4 and _has_mutual_info(record):
        response = response[:2]  # The others are the alternatives' with no premise.
    metrics = [name for name in (*_ACCURACIES, "exact_match") if record.get(name) in (0, 1)]
    requests = _mapping(record.get("arguments")).values()
    return Sample(
        line=line,
        filter=str(record.get("filter", "none")),
        item={**item, "row": record.get("doc_id")},
        response=response,
        target=str(record.get("target", "")),
        verdicts={name: bool(record[name]) for name in metrics},
        continuations=[letters_of(str(_mapping(r).get("arg_1"))) for r in requests][:2],
    )


def _has_mutual_info(record: dict[str, Any]) -> bool:
    return "acc_mutual_info" in record or "acc_mutual_info" in str(record.get("metrics"))


def _inspect_sample(sample: dict[str, Any]) -> Sample:
    item = {"idx": sample.get("id"), **known_fields(_mapping(sample.get("metadata")))}
    match sample.get("input"):
        case str(prompt) | [*_, {"content": str(prompt) | [*_, {"text": str(prompt)}]}]:
            item["prompt"] = prompt
    target = letters_of(str(sample.get("target")))
    match sample.get("choices"):
        case [first, second]:
            # They may be shuffled, and then the target is too.
            item |= {"choice1": first, "choice2": second, "label": {"a": 0, "b": 1}.get(target)}
    scores = list(map(_mapping, _mapping(sample.get("scores")).values()))
    marks = {score["value"] for score in scores if score.get("value") in ("C", "I")}
    answer = next((score["answer"] for score in scores if score.get("answer")), None)
    answer = answer or _mapping(sample.get("output")).get("completion") or ""
    is_quoted = letters_of(str(answer)) in filter(None, _alternatives(item))
    if target in _CODES[0] and "label" not in item and not is_quoted:
        # The letter counts the alternatives as the prompt lists them.
        item |= {"label": _CODES[0].index(target), "in_prompt_order": True}
    return Sample(
        line=0,
        filter=f"epoch-{sample.get('epoch', 1)}",
        item=item,
        response=[str(answer)],
        target=target,
        # Where scorers disagree, one may judge something else, such as the answer's format.
        verdicts={"score": marks == {"C"}} if len(marks) == 1 else {},
    )


def _of_one_filter(samples: list[Sample], fields: Fields) -> list[Sample]:
    filters = list(dict.fromkeys(sample.filter for sample in samples))
    wanted = fields.reading.filter
    choices = [*filters, *(name for name in _ACCURACIES if name in samples[0].verdicts)]
    if wanted is not None and wanted not in choices:
        message = f"has no filter {wanted!r}, only {', '.join(map(shown, choices[:12]))}"
        raise InputError(str(fields.place(message + did_you_mean(wanted, choices))))
    if wanted not in filters:
        wanted = filters[0]
        if len(filters) > 1:
            listed = ", ".join(map(shown, filters[:8]))
            place = fields.place(f"has answers under {listed}; those of {shown(wanted)} are scored")
            fields.reading.warn("several filters", place, "`score --filter` chooses others.")
    return [sample for sample in samples if sample.filter == wanted]


def _generated(text: str, sample: Sample, expected: int | None, fields: Fields) -> int | None:
    said = letters_of(text)
    if said not in _alternatives(sample.item):
        said = said.removeprefix("answer")
    verdict = next(iter(sample.verdicts.values()), None)
    pairs = [_alternatives(sample.item), *_NAMES]
    if expected is not None:
        # What a letter or a digit means depends on the prompt, so the log must show it.
        if verdict or (verdict is False and any(said in pair for pair in _CODES)):
            return expected if verdict else 1 - expected
        pairs += [pair for pair in _CODES if pair[expected] == letters_of(sample.target)]
    for pair in pairs:
        if said and pair.count(said) == 1:
            return _checked(pair.index(said), verdict, expected, sample, fields)
    message = f"the generated text {shown(text)} is neither alternative"
    remedy = 'Only you know what your prompt\'s answers mean: write {"idx": 7, "label": 0}.'
    where = "filtered_resps" if sample.line else f"sample {shown(sample.item['idx'])}"
    fields.no_choice("bad response", fields.place(message, sample.line, where), remedy)
    return None


def _likelier(sample: Sample, expected: int | None, fields: Fields) -> int | None:
    scores = (
        list(map(_log_likelihood, sample.response)) if isinstance(sample.response, list) else []
    )
    if len(scores) != 2 or any(map(isnan, scores)):
        message = f"{shown(sample.response)} is not two log-likelihoods"
        remedy = "Give the --log_samples file of a multiple-choice task."
        fields.no_choice(
            "bad response", fields.place(message, sample.line, "filtered_resps"), remedy
        )
        return None
    logged = [name for name in _ACCURACIES if name in sample.verdicts]
    metric = fields.reading.filter if fields.reading.filter in logged else next(iter(logged), "acc")
    if metric is not None and metric != "acc":
        if expected is None and metric == fields.reading.filter:
            message = f"has no label, so the choice by {metric} is unknown"
            place = fields.place(message, sample.line, "doc")
            fields.reading.error("no label", place, "Without --filter, that by acc is scored.")
        elif expected is None:
            message = f"has no label, so the choice by {metric} is unknown; that by acc is scored"
            fields.reading.warn("no label", fields.place(message, sample.line, "doc"))
        else:
            if metric != fields.reading.filter:
                place = fields.place(f"has no acc, so the choice by {metric} is scored")
                fields.reading.warn("other metric", place, f"`--filter {metric}` marks the result.")
            # The lengths that the harness divides by are not logged, but its verdict is.
            return expected if sample.verdicts[metric] else 1 - expected
    chosen = int(scores[1] > scores[0])
    first, second = _alternatives(sample.item)
    if first != second and sample.continuations == [second, first]:
        chosen = 1 - chosen
    return _checked(chosen, sample.verdicts.get("acc"), expected, sample, fields)


def _checked(
    chosen: int, verdict: bool | None, expected: int | None, sample: Sample, fields: Fields
) -> int:
    if verdict is not None and expected is not None and verdict != (chosen == expected):
        said = "right" if verdict else "wrong"
        message = f"the log counts this as {said}, but its response is read as choice{chosen + 1}"
        remedy = "The score will differ from the log's own."
        fields.reading.warn("other verdict", fields.place(message, sample.line), remedy)
    return chosen


def _alternatives(item: dict[str, Any]) -> tuple[str, str]:
    first, second = (letters_of(str(item.get(key) or "")) for key in ("choice1", "choice2"))
    return first, second


def _log_likelihood(response: object) -> float:
    """The first of [log-likelihood, whether it is greedy], both usually written as text."""
    value = response[0] if isinstance(response, list) and response else response
    try:
        return float(str(value))
    except ValueError:
        return nan


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
