"""The three tasks in plain words, for a competition's site."""

WORD_INPUT = (
    "One corpus for each run, as `$inputDataset/$corpus/${corpus}_test.tok` with the words alone "
    "or, on a treebanked board, as `.conllu` with sentences and syntax."
)
_WORD_OUTPUT = "The same file as `$outputDir/output.tok` or `output.conllu`, with "
SEGMENT_OUTPUT = _WORD_OUTPUT + "`Seg=B-seg` in the last column of each unit's first word."
SEGMENT_METRICS = dict.fromkeys(("rules", "scorer2025"), "F1 over the first words of the units.")

CONNECTIVE_OUTPUT = _WORD_OUTPUT + (
    "`Conn=B-conn` in the last column of each connective's first word, and `Conn=I-conn` in that "
    "of its other words."
)
CONNECTIVE_METRICS = {
    "rules": "F1 over connectives. A connective is right if its span matches exactly.",
    "scorer2025": "F1 over the exact spans of connectives, counted as the scorer of 2025 did.",
}

RELATION_INPUT = (
    "One corpus for each run. `$inputDataset/$corpus/${corpus}_test.rels` has a row for each pair "
    "of units, and the `.conllu` file beside it has the parsed documents."
)
RELATION_OUTPUT = "The same rows as `$outputDir/output.rels`, with the last column filled in."
RELATION_METRICS = dict.fromkeys(
    ("rules", "scorer2025"), "Accuracy: the share of pairs that get the gold's label."
)
