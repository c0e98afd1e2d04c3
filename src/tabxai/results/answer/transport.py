"""Which features mean the same elsewhere, in words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tabxai.core.wording import in_words, some_of
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import TransportRow
from tabxai.stats.transport import HOLDS_TO

HOLDS, VARIES, FAILS, UNCLEAR = "holds", "varies", "fails", "unclear"

_MOST_NAMED = 4


class Transport(NamedTuple):
    """The features of one model, by whether they mean the same elsewhere."""

    holding: list[TransportRow]
    failing: list[TransportRow]
    varying: list[TransportRow]
    stronger: list[TransportRow]  # they clearly matter more there than the model says
    unclear: list[TransportRow]


def transport_of(results: DatasetResults, model: str) -> Transport:
    rows = [row for row in results.rows(TransportRow) if row.model == model]
    holding, failing, varying, rest = (
        [row for row in rows if row.verdict == verdict] for verdict in (HOLDS, FAILS, VARIES, UNCLEAR)
    )
    stronger = [row for row in rest if row.ci_low > HOLDS_TO]
    unclear = [row for row in rest if row not in stronger and not math.isnan(row.slope)]
    return Transport(holding, failing, varying, stronger, unclear)


def transport_words(results: DatasetResults, model: str) -> str:
    rows = [row for row in results.rows(TransportRow) if row.model == model]
    if not rows:
        return ""
    has_sites = rows[0].n_sites > 1
    there = (
        "at other sites"
        if has_sites
        else "in these patients"
        if results.run.validates
        else "in the test rows"
    )

    def named(chosen: Sequence[TransportRow], one: str, several: str) -> list[str]:
        titles = [f"“{results.feature_title(row.feature)}”" for row in chosen]
        return [f"{some_of(titles, _MOST_NAMED)} {several if titles[1:] else one}"] if titles else []

    holding, failing, varying, stronger, unclear = transport_of(results, model)
    same = "the same at every site." if has_sites else f"what the model says {there}."
    sentences = named(holding, f"means {same}", f"mean {same}")
    check = "check how {} recorded."
    sentences += named(
        failing,
        f"does not predict {there} as the model says: {check.format('it is')}",
        f"do not predict {there} as the model says: {check.format('they are')}",
    )
    with_odd = [row for row in varying if row.odd_sites]
    for row in with_odd[:_MOST_NAMED]:
        sentences += named(
            [row], f"does not mean the same at every site: check how it is recorded in {row.odd_sites}.", ""
        )
    more = "weight at some sites than at others."
    sentences += named(
        [row for row in varying if row not in with_odd[:_MOST_NAMED]],
        f"deserves more {more}",
        f"deserve more {more}",
    )
    sentences += named(
        stronger, *(f"{verb} more {there} than the model says." for verb in ("matters", "matter"))
    )
    n_unclear = len(unclear)
    if not sentences:
        return f"The data cannot tell whether any feature means the same {there}."
    others = f"{in_words(n_unclear)} other {'features' if n_unclear > 1 else 'feature'}"
    return " ".join([*sentences, *([f"For {others}, the data cannot tell."] if n_unclear else [])])
