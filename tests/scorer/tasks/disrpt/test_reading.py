import gzip
from random import Random

import pytest

from blindscore import InputError, Reading, compare, score, validate
from blindscore.registry import get_task
from support.disrpt import (
    CONN,
    CONN_TAGS,
    HEADER,
    REL,
    SEG,
    SEG_TAGS,
    imported,
    rels,
    tally,
    tok,
    word,
    written,
)

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")

WORDS = tok(SEG_TAGS, a="BOOBO", b="BOO")
ROWS = [("a", "1", "2", "causal"), ("a", "2", "3", "mode"), ("b", "1", "2", "causal")]


@pytest.fixture
def pair(tmp_path):
    return lambda gold, output: (
        written(tmp_path / "gold", gold),
        written(tmp_path / "out", output),
    )


def kinds(files, task):
    return [problem.kind for problem in validate(files[1], gold=files[0], task=task)]


@pytest.mark.parametrize(
    ("output", "expected", "warnings"),
    [
        (tok(SEG_TAGS, b="BOO", a="BOOBO"), [3, 3, 3], []),
        ("\ufeff" + WORDS.replace("\n", " \t\r\n") + "   \n", [3, 3, 3], []),
        (WORDS.replace("Seg=B-seg", "BeginSeg=Yes").replace("Seg=O", "_"), [3, 3, 3], []),
        (WORDS.replace("Seg=B-seg", "MSeg=O-ver|Seg=B-seg|Seg=B-seg"), [3, 3, 3], []),
        (WORDS.replace("= a", "= 1").replace("= b", "= 2"), [3, 3, 3], []),
        (WORDS.replace("a2", "a \ufeff2").replace("a3", "__"), [3, 3, 3], []),
        (WORDS.replace("# newdoc id = a", "#\xa0newdoc\xa0id\xa0=\xa0a"), [3, 3, 3], []),
        (WORDS.replace("a2", "A2"), [3, 3, 3], ["other form"]),
        (WORDS.replace("B-seg", "B-Seg", 1), [2, 2, 3], ["unknown tag"]),
        (WORDS.replace("Seg=B-seg", "XML=<p>|seg=B-seg|A=b", 1), [2, 2, 3], ["unknown tag"]),
        (
            WORDS.replace("Seg=B-seg", "Conn=B-conn"),
            [0, 0, 3],
            ["unknown tag", "nothing predicted"],
        ),
    ],
)
def test_an_untidy_output_is_read(pair, output, expected, warnings):
    files = pair(WORDS, output)
    assert tally(score(*files, task=SEG)) == expected
    assert kinds(files, SEG) == warnings


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (WORDS.replace(word(2, "a2", "Seg=O") + "\n", ""), "line 3: in 'a', word 2 is 'a3', where"),
        (tok(SEG_TAGS, a="BOOB", b="BOO"), "line 5: in 'a', word 5 is missing"),
        (tok(SEG_TAGS, a="BOOBO", b="BOOO"), "line 12: in 'b', 'b4' comes after the last word"),
        (tok(SEG_TAGS, a="BOOBO"), "the document 'b' is missing"),
        (WORDS + WORDS, "line 13: the document 'a .3.' is not in the input, or comes twice"),
        (tok(SEG_TAGS, b="BOO", a="BOOBO").replace("newdoc", ""), "line 2: in 'a', word 1 is 'b1'"),
        (WORDS.replace("Seg=O", "Seg=B-seg|Seg=O"), "line 3: in 'a', .* two"),
        (WORDS.replace("2\tb2", "Loading\tb2"), "line 10: in 'b', 'Loading.* is neither a word"),
        ("", "holds no words"),
    ],
)
def test_a_refusal_names_the_place_and_a_remedy(pair, output, message):
    with pytest.raises(InputError, match=message) as refusal:
        score(*pair(WORDS, output), task=SEG)
    assert refusal.value.problems[0].remedy


@pytest.mark.parametrize(
    ("gold", "output", "rules", "official"),
    [
        (("OOBO", "BIOO"), ("IOBO", "BIOO"), [2, 2, 2], [1, 2, 2]),
        (("OOOO", "BIOB"), ("OIOO", "BIOB"), [2, 2, 2], [2, 2, 2]),
        (("OOOB", "OOOO"), ("OOOB", "IOOO"), [1, 1, 1], [0, 1, 1]),
        (("IOBO", "OOOO"), ("OOBO", "OOOO"), [1, 1, 1], [0, 1, 1]),
        (("BBIO", "OOOO"), ("BIIO", "OOOO"), [0, 1, 2], [0, 1, 2]),
    ],
)
def test_the_metrics_differ_on_strays_and_at_a_documents_end(pair, gold, output, rules, official):
    files = pair(*(tok(CONN_TAGS, a=a, b=b) for a, b in (gold, output)))
    assert tally(score(*files, task=CONN)) == rules
    assert tally(score(*files, task=CONN, metric="scorer2025")) == official


