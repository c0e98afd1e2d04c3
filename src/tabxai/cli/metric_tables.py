"""The summary as compact tables: one for each kind of explanation, and one for the pairs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tabxai.cli.figures import estimate, number
from tabxai.cli.terminal import console, say, show_table
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED, NOT_APPLICABLE

_SCORED = (MEASURED, BY_CONSTRUCTION)

Tables = Mapping[str, pd.DataFrame]


def show(manifest: Mapping[str, Any], dataset: Mapping[str, Any], tables: Tables, *, details: bool) -> None:
    explainers = tables["explainers"].set_index("explainer")
    rows = tables["summary"].assign(kind=lambda frame: frame["explainer"].map(explainers["kind"]))
    rows = rows.merge(tables["metrics"][["metric", "kind", "better", "headline"]], on=["metric", "kind"])
    if details:
        _show_all(rows[rows["status"] != NOT_APPLICABLE])
    else:
        if "metrics" not in manifest["settings"]["named"]:
            controls = explainers.index[explainers["control"]]
            is_yardstick = rows["explainer"].isin(controls) | rows["versus"].isin(controls)
            rows = rows[rows["headline"] & (~is_yardstick | ("explainers" in manifest["settings"]["named"]))]
        for note in tables["summary"]["note"].unique() if rows["status"].eq(NOT_APPLICABLE).all() else ():
            say(f"Nothing was scored. {note}")
        _show_headlines(rows, list(manifest["settings"]["explainer_options"]), dataset["n_explained"])
    if "gaps" in tables:
        _show_gaps(_among(tables["gaps"], rows))
    if "selection" in tables and len(tables["selection"]):
        _show_selection(tables["selection"], tables["selected"], rows, manifest["focal"])


def _cell(row: Mapping[Any, Any], *, interval: bool = True) -> str:
    if row["status"] not in _SCORED:
        return "" if row["status"] == NOT_APPLICABLE else str(row["status"])
    if row["status"] == BY_CONSTRUCTION:
        return f"{number(row['mean'])} †"
    return estimate(row["mean"], row["ci_low"], row["ci_high"]) if interval else number(row["mean"])


def _show_headlines(rows: pd.DataFrame, entrants: list[str], n_rows: int) -> None:
    def entrant_of(name: str, setting: str) -> str:
        return max(
            (key for key in entrants if f"{name} {setting},".startswith((f"{key},", f"{key} "))),
            key=len,
            default=name,
        )

    rows = rows.assign(
        entrant=[entrant_of(*pair) for pair in zip(rows["explainer"], rows["setting"], strict=True)]
    )
    alone = rows[rows["versus"] == ""]
    for kind, of_kind in alone.groupby("kind", sort=False):
        _show_kind(f"{str(kind).capitalize()} of {n_rows:,} rows", of_kind)
    for metric, pairs in rows[rows["versus"] != ""].groupby("metric", sort=False):
        good = pairs["better"].iloc[0]
        title = (
            f"{_title(str(metric)).capitalize()} of two explainers ({good} is good; read it against chance)"
        )
        cells = [
            [
                f"{row['explainer']} – {row['versus']}",
                row["model"],
                _cell(row),
                number(row["chance"]),
                f"{row['n']:,}",
            ]
            for row in pairs.to_dict("records")
        ]
        show_table(title, ["pair", "model of the first", "mean", "chance", "rows"], cells, left=2)
    remarks = ["† By construction: it cannot come out otherwise."] * bool(
        (alone["status"] == BY_CONSTRUCTION).any()
    )
    if rows["model"].nunique() > 1:
        remarks.append("Explainers of different models are not rivals.")
    if alone.loc[alone["metric"] == "robustness"].groupby("kind")["unit"].nunique().gt(1).any():
        remarks.append("Robustness is in each explainer's own unit.")
    if remarks:
        say(" ".join(remarks))


def _show_kind(title: str, rows: pd.DataFrame) -> None:
    """Explainers down and metrics across. Of a metric's settings, the first is shown."""
    rows = rows[rows["metric"].isin(rows.loc[rows["status"] != NOT_APPLICABLE, "metric"])]
    rows = rows.drop_duplicates(["model", "entrant", "metric"])
    if rows.empty:
        return
    better = dict(zip(rows["metric"], rows["better"], strict=True))
    header = [
        "\nexplainer",
        "\nmodel",
        *(f"{_title(metric)}\n{way} is good" for metric, way in better.items()),
    ]
    for interval in (True, False):
        lines = []
        for (model, entrant), own in rows.groupby(["model", "entrant"], sort=False):
            cells = {row["metric"]: _cell(row, interval=interval) for row in own.to_dict("records")}
            lines.append([str(entrant), str(model), *(cells.get(metric, "") for metric in better)])
        lines += _chance_lines(rows, list(better))
        widths = [
            max(len(line) for cell in column for line in cell.split("\n")) + 2
            for column in zip(header, *lines, strict=True)
        ]
        if sum(widths) <= console().width:
            break
    else:
        header = [
            name.replace(" ", "\n", 1) if " " in name.partition("\n")[0] else f"\n{name}" for name in header
        ]
    taus = sorted({setting for setting in rows["setting"] if setting.startswith("tau=")})
    show_table(
        title + ("; 95% intervals" if interval else "") + "".join(f"; simplicity at {tau}" for tau in taus),
        header,
        lines,
        left=2,
    )
    fewer = rows[(rows["n_excluded"] > 0) & (rows["n"] > 0)].groupby("metric", sort=False)["n"].min()
    if len(fewer):
        say(
            f"Rows with a value, at the fewest: {', '.join(f'{_title(str(metric))} {n:,}' for metric, n in fewer.items())}."
        )
    for row in rows[rows["note"].str.contains("most features")].to_dict("records"):
        say(f"Simplicity of {row['explainer']}: {row['note']}")


