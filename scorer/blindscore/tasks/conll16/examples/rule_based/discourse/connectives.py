"""Connectives by their usual sense, grouped by how they attach to their arguments."""

from __future__ import annotations


def by_word(groups: dict[str, str]) -> dict[str, str]:
    return {word: sense for sense, words in groups.items() for word in words.split(", ")}


# Between two clauses or verb phrases, or at the start of a sentence.
COORDINATORS = by_word(
    {
        "Expansion.Conjunction": "and, nor",
        "Comparison.Contrast": "but, yet",
        "Contingency.Cause.Result": "so",
        "Expansion.Alternative": "or",
    }
)
# At the start of a clause, Arg2, that lies inside Arg1's.
SUBORDINATORS = by_word(
    {
        "Contingency.Cause.Reason": "because, since, as, now that",
        "Contingency.Cause.Result": "so that",
        "Contingency.Condition": "if, as long as, provided that",
        "Comparison.Concession": "although, though, even though, even if, despite",
        "Comparison.Contrast": "whereas, while",
        "Temporal.Synchrony": "when, whenever",
        "Temporal.Asynchronous.Precedence": "before, until",
        "Temporal.Asynchronous.Succession": "after, once, as soon as",
        "Expansion.Alternative": "unless",
        "Expansion.Exception": "except",
    }
)
# Inside Arg2, pointing back to an earlier clause.
ADVERBIALS = by_word(
    {
        "Expansion.Conjunction": "also, in addition, additionally, moreover, furthermore, "
        "besides, similarly, likewise",
        "Comparison.Contrast": "however, by contrast, in contrast, on the other hand, conversely",
        "Comparison.Concession": "nevertheless, nonetheless",
        "Contingency.Cause.Result": "therefore, thus, hence, as a result, consequently, "
        "accordingly",
        "Temporal.Asynchronous.Precedence": "then, later, afterwards, subsequently, finally",
        "Temporal.Asynchronous.Succession": "previously",
        "Temporal.Synchrony": "meanwhile, at the same time",
        "Expansion.Instantiation": "for example, for instance",
        "Expansion.Restatement": "in fact, indeed, in other words, in particular, specifically",
        "Expansion.Alternative": "otherwise, alternatively",
        "Expansion.Alternative.Chosen alternative": "instead",
    }
)

# In the first of two clauses.
OPENERS = by_word(
    {
        "Causation": "因为, 由于, 既然",
        "Conditional": "如果, 只要, 只有, 除非, 一旦, 无论, 不管, 若",
        "Contrast": "虽然, 尽管, 虽, 即使",
        "Progression": "不仅, 不但",
        "Purpose": "为了, 为",
        "Temporal": "先, 首先",
    }
)
# At the start of the second.
FOLLOWERS = by_word(
    {
        "Alternative": "或者, 或, 否则",
        "Causation": "因此, 所以, 因而, 于是, 从而",
        "Conjunction": "并, 并且, 同时, 此外, 另外, 而",
        "Contrast": "但, 但是, 然而, 不过, 可是",
        "Expansion": "其中, 例如, 比如, 总之",
        "Progression": "而且, 甚至",
        "Purpose": "以便, 以免, 以",
        "Temporal": "然后, 随后, 接着, 此后",
    }
)
# After the second clause's subject. These count only as the partner of an opener.
PARTNERS = {"就", "才", "都", "也", "还", "却", "便", "则", "再"}

SENSES = {"en": {**COORDINATORS, **SUBORDINATORS, **ADVERBIALS}, "zh": {**OPENERS, **FOLLOWERS}}
