"""What the report says in words, against figures that are worked out here."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import tabxai
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers import Lime, TreeShap
from tabxai.explainers.base import Explainer
from tabxai.report.contents import views_of
from tabxai.report.document import Cards, Choice, walk
from tabxai.report.sections import effects, patients
from tabxai.report.writing import notebook_html
from tabxai.results.store.migrations import migrated
from tests.support import features_only, quick, report_text


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_the_lead_sentence_tells_sensitivity_from_specificity(positive):
    table = features_only(300)[["glucose", "age", "outcome"]]
    training, test = table[:200], table[200:]
    model = LogisticRegression().fit(training[["glucose", "age"]], training["outcome"])
    results = quick(
        training, test=test, model=model, positive=positive, decision_threshold=0.15, explainers="random"
    )
    has = (test["outcome"] == positive).to_numpy()
    flagged = model.predict_proba(test[["glucose", "age"]])[:, list(model.classes_).index(positive)] > 0.15
    found, cleared = flagged[has].mean(), (~flagged[~has]).mean()
    assert found - cleared > 0.1
    lead = report_text(results._run)
    assert (
        f"finds {found:.0%} of those whose “outcome” is “{positive}” and rightly clears {cleared:.0%}" in lead
    )


def test_a_patients_bars_point_the_way_that_the_feature_pushes():
    def model(rows):
        return 1 / (1 + np.exp(6.5 - rows["glucose"].to_numpy()))

    table = features_only(200)[["glucose", "age", "outcome"]]
    results = quick(table, model=model, positive="yes", metrics="robustness", rows=30)
    (choice,) = [
        block for block in patients.blocks(views_of(results._run, 30)[0]) if isinstance(block, Choice)
    ]
    signs = set()
    for card in (card for block in walk([choice]) if isinstance(block, Cards) for card in block.cards):
        assert "Plus pushes towards yes" in card.subtitle
        for bar in (bars[0] for _, bars in card.parts):
            glucose = float(bar.label.removeprefix("glucose = "))
            if abs(glucose - 6.5) > 1:
                signs.add(bar.value[0])
                assert (bar.value[0], bar.length > 0) == (("+", True) if glucose > 6.5 else ("−", False))
    assert signs == {"+", "−"}


def test_shaps_plots_follow_the_method_and_not_its_name():
    results = quick(explainers={"shap": Lime(n_samples=100), "Exact": TreeShap()}, metrics="simplicity")
    (section,) = effects.blocks(views_of(results._run)[0])
    assert section.title.startswith("Exact on")
    assert [figure.name for figure in section.blocks] == ["shap_summary", "shap_dependence"]


def test_an_explainer_brings_its_title_colour_and_citation(tmp_path):
    class Flat(Explainer):
        name, title, colour, citations = "flat", "Flat weights", "#123456", ("A note on flat weights.",)
        gives = frozenset({"attributions"})

        def explain_batch(self, batch):
            return Attributions(**self.about(batch), values=np.ones(batch.rows.shape), unit="none")

    quick(explainers=[Flat()], metrics="simplicity").save(tmp_path)
    tabxai.load(tmp_path).report(tmp_path / "again.html")
    page = (tmp_path / "again.html").read_text(encoding="utf-8")
    assert (
        "Flat weights [2] on Random forest" in page
        and "#123456" in page
        and "A note on flat weights." in page
    )


def test_format_1_names_no_winner_by_a_cap_either():
    results = quick(explainers=[Lime(n_samples=100, n_features=1), "shap"], metrics="simplicity")
    manifest = {
        key: value
        for key, value in results.manifest.items()
        if key not in ("explainers", "at_cap", "focal_choice")
    }
    tables = {**results._run.tables, "differences": results.table("differences").assign(better="lime")}
    old = migrated(replace(results._run, manifest=manifest | {"format_version": 1}, tables=tables))
    assert old.shares_at_cap == results._run.shares_at_cap != {}
    assert notebook_html(
        replace(old, tables={**old.tables, **{name: tables[name] for name in ("conclusions", "net_benefit")}})
    ) == notebook_html(results._run)
