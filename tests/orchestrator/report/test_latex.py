import pytest

from blindrun.report.contents import Report
from blindrun.report.latex import document, escape, to_latex
from blindscore.table import Column, Table
from support.reports import compile_latex


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("a_b & 100%", r"a\_b \& 100\%"),
        ("Łódź--Zoë", r"Ł{\'{o}}d{\'{z}}-{}-Zo{\"{e}}"),
        ("^^5cbye", r"\textasciicircum{}\textasciicircum{}5cbye"),
        ("[1]", "{[}1{]}"),
        ("北大 NLP", r"\begin{CJK}{UTF8}{gbsn}北大\end{CJK} NLP"),
        ("灣", r"\begin{CJK}{UTF8}{bsmi}灣\end{CJK}"),
        ("🙂", "(U+1F642)"),
    ],
)
def test_text_is_spelled_so_that_it_prints_as_written(text, typed):
    assert escape(text) == typed


@pytest.mark.needs("pdflatex", "pdftotext")
def test_no_character_stops_pdflatex_or_is_silently_dropped(tmp_path):
    codes = [*range(0x20, 0x500), *range(0x1E00, 0x2700), *range(0x3000, 0x3400)]
    codes += [*range(0x4E00, 0xA000, 7), *range(0xF900, 0xFB10), *range(0xFE30, 0xFFF0)]
    lines = [" ".join(map(chr, codes[start : start + 50])) for start in range(0, len(codes), 50)]
    columns = [Column("text", "Text", "prose")]
    table = Table(name="all", title="All", columns=columns, rows=[{"text": x} for x in lines])
    empty = Table(name="none", title="None", columns=columns, rows=[])
    report = Report(name="Every character", leaders=table, sections=[], gaps=[], resources=empty)
    (tmp_path / "all.tex").write_text(to_latex(table), encoding="utf-8")
    (tmp_path / "tables.tex").write_text(document(report), encoding="utf-8")
    assert "一" in compile_latex(tmp_path)
