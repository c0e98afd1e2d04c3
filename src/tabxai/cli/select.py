"""`tabxai select`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from tabxai.cli import options
from tabxai.cli.terminal import say, show_table, tell

_SAME_NAME = (
    *("profile", "model", "performance", "explainability", "combiner", "weight", "optimizer"),
    *("max_loss", "keep_fraction", "drop_count", "min_votes"),
)
_NOT_REPEATED = ("out", "overwrite", "quiet")
_MOST_SHOWN = 25


_search = partial(options.flag, "The search")
_ensemble = partial(options.flag, "The ensemble (searched, unless given)")


def command(
    source: options.Source,
    target: options.Target = None,
    positive: options.Positive = None,
    features: options.Features = None,
    drop: options.Drop = None,
    group: options.Group = None,
    time: options.Time = None,
    test: options.Test = None,
    codebook: options.Codebook = None,
    task: options.Task = None,
    filters: Annotated[
        list[str] | None,
        _search("--filters", "NAMES", "Default: chi2,anova,mutual_info. Also mrmr, relieff."),
    ] = None,
    force: Annotated[list[str] | None, _search("--force", "COLUMNS", "Always keep these features.")] = None,
    model: Annotated[str | None, _search("--model", "NAME", "pruned_tree, tree, svm or lasso.")] = None,
    performance: Annotated[
        str | None,
        _search("--performance", "SCORE", "balanced_accuracy (default), accuracy, roc_auc, f1, ..."),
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
        Path | None, options.flag("Output", "--out", "DIR", "Write the tables and the report here.")
    ] = None,
    overwrite: Annotated[
        bool, options.flag("Output", "--overwrite", None, "Replace another selection there.")
    ] = False,
    quiet: Annotated[bool, options.flag("Output", "--quiet", None, "Show no progress.")] = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    missing: options.Missing = None,
    date_order: options.DateOrder = None,
) -> None:
    """Choose features with OFEE, and show on held-out rows what that costs or gains."""
    _select({name: value for name, value in locals().items() if value is not None and value is not False})


def _select(flags: Mapping[str, Any]) -> None:
    from threadpoolctl import threadpool_limits

    from tabxai.core.errors import InputError
    from tabxai.data.load import load_dataset
    from tabxai.data.options import DataOptions
    from tabxai.report.selection import selection_document
    from tabxai.report.writing import write_document
    from tabxai.selection.account import KIND, account_of
    from tabxai.study import store
    from tabxai.study.provenance import data_hash, versions

    out = flags.get("out")
    earlier = None if out is None else store.check_destination(out, KIND)
    dataset = load_dataset(
        flags["source"], DataOptions(**options.data_options(flags)), test=flags.get("test")
    )
    origin = {"command": options.typed("select", flags, _NOT_REPEATED), "data_hash": data_hash(dataset)}
    if earlier and "overwrite" not in flags and any(earlier[key] != value for key, value in origin.items()):
        raise InputError(f"{out} holds another selection. Give --out another folder, or add --overwrite.")
    for note in dataset.notes:
        tell(f"Note: {note}", style="yellow")
    with threadpool_limits(1):
        account = account_of(
            dataset,
            _parameters(flags, dataset.schema.names),
            folds=flags.get("folds"),
            progress=(lambda _: None) if "quiet" in flags else tell,
        )
    for note in account.facts["notes"][len(dataset.notes) :]:
        tell(f"Note: {note}", style="yellow")
    manifest = account.facts | origin | {"versions": versions()}
    _show(manifest, account.tables)
    if out is None:
        say("Add --out DIR for the reduced table, every score and a report.")
        return
    store.write_folder(out, manifest, account.tables, kind=KIND)
    write_document(selection_document(manifest, account.tables), out / "report.html")
    say(f"Report: {out / 'report.html'}")
    say(f"Reduced table (it holds patients' rows): {out / 'reduced.csv'}")


def _parameters(flags: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    parameters = {name: flags[name] for name in _SAME_NAME if name in flags}
    if "filters" in flags:
        parameters["filters"] = options.split_list(flags["filters"])
    if "force" in flags:
        parts = ([item] if item in names else options.split_list([item]) for item in flags["force"])
        parameters["force"] = [name for part in parts for name in part]
    if "max_features" in flags:
        parameters["max_features"] = _count_or_share(flags["max_features"])
    return parameters | {"random_state": flags.get("seed", 0)}


def _count_or_share(text: str) -> float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text  # the selector says what it expects


def _show(manifest: Mapping[str, Any], tables: Mapping[str, Any]) -> None:
    from tabxai.report import selection_words as words

    for table in (words.chosen_table(manifest, tables), words.performance_table(manifest, tables)):
        rows = [[f"{cell.text} {cell.detail}".strip() for cell in row] for row in table.cells]
        show_table(table.caption, table.header, rows[:_MOST_SHOWN])
        if len(rows) > _MOST_SHOWN:
            say(f"... and {len(rows) - _MOST_SHOWN} more")
    say()
    for sentence in words.findings(manifest, tables):
        say(sentence)
    for warning in words.cautions(manifest, tables):
        say(f"Warning: {warning}", style="yellow")
