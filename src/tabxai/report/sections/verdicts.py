"""The verdicts of `results.verdicts`, in words."""

from collections.abc import Sequence

from tabxai.core.wording import joined, number
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import (
    TELLING_METRICS,
    Contest,
    beats_chance,
    compare,
    is_capped,
    stand_in,
    standings,
)
from tabxai.scoring.status import MEASURED


def conclusion(view: View, rows: Sequence[SummaryRow]) -> str:
    """For rows of one metric and kind of explanation."""
    sentences = (
        against_chance(view, rows),
        _against_controls(view, rows),
        "" if rows[0].versus else verdict(view, rows),
    )
    return " ".join(filter(None, sentences))


def _against_controls(view: View, rows: Sequence[SummaryRow]) -> str:
    """It is judged on two metrics together, and said beside the first."""
    found, names = standings(view) if rows[0].metric == TELLING_METRICS[0] else {}, dict[str, list[str]]()
    for row in (row for row in rows if (row.model, row.explainer) in found):
        is_ambiguous = len({other.model for other in rows if other.explainer == row.explainer}) > 1
        name = (
            f"{view.title(row.explainer)} on {view.model_title(row.model)}"
            if is_ambiguous
            else view.title(row.explainer)
        )
        names.setdefault(found[row.model, row.explainer].verdict, []).append(name)
    said = "; ".join(
        f"{joined(own)} {'is' if len(own) == 1 else 'are'} {standing}" for standing, own in names.items()
    )
    return f"Against the controls, {said}." if said else ""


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
    judged = [row for row in rows if beats_chance(view, row) is not None]
    if not judged:
        return ""
    n_clear, is_of_pairs = sum(bool(beats_chance(view, row)) for row in judged), bool(judged[0].versus)
    if 0 < n_clear < len(judged):
        return (
            f"Clearly better than chance in {n_clear} of {len(judged)} {'pairs' if is_of_pairs else 'cases'}."
        )
    words = "Clearly better than chance" if n_clear else "Not clearly better than chance"
    if not is_of_pairs:
        return f"{view.titles(row.explainer for row in judged)}: {words.lower()}."
    return f"{words} in {'every' if n_clear else 'any'} pair." if len(judged) > 1 else f"{words}."
