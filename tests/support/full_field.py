"""Twenty-five simulated teams on the public corpora, and their scores worked out by plain counting.

A team's system carries a sheet of answers: the gold, spoiled at the team's own rate.
"""

import json
from fractions import Fraction
from random import Random

from support.contest import as_prediction, read_lines

HOSTILE = ["=1+1", "<script>", "a_b & 100%", "北京大学"]
TEAMS = [f"team-{number:02}" for number in range(1, 22)]
TEAMS[3:3] = HOSTILE

SENSES = {
    "en": [
        *("Temporal.Asynchronous.Precedence", "Temporal.Asynchronous.Succession"),
        *("Temporal.Synchrony", "Contingency.Cause.Reason", "Contingency.Cause.Result"),
        *("Contingency.Condition", "Comparison.Contrast", "Comparison.Concession"),
        *("Expansion.Conjunction", "Expansion.Instantiation", "Expansion.Restatement"),
        *("Expansion.Alternative", "Expansion.Alternative.Chosen alternative"),
        *("Expansion.Exception", "EntRel"),
    ],
    "zh": [
        *("Alternative", "Causation", "Conditional", "Conjunction", "Contrast", "EntRel"),
        *("Expansion", "Progression", "Purpose", "Temporal"),
    ],
}

COMMAND = "python3 answer.py"

# Hidden ids are renumbered, so the supplementary task's answers go by the arguments' places.
PROGRAM = """\
import json, os
given, language = os.environ["inputDataset"], os.environ["language"]
sheet = json.load(open(f"{language}-{os.environ['task']}.json"))
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    if os.environ["task"] == "conll16":
        for document in os.listdir(given + "/raw"):
            output.writelines(sheet.get(document, []))
    else:
        for line in map(json.loads, open(given + "/relations-no-senses.json")):
            tokens = [token[2] for name in ("Arg1", "Arg2") for token in line[name]["TokenList"]]
            sense = sheet[f"{line['DocID']} {min(tokens)} {max(tokens)}"]
            print(json.dumps({"ID": line["ID"], "Sense": [sense]}), file=output)
"""


def read_gold(folder):
    """Each relation as a system would write it, but with all its senses."""
    lines = read_lines(folder / "relations.json")
    return [as_prediction(line) | {"Sense": line["Sense"]} for line in lines]


def arguments(relation):
    return relation["DocID"], *(tuple(relation[name]["TokenList"]) for name in ("Arg1", "Arg2"))


def place(relation):
    tokens = relation["Arg1"]["TokenList"] + relation["Arg2"]["TokenList"]
    return f"{relation['DocID']} {min(tokens)} {max(tokens)}"


class Sheet:
    """One system's answers in one language. No two of its relations have the same arguments."""

    def __init__(self, language, gold, skill, seed):
        self.language, self.senses, self.found = language, {}, {}
        random, inventory = Random(seed), SENSES[language]
        for relation in gold:
            right = random.random() < skill + 0.15 * (relation["Type"] == "Explicit")
            sense = (relation if right else random.choice(gold))["Sense"][0]
            sense = sense if sense in inventory else random.choice(inventory)
            self.senses[place(relation)] = sense
            if random.random() < 0.85:
                found = relation | {"Sense": [sense]}
                if random.random() > skill:
                    found["Arg2"] = {"TokenList": relation["Arg2"]["TokenList"][1:] or [0]}
                self.found[arguments(found)] = found

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        lines = {}
        for relation in self.found.values():
            lines.setdefault(relation["DocID"], []).append(json.dumps(relation) + "\n")
        (folder / f"{self.language}-conll16.json").write_text(json.dumps(lines))
        (folder / f"{self.language}-conll16-sense.json").write_text(json.dumps(self.senses))
        (folder / "answer.py").write_text(PROGRAM)

    def score(self, task, gold, explicit=(True, False)):
        """The main figure, over the relations whose explicitness is one of `explicit`."""
        documents = {relation["DocID"] for relation in gold}
        gold = [relation for relation in gold if (relation["Type"] == "Explicit") in explicit]
        scorable = [relation for relation in gold if relation["Sense"][0] in SENSES[self.language]]
        if task == "conll16-sense":
            right = sum(self.senses[place(relation)] in relation["Sense"] for relation in scorable)
            return Fraction(right, len(scorable))
        found = {
            key: relation
            for key, relation in self.found.items()
            if relation["DocID"] in documents and (relation["Type"] == "Explicit") in explicit
        }
        correct, excused = set(), set()
        for relation in gold:
            answer = found.get(key := arguments(relation))
            if answer is None or (answer["Type"] == "Explicit") != (relation["Type"] == "Explicit"):
                continue
            if relation["Sense"][0] not in SENSES[self.language]:
                excused.add(key)
            elif answer["Sense"][0] in relation["Sense"] and (
                relation["Type"] != "Explicit" or answer["Connective"] == relation["Connective"]
            ):
                correct.add(key)
        return Fraction(2 * len(correct), len(found) - len(excused - correct) + len(scorable))

    def sense_f1(self, gold, sense):
        """In the supplementary task. A right answer counts under its own sense on both sides."""
        pairs = [
            (answer, answer if answer in relation["Sense"] else relation["Sense"][0])
            for relation in gold
            if relation["Sense"][0] in SENSES[self.language]
            for answer in [self.senses[place(relation)]]
        ]
        return Fraction(2 * pairs.count((sense, sense)), sum(pair.count(sense) for pair in pairs))
