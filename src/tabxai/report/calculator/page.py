"""The calculator's page."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import jinja2
import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from tabxai.core.arrays import Array
from tabxai.core.version import __version__
from tabxai.report.calculator.fields import Field, fields_of
from tabxai.report.calculator.program import program_of
from tabxai.report.document import Block, Paragraph, Section, Table
from tabxai.report.risk_words import (
    MOST_REASONS,
    NOT_VALIDATED,
    WORDS,
    amount_words,
    decimals_of_amounts,
    error_words,
    group_words,
    risk_words,
)
from tabxai.report.writers.html import environment
from tabxai.study.keeping import KeptModel
from tabxai.tasks import Classification, Multiclass


@dataclass(frozen=True, kw_only=True, eq=False)
class Calculator:
    kept: KeptModel  # with its rows, which stay out of the page
    patients: Array  # a number for each of those rows
    fewest: int
    whom: str  # who those patients are, as it stands after "the patients"
    about: Sequence[str]  # who the model was made from, and how well it did
    cautions: Sequence[str]


def calculator_page(calculator: Calculator) -> str:
    kept, task = calculator.kept, calculator.kept.model.task
    fields = fields_of(kept, calculator.patients, calculator.fewest)
    title = (
        f"Predicted {kept.target}"
        if isinstance(task, Multiclass)
        else kept.predicts(task.reported_outputs[0])
    )
    shared = environment()
    assert shared.loader is not None
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader("tabxai.report.calculator"), shared.loader])
    return (
        shared.overlay(loader=loader)
        .get_template("calculator.html")
        .render(
            title=title,
            subtitle=kept.title,
            notice=NOT_VALIDATED,
            cautions=[Paragraph(caution, "warning") for caution in calculator.cautions],
            fields=fields,
            whom=calculator.whom,
            fewest=calculator.fewest,
            words=WORDS,
            about=[Section("About this model", _about(calculator, fields))],
            data=htmlsafe_json_dumps(_data(calculator, fields), allow_nan=False, separators=(",", ":")),
            fresh=itertools.count(1).__next__,
        )
    )


def _data(calculator: Calculator, fields: list[Field]) -> dict[str, Any]:
    kept, task = calculator.kept, calculator.kept.model.task
    is_risk, record = isinstance(task, Classification), kept.track_record
    decimals = decimals_of_amounts(record.error)
    # A tree refitted on half of the patients has leaves of half the size.
    refits = kept.refits if all(refit.trees is None for refit in kept.refits) else ()
    has_same_fields = all(
        refit.design is not None
        and set(np.array(refit.schema.names)[refit.design.sources]) <= set(kept.intake.needed)
        for refit in refits
    )
    return {
        "fields": list(map(asdict, fields)),
        "model": program_of(kept.model, fields, kept.training),
        "refits": [program_of(refit, fields, kept.training) for refit in refits] if has_same_fields else [],
        "is_risk": is_risk,
        "outputs": [
            {
                "at": output,
                "title": kept.predicts(output),
                "average": risk_words(kept.baseline[output])
                if is_risk
                else amount_words(decimals, kept.baseline[output]),
                "tested": [
                    [group.up_to, group_words(group)] for group in record.groups if group.output == output
                ],
            }
            for output in task.reported_outputs
        ],
        "error": "" if record.error is None else error_words(record.error),
        "decimals": decimals,
        "words": WORDS,
        "whom": calculator.whom,
        "most_reasons": MOST_REASONS,
    }


def _about(calculator: Calculator, fields: list[Field]) -> list[Block]:
    rows = [
        [field.title + (f" ({field.unit})" if field.unit else ""), field.summary]
        for field in fields
        if field.summary
    ]
    return [
        *map(Paragraph, calculator.about),
        *(
            [Table(f"The patients {calculator.whom}", ["Feature", "Mean or shares"], rows, left=2)]
            if rows
            else []
        ),
        Paragraph(
            f"Made with tabxai {__version__}. This page needs no network, and neither sends nor keeps what you enter.",
            "note",
        ),
    ]
