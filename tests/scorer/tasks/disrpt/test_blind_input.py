from random import Random

import pytest

from blindscore import InputError, InputWarning, score
from support.disrpt import (
    CONN,
    HEADER,
    REL,
    SEG,
    SEG_TAGS,
    given,
    imported,
    rels,
    scored,
    tally,
    tok,
    word,
    written,
)

CORPUS = "eng.rst.made"
INPUTS = [(SEG, False), (SEG, True), (CONN, False), (CONN, True), (REL, False)]
TAGS = {
    SEG: ["Seg=B-seg", "Seg=O", "BeginSeg=Yes", "_"],
    CONN: ["Conn=B-conn", "Conn=I-conn", "Conn=O", "Seg=B-Conn", "_"],
}
GOLD_LAYERS = ["Discourse", "PDTB", "Cxn", "CxnElt", "Entity", "XML", "MSeg"]
COMMENTS = ["newpar", "s_type", "meta::title", "sent_id", "text", "addressee", "transition"]


def write_release(folder, task, text, syntax, leaks, kinds=("tok", "conllu", "rels")):
    """Three seeds: for the words and units, for what treebanked input adds, and for all else."""
    leak, documents = Random(leaks), []
    tags = TAGS.get(task, TAGS[SEG])

    def misc(*kept):
        layers = [f"{key}={leak.random()}" for key in leak.sample(GOLD_LAYERS, 2)]
        items = [*kept, *layers, leak.choice(tags)]
        return "|".join(leak.sample(items, len(items)))

    def comments():
        return [f"# {key} = {leak.random()}" for key in leak.sample(COMMENTS, 3)]

    for number in range(5):
        own, tree = Random(f"{text} {number}"), Random(f"{syntax} {number}")
        name = f"genre{leak.random()}"
        plain = [f"# newdoc id = {name}", *comments()]
        conllu, index = [f"# newdoc_id = {name}"], 0
        for position in range(1, 31):
            if position == 1 or (position % 5 == 1 and tree.random() < 0.5):
                index = 0
                conllu += [""] * (position > 1) + comments() + [f"# speaker = {tree.random()}"]
                plain += [""] * (leak.random() < 0.5)
            index += 1
            form = f"w{own.randrange(1000)}"
            if position % 5 == 2:
                plain.append(word(f"{position}-{position + 1}", "range", misc()))
                conllu.append(word(f"{index}-{index + 1}", "range", misc()))
            plain.append(word(position, form, misc()))
            columns = [str(tree.randrange(9)) for _ in range(7)]
            spacing = ["SpaceAfter=No"] * (tree.random() < 0.3)
            conllu.append("\t".join((str(index), form, *columns, misc(*spacing))))
            if tree.random() < 0.1:
                conllu.append(
                    word(f"{index}.1", "empty", misc("SpaceAfter=No" * leak.randrange(2)))
                )
        rows = []
        for _ in range(12):
            units = (str(own.randrange(1, 4)), f"{own.randrange(9, 11)}-12,14")
            texts = (*units, *units, "1-30", "1-30", "a", "b", own.choice(["1>2", "1<2"]))
            answers = (
                leak.choice(["explicit", "implicit"]),
                str(leak.random()),
                str(leak.random()),
            )
            rows.append("\t".join((name, *units, *texts, *answers)))
        documents.append((plain, conllu, rows))
    leak.shuffle(documents)
    rows = [row for document in documents for row in document[2]]
    files = {
        "tok": [line for document in documents for line in (*document[0], "")],
        "conllu": [line for document in documents for line in (*document[1], "")],
        "rels": [HEADER, *leak.sample(rows, len(rows))],
    }
    for kind in kinds:
        written(folder / f"{CORPUS}_dev.{kind}", "\n".join(files[kind]))
    return folder


def input_of(folder, task, *seeds, kinds=("tok", "conllu", "rels"), **options):
    imported(task, write_release(folder / "release", task, *seeds, kinds), folder / "gold")
    return given(task, folder / "gold", folder / "input", **options)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "treebanked"), INPUTS)
def test_an_input_is_the_same_whatever_the_answers_and_leaks(task, treebanked, tmp_path):
    sees_syntax = treebanked or task == REL
    for seed in range(6):
        seeds = {
            "first": (seed, seed, seed),
            "other leaks": (seed, seed if sees_syntax else seed + 50, seed + 50),
            "other text": (seed + 50, seed, seed),
            "other syntax": (seed, seed + 50, seed),
        }
        inputs = {
            name: input_of(tmp_path / f"{seed} {name}", task, *three, treebanked=treebanked)
            for name, three in seeds.items()
        }
        assert inputs["first"] == inputs["other leaks"]
        assert inputs["first"] != inputs["other text"]
        assert (inputs["first"] != inputs["other syntax"]) == sees_syntax


@pytest.mark.parametrize("option", ["rel_type", "document_names"])
def test_a_switch_shows_what_is_otherwise_kept_back(option, tmp_path):
    a, b = (input_of(tmp_path / str(n), REL, 0, 0, n, **{option: True}) for n in (1, 2))
    assert a != b
    text = a[f"{CORPUS}/{CORPUS}_test.rels"]
    assert ("implicit" in text, "genre" in text) == (option == "rel_type", option != "rel_type")
    assert all(line.endswith("\t_\t_") for line in text.splitlines()[1:])


def test_plain_input_from_a_conllu_file_does_not_show_its_sentences(tmp_path):
    from_conllu = input_of(tmp_path / "a", SEG, 0, 1, 2, kinds=["conllu"])
    assert from_conllu == input_of(tmp_path / "b", SEG, 0, 3, 4, kinds=["tok"])
    with pytest.raises(InputError, match=r"treebanked input needs eng\.rst\.made_dev\.conllu"):
        given(SEG, tmp_path / "b/gold", tmp_path / "c", treebanked=True)


