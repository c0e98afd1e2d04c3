"""The claims in sentences that an author may quote."""

from collections.abc import Iterator, Sequence

import numpy as np

from tabxai.core.wording import in_a_sentence, in_words, joined, measurement, opening, percent, shortened
from tabxai.data import groups
from tabxai.results.analysis import Analysis
from tabxai.results.claims.directions import DOWN, UP
from tabxai.results.claims.effect_words import (
    effect_sentences,
    leading_column,
    measure_of,
    pair_sentences,
    recording_sentences,
    summary_sentences,
)
from tabxai.results.claims.evidence import MOST_ROWS
from tabxai.results.claims.regression import MOST_FEATURES
from tabxai.results.claims.signal import LEVEL, MOST_SITE_TERMS
from tabxai.results.claims.verdicts import CONTRIBUTES, FIRM, NONE, UNSUPPORTED, USUALLY, Claim, Claims
from tabxai.results.records import ConclusionRow, StabilityRow
from tabxai.scoring.refit import MOST_DIRECTED
from tabxai.scoring.status import Problem
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.halves import MOST_TRAINING_ROWS
from tabxai.tasks import Classification, Multiclass, Survival

FEATURES, GROUPS, PATIENTS, METHOD, DETAILS = "features", "groups", "patients", "method", "details"
NOT_ASSESSED = "Claims about features were not assessed."

_MOST_NAMED = 5
USUAL_REFITS = 20


def conclusion_rows(analysis: Analysis, stability: Sequence[StabilityRow]) -> Iterator[ConclusionRow]:
    for key in (
        (cohort.name, model) for cohort in analysis.cohorts for model in analysis.choice.leading(cohort)
    ):
        if (claims := analysis.claims.get(key)) is None:
            yield ConclusionRow(
                *key, FEATURES, f"{NOT_ASSESSED} {_why_not(analysis, analysis.refits.get(key))}"
            )
            continue
        topics = {
            FEATURES: _of_features(claims),
            GROUPS: _of_groups(claims),
            PATIENTS: _of_patients(claims, [row for row in stability if (row.dataset, row.model) == key]),
            METHOD: _method(claims),
            DETAILS: _details(claims, analysis, key[1]),
        }
        yield from (
            ConclusionRow(*key, topic, sentence)
            for topic, sentences in topics.items()
            for sentence in sentences
        )


def _why_not(analysis: Analysis, problem: object) -> str:
    if isinstance(problem, Problem):
        return problem.note
    if analysis.study.config.model is not None:
        return "A fitted model is refitted, as a clone, only if you give --refits 20."
    return (
        "That takes refits: give --refits 20."
        if not analysis.study.config.refits
        else "The model could not be trained."
    )


def _of_features(claims: Claims) -> Iterator[str]:
    everything, top = claims.of_features, claims.top(len(claims.of_features))
    firm, contributing, rest = (
        [claim for claim in everything if claim.verdict == verdict]
        for verdict in (FIRM, CONTRIBUTES, UNSUPPORTED)
    )
    overlooked = [claim for claim in contributing if claim.is_overlooked]
    named, recoded = [*firm, *contributing], [claim for claim in contributing if claim.is_used_recoded]
    contributing = [claim for claim in contributing if not (claim.is_overlooked or claim.is_used_recoded)]
    if firm:
        yield opening(_firm([_title(claims, claim) for claim in firm], top))
    elif contributing:
        yield f"No feature was {_among(top)} in at least {USUALLY:.0%} of refits."
    if contributing:
        yield opening(_contributing(claims, contributing))
    yield from summary_sentences(claims, named)
    yield from _directions(claims, [*firm, *contributing[:_MOST_NAMED]])
    yield from effect_sentences(claims, named)
    yield from pair_sentences(claims)
    yield from recording_sentences(claims)
    # What holds for a feature holds for its recodings.
    covered = {(feature,) for claim in named for feature in claim.recodings}
    yield from _of_the_rest(
        claims, [claim for claim in rest if claim.evidence == NONE and claim.members not in covered]
    )
    yield from _disagreements(claims, overlooked)
    columns = claims.refits.cohort.dataset.schema.features.columns
    for claim in recoded[:_MOST_NAMED]:
        used = columns[max(claim.recodings, key=claim.recodings.__getitem__)].title
        yield f"The model uses {_title(claims, claim)}, which carries signal, mostly through its recoding {used}."


def _disagreements(claims: Claims, overlooked: list[Claim]) -> Iterator[str]:
    """The features on which the model and the data disagree."""
    if overrated := claims.overrated:
        yield (
            f"The model ranks {_some(claims, overrated)} high, but the data do not show that "
            f"{'it adds' if len(overrated) == 1 else 'they add'} information to the other features."
        )
    if overlooked:
        carrying = "it carries" if len(overlooked) == 1 else "they carry"
        yield f"The model hardly uses {_some(claims, overlooked)}, although {carrying} signal."


def _some(claims: Claims, named: list[Claim]) -> str:
    more = [f"{len(named) - _MOST_NAMED:,} more"] if named[_MOST_NAMED:] else []
    return joined([*(_title(claims, claim) for claim in named[:_MOST_NAMED]), *more])


