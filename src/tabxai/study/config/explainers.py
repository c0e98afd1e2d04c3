"""The explainers of a study, from names, instances or the user's own explanations."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tabxai.core.arrays import Rows
from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.hashing import is_ours
from tabxai.explainers.base import Explainer
from tabxai.explainers.registry import EXPLAINERS
from tabxai.study.config.profiles import Profile

_OF_ANY_SEARCH = {"threshold", "max_samples", "random_state"}


@dataclass(frozen=True, eq=False)
class NamedExplainer:
    """One explainer under its name in the tables. `given` is an Explainer, a function or attributions."""

    name: str
    given: Any

    @property
    def setting(self) -> str:
        return self.given._setting if isinstance(self.given, Explainer) else ""

    @property
    def key(self) -> str:
        return f"{self.name} {self.setting}".strip()

    @property
    def family(self) -> str:
        return self.given.family if isinstance(self.given, Explainer) else ""

    @property
    def is_control(self) -> bool:
        return isinstance(self.given, Explainer) and self.given.is_control

    @property
    def is_stored(self) -> bool:
        """Whether it is attributions that were computed beforehand."""
        return not isinstance(self.given, Explainer) and not callable(self.given)

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of our explainers, so that its class and options determine its results."""
        return isinstance(self.given, Explainer) and is_ours(type(self.given))

    def instance(self, test_rows: Rows) -> Explainer[Any]:
        if isinstance(self.given, Explainer):
            return self.given
        from tabxai.explainers.custom.explainer import custom_explainer

        return custom_explainer(self.name, self.given, test_rows)


def as_list(what: str, given: Any) -> list[Any]:
    """One item, several, or comma-separated names, as a non-empty list."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    parted = [part for item in items for part in (_names(item) if isinstance(item, str) else [item])]
    if not parted:
        raise InputError(f"{what} is empty. Name at least one, or leave the setting out.")
    return parted


def named_explainers(given: Any, options: Any, profile: Profile) -> tuple[NamedExplainer, ...]:
    """`options` holds, by an explainer's name, the keywords of its class."""
    if not isinstance(options, Mapping) or not all(isinstance(entry, Mapping) for entry in options.values()):
        raise InputError(
            f"options must hold one table per explainer, such as [options.lime]; got {options!r}."
        )
    items = _items(given)
    for name in options:
        check_choice("explainer under options", name, [item for _, item in items if isinstance(item, str)])
    explainers = [named for name, item in items for named in _named(name, item, options, profile)]
    if not explainers:
        raise InputError("explainers is empty. Name at least one, or leave the setting out.")
    for explainer in explainers:
        if isinstance(explainer.given, Explainer):
            explainer.given._check_options()
    if repeated := [key for key, count in Counter(named.key for named in explainers).items() if count > 1]:
        raise InputError(
            f"The explainer {listed(repeated)} is listed twice. List it once, or give each a name of its own: "
            "explainers={'first': ..., 'second': ...}."
        )
    return tuple(explainers)


def registered_names(given: Any) -> list[str]:
    """The explainers that are asked for by their name in the registry, whatever the user calls them."""
    return [item for _, item in _items(given) if isinstance(item, str)]


def _items(given: Any) -> list[tuple[Any, Any]]:
    """Pairs of the user's name for an explainer (or None) and the explainer."""
    items = [given] if isinstance(given, Mapping) else as_list("explainers", given)
    return [
        pair for item in items for pair in (item.items() if isinstance(item, Mapping) else [(None, item)])
    ]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _named(name: Any, item: Any, options: Mapping[str, Any], profile: Profile) -> list[NamedExplainer]:
    if name is not None and (not isinstance(name, str) or not name.strip()):
        raise InputError(f"The name of an explainer must be text; got {name!r}.")
    if isinstance(item, str):
        return [
            NamedExplainer(name or item, explainer)
            for explainer in _built(item, options.get(item, {}), profile)
        ]
    if isinstance(item, type):
        raise InputError(f"explainers holds the class {item.__name__}. Give an instance: {item.__name__}().")
    if name is None and not isinstance(item, Explainer):
        raise InputError(
            f"explainers holds a {type(item).__name__} with no name. Give your own explanations as "
            "explainers={'mine': ...}."
        )
    return [NamedExplainer(name or item.name, item)]


def _built(name: str, options: Mapping[str, Any], profile: Profile) -> list[Explainer[Any]]:
    """Build the named explainer. One that gives rules is built once for each threshold."""
    kind = EXPLAINERS.load(name)
    if not (isinstance(kind, type) and issubclass(kind, Explainer)):
        raise InputError(
            f"The plug-in explainer {name!r} must be a subclass of tabxai.explainers.Explainer; got {kind!r}."
        )
    build: Any = kind
    accepted = inspect.signature(kind).parameters
    for option in options:
        check_choice(f"option of {name}", option, accepted)
    if name == "anchors" and (options.keys() - _OF_ANY_SEARCH or options.get("threshold") == 1):
        # Keep old study files working: these options have always meant the published search.
        options = {"search": "published", **options}
    options = {**profile.explainer_options.get(name, {}), **options}
    if "threshold" not in accepted or "rules" not in kind.gives:
        return [build(**options)]
    thresholds = as_list(f"The threshold of {name}", options.get("threshold", profile.anchor_thresholds))
    return [build(**{**options, "threshold": threshold}) for threshold in thresholds]
