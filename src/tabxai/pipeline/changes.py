"""How a command differs from the run in its folder, by the names of the settings. Both are given as manifests."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError, listed
from tabxai.core.options import options_of
from tabxai.core.wording import joined
from tabxai.results.store.folder import Manifest
from tabxai.study.config.options import DATASET_OPTIONS
from tabxai.study.given.own import OWN_MODEL
from tabxai.study.plan.inputs import CODE, STATE

_MOST_NAMED = 4
_EXTENDED = ("explainers", "metrics")


def refuse_changes(out: Path, earlier: Manifest, now: Manifest) -> None:
    """Raise an error unless the command is the same, or only adds explainers or metrics."""
    changes = {"other package versions": list(_versions(earlier, now))}
    if earlier["versions"]["tabxai"] == now["versions"]["tabxai"]:  # another version may hash otherwise
        changes["other settings"] = list(_settings(earlier, now))
        changes["other data"] = list(_data(earlier, now))
        changes["another model"] = list(_models(earlier, now))
    differences = [
        f"{what} ({'; '.join(details[:_MOST_NAMED])})" for what, details in changes.items() if details
    ]
    if differences:
        raise InputError(
            f"{out} holds a {now['kind']} with {joined(differences)}. Give --out another folder, or replace it with "
            "--overwrite, which reuses the work that is still valid."
        )


def additions(earlier: Manifest, now: Manifest) -> list[str]:
    return [key for kind in _EXTENDED for key in now["inputs"][kind] if key not in earlier["inputs"][kind]]


def _versions(earlier: Manifest, now: Manifest) -> Iterator[str]:
    """A package that was installed since, as for a new explainer, changes nothing that was computed."""
    for name, version in earlier["versions"].items():
        if now["versions"].get(name) != version:
            yield _change(name, version, now["versions"].get(name))


def _data(earlier: Manifest, now: Manifest) -> Iterator[str]:
    before, after = earlier["inputs"]["data"], now["inputs"]["data"]
    if list(before) != list(after):
        yield _change("the name", list(before), list(after))
        return
    for old, new in zip(earlier["settings"]["datasets"], now["settings"]["datasets"], strict=True):
        if before[old["name"]] != after[new["name"]]:
            old, new = old | old["reading"], new | new["reading"]
            named = [name for name in options_of(*DATASET_OPTIONS) if old.get(name) != new.get(name)]
            yield from (_change(name, old.get(name), new.get(name)) for name in named)
            if not named:
                yield f"the rows or columns of {new['name']!r} differ, as they are read"


def _settings(earlier: Manifest, now: Manifest) -> Iterator[str]:
    before, after = earlier["inputs"], now["inputs"]
    for name, value in after["settings"].items():
        if before["settings"].get(name, value) != value:
            yield _change(name.removeprefix("ofee_"), earlier["settings"][name], now["settings"][name])
    for kind in _EXTENDED:
        if lacking := [key for key in before[kind] if key not in after[kind]]:
            yield f"the {kind} now lack {listed(lacking, _MOST_NAMED)}"
        elif len(before[kind]) == len(after[kind]) and list(before[kind]) != list(after[kind]):
            yield f"the {kind} are in another order"
    yield from (f"the metric {name!r} differs" for name in _differing(before["metrics"], after["metrics"]))
    for key in _differing(before["explainers"], after["explainers"]):
        names = [
            name for name in _differing(before["explainers"][key], after["explainers"][key]) if name != STATE
        ]
        if not names or CODE in names:
            yield f"the explainer {key!r} differs"
            continue
        old, new = (side["settings"]["explainer_options"][key] for side in (earlier, now))
        yield from (
            _change(f"{name} of the explainer {key!r}", old.get(name), new.get(name)) for name in names
        )


def _models(earlier: Manifest, now: Manifest) -> Iterator[str]:
    for name in _differing(earlier["inputs"]["models"], now["inputs"]["models"]):
        yield "model predicts otherwise" if name == OWN_MODEL else f"the code of {name!r} differs"


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [key for key in before if key in after and before[key] != after[key]]


def _change(name: str, before: Any, after: Any) -> str:
    """Describe one change. The manifest records only an object's type, so two that differ may look the same."""
    old, new = (",".join(map(str, value)) if isinstance(value, list) else value for value in (before, after))
    old, new = ("not set" if value in (None, "") else value for value in (old, new))
    return f"{name} differs" if old == new else f"{name} was {old} and is now {new}"
