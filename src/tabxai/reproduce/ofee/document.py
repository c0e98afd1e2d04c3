"""The reproduction as a report."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.wording import NO_VALUE, counted, joined, number
from tabxai.plotting.style import BLUE, GREEN, INK
from tabxai.report import references
from tabxai.report.document import Block, Document, Figure, Panel, Paragraph, Section, Table
from tabxai.report.selection.figures import heat_panel, legend_below
from tabxai.reproduce.ofee.analysis import PUBLISHED, PUBLISHED_SURFACES, TERMS, mean_heat, method_means

Tables = Mapping[str, pd.DataFrame]

HOW_SCORED = (
    "The paper profile scores accuracy on the split that chose the features, which is optimistic. The standard "
    "profile scores balanced accuracy on rows that the search never saw; for size it also prunes every tree but "
    "that of “no selection”, so the lead over that includes what pruning gains. The paper does not say how a "
    "model's size becomes a number from 0 to 1; c₀ / (c₀ + c) is a reconstruction."
)


def coverage(facts: Mapping[str, Any]) -> str:
    lacked = f" Not found: {joined(facts['lacked'])}." if facts["lacked"] else ""
    count = counted(len(facts["datasets"]), "data set")
    return f"Ours are over {count} ({joined(facts['datasets'])}), the paper's over 9.{lacked}"


def summary_table(tables: Tables) -> Table:
    summary = tables["summary"]
    profiles = list(summary["profile"].unique())
    rows = []
    for (measure, quantity), by_profile in summary.groupby(["measure", "quantity"], sort=False):
        values = [by_profile["published"].iloc[0], *by_profile.set_index("profile")["ours"].reindex(profiles)]
        form = ".1f" if quantity.endswith("%") else ".3f"
        rows.append(
            [measure, quantity, *(NO_VALUE if np.isnan(value) else format(value, form) for value in values)]
        )
    header = ["Measure", "Quantity", "Published", *(f"Ours, {profile}" for profile in profiles)]
    return Table("Ours beside the published figures", header, rows, left=2)


def reproduction_document(facts: Mapping[str, Any], tables: Tables) -> Document:
    opening: list[Block] = [Paragraph(coverage(facts), "lead"), Paragraph(HOW_SCORED), summary_table(tables)]
    sections = [Section("Summary", opening)]
    for name, title, blocks in (
        ("heat_map", "The settings", _settings),
        ("comparison", "OFEE and its filters", _comparison),
        ("contests", "When does OFEE win?", _meta),
    ):
        if name in tables:
            sections.append(Section(title, list(blocks(tables))))
    return Document(title="OFEE, reproduced", subtitle=references.OFEE, sections=sections)


def _settings(tables: Tables) -> Iterator[Block]:
    for measure, cells in tables["heat_map"].groupby("measure", sort=False):
        panels = [
            heat_panel(
                mean_heat(part), title=f"{measure}, {profile} profile", rows="t1", label="Stop below (t1)"
            )
            for profile, part in cells.groupby("profile", sort=False)
        ]
        caption = (
            f"The search's harmonic mean of performance and {measure}, averaged over t3 and the data sets."
        )
        yield Figure(f"heat-map-{measure}", caption, panels)
    rows = []
    for measure, fitted in tables["surfaces"].groupby("measure", sort=False):
        surfaces = {"published": PUBLISHED_SURFACES[measure]} | {
            f"ours, {row['profile']}": [row[term] for term in TERMS] for row in fitted.to_dict("records")
        }
        rows += [
            [measure, source, *(f"{value:.3g}" for value in values)] for source, values in surfaces.items()
        ]
    yield Table("The quadratic surfaces", ["Measure", "Source", *TERMS], rows, left=2)


def _bars(means: pd.DataFrame, profile: str, measure: str) -> Panel:
    def draw(ax: Any) -> None:
        places = np.arange(len(means))
        bars = (
            ("performance", GREEN, "Performance"),
            ("score", INK, "Harmonic mean"),
            ("explainability", BLUE, "Explainability"),
        )
        for shift, (column, colour, label) in zip((-0.26, 0, 0.26), bars, strict=True):
            ax.barh(places + shift, means[column], height=0.26, color=colour, label=label)
        marks = {
            "Published mean": (
                [PUBLISHED.get((measure, f"score of {name}"), np.nan) for name in means.index],
                0,
            ),
            "Chance": (means["stability_chance"], 0.26),
        }
        for label, (values, shift) in marks.items():
            if not np.isnan(values).all():
                ax.plot(values, places + shift, "D", ms=4, mfc="white", mec=INK, label=label, clip_on=False)
        ax.set_yticks(places, means.index)
        ax.set(xlim=(0, 1), ylim=(len(means) - 0.4, -0.6), title=f"{measure}, {profile}")
        ax.grid(axis="x")
        legend_below(ax, 2)

    return Panel(draw, height=4.4)


def _comparison(tables: Tables) -> Iterator[Block]:
    yield Paragraph(
        "Each filter chose its best number of features twice: from 10 to 100, and from 1 to 100. OFEE's cuts can end "
        "below 10 features, so only the second is like with like. “No selection” keeps every feature, which is "
        "perfectly stable by construction."
    )
    for measure, results in tables["comparison"].groupby("measure", sort=False):
        by_profile = list(results.groupby("profile", sort=False))
        panels = [_bars(method_means(part), profile, measure) for profile, part in by_profile]
        yield Figure(
            f"comparison-{measure}", f"Means over the data sets, with {measure} as explainability.", panels
        )
        for profile, part in by_profile:
            rows = [
                [
                    row.dataset,
                    row.method,
                    f"{row.n_features:,.0f}",
                    *map(number, (row.performance, row.explainability, row.score)),
                ]
                for row in part.itertuples()
            ]
            header = ["Data set", "Method", "Features", "Performance", "Explainability", "Harmonic mean"]
            title = f"Each data set: {measure}, {profile} profile"
            yield Section(title, [Table(title, header, rows, left=2)], folded=True)


def _meta(tables: Tables) -> Iterator[Block]:
    yield Paragraph(
        "A case is a data set with a tree, an SVM or a Lasso. OFEE wins it if its best point of the coarse grid beats "
        "every filter's best of 1 to 10, 20, ... 90 features. With so few cases these models are anecdotes, and five "
        "random folds put the same data set on both sides."
    )
    for profile, contests in tables["contests"].groupby("profile", sort=False):
        rows = [
            [row.dataset, row.model, number(row.ofee), number(row.best_filter), "yes" if row.wins else "no"]
            for row in contests.itertuples()
        ]
        header = ["Data set", "Model", "OFEE", "Best filter", "Wins"]
        yield Table(f"The cases, {profile} profile", header, rows, left=2, first_rows=6)
        terms = (
            tables["meta_models"].query("profile == @profile") if "meta_models" in tables else pd.DataFrame()
        )
        if terms.empty:
            yield Paragraph(
                "There are too few cases, or all ended the same way, so nothing can be learnt.", "note"
            )
            continue
        used = terms[terms["importance"] > 0].sort_values("importance", ascending=False)
        importances = [[row.term, number(row.importance)] for row in used.itertuples()]
        yield Table(
            f"Importances in the meta tree, {profile} profile", ["Descriptor", "Importance"], importances
        )
        equation = " ".join(f"{row.svm_weight:+.2f}·{row.term}" for row in terms.itertuples()).replace(
            "·intercept", ""
        )
        yield Paragraph("On standardised descriptors, the linear SVM expects a win where:")
        yield Paragraph(f"{equation} > 0", "code")
