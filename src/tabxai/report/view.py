"""One data set's part of a run, with the look-ups that every section needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.schema import Column
from tabxai.core.wording import interval, joined, number
from tabxai.report.document import Cell
from tabxai.report.style import colour_of
from tabxai.report.words import explainer_title
from tabxai.scoring.status import BY_CONSTRUCTION, FAILED, MEASURED
from tabxai.study.run import Explained, Run

Record = Any  # a row of a table, with its columns as attributes
FEWEST_IN_A_BIN = 5  # rows; a mean of fewer is too close to a patient's own value

_GLASS_BOXES = ("ebm", "tabnet")  # their short names are better known than their titles
_KEY = ["model", "explainer", "versus", "metric", "setting"]


class Declared(NamedTuple):
    question: str
    better: str
    low: float
    high: float
    binary: bool
    headline: bool

    @property
    def direction(self) -> str:
        return f"{self.better}er is better"


def records(table: pd.DataFrame) -> list[Record]:
    return list(table.itertuples(index=False))


def distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def grouped(lines: Iterable[Record], *columns: str) -> dict[Any, list[Record]]:
    """In order of first appearance. The key of several columns is a tuple."""
    groups: dict[Any, list[Record]] = {}
    for line in lines:
        key = tuple(getattr(line, column) for column in columns)
        groups.setdefault(key if len(key) > 1 else key[0], []).append(line)
    return groups


def has_value(line: Record) -> bool:
    return line.status in (MEASURED, BY_CONSTRUCTION)


def estimate(line: Record, value: str = "mean", *, with_rows: bool = False) -> Cell:
    details = (interval(line.ci_low, line.ci_high), f"n = {line.n:,.0f}" if with_rows else "")
    return Cell(number(getattr(line, value)), "; ".join(filter(None, details)))


def problem(line: Record) -> Cell:
    return Cell(f"{line.status}: {line.note}", tone="bad" if line.status == FAILED else "muted")


@dataclass(frozen=True, eq=False)
class View:
    run: Run
    facts: dict[str, Any]  # the data set's entry in the manifest
    show_rows: int = 0
    model: str | None = None  # only this model's lines

    @property
    def name(self) -> str:
        return self.facts["name"]

    def table(self, name: str) -> pd.DataFrame:
        """Empty, and without columns, if the run has no such table."""
        table = self.run.tables.get(name, pd.DataFrame())
        for column, wanted in (("dataset", self.name), ("model", self.model)):
            if column in table and wanted is not None:
                table = table[table[column] == wanted]
        return table

    def lines(self, name: str) -> list[Record]:
        if name not in self._lines:
            self._lines[name] = records(self.table(name).rename(columns={"class": "of_class"}))
        return self._lines[name]

    @cached_property
    def _lines(self) -> dict[str, list[Record]]:
        return {}

    @cached_property
    def explained(self) -> list[Explained]:
        """Of the first repeat, in which each row stands once."""
        ours = [
            entry
            for entry in self.run.explained
            if entry.dataset == self.name and self.model in (None, entry.model)
        ]
        first = min((entry.repeat for entry in ours), default=0)
        return [entry for entry in ours if entry.repeat == first]

    @cached_property
    def focal(self) -> list[str]:
        return [line.model for line in self.lines("performance") if line.focal]

    @cached_property
    def _scores(self) -> dict[Any, pd.DataFrame]:
        table = self.table("scores")
        return (
            dict(iter(table[["repeat", "row", "value"]].groupby([table[key] for key in _KEY])))
            if len(table)
            else {}
        )

    def scores(self, line: Record) -> pd.DataFrame:
        """The `repeat`, `row` and `value` behind a line of the summary."""
        found = self._scores.get(tuple(getattr(line, key) for key in _KEY))
        return pd.DataFrame({"repeat": [], "row": [], "value": []}) if found is None else found

    def values(self, line: Record) -> Array:
        return self.scores(line)["value"].dropna().to_numpy()

    @cached_property
    def _explainers(self) -> dict[str, Record]:
        return {line.explainer: line for line in self.lines("explainers")}

    def is_control(self, explainer: str) -> bool:
        return explainer in self._explainers and bool(self._explainers[explainer].control)

    def family(self, explainer: str) -> str:
        return self._explainers[explainer].family if explainer in self._explainers else ""

    def kind(self, explainer: str) -> str:
        return self._explainers[explainer].kind if explainer in self._explainers else ""

    def declared(self, line: Record) -> Declared:
        """What the line's metric says of itself, for the kind of explanation that the line is about."""
        definitions = [entry for entry in self.lines("metrics") if entry.metric == line.metric]
        found = next(
            (entry for entry in definitions if entry.kind == self.kind(line.explainer)), definitions[0]
        )
        return Declared(*(getattr(found, field) for field in Declared._fields))

    def model_title(self, model: str) -> str:
        if model == "logistic" and self.facts["task"] == "regression":
            return "Ridge regression"
        title = next(
            (entry["title"] for entry in self.run.manifest["models"] if entry["name"] == model), model
        )
        return title.partition(" (")[0]

    @property
    def focal_reason(self) -> str:
        first, _, rest = self.run.manifest["focal_reason"].partition(" ")
        return f"{self.model_title(first)} {rest}"

    @cached_property
    def _columns(self) -> dict[str, Column]:
        schemas = (entry.passes["original"].schema for entry in self.explained)
        return {column.name: column for schema in schemas for column in schema.columns}

    def column(self, feature: str) -> Column:
        return self._columns.get(feature) or Column(feature)

    def feature_title(self, feature: str) -> str:
        return self.column(feature).title

    @cached_property
    def explains_several_models(self) -> bool:
        return self.run.tables["summary"]["model"].nunique() > 1

    def who(self, line: Record) -> Cell:
        """The explainer or pair of a line, with its model and setting below."""
        names = [name for name in (line.explainer, getattr(line, "versus", "")) if name]
        title = " and ".join(explainer_title(name) + " (control)" * self.is_control(name) for name in names)
        family = self.family(names[-1])
        own = [entry["name"] for entry in self.run.manifest["models"] if family and entry["family"] == family]
        models = distinct([line.model, *own[: len(names) - 1]])
        titles = [
            explainer_title(name) if name in _GLASS_BOXES else self.model_title(name) for name in models
        ]
        model = "its own model" if family and len(names) == 1 else joined(titles)
        model *= self.explains_several_models
        detail = " · ".join(filter(None, (model, line.setting)))
        return Cell(
            title, detail, tone="muted" if self.is_control(names[-1]) else "", colour=colour_of(names[-1])
        )

    @cached_property
    def _units(self) -> dict[tuple[str, ...], str]:
        return {tuple(getattr(line, key) for key in _KEY): line.unit for line in self.lines("summary")}

    def who_and_unit(self, line: Record) -> Cell:
        """For tables in which lines of several units share a column."""
        who, unit = self.who(line), self._units.get(tuple(getattr(line, key) for key in _KEY))
        return replace(who, detail=" · ".join(filter(None, (who.detail, unit and f"unit: {unit}"))))

    def other_models(self, explainers: Iterable[str]) -> str:
        """The caution for wherever a model's own explanation stands beside those of another model."""
        names = [name for name in distinct(explainers) if not self.is_control(name)]
        own = [explainer_title(name) for name in names if self.family(name)]
        if not own or len(names) < 2 or not self.explains_several_models:
            return ""
        verb = "explains its own model" if len(own) == 1 else "each explain their own model"
        return f"{joined(own)} {verb}: a gap to another model's explainer may come from the model."