def _of_the_rest(claims: Claims, rest: list[Claim]) -> Iterator[str]:
    if len(rest) == len(claims.of_features):
        is_grouped = any(claim.verdict != UNSUPPORTED for claim in claims.of_groups)
        has_classes = isinstance(claims.refits.cohort.dataset.task, Classification)
        which = ", above all with the rarer outcome," if has_classes else ""
        yield (
            "The data support no claim about any single feature, though they do about a group."
            if is_grouped
            else f"The data support no claim about any feature. More patients{which} would help, and so would fewer "
            "candidate features or groups of related ones."
        )
    elif rest:
        others = f"the other {len(rest):,} features" if len(rest) > 1 else _title(claims, rest[0])
        yield f"The data support no claim about {others}, which is no evidence of irrelevance."


def _among(top: int) -> str:
    return (
        "the most important predictor" if top == 1 else f"among the {in_words(top)} most important predictors"
    )


def _firm(names: list[str], top: int) -> str:
    subject = f"{joined(names)} {'was' if len(names) == 1 else 'were'}"
    return f"{subject} {_among(top)} in at least {USUALLY:.0%} of refits."


def _contributing(claims: Claims, contributing: list[Claim]) -> str:
    named = [f"{_title(claims, claim)} ({_range(claim)})" for claim in contributing[:_MOST_NAMED]]
    if rest := contributing[_MOST_NAMED:]:
        named.append(f"{len(rest):,} more")
    top = claims.top(len(claims.of_groups if len(contributing[0].members) > 1 else claims.of_features))
    place = "first" if top == 1 else f"in the top {in_words(top)}"
    verb = "was" if len(contributing) == 1 else "were"
    return f"{joined(named)} contributed to the predictions, but {verb} not reliably {place}."


def _range(claim: Claim) -> str:
    return f"rank {claim.rank_low}" + (f" to {claim.rank_high}" if claim.rank_high > claim.rank_low else "")


def _directions(claims: Claims, named: list[Claim]) -> Iterator[str]:
    data = claims.refits.cohort.dataset
    by_effect: dict[tuple[str, int], tuple[list[str], list[str]]] = {}
    for claim in (claim for claim in named if claim.direction.trend in (UP, DOWN)):
        trend, _, output, level = claim.direction
        numbers, levels = by_effect.setdefault((trend, output), ([], []))
        if len(claim.members) > 1:
            numbers.append(_title(claims, claim))
        elif (column := leading_column(claims, claim)).kind == "category":
            levels.append(f"{column.title} = {1 if level is None else level}")
        else:
            numbers.append(column.title)
    for (trend, output), (numbers, levels) in by_effect.items():
        causes = ", and with ".join(
            filter(None, (f"higher values of {joined(numbers)}" if numbers else "", joined(levels)))
        )
        subject = data.task.describe_output(output, data.target_label or data.target)
        yield f"{opening(subject)} {'rose' if trend == UP else 'fell'} with {causes}."
    if mixed := [
        claim for claim in named if claim.direction.trend not in (UP, DOWN) and not claim.effect.turn
    ]:
        yield (
            "No single direction describes how the prediction varies with "
            f"{joined(_title(claims, claim) for claim in mixed)}."
        )


def _of_groups(claims: Claims) -> Iterator[str]:
    if not claims.of_groups:
        return
    real = [claim for claim in claims.of_groups if len(claim.members) > 1]
    firm, contributing = (
        [claim for claim in real if claim.verdict == verdict] for verdict in (FIRM, CONTRIBUTES)
    )
    if firm:
        top = claims.top(len(claims.of_groups))
        yield f"Taken as a group, {_firm([_title(claims, claim) for claim in firm], top)}"
    if contributing:
        yield f"Taken as a group, {_contributing(claims, contributing)}"
    yield from _directions(
        claims,
        [claim for claim in (*firm, *contributing[:_MOST_NAMED]) if claim.direction.trend in (UP, DOWN)],
    )
    if real and not firm and not contributing:
        yield "The data support no claim about any group of features."


def _of_patients(claims: Claims, rows: list[StabilityRow]) -> Iterator[str]:
    first = " of the first repeat" if any(row.repeat for row in rows) else ""
    rows = [row for row in rows if row.repeat == 0 and row.n_refits > 1]
    if not rows:
        return
    width = float(np.median([row.prediction_high - row.prediction_low for row in rows]))
    task = claims.refits.cohort.dataset.task
    span = (
        f"predicted probability spanned {100 * width:.0f} percentage points"
        if isinstance(task, Classification)
        else f"prediction spanned {measurement(width)}"
    )
    yield f"Over the refits, the median patient's {span}."
    shares = {
        "decision": [row.decision_share for row in rows],
        "leading reason": [row.reason_share for row in rows],
    }
    for what, stable_shares in shares.items():
        if known := [share >= USUALLY for share in stable_shares if not np.isnan(share)]:
            yield (
                f"The {what} stayed the same in at least {USUALLY:.0%} of refits for {percent(float(np.mean(known)))} of "
                f"the {len(known):,} explained rows{first}."
            )