def test_the_metrics_agree_on_well_formed_tags(pair):
    random = Random(0)

    def tags():
        return "".join(random.choices(["O", "O", "B", "BI", "BII"], k=20))[:20]

    for _ in range(30):
        files = pair(*(tok(CONN_TAGS, a=tags(), b=tags(), c=tags()) for _ in range(2)))
        official = score(*files, task=CONN, metric="scorer2025")
        assert official.counts == score(*files, task=CONN).counts


@pytest.mark.parametrize(
    "output",
    [
        rels(ROWS[2], *ROWS[:2]),
        "\ufeff\n" + rels(*ROWS).replace("causal\n", " Causal \t\r\n\r\n"),
        "label\ncausal\nmode\ncausal",
        f"{HEADER}\ncausal\nmode\ncausal",
    ],
)
def test_untidy_rows_are_read_silently(pair, output):
    files = pair(rels(*ROWS), output)
    assert (score(*files, task=REL).value, kinds(files, REL)) == (1, [])


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (
            rels(ROWS[1], ROWS[0], ROWS[2]),
            "line 2: in 'a', row 1 is '2 3 1>2', where the input has",
        ),
        (rels(ROWS[0], ROWS[2]), r"line 2: in 'a', row 2 is missing.*\(1 row for 2\)"),
        (rels(*ROWS, ROWS[2]), "line 5: in 'b', a row comes after the last one"),
        (rels(*ROWS[:2]), "the rows of the document 'b' are missing"),
        (rels(*ROWS, ("c", "1", "2", "mode")), "line 5: in 'c', the rows are of no document"),
        (rels(*ROWS).partition("\n")[2], "line 1: does not start with the header"),
        (rels(*ROWS).replace("mode\tmode", "mode"), "line 3: the row of 'a' has 14 columns"),
        ("label\ncausal\nmode", "2 rows for 3"),
    ],
)
def test_rows_that_disagree_with_the_gold_are_refused(pair, output, message):
    with pytest.raises(InputError, match=message) as refusal:
        score(*pair(rels(*ROWS), output), task=REL)
    assert refusal.value.problems[0].remedy


def test_scores_go_by_label_type_and_document_and_never_quote_the_output(pair):
    gold = rels(*ROWS, ("b", "2", "3", "contingency.cause", "_", "explicit"))
    output = "label\ncausal\nquery\nsmuggled text\ncontingency.cause"
    counts = score(*pair(gold, output), task=REL).counts
    assert counts.labels["all"] == {
        "causal": (1, 1, 2),
        "contingency.cause": (1, 1, 1),
        "mode": (0, 0, 1),
        "query": (0, 1, 0),
    }
    assert {scope: row["accuracy"].correct for scope, row in counts.totals.items()} == {
        "all": 2,
        "explicit": 1,
        "implicit": 1,
    }
    assert counts.units == {"a": (1, 2, 2), "b": (1, 2, 2)}


def test_an_empty_label_is_wrong_and_not_read_from_the_column_before(pair):
    files = pair(rels(*ROWS), rels(*ROWS).replace("mode\tmode", "mode\t"))
    assert (tally(score(*files, task=REL)), kinds(files, REL)) == ([2, 3, 3], ["no label"])


@pytest.mark.parametrize(
    ("task", "gold", "message"),
    [
        (CONN, WORDS, "It is gold for disrpt-seg"),
        (SEG, tok({"O": "_"}, a="OO"), "Give the tagged file"),
        (REL, rels(("a", "1", "2", "_")), "line 2: in 'a', a row has no label"),
    ],
)
def test_gold_without_the_tasks_answers_is_refused(pair, task, gold, message):
    with pytest.raises(InputError, match=message):
        score(*pair(gold, gold), task=task)


def test_records_stand_for_files(pair):
    gold, _ = pair(rels(*ROWS), "")
    outputs = {name: [{"label": name}] * 3 for name in ("causal", "mode")}
    assert [one.score for one in compare(gold, outputs, task=REL, shuffles=9).systems] == [
        2 / 3,
        1 / 3,
    ]
    words = [{"doc": "a", "form": "w", "tag": tag} for tag in ("Seg=B-seg", "_", "Seg=B-seg")]
    assert tally(score(words, [words[0], words[1], words[1]], task=SEG)) == [1, 1, 2]
    with pytest.raises(InputError, match="record 1 has no 'tag'"):
        score(words, [{"form": "w"}], task=SEG)


def test_an_import_finds_the_siblings_of_a_file_and_stores_them_flat(tmp_path):
    source = written(tmp_path / "in/tha.pdtb.x_dev.tok", tok(CONN_TAGS, a="BOIO", b="OB"))
    (tmp_path / "in/tha.pdtb.x_dev.rels.gz").write_bytes(gzip.compress(rels(*ROWS).encode()))
    written(tmp_path / "in/tha.pdtb.x_test.tok", "another split")
    summary, warnings = imported(CONN, source, tmp_path / "gold")
    assert (summary.corpus, summary.groups) == (
        "tha.pdtb.x",
        {"language": "tha", "framework": "pdtb"},
    )
    assert summary.contents == "2 documents, 6 words, 2 connectives, 3 relations"
    assert warnings == {"stray I"}
    assert (tmp_path / "gold/tha.pdtb.x_dev.rels").read_text() == rels(*ROWS)
    with pytest.raises(InputError, match=r"several datasets \(tha.pdtb.x_dev, tha.pdtb.x_test\)"):
        imported(CONN, tmp_path / "in", tmp_path / "other")
    with pytest.raises(InputError, match="the name must give the corpus and split"):
        imported(SEG, written(tmp_path / "gold.tok", WORDS), tmp_path / "other")