def _chance_lines(rows: pd.DataFrame, metrics: list[str]) -> list[list[str]]:
    """What an explanation that knows nothing scores: for fidelity a constant, for precision no rule."""
    chances = rows.dropna(subset="chance").groupby(["model", "metric"], sort=False)["chance"].first()
    return [
        [
            "(chance)",
            model,
            *(number(chances[model, metric]) if (model, metric) in chances else "" for metric in metrics),
        ]
        for model in chances.index.unique("model")
    ]


def _show_all(rows: pd.DataFrame) -> None:
    for (metric, better), of_metric in rows.groupby(["metric", "better"], sort=False):
        cells = [
            [
                _who(row),
                row["model"],
                row["setting"],
                row["unit"],
                _cell(row),
                number(row["sd"]),
                number(row["chance"]),
                f"{row['n']:,}",
            ]
            for row in of_metric.to_dict("records")
        ]
        header = ["explainer", "model", "setting", "unit", "mean (95% interval)", "SD", "chance", "rows"]
        show_table(f"{metric} ({better} is good)", header, cells, left=4)
    say("† By construction: it cannot come out otherwise.")


def _among(table: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table that belong to rows of the summary that were shown."""
    key = ["model", "explainer", "versus", "metric", "setting"]
    firsts = shown[shown["status"] == MEASURED].drop_duplicates(key[:-1])
    return table.merge(firsts[[*key, "better"]], on=key)


def _show_gaps(gaps: pd.DataFrame) -> None:
    small = ", ".join(gaps.loc[gaps["small"], "column"].unique())
    gaps, clear = gaps[~gaps["small"]], gaps[gaps["ci_low"] > 0]
    said = [f"Groups of under 30 patients ({small}) are too small to judge a gap."] * bool(small)
    said += [f"None of {len(gaps)} gaps in these metrics is clearly above 0."] * (
        clear.empty and not gaps.empty
    )
    say()
    say(" ".join(["Subgroups:", *said, "See subgroups.csv."]))
    if clear.empty:
        return
    cells = [
        [
            _who(row),
            _title(row["metric"]),
            row["column"],
            row["highest"],
            row["lowest"],
            estimate(row["gap"], row["ci_low"], row["ci_high"]),
            row["setting"],
        ]
        for row in clear.to_dict("records")
    ]
    title = (
        f"Subgroups: {len(clear)} of {len(gaps)} gaps are clearly above 0 (about 1 in 20 would be by chance)"
    )
    show_table(title, ["explainer", "metric", "column", "highest", "lowest", "gap", "setting"], cells, left=5)


def _show_selection(
    effects: pd.DataFrame, selected: pd.DataFrame, shown: pd.DataFrame, focal: list[str]
) -> None:
    of_models = effects[
        (effects["explainer"] == "") & effects["model"].isin(focal) & effects["metric"].isin(["f1", "auroc"])
    ]
    rows = pd.concat([of_models.assign(better="high"), _among(effects, shown)])
    cells = [
        [
            _who(row) or row["model"],
            _title(row["metric"]),
            row["better"],
            number(row["all_features"]),
            number(row["selected"]),
            estimate(row["difference"], row["ci_low"], row["ci_high"]),
        ]
        for row in rows.to_dict("records")
    ]
    title = f"What feature selection did ({selected['share'].sum():.3g} of {len(selected):,} features kept)"
    show_table(title, ["", "metric", "good", "all features", "selected", "difference"], cells, left=3)


def _who(row: Mapping[Any, Any]) -> str:
    return f"{row['explainer']} – {row['versus']}" if row["versus"] else str(row["explainer"])


def _title(metric: str) -> str:
    return metric.replace("_", " ")
