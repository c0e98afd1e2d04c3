"""The small model's summary, report and card."""

from functools import partial
from pathlib import Path
from typing import Any

from tabxai.core.wording import counted, joined
from tabxai.plotting.style import BLUE, GREY, ORANGE, VERMILION
from tabxai.report.brief.first_screen import first_screen
from tabxai.report.checks import check_blocks, data_notes
from tabxai.report.document import Block, Bullets, Document, Figure, Panel, Paragraph, Section
from tabxai.report.references import OFEE, Bibliography
from tabxai.report.risk_words import NOT_VALIDATED
from tabxai.report.sections import sites
from tabxai.report.sections.overview import answers
from tabxai.report.sections.performance import optimism_table
from tabxai.report.simple.nomogram import nomogram_figures
from tabxai.report.simple.tables import (
    differences_table,
    equation_table,
    performance_table,
    points_blocks,
    ratio_column,
)
from tabxai.report.view import View
from tabxai.results.answer.grades import with_interval
from tabxai.results.answer.grave import cautions_for_use
from tabxai.results.answer.small_model import (
    NOTHING,
    TITLES,
    auroc_of,
    cautions,
    findings,
    has_signal,
    why_not_points,
)
from tabxai.results.records import CheckRow, OptimismRow
from tabxai.results.run import Facts, Run, Tables
from tabxai.study.simplifying import COX, SIMPLE


def simple_summary(run: Run, folder: Path, *, details: bool) -> list[Block]:
    facts, tables, shown = run.facts, run.tables, list[Block]()
    if details and has_signal(facts, tables):
        shown += [equation_table(facts, tables), *points_blocks(facts, tables, in_one=True)]
    if details:
        shown += [performance_table(facts, tables), *check_blocks(run)]
    return [*shown, *_optimism(run), *first_screen(_views(run), folder)]


def simple_document(run: Run) -> Document:
    facts, tables = run.facts, run.tables
    caption = (
        "Held-out AUROC by the number of features, with its 95% band, beside the models of all features."
    )
    curve = Figure("curve", caption, [Panel(partial(_draw_curve, facts, tables), 3.6, 5.2)])
    sections = [
        Section("Summary", [*_findings(run), curve]),
        Section(
            "The model",
            [equation_table(facts, tables), *nomogram_figures(facts, tables), *points_blocks(facts, tables)],
        ),
        Section(
            "Held-out performance",
            [performance_table(facts, tables), differences_table(tables), *_optimism(run)],
        ),
        *(
            Section("At other sites", blocks)
            for view in _views(run)
            if (blocks := sites.of_model(view, SIMPLE))
        ),
        Section("Methods", _methods(run)),
    ]
    return Document(
        f"A small model of {facts['outcome']}", _subtitle(facts), sections, NOT_VALIDATED, is_caution=True
    )


def card(run: Run) -> Document:
    facts, tables = run.facts, run.tables
    figures = (f"{with_interval(auroc_of(tables, name))} for the {name}" for name in ("equation", "points"))
    auroc = Paragraph(f"Held-out AUROC, with 95% intervals: {joined(figures)}.")
    blocks: list[Block] = [auroc] if has_signal(facts, tables) else [Paragraph(NOTHING, "warning")]
    blocks += [Paragraph(caution, "warning") for caution in cautions_for_use(run.rows(CheckRow), SIMPLE)]
    blocks += [Paragraph(facts["at_landmarks"])] if "at_landmarks" in facts else []
    equation: list[Block] = [equation_table(facts, tables), *nomogram_figures(facts, tables)]
    points = points_blocks(facts, tables)
    if has_signal(facts, tables) and (why := why_not_points(tables)):
        blocks += [Paragraph(why, "warning"), *equation, *points]
    else:
        blocks += [*points, *equation]
    return Document(
        f"Risk of {facts['outcome']}",
        _subtitle(facts),
        [Section("Card", blocks)],
        NOT_VALIDATED,
        is_caution=True,
        is_card=True,
    )