def test_treebanked_input_has_fresh_comments_and_takes_short_and_fused_lines(tmp_path):
    lines = [
        *("# newdoc_id = news", "# meta::title = T", "# speaker = Ann", "# text = <b>old</b>"),
        word("1-2", "I'm", "Seg=B-seg"),
        "1\tI\tI\tPRON\tPRP\t_\t3\tnsubj\t_\tEntity=(1)|Seg=B-seg",
        "2'm\tbe\tAUX\tVBP\t_\t3\tcop\t_\tSeg=O",
        word("2.1", "gone", "Seg=B-seg|SpaceAfter=No"),
        "3\there\there\tADV\tRB\t_\t0\troot\tSpaceAfter=No|Seg=B-seg",
        "4\t.\t.\tPUNCT\t.\t_\t3\tpunct\tSeg=B-seg\t_",
    ]
    imported(SEG, written(tmp_path / "a.b.c_dev.conllu", "\r\n".join(lines)), tmp_path / "gold")
    files, _ = given(SEG, tmp_path / "gold", tmp_path / "input", treebanked=True)
    assert files["a.b.c/a.b.c_test.conllu"].split("\n") == [
        *("# newdoc id = doc0001", "# sent_id = doc0001-1", "# speaker = Ann"),
        "# text = I'm here.",
        word("1-2", "I'm", "_"),
        "1\tI\tI\tPRON\tPRP\t_\t3\tnsubj\t_\t_",
        "2\t'm\tbe\tAUX\tVBP\t_\t3\tcop\t_\t_",
        word("2.1", "gone", "_"),
        "3\there\there\tADV\tRB\t_\t0\troot\t_\tSpaceAfter=No",
        "4\t.\t.\tPUNCT\t.\t_\t3\tpunct\t_\t_",
        *("", ""),
    ]


def test_the_order_of_twins_comes_from_the_secret_and_not_from_their_labels(tmp_path):
    keys = {}
    for labels in (("causal", "temporal"), ("temporal", "causal")):
        folder = tmp_path / labels[0]
        source = written(folder / "a.b.c_test.rels", rels(*(("d", "1", "2", x) for x in labels)))
        imported(REL, source, folder / "gold")
        keys[labels[0]] = [
            given(REL, folder / "gold", folder / str(n), secret=bytes([n]))[1]["row 0"]
            for n in range(40)
        ]
    assert keys["causal"] == keys["temporal"]
    assert 10 < keys["causal"].count("0") < 30


@pytest.mark.parametrize("hidden", [True, False])
@pytest.mark.parametrize("whole_rows", [True, False])
def test_right_labels_for_the_rows_as_shown_score_1(hidden, whole_rows, tmp_path):
    gold = [(doc, str(n), "30", f"{doc}-{n}") for n in range(12, 0, -1) for doc in "abc"]
    source = written(tmp_path / "a.b.c_test.rels", rels(*gold))
    imported(REL, source, tmp_path / "gold")
    files, key = given(REL, tmp_path / "gold", tmp_path / "in", hidden, document_names=True)
    rows = [line.split("\t") for line in files["a.b.c/a.b.c_test.rels"].splitlines()[1:]]
    assert [row[1] for row in rows[:12]] == [str(n) for n in range(1, 13)]
    lines = ["\t".join([*row[:-1] * whole_rows, f"{row[0]}-{row[1]}"]) for row in rows]
    output = written(tmp_path / "output.rels", "\n".join([HEADER, *lines]))
    with pytest.warns(InputWarning) as caught:
        keyless = score(source, output, task=REL).value
    assert scored(REL, tmp_path / "gold", key, output).value == 1
    assert (keyless == 1) == whole_rows
    assert any("names no units" in str(warning.message) for warning in caught) != whole_rows


@pytest.mark.parametrize("markers", [True, False])
def test_each_input_is_scored_against_its_own_file_where_the_two_differ(markers, tmp_path):
    documents = {f"d{letter}": "BO" + "O" * n for n, letter in enumerate("abcdefghijkl")}
    written(tmp_path / "a.b.c_test.tok", tok(SEG_TAGS, **documents))
    written(tmp_path / "a.b.c_test.conllu", tok(SEG_TAGS, **{**documents, "da": "BOB"}))
    assert imported(SEG, tmp_path / "a.b.c_test.tok", tmp_path / "gold")[1] == {"files differ"}
    for treebanked in (False, True):
        files, key = given(
            SEG, tmp_path / "gold", tmp_path / str(treebanked), treebanked=treebanked
        )
        [text] = files.values()
        lines = [line for line in text.split("\n") if markers or not line.startswith("#")]
        answers = [line[:-1] + "Seg=B-seg" if line.startswith("1\t") else line for line in lines]
        output = written(tmp_path / "output.tok", "\n".join(answers))
        assert tally(scored(SEG, tmp_path / "gold", key, output)) == [12, 12, 12 + treebanked]


def test_an_error_in_a_hidden_set_names_the_document_as_it_was_shown(tmp_path):
    source = written(tmp_path / "a.b.c_test.tok", tok(SEG_TAGS, x="BO").replace("= x", "= secret"))
    imported(SEG, source, tmp_path / "gold")
    _, key = given(SEG, tmp_path / "gold", tmp_path / "input")
    with pytest.raises(InputError, match="in 'doc0001', word 2 is missing") as refusal:
        scored(SEG, tmp_path / "gold", key, written(tmp_path / "o.tok", word(1, "x1", "_")))
    assert "secret" not in str(refusal.value)
