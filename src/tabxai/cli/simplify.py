"""`tabxai simplify`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from tabxai.cli.flags import DataArgument, flag, given_flags
from tabxai.cli.launching import (
    DEFAULT_PARENT,
    calculator_lines,
    command_line,
    stopping_cleanly,
    tell_notes,
    with_table_flags,
)
from tabxai.core.errors import check_number
from tabxai.report.document import Paragraph, Section
from tabxai.report.writers.terminal import show

_model = partial(flag, "The model")


@with_table_flags
def command(
    source: DataArgument,
    max_features: Annotated[int | None, _model("--max-features", "N", "Default: 8.")] = None,
    force: Annotated[list[str] | None, _model("--force", "COLUMNS", "Always keep these features.")] = None,
    decision_threshold: Annotated[
        float | None,
        _model("--decision-threshold", "RISK", "For decisions and net benefit. Default: the prevalence."),
    ] = None,
    folds: Annotated[
        int | None, _model("--folds", "K", "Folds for the held-out figures. Default: 5.")
    ] = None,
    bootstrap: Annotated[
        int | None, _model("--bootstrap", "N", "Also correct for optimism, with N samples.")
    ] = None,
    seed: Annotated[int | None, _model("--seed", "N", "Of the folds and the models. Default: 0.")] = None,
    out: Annotated[
        Path | None, flag("Output", "--out", "DIR", "Default: a folder in tabxai-results.")
    ] = None,
    overwrite: Annotated[bool, flag("Output", "--overwrite", None, "Replace another model there.")] = False,
    details: Annotated[
        bool, flag("Output", "--details", None, "Also print the equation and the points.")
    ] = False,
    quiet: Annotated[bool, flag("Output", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Build a small risk model with an equation and a points score, and show on held-out rows what it costs."""
    if decision_threshold is not None:
        check_number("--decision-threshold", decision_threshold, low=0, high=1, strict=True)
    model_flags = {"max_features": max_features, "force": force or None}
    given = given_flags(
        options
        | {
            "decision_threshold": decision_threshold,
            "folds": folds,
            "bootstrap": bootstrap,
            "seed": seed,
            "out": out,
            "overwrite": overwrite,
        }
    )
    with stopping_cleanly():
        from tabxai.pipeline.launch import launch
        from tabxai.pipeline.simplify import Simplify
        from tabxai.report.simple.documents import simple_summary

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=command_line("simplify", source, given | given_flags(model_flags)),
            default_parent=DEFAULT_PARENT,
            preset=Simplify(model_flags),
        )
    assert folder is not None
    if quiet:
        tell_notes(run)
    places = [
        f"Card to print: {folder / 'card.html'}",
        *calculator_lines(run, folder),
        "The stored model holds its columns' categories and quantiles, whose extremes are patients' values.",
    ]
    show(
        [
            *simple_summary(run, folder, details=details),
            Section(f"Report: {folder / 'report.html'}", list(map(Paragraph, places))),
        ]
    )
