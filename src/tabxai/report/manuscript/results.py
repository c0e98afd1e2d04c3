"""The results in prose, with at most five tables and five figures."""

import math
from collections import Counter
from dataclasses import replace

from tabxai.core.wording import counted, in_a_sentence, joined, percent
from tabxai.report.document import Block, Cell, Figure, Paragraph, Section, Table, figures_in
from tabxai.report.manuscript.methods import performance_measures
from tabxai.report.sections import claims, effects, follow_up, performance, subgroups, table_one, validation
from tabxai.report.sections.six_metrics import six_metrics
from tabxai.report.view import View, estimate
from tabxai.results.answer.explainers import AVOID, CARE, RELY, UNSURE, reliances_beside
from tabxai.results.answer.grave import grave_cautions
from tabxai.results.answer.model import (
    benefit_words,
    calibration_words,
    sample_size_words,
    subgroup_words,
    with_interval,
)
from tabxai.results.answer.sites import site_words, summary_of
from tabxai.results.answer.transport import transport_words
from tabxai.results.answer.validation import added_value_words, case_mix_words, updating_words
from tabxai.results.grouping import grouped
from tabxai.results.records import CheckRow, ModelDifferenceRow, PerformanceRow, SubgroupPerformanceRow
from tabxai.scoring.status import MEASURED
from tabxai.stats.intervals import Estimate
from tabxai.tasks import Binary, Survival
from tabxai.tasks.measures import MEASURES

_MOST_LINES, _MOST_CLAIMS = 40, 15
_VERDICTS = {
    UNSURE: "could not be judged from these data",
    RELY: "met our criteria",
    CARE: "needs care",
    AVOID: "did not meet our criteria",
}


