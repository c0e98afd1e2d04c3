"""`Results` and `load`."""

import copy
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tabxai.core.errors import InputError, check_choice, check_whole, listed
from tabxai.core.explanations.base import Explanation
from tabxai.results import lookup
from tabxai.results.run import RUN, Run, dataset_called
from tabxai.results.store.run_folder import read_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tabxai.api.model import FittedModel


class Results:
    """What `evaluate` and `load` give. Each table is a copy, which you may change."""

    _run: Run

    @classmethod
    def _of(cls, run: Run) -> "Results":
        results = cls()
        results._run = run
        return results

    @property
    def summary(self) -> pd.DataFrame:
        """Each metric's mean, interval and status, for each explainer."""
        return self.table("summary")

    @property
    def scores(self) -> pd.DataFrame:
        """Each metric for each explained row."""
        return self.table("scores")

    @property
    def performance(self) -> pd.DataFrame:
        """How well each model predicts the test rows."""
        return self.table("performance")

    @property
    def checks(self) -> pd.DataFrame:
        """The checks that fired, each with its evidence and what to do."""
        return self.table("checks")

    @property
    def conclusions(self) -> list[str]:
        """What may be said about the features, and how that was found, in sentences that you may quote."""
        return lookup.conclusions(self._run)

    @property
    def manifest(self) -> dict[str, Any]:
        """The settings, versions and data sets of the run."""
        return copy.deepcopy(dict(self._run.manifest))

    def table(self, name: str, *, index: bool = True) -> pd.DataFrame:
        """One metric's rows of the summary, or one of the run's tables.

        Parameters
        ----------
        name : str
            A metric, such as "simplicity", or a table, such as "claims" or "importance".
        index : bool, default True
            Whether a table about single rows, such as "scores", gets the labels of the rows that went in.

        Returns
        -------
        DataFrame
        """
        table = lookup.find_table(self._run, name)
        return lookup.labelled(self._run, table) if index else table

    def explanation(
        self,
        explainer: str,
        *,
        dataset: str | None = None,
        model: str | None = None,
        setting: str | None = None,
        repeat: int | None = None,
        fold: int | None = None,
        perturbed: bool = False,
    ) -> Explanation:
        """An explainer's explanations, in the order of `scores`. Name more only if there are several.

        Parameters
        ----------
        explainer : str
            Its name in the run, such as "shap".
        dataset, model, setting : str, optional
            The data set, the explained model, and a setting such as "threshold=0.95". The model is by default the
            recommended one, if this explainer explained it.
        repeat, fold : int, optional
            The repeat, if several were explained, and one fold in place of all.
        perturbed : bool, default False
            Whether to give the explanations of the rows with noise.

        Returns
        -------
        Attributions, Rules, Counterfactuals or Examples
        """
        wanted = {
            "explainer": explainer,
            "dataset": dataset_called(self._run.manifest, dataset),
            "model": model,
            "setting": setting,
            "repeat": repeat,
            "fold": fold,
        }
        return lookup.find_explanation(self._run, wanted, "perturbed" if perturbed else "original")

    def model(self, name: str | None = None, *, dataset: str | None = None) -> "FittedModel":
        """A fitted model, by default the recommended one. It is fitted on all rows but those of a test table or later time.

        Results that were loaded from a folder have only the models that `save_model` stored.

        Parameters
        ----------
        name : str, optional
            The model, such as "rf".
        dataset : str, optional
            The data set, if the run has several.

        Returns
        -------
        FittedModel
        """
        from tabxai.api.model import FittedModel
        from tabxai.results.store.models import read_model, stored_file

        run, dataset = self._run, dataset_called(self._run.manifest, dataset)
        if run.trained is None:
            return FittedModel._of(read_model(run.stored_models[stored_file(run.manifest, name, dataset)]))
        names = [facts.name for facts in run.datasets if not facts.selected_from]
        stacks = {facts.stack or facts.name for facts in run.datasets if not facts.selected_from}
        # One model serves a run's landmarks, but `validate` updates it for each apart.
        if dataset is None and len(names if run.validates else stacks) > 1:
            raise InputError(f"The run has the data sets {listed(names)}. Choose one with dataset=.")
        check_choice("data set", dataset := dataset or names[0], names)
        return FittedModel._of(run.trained(dataset, name or run.manifest["recommended"][dataset]))

    def plot(self, name: str, *, dataset: str | None = None, model: str | None = None) -> "Figure":
        """A matplotlib figure of a metric, or one of the report's other figures.

        Parameters
        ----------
        name : str
            A metric, or a figure such as "claims" or "roc". An unknown name raises an error that lists them
            all.
        dataset, model : str, optional
            Draw only this data set or model.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from tabxai.report.figures import plot

        return plot(self._run, name, dataset=dataset_called(self._run.manifest, dataset), model=model)

    def report(
        self, path: str | os.PathLike[str], *, format: str | None = None, show_rows: int | None = None
    ) -> None:
        """Write the report.

        Parameters
        ----------
        path : str or path
            The file to write.
        format : {"html", "latex", "docx"}, optional
            By default the suffix of `path` decides.
        show_rows : int, optional
            How many patients' rows to show. By default as in the run.
        """
        from tabxai.report.writing import write_report

        if show_rows is not None:
            check_whole("show_rows", show_rows, low=0)
        write_report(self._run, Path(path).expanduser(), format=format, show_rows=show_rows)

    def manuscript(self, path: str | os.PathLike[str]) -> None:
        """Draft a paper, with a supplement beside it.

        Parameters
        ----------
        path : str or path
            A file that ends in .docx or .tex.
        """
        from tabxai.report.writing import write_manuscript

        write_manuscript(self._run, Path(path).expanduser())

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run folder, without the kept pieces of work.

        Parameters
        ----------
        path : str or path
            The folder.
        overwrite : bool, default False
            Whether to replace another run that the folder holds.
        """
        from tabxai.pipeline.launch import save

        save(self._run, Path(path).expanduser(), overwrite=overwrite)

    def __repr__(self) -> str:
        manifest = self._run.manifest
        if self._run.kind != RUN:
            return f"<Results of a {self._run.kind}; tables {', '.join(self._run.tables)}>"
        names = [[entry["name"] for entry in manifest[key]] for key in ("datasets", "models")]
        datasets, models, explainers = map(", ".join, [*names, self._run.tables["explainers"]["explainer"]])
        return f"<Results for {datasets}; models {models}; explainers {explainers}; checks fired: {len(self.checks)}>"

    def _repr_html_(self) -> str:
        from tabxai.report.writing import notebook_html

        return notebook_html(self._run)


def load(path: str | os.PathLike[str]) -> Results:
    """Open a folder of any release. It runs no code, and refuses a file that was cut short or edited.

    Parameters
    ----------
    path : str or path
        A folder that `tabxai run`, `simplify`, `select` or `Results.save` wrote.

    Returns
    -------
    Results
    """
    return Results._of(read_run(Path(path).expanduser()))
