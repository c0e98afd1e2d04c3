"""`tabxai select`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from tabxai.cli.flags import DataArgument, column_names, flag, given_flags, split_list, typed, with_flags
from tabxai.report.writers.terminal import say, show, tell
from tabxai.study.config.options import DATASET_OPTIONS

_SAME_NAME = (
    *("profile", "model", "performance", "explainability", "combiner", "weight", "optimizer"),
    *("max_loss", "keep_fraction", "drop_count", "min_votes"),
)
_NOT_REPEATED = ("source", "options", "out", "overwrite", "quiet")


_search = partial(flag, "The search")
_ensemble = partial(flag, "The ensemble (searched, unless given)")


@with_flags(*DATASET_OPTIONS, without=["subgroups"])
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
    quiet: Annotated[bool, flag("Output", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Choose features with OFEE, and show on held-out rows what that costs or gains."""
    flags = given_flags(
        {name: value for name, value in (locals() | options).items() if name not in _NOT_REPEATED}
    )

    from tabxai.pipeline.selection import select, store_selection
    from tabxai.report.selection.sentences import selection_summary

    manifest, tables = select(
        source,
        given_flags(options),
        partial(_parameters, flags),
        folds=folds,
        command=typed("select", source, flags),
        out=out,
        overwrite=overwrite,
        progress=(lambda _: None) if quiet else tell,
    )
    show(selection_summary(manifest, tables))
    if out is None:
        say("Add --out DIR for the reduced table, every score and a report.")
        return
    store_selection(out, manifest, tables)
    say(f"Report: {out / 'report.html'}")
    say(f"Reduced table (it holds patients' rows): {out / 'reduced.csv'}")


def _parameters(flags: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    parameters = {name: flags[name] for name in _SAME_NAME if name in flags}
    if "filters" in flags:
        parameters["filters"] = split_list(flags["filters"])
    if "force" in flags:
        parameters["force"] = column_names(flags["force"], names)
    if "max_features" in flags:
        parameters["max_features"] = _count_or_share(flags["max_features"])
    return parameters | {"random_state": flags.get("seed", 0)}


def _count_or_share(text: str) -> float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text  # the selector says what it expects