def test_underscored_text_is_warned_of_and_overlaps_by_its_names(tmp_path):
    def gold(corpus, tags, text):
        lines = ["# newdoc id = wsj_0602", *(word(1, form, tags["B"]) for form in text.split())]
        return written(tmp_path / f"{corpus}_test.tok", "\n".join(lines))

    hidden = gold("eng.rst.rstdt", SEG_TAGS, "___ ____ .")
    assert imported(SEG, hidden, tmp_path / "gold")[1] == {"underscored"}
    seg, conn = get_task(SEG), get_task(CONN)
    sister = conn.load_gold(gold("eng.pdtb.pdtb", CONN_TAGS, "It rose ."), None, Reading())
    stranger = seg.load_gold(gold("eng.rst.other", SEG_TAGS, "They fell ."), None, Reading())
    assert seg.overlap(seg.load_gold(hidden, None, Reading()), sister).startswith(
        "share 1 document"
    )
    assert seg.overlap(stranger, sister) is None


def table(header, *cells):
    """ROWS with these further columns."""
    rows = ((*row[:3], *more) for row, more in zip(ROWS, zip(*cells, strict=True), strict=True))
    return "\n".join(map("\t".join, (("doc", "unit1_toks", "unit2_toks", *header.split()), *rows)))


RIGHT, SAID = [row[3] for row in ROWS], ["causal"] * 3


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("bert label", (SAID, RIGHT), "looks copied.*'bert'"),
        ("bert label", ("001", RIGHT), "looks copied.*'bert'"),
        ("label gold", (SAID, RIGHT), "looks copied.*'label'"),
        ("orig_label", (RIGHT,), "the last column is 'orig_label', not the label"),
        ("label p", (SAID, ["0.9"] * 3), "the last column is 'p', not the label"),
    ],
)
def test_another_column_is_never_scored_as_the_systems_labels(pair, header, cells, message):
    with pytest.raises(InputError, match=message):
        score(*pair(rels(*ROWS), table(header, *cells)), task=REL)


@pytest.mark.parametrize(
    ("header", "cells", "right", "warnings"),
    [
        ("label bert", (RIGHT, SAID), 2, ["label not last"]),
        ("gold label", (RIGHT, SAID), 2, []),
        ("bert", (SAID,), 2, []),
        ("label bert", ("___", SAID), 2, []),
        ("row gold label", ("012", RIGHT, RIGHT), 3, []),
    ],
)
def test_the_systems_labels_are_scored_beside_other_columns(pair, header, cells, right, warnings):
    files = pair(rels(*ROWS), table(header, *cells))
    assert (tally(score(*files, task=REL))[0], kinds(files, REL)) == (right, warnings)


def test_rows_that_only_dir_tells_apart_keep_the_golds_order(pair):
    gold = rels(("a", "1", "2", "causal", "1>2"), ("a", "1", "2", "mode", "1<2"))
    files = pair(gold, "doc\tunit1_toks\tunit2_toks\tlabel\na\t1\t2\tcausal\na\t1\t2\tmode")
    assert (score(*files, task=REL).value, kinds(files, REL)) == (1, ["order unchecked"])


@pytest.mark.parametrize(
    "output",
    [WORDS.replace("B-seg\n", "B-seg\tSeg=B-seg\n", 1), WORDS.replace("_\tSeg", "Seg=O\tSeg")],
    ids=["a further column, mostly empty", "a column before the gold's"],
)
def test_tags_in_two_columns_are_refused(pair, output):
    with pytest.raises(InputError, match=r"line 2: 'Seg=.*' stands before the last column"):
        score(*pair(WORDS, output), task=SEG)


def test_a_tag_under_another_key_gets_a_warning(pair):
    files = pair(WORDS, WORDS.replace("Seg=O", "Seg=O|Pred=B-seg"))
    assert kinds(files, SEG) == ["unknown tag"]


def test_gold_records_with_a_prediction_added_are_refused(pair):
    gold, _ = pair(rels(*ROWS), "")
    with pytest.raises(InputError, match=r"looks copied.*'prediction'"):
        score(gold, [{"label": label, "prediction": "mode"} for label in RIGHT], task=REL)
    words = [{"form": "w", "tag": "Seg=B-seg"}]
    with pytest.raises(InputError, match="'Seg=O' stands before the last column"):
        score(words, [words[0] | {"prediction": "Seg=O"}], task=SEG)
    with pytest.raises(InputError, match="give a file, or a list"):
        score(words, None, task=SEG)
