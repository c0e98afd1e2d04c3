"""Every option of a study, declared once. Those of its data sets stand in `tabxai.data.options`."""

import math
import os
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from tabxai.core.errors import InputError, check_whole
from tabxai.core.options import between, one_of, option, options_of, whole
from tabxai.data.options import DataOptions, FileOptions, data_option

_models = partial(option, panel="Models", changes="results")
_explaining = partial(option, panel="Explanations", changes="results")
_running = partial(option, panel="Output and running", changes="nothing")


def _check_rows(name: str, rows: Any) -> None:
    try:
        if rows != "all":
            check_whole(
                name,
                int(rows) if isinstance(rows, str) and rows.isascii() and rows.isdigit() else rows,
                low=1,
            )
    except InputError:
        raise InputError(f"rows must be 'all' or a whole number of at least 1; got {rows!r}.") from None


def _check_refits(name: str, count: Any) -> None:
    check_whole(name, count, low=0)
    if count == 1:
        raise InputError(
            "refits must be 0, or at least 2, since one refit cannot disagree with itself; got 1."
        )


def _check_jobs(name: str, count: Any) -> None:
    if count != -1:  # all cores, as in scikit-learn
        check_whole(f"{name} (--jobs)", count, low=1)


def _check_folder(name: str, path: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{name} must be the path of a folder; got {path!r}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """One data set of a study."""

    data: Any
    options: DataOptions
    name: str = data_option("", "What to call the data set in the tables.", places=("python", "file"))
    test: Any = data_option(
        None,
        "Test on this table; columns are matched by name.",
        python_help="Test on this DataFrame or file; columns are matched by name.",
        metavar="FILE",
        flag_type=str,
        is_path=True,
    )
    earlier: tuple[float, ...] = ()  # the shorter horizons at which the same table is run
    table: str = ""  # with several horizons, the name that their data sets share


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyConfig:
    """The defaults are those of the `standard` profile."""

    profile: str = _models(
        "standard",
        "standard (default), or paper for the published protocol.",
        metavar="NAME",
        changes="everything",
    )
    models: Any = _models(
        ("rf", "gbc", "xgb", "ebm", "tabnet", "logistic", "spline"),
        "The models to train. Default: rf,gbc,xgb,ebm,tabnet,logistic,spline.",
        python_help="The names of the models to train, and dictionaries that name unfitted estimators or pipelines.",
        metavar="NAMES",
        flag_type=list[str],
    )
    model: Any = _models(
        None,
        "A fitted estimator, pipeline or function. Nothing is trained, and it is not changed.",
        places=("python",),
    )
    model_file: str | os.PathLike[str] | None = _models(
        None, "Evaluate this fitted model and train none.", metavar="FILE", is_path=True, changes="record"
    )
    # A study file may come from elsewhere, so it cannot set this or `overwrite`.
    allow_pickle: bool = _models(
        False,
        "Load a joblib or pickle file, which runs its code.",
        places=("flag", "python"),
        changes="record",
    )
    focal: str | None = _models(
        None,
        "The model to explain and recommend, or all. Default: by the log loss.",
        metavar="MODEL",
    )
    decision_threshold: str | float = _models(
        "auto", "A number, prevalence or sensitivity:0.9.", metavar="RULE"
    )
    test_size: float | None = _models(
        None, "Test on one random share of the rows, in place of folds.", metavar="SHARE", check=between(0, 1)
    )
    folds: int | None = _models(
        None,
        "Folds of cross-validation. Default: 5, unless the table is very large.",
        metavar="K",
        check=whole(2),
    )
    repeats: int | None = _models(
        None,
        "Repeat the folds, or the split. Default: more often on a small table.",
        metavar="N",
        check=whole(1),
    )
    bootstrap: int | None = _models(
        None,
        "Also correct the regression models for optimism, with this many samples.",
        metavar="N",
        check=whole(2),
    )
    impute: str = _models(
        "single",
        "single (default): fill and mark missing values. multiple: impute several times, and pool.",
        metavar="KIND",
        check=one_of("single", "multiple"),
    )
    select: str | None = _models(
        None, "Also run on selected features, and compare.", metavar="ofee", check=one_of("ofee")
    )
    refits: int = _models(
        20,
        "Refit on halves of the rows, to see which claims about features hold. Default: 20; 0 for none.",
        metavar="N",
        check=_check_refits,
    )
    top: int = _models(
        5, "How many features count as the most important. Default: 5.", metavar="K", check=whole(1)
    )

    explainers: Any = _explaining(
        ("lime", "shap", "anchors", "ebm", "tabnet", "random", "global"),
        "See tabxai list.",
        python_help="Names and instances, or a dictionary that names instances, functions or stored attributions.",
        metavar="NAMES",
        flag_type=list[str],
    )
    options: Any = _explaining(
        None, "By explainer, the keywords of its class.", places=("file",), changes="record"
    )
    metrics: Any = _explaining(
        None,
        "See tabxai list. Default: all that apply.",
        python_help="Names, and instances of `tabxai.metrics.Metric`. Default: all that apply.",
        metavar="NAMES",
        flag_type=list[str],
    )
    rows: str | int | None = _explaining(
        None,
        "How many test rows to explain, or all. Default: 500, and fewer on a wide table.",
        metavar="N",
        check=_check_rows,
    )
    perturbation: str = _explaining("clinical", "clinical (default) or gaussian.", metavar="KIND")
    noise: float | None = _explaining(
        None,
        "The level of the noise. Default: 0.05 of each SD; gaussian 0.01.",
        metavar="LEVEL",
        check=between(0, math.inf),
    )
    noise_sweep: bool = _explaining(
        False, "Score robustness at several levels of both kinds.", check=one_of(True, False)
    )
    robustness_norm: Literal["l1", "l2", "range"] = _explaining(
        "l1", "l1 (default), l2 or range.", metavar="NORM", flag_type=str, check=one_of("l1", "l2", "range")
    )
    seed: int = _explaining(
        42,
        "The seed of the split, models, explainers and noise. Default: 42.",
        metavar="N",
        check=whole(0, 2**32 - 1),
        changes="everything",
    )

    out: str | os.PathLike[str] | None = _running(
        None,
        "The run folder. Default: a new one in tabxai-results.",
        python_help="A folder for the results and the finished work. Without it nothing is written.",
        metavar="DIR",
        is_path=True,
        check=_check_folder,
    )
    overwrite: bool = _running(
        False,
        "Replace the run that the folder holds, and reuse what is still valid.",
        places=("flag", "python"),
    )
    save_model: bool = _running(
        False, "Store the models, so that `tabxai explain` can use them on new patients.", changes="record"
    )
    min_cell: int = _running(
        0,
        "Withhold what describes fewer patients than this, from the stored tables too. Default: 5, in documents only.",
        metavar="N",
        check=whole(0),
        changes="results",
    )
    show_rows: int | None = _running(
        None, "How many patients' rows to put into the report.", metavar="N", check=whole(0), changes="record"
    )
    n_jobs: int = _running(-1, "Threads. Default: all cores.", metavar="N", flag="--jobs", check=_check_jobs)
    scheduler: Any = _running(
        None,
        "Explain on this Dask cluster.",
        python_help="A Dask client, or the address of a scheduler.",
        metavar="ADDRESS",
        flag_type=str,
    )
    chunk_size: int | None = _running(None, "Rows in each stored piece of work.", metavar="N", check=whole(1))
    progress: bool | None = _running(
        None, "Whether to show progress. Default: only in a terminal or notebook.", places=("python",)
    )

    def __post_init__(self) -> None:
        for name, declared in options_of(StudyConfig).items():
            if declared.check is not None and getattr(self, name) is not None:
                declared.check(name, getattr(self, name))


DATASET_OPTIONS = (DataOptions, Source, FileOptions)
ALL_OPTIONS = (DataOptions, Source, StudyConfig, FileOptions)
