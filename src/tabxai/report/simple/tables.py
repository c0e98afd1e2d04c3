"""The equation, the points and the held-out figures as tables."""

import math
from collections.abc import Iterable
from itertools import groupby

from tabxai.core.wording import NO_VALUE, in_a_sentence, interval, number, percent
from tabxai.report.document import Cell, Table
from tabxai.report.view import estimate
from tabxai.results.answer.small_model import TITLES
from tabxai.results.run import Facts, Tables

_MEASURES = {
    "auroc": "AUROC",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "net_benefit": "Net benefit",
}
_RELATIONS = {"<=": "≤", ">": ">", "==": "is", "!=": "is not"}
_BEYOND_LIMIT = {"limit": "5", "half": "5 / 2", "sqrt2": "5 / √2", "missing": "missing"}
_RISKS_IN_A_LINE = 6
_LEAST_RISK = 0.001  # no cohort of this kind can tell smaller risks apart


def exactly(value: float) -> str:
    return f"{value:.12g}".replace("-", "−")


def equation_table(facts: Facts, tables: Tables) -> Table:
    is_cox = "hazard_ratio" in tables["equation"]
    kind, risk = ("hazard", "1 − exp(−exp(z))") if is_cox else ("odds", "1 / (1 + exp(−z))")
    intercept, *terms = tables["equation"].rename(columns={f"{kind}_ratio": "ratio"}).itertuples()
    rows: list[list[str | Cell]] = [["Start with", exactly(intercept.coefficient), "", ""]]
    for term in terms:
        title = facts["titles"][term.feature]
        name = (
            f"if {title} is {term.level}"
            if term.level
            else f"× {title}" + (f" ({term.unit})" if term.unit else "")
        )
        step = "" if term.level else f" per {term.step:g} {term.unit}".rstrip()
        rows.append([name, exactly(term.coefficient), f"{term.ratio:.3g}{step}", term.if_missing])
    note = f"Add the lines up to z. The risk is {risk}. The {kind} ratios are shrunken, and are no causal effects."
    note = " ".join([note, *facts["too_rare"]])
    for title, rule in facts["limit_rules"].items():
        note += f" For {title}, a value such as <5 counts as {_BEYOND_LIMIT[rule]}."
    return Table(
        "The equation",
        ["Term", "Coefficient", f"{kind.capitalize()} ratio", "If missing, take"],
        rows,
        note=note,
    )


def points_tables(facts: Facts, tables: Tables) -> list[Table]:
    by_feature: dict[str, list[str]] = {}
    for line in tables["points"].itertuples():
        condition = f"{_RELATIONS[line.relation]} {line.value} {line.unit}".rstrip()
        by_feature.setdefault(facts["titles"][line.feature], []).append(f"{condition}: +{line.points}")
    if not by_feature:
        return []
    rows: list[list[str | Cell]] = [[name, ";  ".join(own)] for name, own in by_feature.items()]
    risks = _risks_by_total(tables["points_risk"]["risk"])
    height = math.ceil(len(risks) / _RISKS_IN_A_LINE)
    width = math.ceil(len(risks) / height)
    lines: list[list[str | Cell]] = [list([*risks[at::height], ""][:width]) for at in range(height)]
    note = "Add the points of every condition that holds. A missing value counts as in the equation."
    return [
        Table("The points", ["Feature", "Conditions"], rows, left=2, note=note),
        Table("From points to risk", ["Total: risk"] * width, lines, left=width),
    ]


def _risks_by_total(risks: Iterable[float]) -> list[str]:
    """Totals that share their words, as those at either end do, stand together."""

    def words(entry: tuple[int, float]) -> str:
        if entry[1] < _LEAST_RISK:
            return f"<{_LEAST_RISK:.1%}"
        return f">{1 - _LEAST_RISK:.1%}" if entry[1] > 1 - _LEAST_RISK else f"{100 * entry[1]:.3g}%"

    runs = [(risk, [total for total, _ in run]) for risk, run in groupby(enumerate(risks), words)]
    return [f"{own[0]}–{own[-1]}: {risk}" if own[1:] else f"{own[0]}: {risk}" for risk, own in runs]


def performance_table(facts: Facts, tables: Tables) -> Table:
    rows: list[list[str | Cell]] = [
        [
            TITLES[str(name)],
            *(
                estimate(*own.set_index("measure").loc[key, ["value", "ci_low", "ci_high"]])
                for key in _MEASURES
            ),
        ]
        for name, own in tables["performance"].groupby("model", sort=False)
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
    for (ours, theirs), own in tables["differences"].groupby(["model", "versus"], sort=False):
        cells = (
            NO_VALUE
            if math.isnan(row.difference)
            else Cell(number(row.difference, signed=True), interval(row.ci_low, row.ci_high))
            for row in own.itertuples()
        )
        rows.append([f"{TITLES[ours]} less {in_a_sentence(TITLES[theirs])}", *cells])
    return Table("Differences on the same rows, with 95% intervals", ["Models", *_MEASURES.values()], rows)
