"""`tabxai simplify`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from tabxai.cli.flags import DataArgument, column_names, flag, given_flags, typed, with_flags
from tabxai.report.writers.terminal import show, tell
from tabxai.study.config.options import DATASET_OPTIONS

_model = partial(flag, "The model")


@with_flags(*DATASET_OPTIONS, without=["subgroups"])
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
    seed: Annotated[int | None, _model("--seed", "N", "Of the folds and the models. Default: 0.")] = None,
    out: Annotated[
        Path | None, flag("Output", "--out", "DIR", "Default: a folder in tabxai-results.")
    ] = None,
    overwrite: Annotated[bool, flag("Output", "--overwrite", None, "Replace another model there.")] = False,
    quiet: Annotated[bool, flag("Output", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Build a small risk model with an equation and a points score, and show on held-out rows what it costs."""
    from tabxai.pipeline.simplify import simplify
    from tabxai.study.simplifying import Settings

    given = given_flags(
        {"max_features": max_features, "decision_threshold": decision_threshold, "folds": folds, "seed": seed}
    )
    show(
        simplify(
            source,
            given_flags(options),
            lambda names: Settings(**given, force=column_names(force or [], names)),
            command=typed("simplify", source, given | given_flags(options | {"force": force})),
            out=out and out.expanduser(),
            overwrite=overwrite,
            progress=(lambda _: None) if quiet else tell,
        )
    )
