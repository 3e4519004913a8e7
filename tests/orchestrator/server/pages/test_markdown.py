"""What the site makes of Markdown."""

import re

import pytest

from blindrun.server.pages.markdown import to_html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "a <img src=x onerror=alert(1)> b",
        "[a](javascript:alert(1))",
        "[a]( JaVaScRiPt:alert(1))",
        "[a](&#106;avascript:alert(1))",
        "<javascript:alert(1)>",
        "[a][b]\n\n[b]: vbscript:x",
        "[a](data:text/html,x) ![a](data:image/png;base64,AAAA)",
        "![a](https://example.org/tracker.png) ![b](//example.org/a.png)",
        "parse.py and {{ 7 * 7 }}",
    ],
)
def test_html_scripts_and_other_sites_images_stay_text(text):
    assert set(re.findall(r"<(\w+)", to_html(text))) == {"p"}


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("task.md#the-data", "/site/pages/task#the-data"),
        ("<./02 Call for papers.MD>", "/site/pages/call-for-papers"),
        ("index.md", "/site"),
        ("slides/talk.pdf", "/site/files/slides/talk.pdf"),
        ("java&#9;script:alert(1)", "/site/files/java%09script:alert(1)"),
        ("/site/boards", "/site/boards"),
        ("https://example.org/a.md", "https://example.org/a.md"),
    ],
)
def test_a_relative_link_leads_to_a_page_or_a_file_beside_it(written, address):
    assert to_html(f"[a]({written})") == f'<p><a href="{address}">a</a></p>\n'


def test_headings_stand_below_the_pages_own_and_can_be_linked_to():
    html = to_html('# The "data"\n## More', 3)
    assert html == '<h3 id="the-data">The &quot;data&quot;</h3>\n<h4 id="more">More</h4>\n'


def test_a_table_is_aligned_without_inline_styles():
    html = to_html("| a |\n|--:|\n| 1 |")
    assert '<td class="right">1</td>' in html
    assert "style" not in html


def test_lines_are_kept_only_on_request():
    assert "<br" in to_html("a\nb", breaks=True)
    assert "<br" not in to_html("a\nb")
