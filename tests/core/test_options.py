import inspect
from dataclasses import dataclass

import pytest

import tabxai
from tabxai.core.options import option, options_of
from tabxai.data.options import FileOptions
from tabxai.study.config.options import ALL_OPTIONS, StudyConfig
from tabxai.study.validation.split import FitKey
from tests.api import surface
from tests.support import quick


def test_each_declared_option_reaches_every_place_that_it_names():
    flags, keywords, settings = (
        surface.flags(),
        inspect.signature(tabxai.evaluate).parameters,
        quick().manifest["settings"],
    )
    recorded = settings | settings["datasets"][0]
    for name, declared in options_of(*ALL_OPTIONS).items():
        assert (f"tabxai run {declared.flag_name}" in flags) == ("flag" in declared.places), name
        assert (
            (name in keywords) == (f"\n{name} : " in tabxai.evaluate.__doc__) == ("python" in declared.places)
        ), name
        assert name in recorded or declared.changes == "nothing" or name in options_of(FileOptions), name


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="'sead'"):
        tabxai.evaluate("breast-cancer", sead=1)


def test_an_option_that_says_nothing_is_part_of_every_key():
    @dataclass(frozen=True)
    class Wider(StudyConfig):
        depth: int = option(3, "How deep.")

    assert options_of(Wider)["depth"].changes == "everything"


def test_each_replicate_has_a_seed_of_its_own():
    keys = [FitKey("d", 0, fold, "rf", replicate) for fold in range(3) for replicate in range(1, 20)]
    assert len({key.seed(42) for key in keys} | {42}) == len(keys) + 1
    assert FitKey("d", 0, 2, "rf").seed(42) == 42
