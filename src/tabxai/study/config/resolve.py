"""From what the user gave to a `Study`. An explicit setting beats the study file, which beats the profile."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib

from tabxai.core.errors import InputError, check_choice, listed
from tabxai.data.builtin import is_built_in
from tabxai.data.follow_up import horizons_of
from tabxai.data.load import name_of
from tabxai.data.options import DataOptions
from tabxai.data.perturbations import DEFAULT_LEVELS, Noise
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.registry import all_metrics, find_metrics
from tabxai.models.adapters.adapt import category_columns, required_columns
from tabxai.models.learners.base import Learner
from tabxai.models.learners.recipe import unfitted
from tabxai.models.learners.registry import learner
from tabxai.study.config.explainers import NamedExplainer, as_list, named_explainers
from tabxai.study.config.options import Source, StudyConfig
from tabxai.study.config.profiles import PROFILES, Profile
from tabxai.study.config.thresholds import ThresholdRule
from tabxai.study.given.base import Given
from tabxai.study.given.own import OWN_MODEL, OwnModel

_BUILT_IN_ROWS_SHOWN = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """The options, each in one form and with its default filled in, and the objects that they name."""

    config: StudyConfig
    named: frozenset[str]  # which of "models", "explainers" and "metrics" the user listed
    sources: tuple[Source, ...]
    learners: Mapping[str, Learner]  # by the names in `config.models`
    # the already fitted models by the same names; empty if the study trains its own
    given: Mapping[str, Given]
    profile: Profile
    explainers: tuple[NamedExplainer, ...]
    metrics: tuple[Metric, ...]
    metric_options: MetricOptions
    threshold: ThresholdRule
    noise: Noise
    validates: bool = False  # whether the user says that the rows are new to the given models
    preset_settings: Mapping[str, Any] = field(
        default_factory=dict
    )  # those that only `simplify` or `select` has


def resolve(given: Mapping[str, Any], datasets: list[dict[str, Any]]) -> Study:
    """`given` holds the options of `StudyConfig` that were set, and each of `datasets` those of one data set."""
    check_choice("profile", given.get("profile", StudyConfig.profile), PROFILES)
    profile = PROFILES[given.get("profile", StudyConfig.profile)]
    config = StudyConfig(**{**profile.defaults, **given})
    _refuse_conflicts(given)
    if config.model_file is not None:
        from tabxai.models.adapters.files import load_model_file

        config = replace(config, model=load_model_file(Path(config.model_file), bool(config.allow_pickle)))
    if config.model is not None and "refits" not in given:
        config = replace(config, refits=0)
    if "models" not in given and any(entry.get("duration") is not None for entry in datasets):
        config = replace(config, models=(*config.models, "cox"))
    models = _models(config)
    if config.focal is not None:
        check_choice("focal model", config.focal, (*models, "all"))
    if config.bootstrap is not None:
        _check_bootstrap(
            [*(models if "models" in given else ()), *(name for name in models if name == config.focal)],
            models,
        )
    sources = _sources(datasets, profile, config.model)
    explainers = named_explainers(
        config.explainers, {} if config.options is None else config.options, profile
    )
    metrics = find_metrics(as_list("metrics", all_metrics() if config.metrics is None else config.metrics))
    threshold = ThresholdRule.of(config.decision_threshold, is_given="decision_threshold" in given)
    check_choice("perturbation", config.perturbation, DEFAULT_LEVELS)
    noise = Noise(config.perturbation, float(config.noise or DEFAULT_LEVELS[config.perturbation]))
    shown = _BUILT_IN_ROWS_SHOWN if all(is_built_in(source.data) for source in sources) else 0
    return Study(
        config=replace(
            config,
            models=tuple(models),
            explainers=tuple(dict.fromkeys(explainer.name for explainer in explainers)),
            metrics=tuple(dict.fromkeys(metric.name for metric in metrics)),
            decision_threshold=str(threshold),
            rows=config.rows if config.rows in ("all", None) else int(config.rows),
            noise=noise.level,
            show_rows=shown if config.show_rows is None else config.show_rows,
            n_jobs=int(joblib.cpu_count() if config.n_jobs == -1 else config.n_jobs),
        ),
        named=frozenset({"models", "explainers", "metrics"} & set(given)),
        sources=sources,
        learners=models,
        given={} if config.model is None else {OWN_MODEL: OwnModel(config.model)},
        profile=profile,
        explainers=explainers,
        metrics=metrics,
        metric_options=replace(profile.metric_options, shift=config.robustness_norm),
        threshold=threshold,
        noise=noise,
    )


def _refuse_conflicts(given: Mapping[str, Any]) -> None:
    if "model" in given and "model_file" in given:
        raise InputError("model and model_file were both given. Leave one of the two out.")
    for key in ("models", "folds", "repeats", "select", "bootstrap", "impute"):
        if key in given and ("model" in given or "model_file" in given):
            raise InputError(
                f"A model of your own is never trained, so it cannot go with {key}. Leave one of the two out."
            )
    if "test_size" in given and "folds" in given:
        raise InputError(
            "--folds sets the share of test rows, so --test-size cannot. Leave one of the two out."
        )


def _check_bootstrap(named: list[str], models: Mapping[str, Learner]) -> None:
    if not any(learner.is_baseline for learner in models.values()):
        named = list(models)
    if flattered := [name for name in dict.fromkeys(named) if not models[name].is_baseline]:
        raise InputError(
            f"--bootstrap would flatter {listed(flattered)}, since a flexible model nearly memorises its training rows. "
            "Use it with logistic, spline, cox or simple in --models, or rely on the cross-validation."
        )


def _models(config: StudyConfig) -> dict[str, Learner]:
    if config.model is not None:
        # It is cloned only for refits that were asked for.
        recipe = unfitted(config.model, "With refits, the model") if config.refits else None
        return {OWN_MODEL: Learner(title=OwnModel(config.model).title, recipe=recipe)}
    is_one = isinstance(config.models, Mapping) or hasattr(config.models, "fit")
    learners = {}
    for item in [config.models] if is_one else as_list("models", config.models):
        if not isinstance(item, str | Mapping):
            raise InputError(
                f"models takes names such as 'rf', or a dictionary that names estimators to train; "
                f"got {type(item).__name__}. Give a fitted model as model=."
            )
        for name, estimator in item.items() if isinstance(item, Mapping) else [(item, item)]:
            if (
                not isinstance(name, str)
                or name.strip() in ("", "all")
                or (isinstance(estimator, str) and estimator != name)
            ):
                raise InputError(
                    f"In models, give each estimator a name, and a built-in model its own; got {name!r}."
                )
            learners[name] = (
                learner(estimator)
                if isinstance(estimator, str)
                else Learner(title=name, recipe=unfitted(estimator, f"The model {name!r}"))
            )
    if not learners:
        raise InputError("models is empty. Name at least one.")
    return learners


def _sources(datasets: list[dict[str, Any]], profile: Profile, own_model: Any) -> tuple[Source, ...]:
    sources = []
    for entry in map(dict, datasets):
        data = entry["data"]
        if isinstance(data, str) and data in profile.built_in_positive and "target" not in entry:
            entry.setdefault("positive", profile.built_in_positive[data])
        if own_model is not None and "features" not in entry and "drop" not in entry:
            entry["features"] = required_columns(own_model) or ()
        options = DataOptions.of(
            entry,
            text_as=profile.text_as,
            safeguards=profile.safeguards,
            verbatim=own_model is not None,
            categories=() if own_model is None else tuple(category_columns(own_model)),
        )
        name = str(entry.get("name", name_of(data)))
        source, horizons = (
            Source(data=data, options=options, name=name, test=entry.get("test")),
            horizons_of(options),
        )
        sources += (
            [
                replace(
                    source,
                    name=f"{name} by {time:g}",
                    options=replace(options, horizon=time),
                    earlier=tuple(horizons[:index]),
                    table=name,
                )
                for index, time in enumerate(horizons)
            ]
            if len(horizons) > 1
            else [source]
        )
    if repeated := [name for name, count in Counter(source.name for source in sources).items() if count > 1]:
        raise InputError(f"Several data sets are called {listed(repeated)}. Give each a `name` of its own.")
    return tuple(sources)
