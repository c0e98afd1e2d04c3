"""The documents of each kind of folder."""

from tabxai.core.errors import InputError
from tabxai.report.contents import run_document
from tabxai.report.document import Document
from tabxai.report.selection.document import selection_document
from tabxai.report.simple.documents import card, simple_document
from tabxai.results.run import RUN, SELECTION, SMALL_MODEL, Run
from tabxai.results.sharing.shareable import shareable
from tabxai.results.store.folder import REPORT

CARD = "card.html"
_REPORTS = {SELECTION: selection_document, SMALL_MODEL: simple_document}


def report_of(run: Run, show_rows: int | None = None) -> Document:
    if run.kind == RUN:
        return run_document(run, show_rows)
    if run.kind not in _REPORTS:
        raise InputError(
            f"A {run.kind} has no report to write again. Give a folder of tabxai run, select or simplify."
        )
    if show_rows:
        raise InputError(f"A {run.kind} has no rows to show. Leave --show-rows out.")
    return _REPORTS[run.kind](shareable(run))


def pages_of(run: Run) -> dict[str, Document]:
    """The HTML pages of a run's folder, by file name."""
    if run.kind not in (RUN, *_REPORTS):
        return {}
    return {REPORT: report_of(run)} | ({CARD: card(shareable(run))} if run.kind == SMALL_MODEL else {})
