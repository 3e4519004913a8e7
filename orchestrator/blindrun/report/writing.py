"""Writing the report: one HTML page, with its plots and tables as files beside it."""

from pathlib import Path

import jinja2
from msgspec import Struct

from blindrun.competition.access import ANY_TEAM, Actor
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.significance import EVERY_PAIR_UP_TO
from blindrun.competition.rankings.standings import Standing, standings
from blindrun.report import formats, latex
from blindrun.report.contents import Report, gather
from blindrun.report.folder import check_folder, write_folder
from blindrun.report.fonts import fonts_for
from blindrun.report.layout import PLAIN, Layout
from blindrun.report.plots import Plot, draw_plots, plotted_text
from blindrun.report.rankings import describe, describe_gold
from blindscore.comparison import ALPHA, SEED
from blindscore.table import one_line
from blindscore.version import __version__

FORMATS = {
    "csv": formats.to_csv,
    "json": formats.to_json,
    "md": formats.to_markdown,
    "tex": latex.to_latex,
}


class Reported(Struct, frozen=True, kw_only=True):
    index: Path
    files: int
    warnings: list[str]


def write_report(
    comp: Competition,
    actor: Actor,
    folder: Path,
    boards: tuple[str, ...] = (),
    layout: Layout = PLAIN,
) -> Reported:
    check_folder(folder)
    return write_gathered(comp, gather(comp, actor, boards, layout), folder, layout.cutoff)


def write_gathered(
    comp: Competition, report: Report, folder: Path, cutoff: float | None = None
) -> Reported:
    with fonts_for("".join(map(plotted_text, report.sections))) as (fonts, undrawn):
        files = _files(report, fonts)
    write_folder(folder, files)
    rankings = [section.standing for section in report.sections]
    concerns = {
        "no system has a score on": [one.board for one in rankings if not one.rows],
        "the report shows scores that teams have not been shown (see `release`):": [
            one.board for one in rankings if _has_unreleased_scores(comp, one)
        ],
        "these columns make compact.tex too wide for one column, so use a table*, on": [
            one.standing.board for one in report.sections if not latex.fits_one_column(one.compact)
        ],
        "there is no partial match on": [
            one.standing.board
            for one in report.sections
            if cutoff and one.standing.rows and "partial" not in one.choices.choices
        ],
    }
    warnings = [f"{concern} {', '.join(names)}" for concern, names in concerns.items() if names]
    warnings += _font_warnings(undrawn, latex.unset_characters(report))
    return Reported(index=folder / "index.html", files=len(files), warnings=warnings)


def _has_unreleased_scores(comp: Competition, standing: Standing) -> bool:
    [shown] = standings(comp, ANY_TEAM, (standing.board,), statistics=False)
    return not _scores(standing) <= _scores(shown)


def _scores(standing: Standing) -> set[tuple[str, str | None, float]]:
    return {
        (row.label, name, score)
        for row in standing.rows
        for name, score in ((None, row.score), *row.other_datasets.items())
    }


def _files(report: Report, fonts: list[str]) -> dict[str, bytes]:
    """By their path inside the site."""
    plots = {section.folder: draw_plots(section, fonts) for section in report.sections}
    files = {
        f"{folder}{plot.name}.{suffix}": content
        for folder, drawn in plots.items()
        for plot in drawn
        for suffix, content in plot.files.items()
    }
    for stem, table in report.tables_by_stem().items():
        files |= {f"{stem}.{suffix}": write(table).encode() for suffix, write in FORMATS.items()}
    for section in (one for one in report.sections if one.compact.rows):
        files[f"{section.folder}compact.tex"] = latex.to_latex(section.compact).encode()
    files["tables.tex"] = latex.document(report).encode()
    files["index.html"] = _page(report, plots).encode()
    return files


def _page(report: Report, plots: dict[str, list[Plot]]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("blindrun.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"one_line": one_line, "describe": describe, "gold": describe_gold}
    return environment.get_template("index.html").render(
        report=report,
        plots=plots,
        level=float(ALPHA),
        every_pair_up_to=EVERY_PAIR_UP_TO,
        seed=SEED,
        version=__version__,
    )


def _font_warnings(undrawn: set[str], unset: set[str]) -> list[str]:
    warnings = []
    if undrawn:
        warnings.append(
            f"no installed font has {_some(undrawn)}, so the PDF plots show boxes in their place. "
            "Install one (for Chinese, Noto Sans CJK: fonts-noto-cjk on Debian and Ubuntu) and "
            "write the report again"
        )
    if unset:
        warnings.append(
            f"pdflatex cannot set {_some(unset)}, so the LaTeX tables give each one's Unicode "
            "number in its place"
        )
    return warnings


def _some(characters: set[str]) -> str:
    first = " ".join(sorted(characters)[:8])
    return first + (f" and {len(characters) - 8} more" if len(characters) > 8 else "")
