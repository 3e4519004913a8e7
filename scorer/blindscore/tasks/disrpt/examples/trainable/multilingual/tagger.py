"""Segmentation and connectives: B where one starts, I inside a connective, and O elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from .files import Word, read_documents, read_lines, training_files
from .guesses import guess, meaning, shape
from .learning import Learner, shared_and_own

MOST_WORDS = 400_000
O_WEIGHT = 0.6
"""Below 1, since F1 rewards a tag that is a little less likely than not."""
_NO_WORD = Word()
_WRITTEN = {
    "disrpt-seg": {"B": "Seg=B-seg", "O": "Seg=O"},
    "disrpt-conn": {"B": "Conn=B-conn", "I": "Conn=I-conn", "O": "Conn=O"},
}


class View(NamedTuple):
    """Which features a learner has. Without forms, it serves the languages that it never saw."""

    syntax: bool
    forms: bool


class Tagger:
    def __init__(self, task: str, folder: Path) -> None:
        self.task = task
        self.languages: set[str] = set()
        self.learners = {
            view: Learner(self._examples(folder, view), c=0.1 if view.syntax else 0.3)
            for view in map(View._make, product((False, True), repeat=2))
        }
        if not self.languages:
            print("No corpus has a training set for this task, so rules of thumb will answer.")

    def _examples(self, folder: Path, view: View) -> Iterator[tuple[list[str], str]]:
        files = training_files(folder, *(["conllu"] if view.syntax else ["tok", "conllu"]))
        for corpus, path in files.items():
            left = MOST_WORDS // len(files)
            for words in read_documents(read_lines(path)):
                tags = [word.tag(self.task) for word in words]
                # A corpus is tagged for one of the two tasks only.
                if left > 0 and "B" in tags:
                    self.languages.add(corpus.partition(".")[0])
                    yield from zip(self._features(corpus, words, view), tags)
                    left -= len(words)

    def answer(self, corpus: str, source: Path) -> list[str]:
        lines = read_lines(source)
        for words in read_documents(lines):
            for word, tag in zip(words, self._tags(corpus, words, source.suffix == ".conllu")):
                start = lines[word.line].rpartition("\t")[0]
                lines[word.line] = f"{start}\t{_WRITTEN[self.task][tag]}"
        return [*lines, ""]

    def _tags(self, corpus: str, words: list[Word], treebanked: bool) -> list[str]:
        forms = corpus.partition(".")[0] in self.languages
        # Syntax carries over to a new language only if its tags are the universal ones.
        syntax = treebanked and (forms or any(word.pos == "VERB" for word in words))
        view = View(syntax and self.learners[View(True, forms)].is_trained, forms)
        if not self.learners[view].is_trained:
            guesses = (guess(self.task, corpus, words, i, treebanked) for i in range(len(words)))
            return ["B" if guessed else "O" for guessed in guesses]
        tags = ["O"]
        for chances in self.learners[view].probabilities(self._features(corpus, words, view)):
            chances["O"] = chances.get("O", 0) * O_WEIGHT
            if tags[-1] == "O":
                chances.pop("I", None)
            tags.append(max(chances, key=chances.__getitem__))
        if treebanked and not view.syntax and self.task == "disrpt-seg":
            return ["B" if word.number == 1 else tag for word, tag in zip(words, tags[1:])]
        return tags[1:]

    def _features(self, corpus: str, words: list[Word], view: View) -> Iterator[list[str]]:
        subtrees = _subtrees_by_start(words) if view.syntax else {}
        for index, word in enumerate(words):
            near = [_at(words, index + step).form for step in range(-2, 3)]
            before = shape(near[1])
            features = [
                f"guess {guess(self.task, corpus, words, index, view.syntax)}",
                f"meaning {meaning(corpus, word.form)}",
                f"shape {shape(word.form)}",
                f"shape before {before}",
                f"shapes {before} {shape(word.form)}",
            ]
            if view.syntax:
                features += _syntax(words, index, subtrees.get(index, []), before)
            if not view.forms:
                yield features
                continue
            features.append(f"capitals {before} {near[1].istitle()} {word.form.istitle()}")
            near = [form.lower() for form in near]
            features += [
                *(f"form {place} {form}" for place, form in enumerate(near)),
                f"forms before {near[1]} {near[2]}",
                f"forms after {near[2]} {near[3]}",
                f"form after shape {before} {near[2]}",
                f"ending {near[2][-3:]}",
                f"next ending {near[3][-2:]}",
            ]
            if view.syntax:
                head = _at(words, word.head)
                features.append(f"form and head {near[2]} {head.role} {head.pos}")
            yield shared_and_own(features, corpus)


def _at(words: list[Word], index: int) -> Word:
    return words[index] if 0 <= index < len(words) else _NO_WORD


def _subtrees_by_start(words: list[Word]) -> dict[int, list[Word]]:
    """For a word's index, the heads of the subtrees that start there, punctuation aside."""
    seen: set[int] = set()
    heads: dict[int, list[Word]] = {}
    for start, word in enumerate(words):
        index = start
        while word.role != "punct" and 0 <= index < len(words) and index not in seen:
            seen.add(index)
            heads.setdefault(start, []).append(words[index])
            index = words[index].head
    return heads


def _syntax(words: list[Word], index: int, subtrees: list[Word], mark: str) -> list[str]:
    word, before, after = words[index], _at(words, index - 1), _at(words, index + 1)
    head = _at(words, word.head)
    features = [
        f"opens sentence {word.number == 1}",
        f"pos {word.pos} {word.role}",
        f"pos before {before.pos} {word.pos}",
        f"pos after {word.pos} {after.pos}",
        f"role before {before.role} {_at(words, before.head).role} {before.head < index}",
        f"head {word.role} {head.role} {head.pos}",
    ]
    for top in subtrees:
        finite = "VerbForm=Fin" in top.morphology
        features += [
            f"opens {top.role} {top.pos}",
            f"opens after {top.role} {mark}",
            f"opens under {top.role} {finite} {_at(words, top.head).pos} {top.head < index}",
        ]
    return features