def _method(claims: Claims) -> Iterator[str]:
    refits, data = claims.refits, claims.refits.cohort.dataset
    halves, count = refits.halves, len(refits.own)
    source = "training rows" if data.has_fixed_test else "rows"
    is_exact = bool(refits.own[0].leaders.size)
    yield (
        f"The model was refitted {count} times, each time on half of the {halves.n_rows:,} {source}"
        f"{'' if data.groups is None else ' with each group on one side'}, and its features were ranked by their mean "
        f"absolute {'' if is_exact else 'sampled '}SHAP value on up to {len(refits.own[0].effects):,} rows of the "
        "other half."
    )
    yield from signal_methods(refits.cohort)


def _details(claims: Claims, analysis: Analysis, model: str) -> Iterator[str]:
    refits, data, learners = claims.refits, claims.refits.cohort.dataset, analysis.study.learners
    halves, count = refits.halves, len(refits.own)
    if sources := claims.evidence.sources:
        features = data.schema.features.columns
        recoded = [
            f"{features[feature].title} with {features[source].title}" for feature, source in sources.items()
        ]
        yield f"A feature that only recodes another was tested as part of it: {shortened(recoded, _MOST_NAMED)}."
    if count < USUAL_REFITS:
        yield f"With only {count} refits, the ranges of ranks are too narrow and a firm verdict is less sure."
    for ranked, noun in ((claims.of_features, "feature"), (claims.of_groups, "group or single feature")):
        if ranked and claims.top(len(ranked)) != claims.asked_top:
            yield (
                f"With {len(ranked)} {noun.replace(' or', 's or')}s to rank, “top” meant the first "
                f"{claims.top(len(ranked))}, and not {claims.asked_top}."
            )
    if len(halves.groups) and not data.feature_groups:
        yield f"Features were grouped where Spearman's ρ between them averaged at least {groups.CORRELATED} in size."

    def title(name: str) -> str:
        return in_a_sentence(learners[name].titles.get(data.task.kind, learners[name].title))

    if len(learners) > 1:
        slow = [title(name) for name in learners if name != model and name not in refits.rivals]
        untried = f" {opening(joined(slow))} took no part in that." if slow else ""
        yield (
            "Agreement between models was counted among those that did not do clearly worse on two of the halves: "
            f"{joined(title(name) for name in (model, *claims.rivals))}.{untried}"
        )
    noun = "columns" if data.schema.has_tests else "features"
    limits = {
        f"each refit trained on at most {MOST_TRAINING_ROWS:,} rows": halves.n_rows > 2 * MOST_TRAINING_ROWS,
        f"a sample of {MOST_ROWS:,} rows was used for the tests and effects": halves.n_rows > MOST_ROWS,
        f"only the {MOST_FEATURES} {noun} that went most with the outcome were tested and adjusted for": (
            len(data.schema) > MOST_FEATURES
        ),
        f"directions were sought among each refit's {MOST_DIRECTED} leading features": len(
            data.schema.members
        )
        > MOST_DIRECTED,
        "correlated groups were not searched for": len(data.schema.members) > groups.MOST_FEATURES
        and not len(halves.groups),
    }
    if any(limits.values()):
        yield f"To bound the work, {joined(words for words, applies in limits.items() if applies)}."
    yield (
        "The ranks and directions are about this way of fitting this kind of model, and the effects are "
        "associations. None is about causes."
    )


def signal_methods(cohort: Cohort) -> Iterator[str]:
    data = cohort.dataset
    if isinstance(data.task, Survival):
        regression = "Cox regression of the cause-specific hazard up to the horizon"
    elif isinstance(data.task, Classification):
        regression = (
            f"logistic regression{' of each class against the rest' * isinstance(data.task, Multiclass)}"
        )
    else:
        regression = "linear regression"
    yield (
        "A feature counted as carrying signal if its value added information to all the other features in a penalised "
        f"{regression}, with splines, indicators of missing values and screened products of two features"
        f"{'' if data.groups is None else ', and with variances that allow for the groups'}."
    )
    if data.sites is not None:
        has_many = len(np.unique(data.sites[cohort.development.train])) > MOST_SITE_TERMS
        how = "standard errors that treat each site as one draw" if has_many else "an intercept for each site"
        yield f"That regression had {how}."
    if data.schema.has_tests:
        yield (
            "A test's summaries were tested and ranked as one feature, adjusted for how often and how lately it was "
            "measured. Its effect and direction are those of its clearest summary, not adjusted for its other summaries."
        )
    yield (
        f"Values, being recorded, groups and pairs were tested together at a false discovery rate of {LEVEL:.0%} "
        f"(weighted Benjamini–Hochberg). The {measure_of(data.task)}s come from the same regression, and their "
        "intervals are not corrected for the number of features."
    )


def _title(claims: Claims, claim: Claim) -> str:
    data = claims.refits.cohort.dataset
    if len(claim.members) == 1:
        return data.schema.features.columns[claim.members[0]].title
    return f"“{claim.name}”"
