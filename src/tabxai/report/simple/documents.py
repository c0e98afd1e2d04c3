"""The small model's summary, report and card."""

from functools import partial
from typing import Any

from tabxai.core.wording import counted, in_a_sentence, interval, joined, number, percent
from tabxai.plotting.style import BLUE, GREY, ORANGE, VERMILION
from tabxai.report import references
from tabxai.report.document import Block, Bullets, Document, Figure, Panel, Paragraph, Section
from tabxai.report.new_patients import NOT_VALIDATED
from tabxai.report.selection.sentences import Facts, Tables
from tabxai.report.simple.tables import (
    TITLES,
    differences_table,
    equation_table,
    performance_table,
    points_tables,
)
from tabxai.results.answer.model import with_interval
from tabxai.stats.intervals import Estimate

NOTHING = "It found nothing: on held-out rows it is not clearly better than chance. Do not use this model."


def simple_summary(facts: Facts, tables: Tables) -> list[Block]:
    if not has_signal(facts, tables):
        return [Section("", _findings(facts, tables))]
    shown = [equation_table(facts, tables), *points_tables(facts, tables), performance_table(facts, tables)]
    return [Section("", _findings(facts, tables)), *shown]


def simple_document(facts: Facts, tables: Tables) -> Document:
    caption = (
        "Held-out AUROC by the number of features, with its 95% band, beside the models of all features."
    )
    curve = Figure("curve", caption, [Panel(partial(_draw_curve, facts, tables), 3.6, 5.2)])
    sections = [
        Section("Summary", [*_findings(facts, tables), curve]),
        Section("The model", [equation_table(facts, tables), *points_tables(facts, tables)]),
        Section("Held-out performance", [performance_table(facts, tables), differences_table(tables)]),
        Section("Methods", _methods(facts)),
    ]
    return Document(
        f"A small model of {facts['outcome']}", _subtitle(facts), sections, NOT_VALIDATED, is_caution=True
    )


def card(facts: Facts, tables: Tables) -> Document:
    figures = (f"{with_interval(_auroc(tables, name))} for the {name}" for name in ("equation", "points"))
    said = Paragraph(f"Held-out AUROC, with 95% intervals: {joined(figures)}.")
    blocks: list[Block] = [said] if has_signal(facts, tables) else [Paragraph(NOTHING, "warning")]
    blocks += [equation_table(facts, tables), *points_tables(facts, tables)]
    return Document(
        f"Risk of {facts['outcome']}",
        _subtitle(facts),
        [Section("Card", blocks)],
        NOT_VALIDATED,
        is_caution=True,
        is_card=True,
    )


def _subtitle(facts: Facts) -> str:
    return f"{facts['name']} · developed on {counted(facts['n_rows'], 'row')} with {counted(facts['n_events'], 'event')}"


def _auroc(tables: Tables, model: str) -> Estimate:
    return Estimate(*tables["performance"].set_index(["model", "measure"]).loc[(model, "auroc")])


def has_signal(facts: Facts, tables: Tables) -> bool:
    return bool(facts["titles"]) and _auroc(tables, "equation").low > 0.5


def _findings(facts: Facts, tables: Tables) -> list[Block]:
    ours, names = with_interval(_auroc(tables, "equation")), list(facts["titles"].values())
    if not has_signal(facts, tables):
        return [
            Paragraph(
                f"{NOTHING} Its AUROC is {ours}. More patients or better predictors might help.", "warning"
            )
        ]
    black_box, _, rounding = tables["differences"].query("measure == 'auroc'").itertuples()
    verdict = (
        "ahead of"
        if black_box.ci_low > 0
        else "behind"
        if black_box.ci_high < 0
        else "not clearly different from"
    )
    said = [
        f"On held-out rows its AUROC is {ours}, {verdict} the {_auroc(tables, black_box.versus).value:.2f} of the "
        f"best black box, {in_a_sentence(TITLES[black_box.versus])} ({_difference(black_box)}).",
        f"The points score has {_auroc(tables, 'points').value:.2f} ({_difference(rounding)}).",
    ]
    unsure = tables["equation"].query("chosen_share < 0.7").drop_duplicates("feature")
    if facts["n_splits"] > 1 and len(unsure):
        shares = joined(
            f"{facts['titles'][row.feature]} in {percent(row.chosen_share)}" for row in unsure.itertuples()
        )
        said.append(f"Another sample may give other features: the folds chose {shares}.")
    lead = f"The model uses {len(names)} of {counted(facts['n_candidates'], 'feature')}: {joined(names)}."
    return [Paragraph(lead, "lead"), *map(Paragraph, said)]


def _difference(row: Any) -> str:
    ends = interval(row.ci_low, row.ci_high)
    return f"a difference of {number(row.difference, signed=True)}" + (f"; {ends}" if ends else "")


def _draw_curve(facts: Facts, tables: Tables, ax: Any) -> None:
    curve = tables["curve"]
    ax.fill_between(curve["n_features"], curve["ci_low"], curve["ci_high"], color=BLUE, alpha=0.15, lw=0)
    ax.plot(curve["n_features"], curve["auroc"], "o-", color=BLUE, ms=3, label="Best set of each size")
    for name, colour, dashes in ((facts["black_box"], GREY, "-"), ("logistic", ORANGE, "--")):
        ax.axhline(_auroc(tables, name).value, color=colour, ls=dashes, lw=1.1, label=TITLES[name])
    ours = facts["mean_features"], _auroc(tables, "equation").value
    ax.plot(*ours, "*", color=VERMILION, ms=11, label="The size that each fold chose")
    ax.set(xlabel="Features", ylabel="Held-out AUROC", xticks=curve["n_features"][:: 1 + len(curve) // 15])
    ax.legend(loc="upper left", bbox_to_anchor=(-0.04, -0.18), ncols=2)


def _methods(facts: Facts) -> list[Block]:
    held = f"each of {facts['n_splits']} outer folds" if facts["n_splits"] > 1 else "a fixed test set"
    text = (
        f"At most {facts['settings']['max_features']} features were chosen with OFEE [1] in tabxai "
        f"{facts['versions']['tabxai']}, by a vote of forward selection and the lasso. "
        "Their number and the L2 penalty of the logistic model were chosen "
        "by cross-validated log loss. The points were fitted to the equation's log-odds. Every figure comes from doing all "
        f"of that without {held}. The best black box is the better of a random forest and XGBoost on those same rows, "
        "which favours it slightly. The coefficients have no intervals, since those would ignore the selection."
    )
    if facts["is_censored"]:
        text += " Training and all measures use inverse probability of censoring weights."
    return [
        Paragraph(text),
        Bullets([references.OFEE], numbered=True),
        Paragraph(facts["command"], "code"),
        Bullets(facts["notes"]),
    ]
