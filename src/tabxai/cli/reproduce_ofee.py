"""`tabxai reproduce ofee`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.options import split_list
from tabxai.report.writers.terminal import say, show_table, tell


def _names(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="NAMES", help=text, show_default=False)


def command(
    data: Annotated[
        Path,
        typer.Option(
            "--data", metavar="DIR", help="Holds sonar.arff, madelon.csv.gz, ...; the target is last."
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="For the tables, figures and report.")
    ] = Path("tabxai-results/reproduce-ofee"),
    datasets: Annotated[list[str] | None, _names("--datasets", "Default: all nine that are found.")] = None,
    experiments: Annotated[
        list[str] | None, _names("--experiments", "Default: heat-map,comparison,meta.")
    ] = None,
    profile: Annotated[list[str] | None, _names("--profile", "Default: paper,standard.")] = None,
    measures: Annotated[list[str] | None, _names("--measures", "Default: size,stability.")] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch what the folder lacks from OpenML.")
    ] = False,
) -> None:
    """The three experiments of the OFEE paper."""
    from threadpoolctl import threadpool_limits

    from tabxai.report.document import figures_in
    from tabxai.report.writers.images import image
    from tabxai.report.writing import write_document
    from tabxai.reproduce.ofee import document, run
    from tabxai.reproduce.ofee.datasets import OPENML_IDS
    from tabxai.results.store import folder as store
    from tabxai.study.plan.versions import versions

    chosen = {
        "profiles": _chosen("profile", profile, ("paper", "standard")),
        "measures": _chosen("measure", measures, run.MEASURES),
        "experiments": _chosen("experiment", experiments, run.EXPERIMENTS),
    }
    wanted = _chosen("data set", datasets, OPENML_IDS)
    store.check_destination(out, run.KIND)
    samples = _gathered(data, wanted, download=download)
    with threadpool_limits(1):
        tables = run.run_experiments(samples.items(), progress=tell, **chosen)
    facts = {"datasets": list(samples), "lacked": [name for name in wanted if name not in samples], **chosen}
    report = document.reproduction_document(facts, tables)
    figures = {f"{figure.name}.png": image(figure, "png", dpi=200) for figure in figures_in(report.sections)}
    store.write_folder(out, facts | {"versions": versions()}, tables, kind=run.KIND, files=figures)
    write_document(report, out / "report.html")
    summary = document.summary_table(tables)
    show_table(
        summary.caption, summary.header, [[cell.text for cell in row] for row in summary.cells], left=2
    )
    for line in ("", document.coverage(facts), document.HOW_SCORED, f"Report: {out / 'report.html'}"):
        say(line)


def _chosen(what: str, given: list[str] | None, allowed: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(split_list(given) or allowed))
    for name in names:
        check_choice(what, name, allowed)
    return names


def _gathered(folder: Path, wanted: list[str], *, download: bool) -> dict[str, Any]:
    from tabxai.reproduce.ofee import datasets

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --data the folder that holds the data sets.")
    samples = {}
    for name in wanted:
        if file := datasets.find(folder, name):
            samples[name] = datasets.load(file)
        elif not download:
            tell(f"Note: {name} is not in {folder}; --download fetches it from OpenML.", style="yellow")
        else:
            try:
                samples[name] = datasets.download(name)
            except InputError as error:
                tell(f"Note: {name} is left out. {error}", style="yellow")
    if not samples:
        raise InputError(
            f"{folder} holds none of {listed(wanted)} as .arff or .csv. Give --data another folder."
        )
    return samples
