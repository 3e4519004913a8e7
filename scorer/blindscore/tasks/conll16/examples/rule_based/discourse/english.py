"""English relations: explicit ones from the tree, implicit ones between the other sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .connectives import ADVERBIALS, COORDINATORS, SENSES, SUBORDINATORS
from .documents import Document, Link, Node, Sentence

CLAUSES = {"S", "SINV", "SQ"}
CONJUNCTS = CLAUSES | {"VP", "SBAR"}
LONGEST_CONNECTIVE = max(len(connective.split()) for connective in SENSES["en"])

if TYPE_CHECKING:
    Arguments = tuple[Iterable[int], Iterable[int]]


def find_links(document: Document) -> Iterator[Link]:
    previous = range(0)
    for sentence in document.sentences:
        if not document.has_verb(sentence.tokens):
            previous = range(0)  # A heading or a caption.
            continue
        links = list(explicit_links(document, sentence, previous))
        yield from links
        if previous and not any(link.arg1[0] in previous for link in links):
            yield Link(document.argument(previous), document.argument(sentence.tokens), [])
        previous = sentence.tokens


def explicit_links(document: Document, sentence: Sentence, previous: range) -> Iterator[Link]:
    if sentence.tree is None:
        return
    leaves = {node.tokens.start: node for node in sentence.tree.walk() if not node.children}
    for tokens, text in candidates(document, sentence.tokens):
        leaf = leaves.get(tokens[-1])
        if leaf is None:
            continue
        if text in SUBORDINATORS:
            arguments = subordinated(leaf, document)
        elif text in COORDINATORS:
            arguments = coordinated(leaf, sentence, previous)
        else:
            arguments = adverbial(leaf, tokens, sentence, previous)
        if arguments:
            arg1, arg2 = (document.argument(set(span) - set(tokens)) for span in arguments)
            if arg1 and arg2:
                yield Link(arg1, arg2, list(tokens))


def candidates(document: Document, sentence: range) -> Iterator[tuple[range, str]]:
    """The longest listed connective at each place. The tree decides whether it is used as one."""
    start = sentence.start
    while start < sentence.stop:
        for stop in range(min(start + LONGEST_CONNECTIVE, sentence.stop), start, -1):
            text = " ".join(document.words[start:stop])
            if text in SUBORDINATORS or text in COORDINATORS or text in ADVERBIALS:
                yield range(start, stop), text
                break
        start = stop


def subordinated(leaf: Node, document: Document) -> Arguments | None:
    """Arg2 is the clause that the connective opens; Arg1 is the rest of the clause around it."""
    phrase = leaf.parent
    if phrase and phrase.label == "WHADVP":
        phrase = phrase.parent
    if not phrase or phrase.label not in ("SBAR", "PP"):
        return None
    if not any(child.label in CLAUSES for child in phrase.children):
        return None
    if phrase.parent and phrase.parent.label == "NP":
        return None  # A relative clause: "the day when ...".
    outer = next((node for node in phrase.ancestors() if node.label in CLAUSES), None)
    if outer is None:
        return None
    rest = set(outer.tokens) - set(phrase.tokens)
    if phrase.tokens.stop in rest and document.tags[phrase.tokens.stop] == ",":
        rest.discard(phrase.tokens.stop)
    if document.tags[outer.tokens.start] == "CC":
        rest.discard(outer.tokens.start)
    return rest, range(leaf.tokens.stop, phrase.tokens.stop)


def coordinated(leaf: Node, sentence: Sentence, previous: range) -> Arguments | None:
    """The conjuncts on either side or, for a sentence's first word, the sentence before."""
    if leaf.tokens.start == sentence.tokens.start:
        return previous, sentence.tokens
    if leaf.parent and leaf.parent.label == "ADVP" and len(leaf.parent.children) == 1:
        leaf = leaf.parent
    if not leaf.parent or leaf.parent.label not in CONJUNCTS:
        return None
    conjuncts = [child for child in leaf.parent.children if child.label in CONJUNCTS]
    before = [node for node in conjuncts if node.tokens.start < leaf.tokens.start]
    after = [node for node in conjuncts if node.tokens.start > leaf.tokens.start]
    if not before or not after:
        return None
    start = before[-1].tokens.start
    if before == leaf.parent.children[:1] and before[0].label == "VP":
        # The first of two verb phrases takes their subject with it.
        clause = next((node for node in leaf.ancestors() if node.label in CLAUSES), before[0])
        start = clause.tokens.start
    return range(start, before[-1].tokens.stop), range(leaf.tokens.stop, after[0].tokens.stop)


def adverbial(leaf: Node, tokens: range, sentence: Sentence, previous: range) -> Arguments | None:
    """Arg2 is the clause that the adverbial is in; Arg1 is the conjunct or sentence before."""
    phrase = next((node for node in leaf.ancestors() if node.tokens.start <= tokens.start), leaf)
    if phrase.label not in CONJUNCTS and phrase.tokens != tokens:
        return None  # Part of a longer phrase: "later that day", "as a result of".
    for node in leaf.ancestors():
        if node.label in CONJUNCTS and node.parent:
            earlier = node.parent.children[: node.parent.children.index(node)]
            conjuncts = [sibling for sibling in earlier if sibling.label == node.label]
            if conjuncts:
                return conjuncts[-1].tokens, node.tokens
    return previous, sentence.tokens
