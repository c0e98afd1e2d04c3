"""The works that we build on, and the list of references. Each model and explainer declares its own citations."""

from dataclasses import dataclass, field

BENCHMARK = (
    "Explainability in action: A metric-driven assessment of local explanations for healthcare tabular models. "
    "PLOS ONE. doi:10.1371/journal.pone.0351473 [Take the authors, the year and the final title from the DOI.]"
)
OFEE = (
    "Lazebnik, Bunimovich-Mendrazitsky, Rosenfeld. An algorithm to optimize explainability using feature "
    "ensembles. Applied Intelligence 54, 2024. doi:10.1007/s10489-023-05069-3"
)
RILEY = (
    "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing a clinical prediction "
    "model. BMJ 2020;368:m441. doi:10.1136/bmj.m441"
)
VICKERS = (
    "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Medical Decision "
    "Making 2006;26(6):565–574. doi:10.1177/0272989X06295361"
)
DEBRAY = (
    "Debray TPA, Damen JAAG, Snell KIE, et al. A guide to systematic review and meta-analysis of prediction model "
    "performance. BMJ 2017;356:i6460. doi:10.1136/bmj.i6460"
)
VERGOUWE = (
    "Vergouwe Y, Nieboer D, Oostenbrink R, et al. A closed testing procedure to select an appropriate method for "
    "updating prediction models. Statistics in Medicine 2017;36(28):4529–4539. doi:10.1002/sim.7179"
)
TRIPOD = (
    "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting clinical prediction "
    "models that use regression or machine learning methods. BMJ 2024;385:e078378. doi:10.1136/bmj-2023-078378"
)


@dataclass
class Bibliography:
    """Numbers works in the order in which they are first cited."""

    works: list[str] = field(default_factory=list)

    def cite(self, *works: str) -> str:
        self.works += [work for work in dict.fromkeys(works) if work not in self.works]
        numbers = sorted({self.works.index(work) + 1 for work in works})
        return f" [{', '.join(map(str, numbers))}]" if numbers else ""
