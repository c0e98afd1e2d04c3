"""How well each model predicts, and why one of them was explained."""

from functools import partial
from typing import Any

import numpy as np

from tabxai.core.wording import interval, number
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Table
from tabxai.report.style import GREY, INK, SERIES, colour_of
from tabxai.report.view import FEWEST_IN_A_BIN, Record, View, grouped, problem
from tabxai.report.words import fitted
from tabxai.scoring.status import MEASURED

MEASURES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
_RISKS = ("auroc", "auprc", "brier", "calibration_slope", "calibration_intercept")
_TABLES: dict[str, dict[str, tuple[tuple[str, ...], str]]] = {
    "binary": {
        "Predicted risks": (
            _RISKS,
            "AUROC: how often a positive row gets a higher risk than a negative one; 0.5 is a coin toss. AUPRC: the "
            "area under the precision–recall curve. Brier score: the mean squared error of the risk. Well calibrated "
            "risks have a slope of 1 and an intercept of 0.",
        ),
        "Decisions": (
            ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1"),
            "PPV and NPV: the shares of positive and of negative predictions that are right.",
        ),
    },
    "multiclass": {
        "Performance": (
            ("accuracy", "precision", "recall", "f1", *_RISKS[:3]),
            "Precision, recall, F1, AUROC and AUPRC are means over the classes, each against the rest.",
        )
    },
    "regression": {
        "Performance": (
            ("r2", "rmse", "mae"),
            "R²: the share of the variance explained. RMSE and MAE: the root mean squared and the mean absolute error.",
        )
    },
}
_CURVES = {
    "roc": (
        "ROC curve",
        "1 − specificity",
        "Sensitivity",
        "The closer to the upper left corner, the better.",
    ),
    "calibration": (
        "Calibration",
        "Mean predicted risk",
        "Observed share",
        "Each point is a group of rows with like risks; on the diagonal, risks can be taken at face value.",
    ),
}
_OF_A_QUANTITY = (
    "Calibration",
    "Mean prediction",
    "Mean outcome",
    "Each point is a group of rows with like predictions; on the diagonal they are right on average.",
)
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
_MOST_CLASSES = 8


def bounds(line: Record, measure: str) -> str:
    return interval(getattr(line, f"{measure}_low"), getattr(line, f"{measure}_high"))


def blocks(view: View) -> list[Block]:
    lines = view.lines("performance")
    tables = [
        Table(
            f"{title} on the test rows, with 95% intervals",
            ["Model", *(MEASURES[measure] for measure in measures)],
            [_row(view, line, measures) for line in lines],
            note=note,
        )
        for title, (measures, note) in _TABLES[view.facts["task"]].items()
    ]
    reason = Paragraph(view.focal_reason, title="Which model is explained, and why.")
    remarks = [
        Paragraph(line.note, "note", view.model_title(line.model) + ":")
        for line in lines
        if line.status == MEASURED and line.note
    ]
    return [reason, *tables, *remarks, *_curves(view)]


def _row(view: View, line: Record, measures: tuple[str, ...]) -> list[str | Cell]:
    threshold = (
        f"threshold {line.threshold:.3g}" if "sensitivity" in measures and line.status == MEASURED else ""
    )
    name = Cell(
        view.model_title(line.model),
        " · ".join(filter(None, ("focal" * bool(line.focal), threshold))),
        bool(line.focal),
    )
    if line.status != MEASURED:
        return [name, problem(line)]
    return [name, *(Cell(number(getattr(line, measure)), bounds(line, measure)) for measure in measures)]


def _curves(view: View) -> list[Block]:
    is_by_class = view.facts["task"] == "multiclass"
    figures: list[Block] = []
    safe = (point for point in view.lines("curves") if view.show_rows or point.n >= FEWEST_IN_A_BIN)
    for curve, points in grouped(safe, "curve").items():
        title, x_label, y_label, reading = (
            _OF_A_QUANTITY if view.facts["task"] == "regression" else _CURVES[curve]
        )
        of_model = grouped(points, "model")
        if is_by_class:
            model = next((name for name in view.focal if name in of_model), next(iter(of_model)))
            of_class = list(grouped(of_model[model], "of_class").items())
            series = [
                (label, line, SERIES[at], False) for at, (label, line) in enumerate(of_class[:_MOST_CLASSES])
            ]
            first = f"the first {_MOST_CLASSES} classes" if len(of_class) > _MOST_CLASSES else "each class"
            reading = f"{view.model_title(model)}, {first} against the rest. {reading}"
        else:
            series = [
                (view.model_title(model), line, _colour(model, at), view.focal == [model])
                for at, (model, line) in enumerate(of_model.items())
            ]
        draw = partial(
            _draw, series, {"title": title, "xlabel": x_label, "ylabel": y_label}, curve == "calibration"
        )
        figures.append(Figure(curve, f"{title}. {reading}", [Panel(draw, height=3.1 + 0.16 * len(series))]))
    return figures


def _colour(model: str, position: int) -> str:
    """A model that is also an explainer keeps that colour."""
    others = (INK, SERIES[3], SERIES[2], SERIES[0], SERIES[1], GREY)
    return colour_of(model) if model in ("ebm", "tabnet") else others[position % len(others)]


def _draw(
    series: list[tuple[str, list[Record], str, bool]], words: dict[str, str], has_points: bool, ax: Any
) -> None:
    handles = []
    for at, (_, points, colour, is_focal) in enumerate(series):
        x, y = np.array([(point.x, point.y) for point in points]).T
        look = {"lw": 2, "zorder": 3} if is_focal else {"lw": 1.1, "ls": _DASHES[at % len(_DASHES)]}
        handles += ax.plot(x, y, color=colour, marker="o" if has_points else "", ms=3, **look)
    ends = [min(ax.dataLim.min), max(ax.dataLim.max)]
    ax.plot(ends, ends, color=GREY, lw=0.7, zorder=1)
    ax.set(**words)
    ax.locator_params(nbins=5)
    labels = [fitted(entry[0], 38, 1) for entry in series]
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(-0.04, -0.2), handlelength=3)
    ax.grid()
