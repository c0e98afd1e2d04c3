"""One data set's results, with the titles, colours and cells that every section needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from tabxai.core.wording import in_a_sentence, interval, joined, number
from tabxai.plotting.style import GREY, PURPLE, colour_for
from tabxai.report.document import Cell
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct
from tabxai.results.records import KeyedRow, PerformanceRow, SummaryRow
from tabxai.scoring.status import FAILED
from tabxai.study.execution.inspection import EBM_TERMS
from tabxai.tasks import Survival

FEWEST_IN_A_BIN = 5  # rows; a mean of fewer is too close to a patient's own value

# The methods of the table `importance` that are no explainers.
_OTHER_METHODS = {
    "impurity": ("Impurity", GREY),
    "permutation": ("Permutation", GREY),
    EBM_TERMS: ("EBM terms", PURPLE),
}


def estimate(value: float, low: float, high: float, n: int | None = None) -> Cell:
    details = (interval(low, high), f"n = {n:,.0f}" if n else "")
    return Cell(number(value), "; ".join(filter(None, details)))


def problem(row: SummaryRow | PerformanceRow) -> Cell:
    return Cell(f"{row.status}: {row.note}", tone="bad" if row.status == FAILED else "muted")


@dataclass(frozen=True, eq=False)
class View(DatasetResults):
    show_rows: int = 0

    @property
    def fewest(self) -> int:
        """The fewest rows behind a dot or a box of a figure."""
        return max(self.run.manifest["settings"].get("min_cell", 0), 0 if self.show_rows else FEWEST_IN_A_BIN)

    @property
    def withholding(self) -> str:
        """The note for tables from which small counts may have been removed, or ""."""
        fewest = self.run.manifest.get("withheld", {}).get(self.name)
        return (
            f"Whatever describes fewer than {fewest} patients, or would give that away, is withheld."
            if fewest
            else ""
        )

    def title(self, explainer: str) -> str:
        """The title of an explainer, or of another method of importance."""
        if explainer in self.run.explainers:
            return self.run.explainers[explainer].title
        return _OTHER_METHODS[explainer][0] if explainer in _OTHER_METHODS else explainer

    def titles(self, explainers: Iterable[str]) -> str:
        return joined(map(self.title, distinct(explainers)))

    def colour(self, explainer: str) -> str:
        if explainer in self.run.explainers:
            return self.run.explainers[explainer].colour or colour_for(explainer)
        return _OTHER_METHODS[explainer][1] if explainer in _OTHER_METHODS else colour_for(explainer)

    @property
    def focal_reason(self) -> str:
        choice = self.run.manifest["focal_choice"]
        return (
            f"{self.model_title(choice['subject'])} {choice['reason']}"
            if choice["subject"]
            else choice["reason"]
        )

    @cached_property
    def explains_several_models(self) -> bool:
        return self.run.tables["summary"]["model"].nunique() > 1

    def outcome_title(self, outcome: str) -> str:
        """An outcome with its column, as in "died = 1", since a bare 0 or "yes" says too little."""
        if isinstance(self.task, Survival):
            return outcome
        return f"{self.facts.target_label or self.facts.target} = {outcome}"

    def who(self, row: KeyedRow) -> Cell:
        """The explainer or pair of a row, with its model and setting below."""
        title = " and ".join(map(self.marked_title, row.explainers))
        last = row.explainers[-1]
        detail = " · ".join(filter(None, (self._models_of(row), row.setting)))
        return Cell(title, detail, tone="muted" if self.is_control(last) else "", colour=self.colour(last))

    def explainer_of(self, explainer: str, model: str) -> str:
        """An explainer with the model that it explains."""
        if self.family(explainer):
            return f"{self.title(explainer)} (own model)"
        return f"{self.title(explainer)} on {in_a_sentence(self.model_title(model))}"

    def marked_title(self, explainer: str) -> str:
        return f"{self.title(explainer)} (control)" if self.is_control(explainer) else self.title(explainer)

    def who_and_unit(self, row: KeyedRow) -> Cell:
        """`who` with the unit, for tables in which rows of several units share a column."""
        who, unit = self.who(row), self.summary[row.key].unit if row.key in self.summary else ""
        return replace(who, detail=" · ".join(filter(None, (who.detail, unit and f"unit: {unit}"))))

    def other_models(self, explainers: Iterable[str]) -> str:
        """The caution for wherever a model's own explanation stands beside those of another model."""
        names = [name for name in distinct(explainers) if not self.is_control(name)]
        self_explaining = [self.title(name) for name in names if self.family(name)]
        if not self_explaining or len(names) < 2 or not self.explains_several_models:
            return ""
        verb = "explains its own model" if len(self_explaining) == 1 else "each explain their own model"
        return (
            f"{joined(self_explaining)} {verb}: a gap to another model's explainer may come from the model."
        )

    def own_explainer(self, model: str) -> str:
        """The explainer that is this model's own explanation, if the run has it."""
        family = self.run.models[model].family
        return next((name for name in self.run.explainers if family and self.family(name) == family), "")

    def _models_of(self, row: KeyedRow) -> str:
        if not self.explains_several_models:
            return ""
        family = self.family(row.explainers[-1])
        if family and not row.versus:
            return "its own model"
        other = [record.name for record in self.run.models.values() if family and record.family == family]
        # A glass box is better known by the short name of its explanation.
        return joined(
            self.title(explainer) if (explainer := self.own_explainer(name)) else self.model_title(name)
            for name in distinct([row.model, *other[:1]])
        )
