"""Small CoNLL records and datasets, and strategies that draw them."""

import json

from hypothesis import strategies as st

CONTRAST, REASON, RESULT = (
    "Comparison.Contrast",
    "Contingency.Cause.Reason",
    "Contingency.Cause.Result",
)
UNSCORABLE = "Comparison.Similarity"
SPANS = ("Arg1", "Arg2", "Connective")
WORDS, SENTENCE = 30, 10


def line(arg1=(0, 1), arg2=(3, 4), connective=(), sense=CONTRAST, **fields):
    """An output line. It is Explicit if it has a connective."""
    spans = zip(SPANS, (arg1, arg2, connective), strict=True)
    return {
        "DocID": "d1",
        "Type": "Explicit" if connective else "Implicit",
        "Sense": [sense],
        **{key: {"TokenList": list(tokens)} for key, tokens in spans},
        **fields,
    }


def as_gold(lines, text="but"):
    """The same relations in the gold's form, numbered from 10."""
    return [
        {"ID": number, **record}
        | {
            key: {
                "CharacterSpanList": [[4 * t, 4 * t + 3] for t in record[key]["TokenList"]],
                "RawText": record.get("text", text) if key == "Connective" else "some words",
                "TokenList": [
                    [4 * t, 4 * t + 3, t, *divmod(t, SENTENCE)] for t in record[key]["TokenList"]
                ],
            }
            for key in SPANS
        }
        for number, record in enumerate(lines, 10)
    ]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_release(folder, gold, docs=("d1", "d2", "d3")):
    """A dataset as released, with the leaks of a release: Linkers and conll_format/."""
    for name in ("raw", "conll_format"):
        (folder / name).mkdir(parents=True)
    parses = {}
    for doc in docs:
        linkers = [[] for _ in range(WORDS)]
        for relation in (r for r in gold if r["DocID"] == doc):
            for token in relation["Arg1"]["TokenList"]:
                linkers[token[2] % WORDS].append(f"arg1_{relation['ID']}")
        words = [
            [
                f"w{t:02}",
                {
                    "CharacterOffsetBegin": 4 * t,
                    "CharacterOffsetEnd": 4 * t + 3,
                    "Linkers": linkers[t],
                    "PartOfSpeech": "NN",
                    "Notes": linkers[t],
                },
            ]
            for t in range(WORDS)
        ]
        sentences = [
            {"parsetree": "(())", "dependencies": [], "words": words[t : t + SENTENCE]}
            for t in range(0, WORDS, SENTENCE)
        ]
        parses[doc] = {"sentences": sentences, "relations": len(gold)}
        if "/" not in doc:
            (folder / "raw" / doc).write_text(" ".join(form for form, _ in words) + "\n")
    (folder / "conll_format/d1.conll").write_text(jsonl(gold))
    (folder / "raw/d1.ann").write_text(jsonl(gold))
    (folder / "parses.json").write_text(json.dumps(parses))
    (folder / "relations.json").write_text(jsonl(gold))
    return folder


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def _lines(senses):
    """Few distinct values, so that lines often compete for the same gold."""
    return st.builds(
        line,
        st.sampled_from([(0, 1, 2), (0, 1, 2), (0, 1), (0, 1, 2, 4), (2, 1, 0), ()]),
        st.sampled_from([(9, 10, 11), (9, 10, 11), (10, 11, 12), (9,)]),
        st.sampled_from([(), (), (6,), (5, 6), (5, 6, 7)]),
        DocID=st.sampled_from(["d1", "d1", "d1", "d2"]),
        Sense=senses,
        text=st.sampled_from(["even if", "If only", "just days before"]),
    )


gold_lines = st.lists(
    _lines(st.lists(st.sampled_from([CONTRAST, REASON, UNSCORABLE]), min_size=1, max_size=2)),
    min_size=1,
    max_size=6,
)
output_lines = st.lists(_lines(st.sampled_from([[CONTRAST], [REASON], [RESULT]])), max_size=7)

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 40)
    | st.sampled_from([2**70, 1.5, 3.0, 1e300, "3", "", " explicit", "NoRel", "EntRel", "\ud800"])
    | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(st.sampled_from(["TokenList", "tokenlist", "RawText", "x"]), inner)
    ),
    max_leaves=6,
)


@st.composite
def damaged(draw, record, values=json_values):
    """A copy with one value, at any depth, replaced or removed."""
    record = holder = json.loads(json.dumps(record))
    while True:
        key = draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (isinstance(holder[key], dict | list) and holder[key] and draw(st.booleans())):
            break
        holder = holder[key]
    if draw(st.integers(0, 3)):
        holder[key] = draw(values)
    else:
        del holder[key]
    return record
