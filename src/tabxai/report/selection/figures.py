"""The drawings of a selection."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from tabxai.plotting.style import BLUE, GREY, INK, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Panel


def legend_below(ax: Any, columns: int) -> None:
    ax.figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns, columnspacing=1
    )


def _against(candidates: pd.DataFrame, column: str, ax: Any) -> None:
    for qualifies, colour, label in ((False, "#c3cad2", "Loses too much"), (True, GREY, "Qualifies")):
        if len(part := candidates[candidates["qualifies"] == qualifies]):
            ax.scatter(
                part[column], part["performance"], s=7, color=colour, lw=0, label=label, rasterized=True
            )
    chosen = candidates[candidates["chosen"]]
    ax.scatter(
        chosen[column], chosen["performance"], s=90, marker="*", color=VERMILION, zorder=4, label="Chosen"
    )


def front_panels(
    candidates: pd.DataFrame, baseline: dict[str, Any], performance: str, measure: str
) -> list[Panel]:
    def front(ax: Any) -> None:
        _against(candidates, "explainability", ax)
        edge = candidates[candidates["front"]].sort_values("explainability")
        ax.plot(edge["explainability"], edge["performance"], "o-", ms=3, lw=1, color=BLUE, label="Front")
        ax.plot(
            baseline["explainability"] or np.nan,
            baseline["performance"],
            "D",
            ms=5,
            color=INK,
            label="All features",
        )
        ax.set(xlabel=f"Explainability ({measure})", ylabel=performance)
        legend_below(ax, 3)

    def by_count(ax: Any) -> None:
        _against(candidates, "n_features", ax)
        ax.axhline(baseline["to_match"], color=INK, lw=0.8, ls="--", label="Best on all features")
        ax.set(xlabel="Features", ylabel=performance)
        ax.xaxis.get_major_locator().set_params(integer=True)
        legend_below(ax, 2)

    return [Panel(front, height=3.3), Panel(by_count, height=3.3)]


def heat_panel(cells: pd.DataFrame, *, title: str = "", rows: str = "max_features", label: str = "") -> Panel:
    """`cells` has a score for each value of `rows` and `keep_fraction`."""
    grid = cells.pivot(index=rows, columns="keep_fraction", values="score")

    def draw(ax: Any) -> None:
        scores = grid.to_numpy()
        mesh = ax.pcolormesh(np.ma.masked_invalid(scores), cmap="Blues")
        for (row, column), score in np.ndenumerate(scores):
            text = "–" if np.isnan(score) else f"{score:.2f}".removeprefix("0")
            colour = "white" if not np.isnan(score) and mesh.norm(score) > 0.6 else INK
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7.5, color=colour)
        ax.set_xticks(np.arange(grid.shape[1]) + 0.5, [f"{value:g}" for value in grid.columns])
        ax.set_yticks(np.arange(len(grid)) + 0.5, [f"{value:,}" for value in grid.index])
        ax.set(xlabel="Share kept at each cut (t2)", ylabel=label or "Most features", title=title)

    return Panel(draw, height=0.9 + 0.25 * len(grid))


def share_panel(features: pd.DataFrame, column: str, label: str, top: float = 1.0) -> Panel:
    """A bar for each feature, coloured by whether it was chosen."""

    def draw(ax: Any) -> None:
        places = np.arange(len(features))
        for is_chosen, colour, name in ((True, BLUE, "Chosen"), (False, GREY, "Not chosen")):
            if (part := features["selected"].to_numpy() == is_chosen).any():
                ax.barh(places[part], features[column][part], color=colour, height=0.7, label=name)
        ax.set_yticks(places, [fitted(name, 24, lines=1) for name in features["feature"]])
        ax.set(xlim=(0, top), ylim=(len(features) - 0.4, -0.6), xlabel=label)
        ax.xaxis.get_major_locator().set_params(integer=top > 1)
        ax.grid(axis="x")
        legend_below(ax, 2)

    return Panel(draw, height=1.0 + 0.18 * len(features))


def tree_panel(nodes: pd.DataFrame) -> Panel:
    """The tree drawn from left to right, which leaves room for long names."""
    records = {row["node"]: row for row in nodes.to_dict("records")}
    depth = max(records).bit_length()

    def draw(ax: Any) -> None:
        places = itertools.count()

        def place(number: int) -> tuple[int, float]:
            row, children = (
                records[number],
                [place(child) for child in (2 * number, 2 * number + 1) if child in records],
            )
            x, y = (
                number.bit_length() - 1,
                float(np.mean([child[1] for child in children])) if children else next(places),
            )
            for (right, height), word in zip(children, ("yes", "no"), strict=False):
                ax.plot([x, x, right], [y, height, height], color=GREY, lw=0.8, zorder=0)
                ax.annotate(word, (x, height), (3, 2), textcoords="offset points", size=7, color=GREY)
            text = (
                fitted(row["question"], 20, 3)
                if children
                else f"{fitted(row['class'], 18, 1)}\n{row['n']:,} rows"
            )
            text += "\n(split further)" if row["question"] and not children else ""
            ax.text(
                x,
                y,
                text,
                ha="center",
                va="center",
                size=7.5,
                bbox={"fc": "white", "ec": GREY if children else BLUE},
            )
            return x, y

        place(1)
        ax.set(xlim=(-0.5, depth - 0.5), ylim=(next(places) - 0.5, -0.5))
        ax.set_axis_off()

    return Panel(draw, height=0.4 + 0.3 * (len(records) + 1), width=max(3.6, 1.7 * depth))
