"""The verdicts of `results.verdicts`, in words."""

import math
from collections.abc import Sequence

from tabxai.core.wording import in_a_sentence, joined, number, percent
from tabxai.report.sections.six_metrics import shared_features
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import (
    Contest,
    asked_precision,
    beats_chance,
    compare,
    is_capped,
    share_of_gap,
    stand_in,
    standings,
)
from tabxai.scoring.status import MEASURED

_SOME, _MUCH = 0.25, 0.6  # of the way from chance to a perfect score
_SIZES = ("barely better than chance", "partly better than chance", "far better than chance")


def conclusion(view: View, rows: Sequence[SummaryRow]) -> str:
    """What rows of one metric and kind of explanation show, in sentences."""
    sentences = (
        _in_common(view, rows),
        against_chance(view, rows),
        "" if rows[0].versus else verdict(view, rows),
    )
    return " ".join(filter(None, sentences))


def against_controls(view: View) -> str:
    by_explainer, names = standings(view), dict[str, list[str]]()
    rows = [view.summary[standing.test.key._replace(versus="")] for standing in by_explainer.values()]
    for row, standing in zip(rows, by_explainer.values(), strict=True):
        names.setdefault(standing.verdict, []).append(_named(view, row, rows))
    clauses = "; ".join(
        f"{joined(explainers)} {'is' if len(explainers) == 1 else 'are'} {standing}"
        for standing, explainers in names.items()
    )
    return f"Against the controls, {clauses}." if clauses else ""


def verdict(view: View, rows: Sequence[SummaryRow]) -> str:
    if other := stand_in(view, *rows):
        return f"Larger attributions shift further, so compare explainers by {other.replace('_', ' ')}."
    contests, ahead_by_cap, by_construction = compare(view, rows)
    rivals = [row for row in rows if not view.family(row.explainer) and not view.is_control(row.explainer)]
    differs = [
        len(grouped(rivals, "model")) > 1,
        *(len(grouped(contests, part)) > 1 for part in ("setting", "unit")),
    ]
    sentences = []
    for contest in contests:
        parts = (view.model_title(contest.model), contest.setting, contest.unit)
        place = ", ".join(part for part, is_telling in zip(parts, differs, strict=True) if is_telling)
        sentences.append(f"{place}: {_outcome(view, contest)}" if place else _outcome(view, contest))
    if contests and (caveat := view.run.manifest["caveats"].get(rows[0].metric)):
        sentences.append(caveat)
    if ahead_by_cap:
        sentences.append(
            f"{view.titles(ahead_by_cap)} names fewer features but is held to a cap, so that is no win."
        )
    if by_construction:
        measured = {row.explainer for row in rows if row.status == MEASURED}
        names = distinct(
            f"{view.title(row.explainer)} on {view.model_title(row.model)}"
            if row.explainer in measured
            else view.title(row.explainer)
            for row in by_construction
        )
        sentences.append(f"For {joined(names)} this holds by construction, so it is no evidence.")
    return " ".join(sentences)


def _outcome(view: View, contest: Contest) -> str:
    leads = {name: losers for name, losers in contest.beaten.items() if losers}
    if not leads:
        return f"No clear difference between {view.titles(contest.beaten)}."
    if len(contest.tests) == 1:
        test = contest.tests[0]
        sign = 1 if test.difference > 0 else -1
        low, high = sorted((sign * test.ci_low, sign * test.ci_high))
        size = f"by {number(abs(test.difference))} (95% CI {number(low)} to {number(high)})"
        return f"{view.title(test.better)} does better than {view.titles(leads[test.better])}, {size}."
    if contest.best:
        return f"{view.title(contest.best)} does best, clearly ahead of {view.titles(leads[contest.best])}."
    ahead = (f"{view.title(name)} is ahead of {view.titles(losers)}" for name, losers in leads.items())
    return f"None is clearly best; {'; '.join(ahead)}."


def cap_caution(view: View, rows: Sequence[SummaryRow]) -> str:
    names = view.titles(sorted(row.explainer for row in rows if is_capped(view, row)))
    return f"{names} reaches the most features that it may name, so a low count is no merit." if names else ""


def remarks(view: View, rows: Sequence[SummaryRow]) -> str:
    """What the run noted of these results, such as rows left out or a cap that was reached."""
    measured = [row for row in rows if row.status == MEASURED]
    noted = [row for row in measured if row.note and not row.versus and not view.is_control(row.explainer)]
    has_settings = len(grouped(measured, "setting")) > 1

    def who(row: SummaryRow) -> str:
        return f"{view.title(row.explainer)} {row.setting if has_settings else ''}".strip()

    return " ".join(
        f"{joined(distinct(map(who, same)))}: {note}" for note, same in grouped(noted, "note").items()
    )


def against_chance(view: View, rows: Sequence[SummaryRow]) -> str:
    """How far each explainer is above chance. With many rows, even the smallest lead is significant."""
    if rules := [
        (row, asked)
        for row in rows
        if "precision" in row.metric and row.has_value and (asked := asked_precision(row))
    ]:
        return " ".join(
            f"The rules of {view.title(row.explainer)} hold in {percent(row.mean)} of cases, "
            f"where {percent(asked)} was asked."
            for row, asked in rules
        )
    sizes: dict[str, list[str]] = {}
    for row in (row for row in rows if beats_chance(view, row) is not None):
        sizes.setdefault(_size(view, row), []).append(_named(view, row, rows))
    return " ".join(f"{joined(distinct(names))}: {size}." for size, names in sizes.items())


def _size(view: View, row: SummaryRow) -> str:
    if not beats_chance(view, row):
        return "not clearly better than chance"
    share = share_of_gap(view, row, row.mean)
    return "better than chance" if math.isnan(share) else _SIZES[(share >= _SOME) + (share >= _MUCH)]


def _in_common(view: View, rows: Sequence[SummaryRow]) -> str:
    """The overlap in a form that a clinician can read."""
    pairs = [
        row
        for row in rows
        if row.metric == "top_k_overlap" and row.has_value and not view.is_control(row.versus)
    ]
    if view.facts.n_features <= 5 or not pairs:
        return ""
    counts = joined(f"{shared_features(view, row)} for {_named(view, row, pairs)}" for row in pairs)
    return f"Of a patient's leading features, they name the same {counts}."


def _named(view: View, row: SummaryRow, rows: Sequence[SummaryRow]) -> str:
    """An explainer or a pair, with its model if the rows have it for several."""
    first, *others = map(view.title, row.explainers)
    if len({other.model for other in rows if other.explainers == row.explainers}) > 1:
        first += f" on {in_a_sentence(view.model_title(row.model))}"
    return " with ".join([first, *others])
