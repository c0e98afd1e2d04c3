"""How sites were pooled, explanations were tested elsewhere, and a given model was updated."""

from tabxai.data.sites import FEWEST_EXPECTED
from tabxai.report import references
from tabxai.report.references import Bibliography
from tabxai.report.view import View
from tabxai.results.records import AddedValueRow, SiteSummaryRow, TransportRow, UpdateRow
from tabxai.stats.transport import FAILS_UNDER, HOLDS_FROM, HOLDS_TO
from tabxai.study.updating import REFIT
from tabxai.tasks import Binary, Survival


def external_methods(view: View, cited: Bibliography) -> list[str]:
    is_risk, sentences = isinstance(view.task, Binary), []
    link = (
        "binomial regression (complementary log–log link, weighted for censoring)"
        if isinstance(view.task, Survival)
        else "logistic regression"
        if is_risk
        else "linear regression"
    )
    if any(row.n_sites > 1 for row in view.rows(SiteSummaryRow)):
        which = (
            f"that were large enough to expect {FEWEST_EXPECTED} patients of each outcome"
            if is_risk
            else "with at least 20 records"
        )
        scales = (
            "the AUROC on the logit scale and O/E on the log scale"
            if view.facts.classes
            else "errors on the log scale"
        )
        sentences.append(
            f"We pooled the sites {which} by random effects (REML), with {scales}, Hartung–Knapp confidence intervals, "
            f"and prediction intervals for a new site{cited.cite(references.DEBRAY)}. The intervals of the figures "
            "over all records hold for patients of these sites only."
        )
    if steps := {row.step for row in view.rows(UpdateRow)}:
        refit = ", and new coefficients shrunk towards the old" if REFIT in steps else ""
        sentences.append(
            f"We updated the model by {link} in steps: a new intercept, then a new slope too{refit}"
            f"{cited.cite(references.VERGOUWE)}. We chose the smallest step that no larger one beat both in a score "
            "test, at 5% with Bonferroni's correction, and in cross-validated loss."
        )
    if view.rows(AddedValueRow):
        sentences.append(
            "We tested the added predictors jointly, by a score test, in a regression that already held a spline of "
            "the model's prediction and indicators of missing values. The changes in performance were cross-validated."
        )
    if rows := view.rows(TransportRow):
        where = (
            "at each site, and pooled these slopes by random effects"
            if rows[0].n_sites > 1
            else "in the test records"
        )
        sentences.append(
            f"To test whether the explanations hold, we regressed the outcome on each predictor's attribution by {link}, "
            f"allowing for the rest of the prediction, {where}. A predictor held if the interval of its slope lay within "
            f"{HOLDS_FROM} to {HOLDS_TO}. The tests for a slope under {FAILS_UNDER} "
            f"{'and for differences between sites ' * (rows[0].n_sites > 1)}shared one 5% level over all predictors."
        )
    return sentences