def _subtitle(facts: Facts) -> str:
    events = "" if facts["n_events"] is None else f" with {counted(facts['n_events'], 'event')}"
    unit = "patient" if "at_landmarks" in facts else "row"
    return f"{facts['name']} · developed on {counted(facts['n_rows'], unit)}{events}"


def _findings(run: Run) -> list[Block]:
    if views := _views(run):
        return [answers(views[0], SIMPLE), *check_blocks(run)]
    # A folder of an earlier format has only the small model's own tables.
    lead, *rest = *findings(run.facts, run.tables), *cautions(run.facts, run.tables)
    style = "lead" if has_signal(run.facts, run.tables) else "warning"
    return [Paragraph(lead, style), *map(Paragraph, rest), *check_blocks(run)]  # type: ignore[arg-type]


def _views(run: Run) -> list[View]:
    return [View(run, facts) for facts in run.datasets]


def _optimism(run: Run) -> list[Block]:
    rows, titles = run.rows(OptimismRow), TITLES | {"simple": TITLES["equation"]}
    return [optimism_table(rows, titles.__getitem__)] if rows else []


def _draw_curve(facts: Facts, tables: Tables, ax: Any) -> None:
    curve = tables["curve"]
    ax.fill_between(curve["n_features"], curve["ci_low"], curve["ci_high"], color=BLUE, alpha=0.15, lw=0)
    ax.plot(curve["n_features"], curve["auroc"], "o-", color=BLUE, ms=3, label="Best set of each size")
    for name, colour, dashes in ((facts["black_box"], GREY, "-"), (facts["regression"], ORANGE, "--")):
        ax.axhline(auroc_of(tables, name).value, color=colour, ls=dashes, lw=1.1, label=TITLES[name])
    ours = facts["mean_features"], auroc_of(tables, "equation").value
    ax.plot(*ours, "*", color=VERMILION, ms=11, label="The size that each fold chose")
    ax.set(xlabel="Features", ylabel="Held-out AUROC", xticks=curve["n_features"][:: 1 + len(curve) // 15])
    ax.legend(loc="upper left", bbox_to_anchor=(-0.04, -0.18), ncols=2)


def small_model_methods(run: Run, cited: Bibliography) -> str:
    facts, ratio = run.facts, ratio_column(run.tables)
    if ratio == "odds_ratio":
        method = (
            f"with OFEE{cited.cite(OFEE)}, by a vote of forward selection and the lasso. Their number and the L2 penalty "
            "of the logistic model were chosen by cross-validated log loss"
        )
    else:
        method = (
            "by forward selection. Their number and the L2 penalty of the Cox model were chosen by cross-validated "
            "partial likelihood"
        )
    if ratio == "subdistribution_hazard_ratio":
        method += (
            ". The equation is the one closest to the risk that a Cox model for each of the competing events gives, "
            "so its ratios are about those of the subdistribution hazard"
        )
    return (
        f"At most {facts['max_features']} features were chosen {method}. A number entered as a logarithm or a linear "
        "spline of up to three knots where cross-validation clearly preferred that to a straight line. The points were "
        "fitted to the equation. The coefficients have no intervals, since those would ignore the selection."
    )


def _methods(run: Run) -> list[Block]:
    facts, cited = run.facts, Bibliography()
    held = f"each of {facts['n_splits']} outer folds" if facts["n_splits"] > 1 else "a fixed test set"
    text = (
        f"{small_model_methods(run, cited)} Every figure comes from doing all of that, in tabxai "
        f"{facts['versions']['tabxai']}, without {held}. The best black box is the better of a random forest and "
        "XGBoost on those same rows, which favours it slightly."
    )
    if facts["is_censored"]:
        weighted = "All measures" if facts["regression"] == COX else "Logistic regression and all measures"
        text += f" {weighted} use inverse probability of censoring weights."
    return [
        Paragraph(text),
        *([Bullets(cited.works, numbered=True)] if cited.works else []),
        Paragraph(facts["command"], "code"),
        Bullets(data_notes(run)),
    ]
