"""The two tasks in plain words, for a competition's site."""

PARSING_INPUT = (
    "`$inputDataset/parses.json` has each document's words, parts of speech, trees and "
    "dependencies. The text is in `raw/`."
)
PARSING_OUTPUT = (
    "`$outputDir/output.json`, with a JSON object on each line for each relation: its `DocID`, "
    "`Type` and `Sense`, and the tokens of `Arg1`, `Arg2` and `Connective`."
)
PARSING_METRICS = {
    "rules": "F1 over whole relations. A relation is right if both arguments match exactly, the "
    "sense is one of the gold's and, if it is explicit, the connective matches.",
    "scorer2016": "F1 over whole relations, counted as the scorer of 2016 did, faults included.",
}

SENSE_INPUT = (
    "`$inputDataset/relations-no-senses.json` has each relation's arguments and, if it is "
    "explicit, its connective. The documents are in `parses.json` and `raw/`."
)
SENSE_OUTPUT = (
    "`$outputDir/output.json`, with a line for each relation, such as "
    '`{"ID": 17, "Sense": ["EntRel"]}`.'
)
SENSE_METRICS = {
    "rules": "Accuracy: the share of relations for which the answer is one of the gold's senses.",
    "scorer2016": "The figure that the scorer of 2016 gave for the senses, faults included.",
}
