"""The checks that fired and the notes on the data, as every command shows them."""

from collections.abc import Iterable

from tabxai.core.wording import sentence
from tabxai.report.document import Block, Paragraph
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import CheckRow, NoteRow
from tabxai.results.run import Run


def warnings_of(checks: Iterable[CheckRow]) -> list[Block]:
    return [
        Paragraph(
            f"{' '.join(sentence(check.evidence) for check in alike)} {sentence(advice)}",
            "warning",
            f"Warning: {code.replace('_', ' ')}.",
        )
        for (code, advice), alike in grouped(checks, "code", "advice").items()
    ]


def check_blocks(run: Run) -> list[Block]:
    lacks = run.manifest["lacks"]
    return [Paragraph(lacks, "note")] if lacks else warnings_of(run.rows(CheckRow))


def data_notes(run: Run) -> list[str]:
    return distinct(row.note for row in run.rows(NoteRow) if not row.model)
