"""`tabxai reproduce benchmark`."""

import math
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli.launching import DEFAULT_PARENT, stopping_cleanly
from tabxai.core.options import split_list
from tabxai.report.writers.terminal import say, show_table


def command(
    data: Annotated[Path, typer.Option(metavar="DIR", help="The folder with the paper's data sets.")],
    datasets: Annotated[list[str] | None, typer.Option(metavar="NAMES", help="Only these data sets.")] = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Only these models, rf among them.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the run that the folder holds.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Threads. Default: all cores.")] = None,
) -> None:
    """Run the benchmark paper's protocol, and set each figure beside the published one."""
    from tabxai.reproduce.benchmark import experiment, verdicts

    present, lacking = experiment.find_datasets(data, split_list(datasets))
    options = {"models": models or None, "out": out, "overwrite": overwrite, "n_jobs": jobs, "progress": True}
    words = [
        "tabxai",
        "reproduce",
        "benchmark",
        "--data",
        str(data),
        "--datasets",
        ",".join(entry["name"] for entry in present),
    ]
    words += ["--models", ",".join(models)] if models else []
    with stopping_cleanly():
        run, folder = experiment.run_protocol(
            present, options, command=shlex.join(words), default_parent=DEFAULT_PARENT
        )

    rows = []
    for entry in present:
        compared = verdicts.compare(run, entry["name"]).to_dict("records")
        show_table(
            entry["name"],
            ["of", "metric", "setting", "ours", "published", "verdict"],
            map(_line, compared),
            left=3,
        )
        rows += compared
    _show_ranks(experiment.f1_ranks(run))
    say()
    for cause in dict.fromkeys(row["cause"] for row in rows if row["cause"]):
        say(f"{cause}: {verdicts.CAUSES[cause]}")
    for name, files in lacking.items():
        say(f"Left out {name}: {data} lacks {files}.")
    for note in run.tables["performance"].query("status != 'measured'")["note"].unique():
        say(f"Not run: {note}")
    counts = {
        verdict: sum(row["verdict"] == verdict for row in rows)
        for verdict in dict.fromkeys(row["verdict"] for row in rows)
    }
    tally = ", ".join(f"{verdict} {count}" for verdict, count in counts.items())
    say(f"Of {len(rows)} figures: {tally}. The run is in {folder}.", style="bold")
    if verdicts.MISSES in counts or (run.tables["summary"]["status"] == "failed").any():
        raise typer.Exit(1)


def _line(row: dict[Any, Any]) -> list[str]:
    def figure(mean: float, sd: float) -> str:
        return " ± ".join(f"{value:.{row['decimals']}f}" for value in (mean, sd) if not math.isnan(value))

    why = row["cause"] or (f"{row['margin']:.2g}" if row["margin"] > 0 else "")
    name = f"{row['of']} – {row['versus']}" if row["versus"] else row["of"]
    sides = figure(row["ours"], row["ours_sd"]), figure(row["published"], row["published_sd"])
    return [
        name,
        row["metric"],
        row["setting"],
        *sides,
        f"{row['verdict']} ({why})" if why else row["verdict"],
    ]


def _show_ranks(ranks: Any) -> None:
    from tabxai.reproduce.benchmark.published import FOREST_F1_RANKS

    rows = [
        [name, *(f"{rank:g}" for rank in model_ranks), str(FOREST_F1_RANKS[name])]
        for name, *model_ranks in ranks.itertuples()
    ]
    published = [FOREST_F1_RANKS[name] for name in ranks.index]
    rows.append(["mean", *(f"{rank:.2f}" for rank in ranks.mean()), f"{sum(published) / len(published):.2f}"])
    show_table("Ranks by F1 (1 is best)", ["data set", *ranks.columns, "rf, published"], rows)
    overall = sum(FOREST_F1_RANKS.values()) / len(FOREST_F1_RANKS)
    say(
        f"rf is fixed as the focal model: with all four data sets its mean rank in the paper is {overall:g}, the best."
    )