class Results:
    """Numbers the tables and figures in the order in which they are mentioned."""

    def __init__(self, view: View, model: str) -> None:
        self._view, self._model = view, model
        self._counts: Counter[str] = Counter()
        self._pending: list[Block] = []

    def sections(self) -> list[Block]:
        makers = {
            "Participants": self._participants,
            "Model performance": self._performance,
            "New patients": self._new_patients,
            "Cautions": self._cautions,
            "Subgroups": self._subgroups,
            "Predictors": self._predictors,
            "Quality of the explanations": self._explanations,
        }
        sections: list[Block] = []
        for title, make in makers.items():
            if text := " ".join(filter(None, make())):
                sections.append(Section(title, [Paragraph(text), *self._pending]))
            self._pending = []
        return sections

    def _shown(self, block: Table | Figure) -> str:
        kind = type(block).__name__
        self._counts[kind] += 1
        self._pending.append(block)
        return f"{kind} {self._counts[kind]}"

    def _participants(self) -> list[str]:
        said = []
        for table in table_one.by_sample(self._view) or table_one.by_outcome(self._view):
            said.append(
                f"{self._shown(_cut(table, _MOST_LINES))} describes the {counted(self._view.facts.n_rows, 'record')}."
            )
        return [*said, sample_size_words(self._view)]

    def _performance(self) -> list[str]:
        view, measure = self._view, self._view.task.discrimination
        rows = [row for row in view.rows(PerformanceRow) if row.status == MEASURED]
        own, measures = next(row for row in rows if row.model == self._model), performance_measures(view)
        lines: list[list[str | Cell]] = [
            [view.model_title(row.model), *(estimate(*row.estimate(each)) for each in measures)]
            for row in rows
        ]
        table = Table(
            f"Performance on {view.tested_words(own.n, 'test record')}, with 95% intervals",
            ["Model", *(each.title for each in measures)],
            lines,
        )
        figures = (
            f"{in_a_sentence(each.title)} {with_interval(own.estimate(each))}"
            for each in (measures if isinstance(view.task, Binary) else view.task.headline)
            if each is not measure and each.name not in ("brier", "scaled_brier")
        )
        said = [
            f"The {measure.title} of {in_a_sentence(view.model_title(own.model))} was "
            f"{with_interval(own.estimate(measure))}, with {joined(figures)} "
            f"({self._shown(table)}; 95% intervals in brackets).",
            ""
            if summary_of(view, own.model)
            else calibration_words(own).replace("test rows", "test records"),
        ]
        if isinstance(view.task, Binary):
            decisions = joined(
                f"{in_a_sentence(each.title)} {with_interval(own.estimate(each))}"
                for each in view.task.headline[1:]
            )
            where = (
                "its decision threshold"
                if math.isnan(own.threshold)
                else f"a threshold of {percent(own.threshold)}"
            )
            said.append(f"At {where}, it had {decisions}.")
        for row in view.rows(ModelDifferenceRow):
            if (
                row.model == own.model
                and MEASURES[row.measure] is measure
                and view.run.models[row.versus].is_baseline
            ):
                gain = with_interval(Estimate(row.difference, row.ci_low, row.ci_high))
                said.append(
                    f"Its {measure.title} differed from that of {in_a_sentence(view.model_title(row.versus))} by {gain}."
                )
        curves = {figure.name: figure for figure in performance.curves(view)}
        if isinstance(view.task, Survival):
            curves.pop("roc", None)
            curves |= dict(zip(["incidence by predicted risk"], follow_up.incidence(view), strict=False))
        curves["calibration"] = validation.calibration(view, own.model) or curves.get("calibration")  # type: ignore[assignment]
        said += [
            f"{self._shown(figure)} shows the {'ROC curves' if name == 'roc' else name}."
            for name, figure in curves.items()
            if figure
        ]
        if curve := validation.decision_curve(view, own.model):
            words = benefit_words(view, own.model).replace("test rows", "test records").removesuffix(".")
            said.append(
                f"{words} ({self._shown(replace(curve, caption='Decision curve: net benefit by threshold of risk.'))})."
            )
        return said

    def _new_patients(self) -> list[str]:
        view, model = self._view, self._model
        return [
            case_mix_words(view, model),
            site_words(view, model, view.model_title(model)),
            updating_words(view, model) if view.run.validates else "",
            added_value_words(view, model),
            transport_words(view, model),
        ]

    def _cautions(self) -> list[str]:
        """Whoever reads only the paper must still learn of what may undo its figures."""
        return grave_cautions(self._view.rows(CheckRow), self._model)

    def _subgroups(self) -> list[str]:
        rows = [row for row in self._view.rows(SubgroupPerformanceRow) if row.model == self._model]
        if not rows:
            return []
        shown = self._shown(subgroups.performance_table(self._view, rows))
        return [
            f"{shown} gives the performance by group.",
            *(subgroup_words(self._view, same)[1] for same in grouped(rows, "column").values()),
        ]

    def _predictors(self) -> list[str]:
        view, blocks = self._view, claims.of_model(self._view, self._model)
        said = view.conclusions(self._model, "features", "groups")
        if len(blocks) == 1:
            return ["Whether claims about single predictors would hold on another sample was not assessed."]
        table = next(block for block in blocks if isinstance(block, Table))
        table = _cut(replace(table, note=table.note.partition(" These are ")[0]), _MOST_CLAIMS)
        ranks, *sizes = figures_in(blocks)
        said.append(f"{self._shown(table)} gives the leading predictors' ranks with their ranges.")
        said.append(
            f"{self._shown(sizes[0])} shows their adjusted associations with the outcome."
            if sizes
            else f"{self._shown(ranks)} shows them."
        )
        for summary in figures_in(effects.blocks(view))[:1]:
            whose = (
                "each split's model on its own test records"
                if view.facts.n_splits > 1
                else "the model on test records"
            )
            said.append(f"{self._shown(summary)} shows the attributions of {whose}.")
        return [*said, *view.conclusions(self._model, "patients")]

    def _explanations(self) -> list[str]:
        view = self._view
        said = [
            f"{self._shown(table)} gives the scores of the explanations."
            for table in six_metrics(view, self._model, with_intervals=True)
        ]
        return said + [
            f"{view.explainer_of(entry.explainer, entry.model)} {_VERDICTS[entry.verdict]}: {entry.reason}."
            for entry in reliances_beside(view, self._model)
        ]


def _cut(table: Table, most: int) -> Table:
    if len(table.rows) <= most:
        return table
    return replace(table, rows=table.rows[:most], note=f"{table.note} The supplement has more lines.".strip())
