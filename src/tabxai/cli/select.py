"""`tabxai select`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from tabxai.cli.flags import DataArgument, flag, given_flags
from tabxai.cli.launching import command_line, stopping_cleanly, tell_notes, with_table_flags
from tabxai.core.options import split_list
from tabxai.report.writers.terminal import say, show

_OF_OFEE = (
    *("profile", "model", "performance", "explainability", "combiner", "weight", "optimizer"),
    *("max_loss", "keep_fraction", "drop_count", "min_votes", "filters", "force", "max_features"),
)


_search = partial(flag, "The search")
_ensemble = partial(flag, "The ensemble (searched, unless given)")


@with_table_flags
def command(
    source: DataArgument,
    filters: Annotated[
        list[str] | None,
        _search("--filters", "NAMES", "Default: chi2,anova,mutual_info. Also forward, lasso, mrmr, relieff."),
    ] = None,
    force: Annotated[list[str] | None, _search("--force", "COLUMNS", "Always keep these features.")] = None,
    model: Annotated[
        str | None,
        _search("--model", "NAME", "pruned_tree, logistic, tree, svm or lasso; linear for a quantity."),
    ] = None,
    performance: Annotated[
        str | None,
        _search(
            "--performance", "SCORE", "balanced_accuracy (default), accuracy, log_loss, roc_auc, f1, ..."
        ),
    ] = None,
    explainability: Annotated[
        str | None,
        _search(
            "--explainability", "NAME", "size (default), stability, simplicity, robustness or consistency."
        ),
    ] = None,
    combiner: Annotated[
        str | None, _search("--combiner", "NAME", "harmonic (default), weighted, arithmetic.")
    ] = None,
    weight: Annotated[
        float | None, _search("--weight", "SHARE", "Of performance, if weighted. Default: 0.75.")
    ] = None,
    optimizer: Annotated[
        str | None, _search("--optimizer", "NAME", "exact (default), grid or random.")
    ] = None,
    max_loss: Annotated[
        float | None, _search("--max-loss", "SHARE", "Performance that may be given up. Default: 0.")
    ] = None,
    profile: Annotated[str | None, _search("--profile", "NAME", "standard (default) or paper.")] = None,
    folds: Annotated[
        int | None, _search("--folds", "K", "Folds for the held-out figures. Default: 5.")
    ] = None,
    seed: Annotated[int | None, _search("--seed", "N", "Of the folds and the models. Default: 0.")] = None,
    max_features: Annotated[
        str | None, _ensemble("--max-features", "N", "At most this many features, or a share such as 0.1.")
    ] = None,
    keep_fraction: Annotated[
        float | None, _ensemble("--keep-fraction", "SHARE", "What each cut keeps of the filters' lists.")
    ] = None,
    drop_count: Annotated[int | None, _ensemble("--drop-count", "N", "Cut by a count instead.")] = None,
    min_votes: Annotated[
        int | None, _ensemble("--min-votes", "N", "Filters that must keep a feature.")
    ] = None,
    out: Annotated[
        Path | None, flag("Output", "--out", "DIR", "Write the tables and the report here.")
    ] = None,
    overwrite: Annotated[
        bool, flag("Output", "--overwrite", None, "Replace another selection there.")
    ] = False,
    details: Annotated[bool, flag("Output", "--details", None, "Also print the tables.")] = False,
    quiet: Annotated[bool, flag("Output", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Choose features with OFEE, and show on held-out rows what that costs or gains."""
    ofee_flags = given_flags({name: value for name, value in locals().items() if name in _OF_OFEE})
    given = given_flags(options | {"folds": folds, "seed": seed, "out": out, "overwrite": overwrite})
    parsed = ofee_flags | {
        "filters": split_list(filters) or None,
        "max_features": max_features and _count_or_share(max_features),
    }
    with stopping_cleanly(has_folder=out is not None):
        from tabxai.pipeline.launch import launch
        from tabxai.pipeline.selection import Select
        from tabxai.report.selection.sentences import selection_summary

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=command_line("select", source, given | ofee_flags),
            # A run has a `model` and a `profile` too, so OFEE's settings are recorded under names of their own.
            preset=Select({f"ofee_{name}": parsed.get(name) for name in _OF_OFEE}),
        )
    if quiet:
        tell_notes(run)
    show(selection_summary(run, details=details))
    if folder is None:
        say(
            "Add --details to print the tables, or --out DIR for the reduced table, every score and a report."
        )
        return
    say(f"Report: {folder / 'report.html'}")
    say(f"Reduced table (it holds patients' rows): {folder / 'reduced.csv'}")


def _count_or_share(text: str) -> float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text  # the selector says what it expects
