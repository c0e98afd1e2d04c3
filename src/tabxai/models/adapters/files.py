"""A fitted model from a file. Its format is told by its contents, and no code runs unless that is allowed."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from tabxai.core.errors import (
    InputError,
    MissingDependencyError,
    import_extra,
    listed,
    near_matches,
)

_HEAD_BYTES = 4096
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")
# A pickle's own mark, then those of the compressors that joblib offers.
_PICKLE_MARKS = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18")
# What fitted models are made of, beyond what skops trusts by itself. Each only holds numbers and settings.
_TRUSTED = frozenset(
    {
        "collections.OrderedDict",
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.calibration._TemperatureScaling",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        *(f"sklearn.metrics._scorer.{name}" for name in ("_CurveScorer", "_PassthroughScorer", "_Scorer")),
        *(
            f"sklearn.metrics._classification.{name}_score"
            for name in ("accuracy", "balanced_accuracy", "f1", "fbeta", "precision", "recall")
        ),
        "sklearn.metrics._ranking.average_precision_score",
        "sklearn.metrics._ranking.roc_auc_score",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._metadata_requests.MetadataRequest",
        "sklearn.utils._metadata_requests.MethodMetadataRequest",
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
        "xgboost.core.Booster",
        "xgboost.sklearn.XGBClassifier",
        "xgboost.sklearn.XGBRegressor",
        "xgboost.sklearn.XGBRFClassifier",
        "xgboost.sklearn.XGBRFRegressor",
        "catboost.core.CatBoostClassifier",
        "catboost.core.CatBoostRegressor",
    }
)


def load_model_file(path: str | os.PathLike[str], allow_pickle: bool = False) -> Any:
    """A skops file, an XGBoost, LightGBM or CatBoost model file, or, if allowed, a joblib file or pickle."""
    file = Path(path)
    try:
        kind = _format(file)
        if kind == "pickle" and not allow_pickle:
            raise InputError(
                f"{file} is a pickle, and loading one runs any code in it. If you trust its source, add "
                "--allow-pickle; otherwise ask for the model as a skops file or in its booster's own format."
            )
        return _skops(file, allow_pickle) if kind == "skops" else _LOADERS[kind](file)
    except (InputError, MissingDependencyError):
        raise
    except ImportError as error:
        raise MissingDependencyError(
            f"The model in {file} needs a package that is not installed ({error}). Install it beside tabxai."
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        message = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"The model file {file} cannot be loaded ({type(error).__name__}: {message}). Check that it is whole, "
            "and that its library's version here is the one that saved it."
        ) from error


def _format(file: Path) -> str:
    if not file.is_file():
        near = near_matches(file.name, os.listdir(file.parent)) if file.parent.is_dir() else []
        hint = f" Did you mean {near[0]!r}?" if near and not file.exists() else ""
        raise InputError(f"There is no model file {file}.{hint}")
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"PK"):
        with zipfile.ZipFile(file) as archive:
            if "schema.json" in archive.namelist():
                return "skops"
    elif head.startswith(b"CBM1"):
        return "catboost"
    elif head.split(maxsplit=1)[:1] == [b"tree"]:
        return "lightgbm"
    elif head.lstrip().startswith(b"{"):
        if b"learner" in head[:64]:
            return "xgboost"
        if "features_info" in json.loads(file.read_bytes()):
            return "catboost json"
    elif head.startswith(_PICKLE_MARKS) or (head and file.suffix.lower() in _PICKLE_SUFFIXES):
        return "pickle"
    raise InputError(
        f"{file} is not a model file that tabxai knows. Give a skops file, what save_model of XGBoost "
        "(.json, .ubj), LightGBM (.txt) or CatBoost (.cbm) wrote, or a joblib file with --allow-pickle."
    )


def _skops(file: Path, trust_all: bool) -> Any:
    skops = import_extra("skops.io", extra="skops", purpose="Loading a skops file")
    types = skops.get_untrusted_types(file=file)
    others = [name for name in types if name not in _TRUSTED]
    if others and not trust_all:
        raise InputError(
            f"{file} holds {listed(others, 5)}, which could run code when loaded or used. "
            "If you trust its source, add --allow-pickle."
        )
    return skops.load(file, trusted=types)


def _xgboost(file: Path) -> Any:
    import xgboost

    content = bytearray(file.read_bytes())
    booster = xgboost.Booster(model_file=content)
    if booster.attr("scikit_learn") is None:
        return booster
    # A wrapper saved it, and predicts otherwise than its booster: it leaves out trees after an early stop.
    kind = xgboost.XGBClassifier if "classifier" in booster.attr("scikit_learn") else xgboost.XGBRegressor
    wrapper = kind(enable_categorical=True)
    wrapper.load_model(content)
    return wrapper


def _lightgbm(file: Path) -> Any:
    import lightgbm

    text = file.read_text(encoding="utf-8")
    if "\nend of trees" not in text:  # the library would read past the end
        raise ValueError("it ends before its last tree")
    return lightgbm.Booster(model_str=text)


def _catboost(file: Path, form: str = "cbm") -> Any:
    import catboost

    model = catboost.CatBoost().load_model(str(file), format=form)
    # Only the classifier knows of a stored decision threshold.
    return catboost.CatBoostClassifier().load_model(str(file), format=form) if len(model.classes_) else model


def _pickle(file: Path) -> Any:
    import joblib

    return joblib.load(file)


_LOADERS: dict[str, Any] = {
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
    "catboost json": lambda file: _catboost(file, "json"),
    "pickle": _pickle,
}
