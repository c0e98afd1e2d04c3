"""What the data say of each feature, for a command that refits no model and so ranks none."""

from tabxai.core.wording import opening, sentence
from tabxai.results.claims.effect_words import shape_of
from tabxai.results.claims.evidence import Evidence
from tabxai.results.claims.signal import LEVEL
from tabxai.results.claims.verdicts import BOTH, NONE, RECORDED, VALUE
from tabxai.results.records import AssociationRow
from tabxai.study.plan.cohorts import Cohort


def association_rows(cohort: Cohort, min_cell: int, seed: int) -> list[AssociationRow]:
    """A row for each feature, in order of adjusted p-value."""
    evidence, rows = Evidence.of(cohort, None, min_cell, seed), []
    for name, p, of_recording, effect in zip(
        cohort.dataset.schema.features.names,
        evidence.values,
        evidence.recording,
        evidence.effects,
        strict=True,
    ):
        has_signal, is_recorded = p <= LEVEL, of_recording <= LEVEL
        kind = (BOTH if is_recorded else VALUE) if has_signal else RECORDED if is_recorded else NONE
        shape = shape_of(effect) if has_signal else ""
        note = effect.why_not or (shape and sentence(opening(shape)))
        rows.append(AssociationRow(cohort.name, name, p, kind, *effect[:4], note, shape))
    return sorted(rows, key=lambda row: row.p_adjusted if row.p_adjusted <= 1 else 2)
