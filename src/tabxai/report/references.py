"""The works that we build on, and the list of references. Each model and explainer declares its own citations."""

from dataclasses import dataclass, field

BENCHMARK = (
    "Qureshi MA, Noor AA, Manzoor A, et al. Explainability in action: a metric-driven assessment of five XAI methods "
    "for healthcare tabular models. medRxiv 2025. doi:10.1101/2025.05.20.25327976"
)
OFEE = (
    "Lazebnik T, Bunimovich-Mendrazitsky S, Rosenfeld A. An algorithm to optimize explainability using feature "
    "ensembles. Applied Intelligence 2024;54(2):2248–2260. doi:10.1007/s10489-023-05069-3"
)
TSAMARDINOS = (
    "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for efficient and "
    "accurate cross-validation. Machine Learning 2018;107:1895–1922. doi:10.1007/s10994-018-5714-4"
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
TRIPOD_CLUSTER = (
    "Debray TPA, Collins GS, Riley RD, et al. Transparent reporting of multivariable prediction models developed or "
    "validated using clustered data: TRIPOD-Cluster checklist. BMJ 2023;380:e071018. doi:10.1136/bmj-2022-071018"
)
PROBAST = (
    "Moons KGM, Damen JAA, Kaul T, et al. PROBAST+AI: an updated quality, risk of bias, and applicability assessment "
    "tool for prediction models using regression or artificial intelligence methods. BMJ 2025;388:e082505. "
    "doi:10.1136/bmj-2024-082505"
)


@dataclass
class Bibliography:
    """Numbers works in the order in which they are first cited."""

    works: list[str] = field(default_factory=list)

    def cite(self, *works: str) -> str:
        self.works += [work for work in dict.fromkeys(works) if work not in self.works]
        numbers = sorted({self.works.index(work) + 1 for work in works})
        return f" [{', '.join(map(str, numbers))}]" if numbers else ""
