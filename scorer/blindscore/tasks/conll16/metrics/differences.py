"""By how much, and why, the two metrics disagree about the main figure."""

from collections import Counter

from blindscore.counts import Scores, Tally, rounded, value_of
from blindscore.tasks.conll16.metrics import rules
from blindscore.tasks.conll16.metrics.connective_heads import connective_matches
from blindscore.tasks.conll16.metrics.scorer2016 import parser_outcomes, senses_seen
from blindscore.tasks.conll16.metrics.tallies import paired_documents
from blindscore.tasks.conll16.relations import Gold, Predictions
from blindscore.tasks.conll16.senses import INVENTORY
from blindscore.units import counted

_REASONS = {
    "connective": "accepts a wrong connective",
    "type": "accepts an explicit relation for a non-explicit one, or the reverse",
    "repeat": "ignores all but the last line with a gold relation's arguments",
    "shared": "lets one line answer for several gold relations with the same arguments",
    "unseen": "counts a spurious line as correct if the gold never has its sense first",
    "uncounted": "does not count a wrong sense that the gold never has first",
    "excused": "ignores any line with the arguments of unscorable gold, whatever its type",
    "order": "compares tokens as written, with their order and repeats",
}
_PARTIAL = (
    "These figures are diagnostic. Only exact match ranks.\n"
    "Under partial match, scorer2016 ignores types, connectives and second senses, applies the"
    " cutoff to the mean of both arguments, and needs them to touch."
)


def differences(gold: Gold, predictions: Predictions, scores: Scores) -> list[str]:
    """Lines for a reader of `scores`; none when the metrics agree to four decimals."""
    if "|match:exact|" not in scores.signature:
        return [_PARTIAL]
    tally, reasons = _count_as_in_2016(gold, predictions)
    old = rounded(value_of(tally, "f1-2016"))
    if scores.metric == "rules":
        new = rounded(scores.value)
    elif scores.task == "conll16":
        new = rounded(value_of(rules.count(gold, predictions, None).totals["all"]["parser"], "f1"))
    else:
        counts = rules.accuracy(gold, predictions)
        new = rounded(value_of(counts.totals["all"]["accuracy"], "accuracy"))
    if old == new:
        return []
    lines = [
        f"The metrics differ: rules gives {new} and scorer2016 gives {old} ({old - new:+})."
        " The 2016 scorer"
    ]
    for reason, text in _REASONS.items():
        if count := reasons[reason]:
            lines.append(f"  {text} ({counted(count, 'time')})")
    if not tally.predicted or not tally.gold:
        lines.append("  gives precision 1 to no predictions, and recall 1 to no gold")
    if len(lines) == 1:
        lines.append("  pairs lines with gold by their arguments alone, and computes F1 in doubles")
    return lines


def _count_as_in_2016(gold: Gold, predictions: Predictions) -> tuple[Tally, Counter[str]]:
    inventory, seen = INVENTORY[gold.language], senses_seen(gold)["all"]
    reasons: Counter[str] = Counter()
    total_correct = total_predicted = total_gold = 0
    for _, golds, lines in paired_documents(gold, predictions):
        used, links = set(), 0
        for wanted, answer, correct, predicted in parser_outcomes(golds, lines, seen, inventory):
            total_correct += correct
            total_predicted += predicted
            total_gold += wanted is not None
            if answer is None:
                continue
            used.add(id(answer))
            links += 1
            if wanted is None:
                reasons["unseen"] += correct
            elif not predicted:
                reasons["uncounted"] += 1
            elif correct and wanted.explicit != answer.explicit:
                reasons["type"] += 1
            elif correct and wanted.explicit and not connective_matches(wanted, answer):
                reasons["connective"] += 1
        reasons["shared"] += links - len(used)
        reasons["order"] += sum(
            r.arg1 is not r.written1 or r.arg2 is not r.written2 for r in (*golds, *lines)
        )
        if len(used) < len(lines):
            unscorable = Counter(
                (r.written1, r.written2, r.explicit) for r in golds if r.senses[0] not in inventory
            )
            for line in lines:
                if id(line) not in used:
                    key = (line.written1, line.written2, line.explicit)
                    if unscorable[key] > 0:
                        unscorable[key] -= 1
                    else:
                        other = (*key[:2], not line.explicit) in unscorable
                        reasons["excused" if other else "repeat"] += 1
    return Tally(total_correct, total_predicted, total_gold), reasons
