"""The order of a run's page, and what it shows before the reader unfolds anything.

It leads with what a clinician asks: how good the model is, what predicts the outcome, and whether the explanations
can be trusted. The builders in `sections` know nothing of this, since the manuscript uses them too.
"""

from collections.abc import Callable
from dataclasses import replace

from tabxai.report.document import Block, Figure, Section, Table
from tabxai.report.sections import (
    applicability,
    claims,
    cohort,
    effects,
    history,
    importance,
    metrics,
    overview,
    patients,
    performance,
    sensitivity,
    shapes,
    sites,
    splines,
    subgroups,
    updating,
    validation,
)
from tabxai.report.view import View

Maker = Callable[[View], list[Block]]


def _folded(title: str, *makers: Maker) -> Maker:
    def make(view: View) -> list[Block]:
        blocks = [block for maker in makers for block in maker(view)]
        return [Section(title, blocks, folded=True)] if blocks else []

    return make


def _each_folded(*makers: Maker) -> Maker:
    """Fold each section that the builders give, under its own title."""
    return lambda view: [
        replace(block, folded=True) if isinstance(block, Section) else block
        for maker in makers
        for block in maker(view)
    ]


def _in_brief(maker: Maker, figures: tuple[str, ...], rest_title: str) -> Maker:
    """Show a builder's first block and the named figures, and fold the rest. Each model's section is treated
    alike.
    """

    def brief(blocks: list[Block]) -> list[Block]:
        if all(isinstance(block, Section) for block in blocks):
            return [
                replace(part, blocks=brief(list(part.blocks))) for part in blocks if isinstance(part, Section)
            ]
        shown, rest = blocks[:1], list[Block]()
        for block in blocks[1:]:
            (shown if isinstance(block, Figure) and block.name in figures else rest).append(block)
        return [*shown, Section(rest_title, rest, folded=True)] if rest else shown

    return lambda view: brief(maker(view))


def _tables_folded(maker: Maker, title: str) -> Maker:
    """Fold a builder's tables, where its paragraphs and figures already say what they hold."""

    def make(view: View) -> list[Block]:
        blocks = maker(view)
        tables = [block for block in blocks if isinstance(block, Table)]
        shown: list[Block] = [block for block in blocks if not isinstance(block, Table)]
        return [*shown, Section(title, tables, folded=True)] if tables else shown

    return make


def _at_sites(view: View) -> list[Block]:
    return (
        _tables_folded(sites.blocks, "The figures of each site and feature")(view) if view.facts.sites else []
    )


def _predictors(view: View) -> list[Block]:
    """A model that is only validated has no claims. Without sites, what holds in new patients belongs here."""
    claimed = _in_brief(claims.blocks, ("effect_sizes",), "Each feature's rank and effect, and the method")
    tested = _tables_folded(sites.blocks, "Each feature's slope")
    return [*([] if view.run.validates else claimed(view)), *([] if view.facts.sites else tested(view))]


SECTIONS: dict[str, tuple[Maker, ...]] = {
    "Summary": (overview.blocks,),
    "Model performance": (
        performance.headline,
        history.blocks,
        validation.blocks,
        _folded("All models and measures", performance.blocks, validation.details),
    ),
    "Updating the model": (updating.blocks,),
    "At other sites": (_at_sites,),
    "What predicts the outcome": (_predictors,),
    "Explanation quality": (
        metrics.blocks,
        sensitivity.noise,
        _folded("What was measured", applicability.blocks),
    ),
    "What drives the model": (
        _folded("Importance by each method", importance.blocks, importance.pairs),
        _each_folded(effects.blocks, splines.blocks, shapes.blocks, sensitivity.face_validity),
    ),
    "Subgroups": (subgroups.blocks,),
    "Cohort": (cohort.blocks, updating.case_mix),
    "Sensitivity analyses": (_each_folded(sensitivity.blocks),),
    "Patients": (patients.blocks,),
}
