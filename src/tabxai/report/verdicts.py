"""Who did best, in words. Only the run's paired tests decide, and they compare like with like."""

from collections.abc import Sequence

from tabxai.core.wording import joined, number
from tabxai.report.view import Record, View, distinct, grouped
from tabxai.report.words import explainer_title
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED

_UNIT_FREE = {"robustness": "relative_robustness"}


def stand_in(view: View, *lines: Record) -> str:
    """The metric that replaces that of the lines in comparisons, since attributions differ in size."""
    other, kinds = _UNIT_FREE.get(lines[0].metric), {view.kind(line.explainer) for line in lines}
    twins = (twin for twin in view.lines("summary") if twin.metric == other and twin.status == MEASURED)
    return next((twin.metric for twin in twins if view.kind(twin.explainer) in kinds), "")


def tests_among(view: View, lines: Sequence[Record]) -> list[Record]:
    """The paired tests in which both sides are among the lines, and may win."""
    may_win = {
        (line.model, line.explainer, line.metric, line.setting)
        for line in lines
        if line.status == MEASURED and not line.versus and not view.is_control(line.explainer)
    }
    return [
        test
        for test in view.lines("differences")
        if all(
            (test.model, name, test.metric, test.setting) in may_win for name in (test.explainer, test.versus)
        )
    ]


def verdict(view: View, lines: Sequence[Record]) -> str:
    """For lines of one metric and kind of explanation."""
    if other := stand_in(view, *lines):
        return f"Larger attributions shift further, so compare explainers by {other.replace('_', ' ')}."
    all_tests, capped = tests_among(view, lines), _capped(view, lines)
    unfair = [test for test in all_tests if (test.model, test.better, test.setting) in capped]
    contests = grouped((test for test in all_tests if test not in unfair), "model", "setting", "unit")
    rivals = [
        line for line in lines if not view.family(line.explainer) and not view.is_control(line.explainer)
    ]
    has_models = len({line.model for line in rivals}) > 1
    several = [has_models, *(len({key[at] for key in contests}) > 1 for at in (1, 2))]
    sentences = []
    for (model, setting, unit), tests in contests.items():
        places = (view.model_title(model), setting, unit)
        place = ", ".join(text for text, differs in zip(places, several, strict=True) if differs)
        sentences.append(f"{place}: " * bool(place) + _outcome(tests))
    if unfair:
        names = _titles(distinct(test.better for test in unfair))
        sentences.append(f"{names} names fewer features but is held to a cap, so that is no win.")
    measured = {line.explainer for line in lines if line.status == MEASURED}
    certain = distinct(
        explainer_title(line.explainer) + f" on {view.model_title(line.model)}" * (line.explainer in measured)
        for line in lines
        if line.status == BY_CONSTRUCTION and not view.is_control(line.explainer)
    )
    if certain:
        sentences.append(f"For {joined(certain)} this holds by construction, so it is no evidence.")
    return " ".join(sentences)


def _capped(view: View, lines: Sequence[Record]) -> set[tuple[str, str, str]]:
    """The counts of features that would be higher without the explainer's cap."""
    counts = [line for line in lines if line.metric == "simplicity"]
    scored = (line for line in view.lines("summary") if counts and line.metric == "at_cap" and line.mean > 0)
    # A run need not score at_cap, but its explanations state their cap.
    stated = (
        line
        for line in counts
        for entry in view.explained
        if (entry.model, entry.explainer) == (line.model, line.explainer)
        and (cap := getattr(entry.passes["original"], "cap", None))
        and (view.values(line) >= cap).any()
    )
    return {(line.model, line.explainer, line.setting) for line in (*scored, *stated)}


def cap_caution(view: View, lines: Sequence[Record]) -> str:
    names = _titles(sorted({explainer for _, explainer, _ in _capped(view, lines)}))
    return f"{names} reaches the most features that it may name, so a low count is no merit." * bool(names)


def _titles(names: Sequence[str]) -> str:
    return joined(map(explainer_title, names))


def _outcome(tests: Sequence[Record]) -> str:
    names = distinct(name for test in tests for name in (test.explainer, test.versus))
    wins = [
        (test.better, test.versus if test.better == test.explainer else test.explainer)
        for test in tests
        if test.better
    ]
    if not wins:
        return f"No clear difference between {_titles(names)}."
    if len(tests) == 1:
        (winner, loser), test = wins[0], tests[0]
        sign = 1 if test.difference > 0 else -1
        low, high = sorted((sign * test.ci_low, sign * test.ci_high))
        size = f"by {number(abs(test.difference))} (95% CI {number(low)} to {number(high)})"
        return f"{explainer_title(winner)} does better than {explainer_title(loser)}, {size}."
    beaten = {name: [loser for winner, loser in wins if winner == name] for name in names}
    for name, losers in beaten.items():
        if len(losers) == len(names) - 1:
            return f"{explainer_title(name)} does best, clearly ahead of {_titles(losers)}."
    leads = (
        f"{explainer_title(name)} is ahead of {_titles(losers)}" for name, losers in beaten.items() if losers
    )
    return f"None is clearly best; {'; '.join(leads)}."


def remarks(view: View, lines: Sequence[Record]) -> str:
    """What the run noted of these results, such as rows left out or a cap that was reached."""
    noted = [line for line in lines if line.status == MEASURED and line.note and not line.versus]
    has_settings = len({line.setting for line in lines if line.status == MEASURED}) > 1

    def who(same: Sequence[Record]) -> str:
        return joined(
            distinct(
                f"{explainer_title(line.explainer)} {line.setting * has_settings}".strip() for line in same
            )
        )

    return " ".join(
        f"{who(same)}: {note}"
        for note, same in grouped(
            (line for line in noted if not view.is_control(line.explainer)), "note"
        ).items()
    )


def against_chance(view: View, lines: Sequence[Record]) -> str:
    """Who is clear of the chance level, by the whole interval."""
    real = (line for line in lines if not view.is_control(line.versus or line.explainer))
    known = [line for line in real if line.status == MEASURED and line.chance == line.chance]
    if not known:
        return ""
    is_high = view.declared(known[0]).better == "high"
    clear = sum(line.ci_low > line.chance if is_high else line.ci_high < line.chance for line in known)
    if 0 < clear < len(known):
        return f"Clearly better than chance in {clear} of {len(known)} {'pairs' if known[0].versus else 'cases'}."
    verb = "Clearly better than chance" if clear else "Not clearly better than chance"
    if known[0].versus:
        return verb + f" in {'every' if clear else 'any'} pair" * (len(known) > 1) + "."
    return f"{_titles(distinct(line.explainer for line in known))}: {verb.lower()}."
