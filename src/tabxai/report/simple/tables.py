"""The equation, the points and the held-out figures as tables."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from tabxai.core.digits import significant
from tabxai.core.wording import NO_VALUE, in_a_sentence, interval, number, percent
from tabxai.report.document import Block, Cell, Paragraph, Table
from tabxai.report.view import estimate
from tabxai.results.answer.small_model import TITLES
from tabxai.results.run import Facts, Tables

_MEASURES = {
    "auroc": "AUROC",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "net_benefit": "Net benefit",
}
_BEYOND_LIMIT = {"limit": "5", "half": "5 / 2", "sqrt2": "5 / √2", "missing": "missing"}
_RISKS_IN_A_LINE = 7
_LEAST_RISK = 0.001  # no cohort of this kind can tell smaller risks apart


def exactly(value: float) -> str:
    return significant(value, 12).replace("-", "−")


def ratio_column(tables: Tables) -> str:
    """The name of the equation's column of ratios, such as `odds_ratio`, which tells the kind of equation."""
    return str(next(name for name in tables["equation"] if name.endswith("_ratio")))


def equation_table(facts: Facts, tables: Tables) -> Table:
    ratio = ratio_column(tables)
    kind, risk = ratio.replace("_", " "), "1 / (1 + exp(−z))" if ratio == "odds_ratio" else "1 − exp(−exp(z))"
    intercept, *terms = tables["equation"].rename(columns={ratio: "ratio"}).itertuples()
    rows: list[list[str | Cell]] = [["Start with", exactly(intercept.coefficient), "", ""]]
    for term in terms:
        name, step = _term_words(term, facts["titles"][term.feature])
        rows.append(
            [
                name,
                exactly(term.coefficient),
                f"{significant(term.ratio, 3)} {step}".rstrip(),
                term.if_missing,
            ]
        )
    notes = [f"Add the lines up to z. The risk is {risk}."]
    if tables["equation"][["at_least", "at_most"]].notna().any(axis=None):
        notes.append("Of two numbers, min is the smaller and max the larger.")
    notes += [
        f"The {kind}s are shrunken, and are no causal effects.",
        *facts["too_rare"],
        *_limit_rules(facts),
    ]
    return Table(
        "The equation",
        ["Term", "Coefficient", kind.capitalize(), "If missing, take"],
        rows,
        note=" ".join(notes),
    )


def _term_words(term: Any, title: str) -> tuple[str, str]:
    """What the coefficient is multiplied by, and the step of its ratio."""
    if term.level:
        return f"if {title} is {term.level}", ""
    value, low, high = _with_unit(title, term.unit), term.at_least, term.at_most
    value = value if math.isnan(low) else f"max({value}, {exactly(low)})"
    value = value if math.isnan(high) else f"min({value}, {exactly(high)})"
    if not math.isnan(term.log_shift):
        shift = f" + {exactly(term.log_shift)}" if term.log_shift else ""
        return f"× ln({value}{shift})", "per doubling" + (shift and f" of value{shift}")
    ends = [
        f"{words} {exactly(end)}" for words, end in (("over", low), ("up to", high)) if not math.isnan(end)
    ]
    return f"× {value}", ", ".join([f"per {significant(term.step)} {term.unit}".rstrip(), *ends])


def _with_unit(title: str, unit: str) -> str:
    return f"{title} ({unit})" if unit else title


def _limit_rules(facts: Facts) -> list[str]:
    rules = facts["limit_rules"].items()
    return [f"For {title}, a value such as <5 counts as {_BEYOND_LIMIT[rule]}." for title, rule in rules]


def points_blocks(facts: Facts, tables: Tables, *, in_one: bool = False) -> list[Block]:
    """A table of bands for each feature, or for the terminal `in_one`, and the risk of each total."""
    if tables["bands"].empty:
        return []
    small = [
        Table(
            _with_unit(facts["titles"][name], bands["unit"].iloc[0]),
            ["Band", "Points"],
            [[line.band + " *" * line.if_missing, str(line.points)] for line in bands.itertuples()],
            is_small=True,
        )
        for name, bands in tables["bands"].groupby("feature", sort=False)
    ]
    how = "Pick one band for each feature, and add up their points. Where a value is not known, pick the band with *."
    risks = _risks_by_total(tables["points_risk"]["risk"])
    height = math.ceil(len(risks) / _RISKS_IN_A_LINE)
    width = math.ceil(len(risks) / height)
    lines: list[list[str | Cell]] = [list([*risks[index::height], ""][:width]) for index in range(height)]
    totals = Table("From points to risk", ["Total: risk"] * width, lines, left=width)
    if in_one:
        rows = [
            ["" if index else table.caption, *row] for table in small for index, row in enumerate(table.rows)
        ]
        return [Table("The points", ["Feature", "Band", "Points"], rows, left=2, note=how), totals]
    return [Paragraph(how, title="The points."), *small, totals]


def _risks_by_total(risks: Iterable[float]) -> list[str]:
    """Lines such as "3: 12%". Totals with the same printed risk, as at either end, become one range."""

    def words(entry: tuple[int, float]) -> str:
        if entry[1] < _LEAST_RISK:
            return f"<{_LEAST_RISK:.1%}"
        return f">{1 - _LEAST_RISK:.1%}" if entry[1] > 1 - _LEAST_RISK else f"{100 * entry[1]:.3g}%"

    runs = [(risk, [total for total, _ in run]) for risk, run in groupby(enumerate(risks), words)]
    return [
        f"{totals[0]}–{totals[-1]}: {risk}" if totals[1:] else f"{totals[0]}: {risk}" for risk, totals in runs
    ]


def performance_table(facts: Facts, tables: Tables) -> Table:
    rows: list[list[str | Cell]] = [
        [
            TITLES[str(name)],
            *(
                estimate(*measures.set_index("measure").loc[key, ["value", "ci_low", "ci_high"]])
                for key in _MEASURES
            ),
        ]
        for name, measures in tables["performance"].groupby("model", sort=False)
    ]
    caption = f"Performance on {facts['n_tested']:,} held-out rows, with 95% intervals"
    return Table(
        caption,
        ["Model", *_MEASURES.values()],
        rows,
        note=""
        if facts["threshold"] is None
        else f"Net benefit is at a threshold of {percent(facts['threshold'])}.",
    )


def differences_table(tables: Tables) -> Table:
    rows: list[list[str | Cell]] = []
    for (ours, theirs), measures in tables["differences"].groupby(["model", "versus"], sort=False):
        cells = (
            NO_VALUE
            if math.isnan(row.difference)
            else Cell(number(row.difference, signed=True), interval(row.ci_low, row.ci_high))
            for row in measures.itertuples()
        )
        rows.append([f"{TITLES[ours]} less {in_a_sentence(TITLES[theirs])}", *cells])
    return Table("Differences on the same rows, with 95% intervals", ["Models", *_MEASURES.values()], rows)
