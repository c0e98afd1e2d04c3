"""The page of `tabxai explain` speaks of risks, in words that hide no decision."""

import numpy as np
import pytest
from scipy.special import expit

from tabxai.report.document import Cards, Paragraph, People, Tiles, walk
from tabxai.report.new_patients import patients_document
from tabxai.report.risk_words import beside_threshold, group_words, out_of_100, risk_words
from tabxai.results.new_patients import NewPatients
from tabxai.results.store.models import read_model
from tabxai.results.store.run_folder import read_run
from tabxai.study.keeping import outcome_words
from tabxai.study.track_record import RiskGroup, TrackRecord
from tabxai.tasks import Binary
from tests.support import features_only, quick

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


def stored(folder, table, **options):
    quick(table, save_model=True, out=folder, metrics="simplicity", rows=5, **options)
    kept = read_model(read_run(folder).stored_models["models/000.npz"])
    return NewPatients(kept, kept.intake.read(table[:20], {}))


def test_the_page_names_the_outcome_and_its_points_add_up_to_the_risk(tmp_path):
    table = features_only(300)
    table = table.assign(died=table.pop("outcome").eq("yes") * 1)
    found = stored(tmp_path, table, target="died", models="logistic", refits=4)
    options = patients_document(found).sections[0].blocks[-1].options
    for option, risk in zip(options, found.table["prediction"], strict=True):
        blocks = {type(block): block for block in walk(option.blocks)}
        (card,), sure = blocks[Cards].cards, blocks[Paragraph].text
        points = [float(bar.value.replace("−", "-")) for _, bars in card.parts for bar in bars if bar.value]
        start = float(card.subtitle.split("add up from ")[1].split("%")[0])
        assert start + sum(points) == pytest.approx(100 * risk, abs=0.8)  # all are rounded
        assert blocks[Tiles].tiles[0][0] == "Risk of died" and blocks[People].count == round(100 * risk)
        assert "Refitted on 4 random halves" in sure and "had the outcome (95% interval" in sure
        assert "no confidence interval" in sure and "log-odds" not in repr(option)
    ratios = found.shown_reasons.values / found.reasons.values
    assert (ratios > 0).all() and np.ptp(ratios, axis=1).max() < 1e-9


def test_what_only_raises_the_competing_event_lowers_the_risk(tmp_path):
    random, table = np.random.default_rng(0), features_only(500)[["age", "glucose"]]
    times = random.exponential(
        1 / np.column_stack([np.exp(0.5 * (table["glucose"] - 9)), np.exp((table["age"] - 70) / 12)])
    )
    table = table.assign(time=times.min(axis=1), outcome=np.array(["relapse", "death"])[times.argmin(axis=1)])
    table.loc[::7, "outcome"] = "censored"
    found = stored(tmp_path, table, duration="time", positive="relapse", horizon=2, models="cox")
    start, values = found.shown_reasons
    assert start + values.sum(axis=1) == pytest.approx(found.outputs[:, 1])
    assert (values[table["age"][:20] > 75, 0] < -0.03).all() and (table["age"][:20] > 75).any()


@pytest.mark.parametrize(
    ("risk", "threshold", "printed"),
    [
        (0.0504, 0.05, ("5.04%", "5%")),
        (0.049996, 0.05, ("4.9996%", "5%")),
        (0.2, 0.2, ("20%", "20%")),
        (0.304, 0.296, ("30.4%", "29.6%")),
        (0.62, 0.149, ("62%", "15%")),
        (0.00002, 0.05, ("<0.1%", "5%")),
        (0.0007, 0.0004, ("0.07%", "0.04%")),
    ],
)
def test_rounding_never_hides_a_decision(risk, threshold, printed):
    assert beside_threshold(risk, threshold) == printed


def test_the_printed_risk_is_always_on_its_own_side_of_the_threshold():
    random = np.random.default_rng(0)
    for margin, gap in zip(random.normal(0, 4, 2000), random.normal(size=2000) ** 7, strict=True):
        risk, threshold = expit([margin + gap, margin])
        ours, theirs = (
            float(text.strip("<>%")) + {"<": -1e-9, ">": 1e-9}.get(text[0], 0)
            for text in beside_threshold(risk, threshold)
        )
        assert np.sign(ours - theirs) == np.sign(risk - threshold) or abs(risk - threshold) < 1e-14


def test_the_words_of_a_risk():
    assert list(map(risk_words, [0, 0.0123, 0.125, 0.994, 1])) == ["<0.1%", "1.2%", "13%", "99.4%", ">99.9%"]
    assert (
        "fewer than 1" in out_of_100(0.004)[1]
        and "about 23 would have this outcome, and 77" in out_of_100(0.23)[1]
    )
    assert outcome_words(Binary(("benign", "malignant")), "tumour", 1) == "tumour = malignant"
    assert outcome_words(Binary((1, 0)), "died", 1) == "died = 0"
    assert group_words(RiskGroup(1, 0.2, 0.35, 120, 0.27, 0.25, 0.18, 0.33)) == (
        "In testing, 120 patients with a risk over 20% and up to 35% were given 27% on average, "
        "and 25% had the outcome (95% interval: 18% to 33%)."
    )


def test_a_track_records_intervals_cover_the_true_risk_and_count_patients():
    random, task, covers = np.random.default_rng(0), Binary((0, 1)), []
    for _ in range(40):
        risks = expit(random.normal(-1, 1, 600))
        has = random.random(600) < risks / 2  # the model is wrong by half
        twice = [np.tile(own, 2)[:, None] for own in (has, risks)]
        record = TrackRecord.of(task, *twice, np.ones(1200), np.tile(np.arange(600), 2), 5)
        assert sum(group.patients for group in record.groups) == 600
        assert min(group.patients for group in record.groups) >= 30
        covers += [group.low <= group.predicted / 2 <= group.high for group in record.groups]
    assert 0.92 < np.mean(covers) < 0.99
    rare = (np.arange(600) < 4)[:, None]
    assert TrackRecord.of(task, rare, risks[:, None], np.ones(600), np.arange(600), 5).groups == ()


def test_a_quantity_has_no_figures_and_says_how_far_off_it_was(tmp_path):
    found = stored(tmp_path, features_only(200), target="glucose", models="logistic")
    blocks = list(walk(patients_document(found).sections))
    assert not any(isinstance(block, People) for block in blocks)
    assert "90% of the predictions were within" in repr(blocks) and "Predicted glucose" in repr(blocks)
