"""What a study is to do. An explicit setting beats the study file, which beats the profile."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from tabxai.core.errors import InputError, check_choice, check_number, check_whole, listed
from tabxai.data.builtin import is_built_in
from tabxai.data.load import name_of
from tabxai.data.options import DataOptions
from tabxai.data.perturbations import DEFAULT_LEVELS, Noise
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.registry import all_metrics, find_metrics
from tabxai.models.adapters.adapt import category_columns, required_columns
from tabxai.models.learners.registry import learner
from tabxai.study.lineup import Entrant, as_list, line_up
from tabxai.study.profiles import PROFILES, Profile
from tabxai.study.thresholds import ThresholdRule

OWN_MODEL = "model"  # the name under which a user's model stands in the tables

DATA_KEYS = (
    "data",
    "name",
    "test",
    *(field.name for field in fields(DataOptions) if field.name not in ("text_as", "verbatim", "categories")),
)
STUDY_KEYS = (
    *("profile", "models", "model_file", "focal", "explainers", "options", "metrics", "rows"),
    *("decision_threshold", "test_size", "folds", "repeats", "perturbation", "noise", "noise_sweep"),
    *("robustness_norm", "select", "seed", "show_rows"),
)
_BUILT_IN_ROWS_SHOWN = 12


@dataclass(frozen=True)
class Source:
    name: str
    data: Any
    test: Any
    options: DataOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    sources: tuple[Source, ...]
    profile_name: str
    profile: Profile
    models: tuple[str, ...]
    own_model: Any
    focal: str | None  # a model, "all", or None for the rule
    entrants: tuple[Entrant, ...]
    metrics: tuple[Metric, ...]
    metric_options: MetricOptions
    named: frozenset[str]  # which of "models", "explainers" and "metrics" the user listed
    rows: int | None  # None: all
    threshold: ThresholdRule
    test_size: float
    folds: int | None
    repeats: int
    noise: Noise
    noise_sweep: bool
    select: str | None
    seed: int
    show_rows: int


def resolve(given: Mapping[str, Any], datasets: list[dict[str, Any]]) -> Settings:
    """Check the settings and fill in the rest. `given` holds study keys, each of `datasets` data keys."""
    profile_name = given.get("profile", "standard")
    check_choice("profile", profile_name, PROFILES)
    profile = PROFILES[profile_name]
    own_model = given.get("model")
    if own_model is not None:
        _refuse_training(given)
    models = _models(given, profile)
    sources = _sources(datasets, profile, own_model)
    if "focal" in given:
        check_choice("focal model", given["focal"], (*models, "all"))
    if "select" in given:
        check_choice("feature selector", given["select"], ("ofee",))
    metrics = as_list("metrics", given.get("metrics", profile.metrics or all_metrics()))
    settings = Settings(
        sources=sources,
        profile_name=profile_name,
        profile=profile,
        models=models,
        own_model=own_model,
        focal=given.get("focal"),
        entrants=line_up(given.get("explainers"), given.get("options", {}), profile),
        metrics=find_metrics(metrics),
        metric_options=_metric_options(given, profile),
        named=frozenset({"models", "explainers", "metrics"} & set(given)),
        rows=_rows(given.get("rows", profile.rows)),
        threshold=ThresholdRule.of(given.get("decision_threshold"), profile.decision_threshold),
        test_size=given.get("test_size", 0.3),
        folds=given.get("folds"),
        repeats=given.get("repeats", 1),
        noise=_noise(given, profile),
        noise_sweep=given.get("noise_sweep", False),
        select=given.get("select"),
        seed=given.get("seed", 42),
        show_rows=given.get(
            "show_rows", _BUILT_IN_ROWS_SHOWN * all(is_built_in(source.data) for source in sources)
        ),
    )
    check_whole("seed", settings.seed, low=0, high=2**32 - 1)
    check_whole("show_rows", settings.show_rows, low=0)
    check_choice("noise_sweep", settings.noise_sweep, (True, False))
    if "test_size" in given and "folds" in given:
        raise InputError(
            "--folds sets the share of test rows, so --test-size cannot. Leave one of the two out."
        )
    return settings


def _models(given: Mapping[str, Any], profile: Profile) -> tuple[str, ...]:
    if "model" in given:
        return (OWN_MODEL,)
    names = as_list("models", given.get("models", profile.models))
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"models takes names such as 'rf'; got {name!r}. Give a fitted model as model=.")
        learner(name)
    return tuple(dict.fromkeys(names))


def _refuse_training(given: Mapping[str, Any]) -> None:
    for key in ("models", "folds", "repeats", "select"):
        if key in given:
            raise InputError(
                f"A model of your own is never trained, so it cannot go with {key}. Leave one of the two out."
            )


def _sources(datasets: list[dict[str, Any]], profile: Profile, own_model: Any) -> tuple[Source, ...]:
    sources = []
    for entry in datasets:
        data, options = (
            entry["data"],
            {key: value for key, value in entry.items() if key not in ("data", "name", "test")},
        )
        if isinstance(data, str) and data in profile.built_in_positive and "target" not in options:
            options.setdefault("positive", profile.built_in_positive[data])
        if own_model is not None and "features" not in options and "drop" not in options:
            options["features"] = required_columns(own_model) or ()
        if own_model is not None:
            options["categories"] = tuple(category_columns(own_model))
        chosen = DataOptions(**options, text_as=profile.text_as, verbatim=own_model is not None)
        sources.append(Source(str(entry.get("name", name_of(data))), data, entry.get("test"), chosen))
    if repeated := [name for name, count in Counter(source.name for source in sources).items() if count > 1]:
        raise InputError(f"Several data sets are called {listed(repeated)}. Give each a `name` of its own.")
    return tuple(sources)


def _rows(rows: Any) -> int | None:
    if rows == "all":
        return None
    count = int(rows) if isinstance(rows, str) and rows.isascii() and rows.isdigit() else rows
    try:
        check_whole("rows", count, low=1)
    except InputError:
        raise InputError(f"rows must be 'all' or a whole number of at least 1; got {rows!r}.") from None
    return int(count)


def _noise(given: Mapping[str, Any], profile: Profile) -> Noise:
    kind = given.get("perturbation", profile.perturbation)
    check_choice("perturbation", kind, DEFAULT_LEVELS)
    level = given.get("noise", DEFAULT_LEVELS[kind])
    check_number("noise", level, low=0, high=float("inf"), strict=True)
    return Noise(kind, float(level))


def _metric_options(given: Mapping[str, Any], profile: Profile) -> MetricOptions:
    norm = given.get("robustness_norm", profile.metric_options.shift)
    check_choice("robustness norm", norm, ("l1", "l2", "range"))
    return replace(profile.metric_options, shift=norm)
