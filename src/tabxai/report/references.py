"""The two papers, and the list of references. Each model and explainer declares its own citations."""

from dataclasses import dataclass, field

BENCHMARK = (
    "Explainability in action: A metric-driven assessment of local explanations for healthcare tabular models "
    "(the title of the preprint). PLOS ONE. doi:10.1371/journal.pone.0351473"
)
OFEE = (
    "Lazebnik, Bunimovich-Mendrazitsky, Rosenfeld. An algorithm to optimize explainability using feature "
    "ensembles. Applied Intelligence 54, 2024. doi:10.1007/s10489-023-05069-3"
)


@dataclass
class Bibliography:
    """Numbers works in the order in which they are first cited."""

    works: list[str] = field(default_factory=list)

    def cite(self, *works: str) -> str:
        self.works += [work for work in dict.fromkeys(works) if work not in self.works]
        numbers = sorted({self.works.index(work) + 1 for work in works})
        return f" [{', '.join(map(str, numbers))}]" if numbers else ""
