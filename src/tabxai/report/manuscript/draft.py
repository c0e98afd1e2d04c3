"""What every part of a manuscript shares: the model that it is about, its references, and its tables and figures."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from tabxai.core.wording import with_article
from tabxai.report.document import Block, Figure, Paragraph, Section, Table
from tabxai.report.references import Bibliography
from tabxai.report.view import View
from tabxai.results.records import PerformanceRow, SampleRow
from tabxai.results.run import SMALL_MODEL, Run
from tabxai.results.sharing.equations import SharedEquation, shareable_equation

MOST_EXHIBITS = 5  # tables, and as many figures


def gap(what: str) -> Paragraph:
    """A marked placeholder for what only the authors know."""
    return Paragraph(f"[Authors: {what}]", "gap")


def prose(*sentences: str) -> list[Block]:
    return [Paragraph(text)] if (text := " ".join(filter(None, sentences))) else []


class Exhibits:
    """Numbers tables and figures in the order in which they are mentioned. What does not fit goes to the supplement."""

    def __init__(self) -> None:
        self.supplementary: list[Block] = []  # the supplement begins with these
        self._pending: list[Block] = []
        self._counts: Counter[str] = Counter()

    def cite(self, block: Table | Figure, *, in_supplement: bool = False) -> str:
        kind = f"{type(block).__name__} "
        in_supplement = in_supplement or self._counts[kind] == MOST_EXHIBITS
        prefix = f"{kind}S" if in_supplement else kind
        self._counts[prefix] += 1
        (self.supplementary if in_supplement else self._pending).append(block)
        return f"{prefix}{self._counts[prefix]}"

    def section(self, title: str, blocks: list[Block]) -> list[Block]:
        """A section, followed by the tables and figures that its text has cited."""
        cited, self._pending = self._pending, []
        return [Section(title, [*blocks, *cited])] if blocks else []


@dataclass(frozen=True, eq=False)
class Draft:
    whole: Run  # nothing is withheld from it, so only `results.sharing` may read its tables
    series: list[View]  # the horizons or landmarks of one table. The paper leads with the last
    model: str
    cited: Bibliography = field(default_factory=Bibliography)
    exhibits: Exhibits = field(default_factory=Exhibits)

    @property
    def view(self) -> View:
        return self.series[-1]

    @property
    def validates(self) -> bool:
        return self.whole.validates

    @property
    def is_small(self) -> bool:
        return self.whole.kind == SMALL_MODEL

    @property
    def is_given(self) -> bool:
        """Whether the model was made before this study."""
        return self.view.run.manifest["settings"]["model"] is not None

    @property
    def has_second_cohort(self) -> bool:
        return self.view.source["test"] is not None or self.view.source["time"] is not None

    @property
    def has_samples(self) -> bool:
        return bool(self.view.rows(SampleRow))

    @property
    def title(self) -> str:
        """The model's title, as it reads inside a sentence."""
        return "the model" if self.is_given else with_article(self.view.model_title(self.model))

    @cached_property
    def performance(self) -> PerformanceRow:
        return self.view.performance(self.model)

    @cached_property
    def equation(self) -> SharedEquation | None:
        return shareable_equation(self.whole, self.view.facts, self.model)

    def quoted(self, feature: str) -> str:
        return f"“{self.view.feature_title(feature)}”"
