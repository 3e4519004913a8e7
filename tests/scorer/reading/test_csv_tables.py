import gzip

import pytest

from blindscore import InputError, Reading, ReadLimits
from blindscore.reading.csv_tables import read_table

COLUMNS = {"name": ("team", "team name"), "contact": ("email",)}
CLEAN = "name,contact\nÉquipe,a@example.org\nBees,b@example.org\n"
EXPECTED = [
    {"name": "Équipe", "contact": "a@example.org"},
    {"name": "Bees", "contact": "b@example.org"},
]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "teams.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(**options)
        rows = read_table(path, COLUMNS, ["name"], reading)
        reading.check()
        return rows

    return read


SAVED_AS = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and CRLF": CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a stated separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "other headings": CLEAN.replace("name,contact", "Team_Name, E-Mail "),
    "empty rows": "\n,\n" + CLEAN.replace("\n", "\n,\n\n"),
    "a title": 'Teams, as of May\n"Draft\n\n' + CLEAN,
    "a title that is a heading": "Team;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"name", "contact"\n"Équipe", "a@example.org"\n"Bees", "b@example.org"',
    "other columns": ",contact,x,name,\n0,a@example.org,1,Équipe,\n1,b@example.org,,Bees,,\n",
    "joined files": CLEAN.replace("Bees", "\ufeffname,contact\nBees"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_file_reads_like_a_clean_one(read, form):
    assert [row.cells for row in read(SAVED_AS[form])] == EXPECTED


def test_rows_know_the_line_that_they_start_on(read):
    rows = read('Title\nname,contact\n\n"two\nlines",x\nshort\n')
    assert [(row.line, *row.cells.values()) for row in rows] == [
        (4, "two\nlines", "x"),
        (6, "short", ""),
    ]


def test_commas_in_the_cells_do_not_hide_the_separator(read):
    assert read("name;contact\nA, B, C;x,y\n")[0].cells == {"name": "A, B, C", "contact": "x,y"}


def test_one_column_is_enough_even_if_a_row_looks_like_its_heading(read):
    assert [row.cells["name"] for row in read("Team\nAnts\nTeam\n")] == ["Ants", "Team"]


def test_a_column_s_own_name_wins_over_an_alias(read):
    assert read("team,name\nx,y\n")[0].cells == {"name": "y"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Ants,a@example.org\n", "has no header row; it needs the columns name"),
        ("nmae,email\nx,y\n", "line 1: there is no column 'name', only 'nmae', 'email'"),
        ("name,Name\nx,y\n", "two columns are headed 'name'"),
        ("name,contact\nAnts, Inc.,x\n", "line 2: has 3 cells, but the header has 2"),
        ('name,contact\nx,y\n"Ants,x\nBees,y\n', "line 3: the row cannot be read"),
    ],
)
def test_a_file_in_doubt_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_number_of_rows_is_limited(read):
    assert len(read(CLEAN, limits=ReadLimits(records=2))) == 2
    with pytest.raises(InputError, match="more than 1 rows"):
        read(CLEAN, limits=ReadLimits(records=1))
