"""Which claims about the features hold over refits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from tabxai.core.wording import NO_VALUE, p_value, percent
from tabxai.plotting.style import BLUE, GREY, MUTED, ORANGE, RULE
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Section, Table
from tabxai.report.sections import claim_effects
from tabxai.report.view import View
from tabxai.results.claims.sentences import DETAILS, FEATURES, GROUPS, METHOD, PATIENTS
from tabxai.results.claims.verdicts import BOTH, CONTRIBUTES, FIRM, RECORDED, UNSUPPORTED
from tabxai.results.records import ClaimRow, GroupClaimRow

_MOST_LISTED, _MOST_DRAWN = 50, 20
_LOOKS = {FIRM: (BLUE, "o"), CONTRIBUTES: (ORANGE, "D"), UNSUPPORTED: (GREY, "x")}
_EVIDENCE = {RECORDED: "only being recorded predicts", BOTH: "being recorded predicts too"}
_ARROWS = {"up": "↑ up", "down": "↓ down"}


def blocks(view: View) -> list[Block]:
    if len(view.leading) == 1:
        return of_model(view, view.leading[0])
    return [Section(view.model_title(model), of_model(view, model)) for model in view.leading]


def of_model(view: View, model: str) -> list[Block]:
    parts: list[Block] = [Paragraph(" ".join(view.conclusions(model, FEATURES)))]
    facts = next(
        (
            entry
            for entry in view.run.manifest["claims"]
            if (entry["dataset"], entry["model"]) == (view.name, model)
        ),
        None,
    )
    if facts is None:
        return parts
    features = [row for row in view.rows(ClaimRow) if row.model == model]
    groups = [row for row in view.rows(GroupClaimRow) if row.model == model]
    parts += [
        figure(view, features, facts["top"]),
        _table(view, "Feature", features, facts["top"], len(facts["compared"])),
        *claim_effects.blocks(view, _shown(features, _MOST_LISTED), _shown(features, _MOST_DRAWN)),
    ]
    if groups:
        table = _table(view, "Group or feature", groups, facts["group_top"], len(facts["compared"]))
        parts.append(
            Section("Groups of features", [Paragraph(" ".join(view.conclusions(model, GROUPS))), table])
        )
    for title, topics, style in (
        ("Single patients.", [PATIENTS], "plain"),
        ("Method.", [METHOD, DETAILS], "note"),
    ):
        if sentences := view.conclusions(model, *topics):
            parts.append(Paragraph(" ".join(sentences), style, title))  # type: ignore[arg-type]
    return parts


def _shown(rows: Sequence[ClaimRow], most: int) -> list[ClaimRow]:
    """At most `most` rows, in order of rank. If there are too many, the unsupported ones are dropped first."""
    return sorted(sorted(rows, key=lambda row: row.verdict == UNSUPPORTED)[:most], key=lambda row: row.rank)


def _table(view: View, subject: str, rows: Sequence[ClaimRow], top: int, n_models: int) -> Table:
    header = [
        subject,
        "Verdict",
        "Direction",
        "Rank (range)",
        f"In the top {top}",
        "Adjusted p",
        "Models that agree",
    ]
    lines: list[list[Any]] = [
        [
            Cell(
                view.feature_title(row.feature),
                row.members if isinstance(row, GroupClaimRow) and row.members != row.feature else "",
            ),
            Cell(
                row.verdict,
                _EVIDENCE.get(row.evidence, ""),
                strong=row.verdict == FIRM,
                colour=_LOOKS[row.verdict][0],
            ),
            row.direction or NO_VALUE,
            f"{row.rank} ({row.rank_low} to {row.rank_high})",
            percent(row.top_share),
            p_value(row.p_adjusted),
            f"{row.models_agree} of {n_models}",
        ][: len(header) - (n_models == 1)]
        for row in _shown(rows, _MOST_LISTED)
    ]
    note = (
        f"Firm: it carries signal, and is in the top {top} in at least 90% of refits. Contributes: it carries signal. "
        "Unsupported: the data allow no claim either way. For a category, the direction is "
        "the level that raises the prediction most."
    )
    note += (
        f" These are {_MOST_LISTED} of {len(rows):,}; {rows[0].table}.csv has all."
        if len(rows) > _MOST_LISTED
        else ""
    )
    return Table(
        f"Claims by {subject.lower()}", header[: len(lines[0])], lines, left=3, note=note, first_rows=10
    )


def figure(view: View, rows: Sequence[ClaimRow], top: int) -> Figure:
    shown = _shown(rows, _MOST_DRAWN)
    some = f" These are {len(shown)} of {len(rows):,} features." if len(shown) < len(rows) else ""
    caption = (
        f"Each feature's rank and its range over the refits. The top {top} are shaded, and the direction of the effect "
        f"stands on the right.{some}"
    )
    return Figure(
        "claims",
        caption,
        [Panel(partial(_draw, view, shown, top), height=1.2 + 0.22 * len(shown), width=4.8)],
    )


def _draw(view: View, rows: Sequence[ClaimRow], top: int, ax: Any) -> None:
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    ax.axvspan(0.5, top + 0.5, color=RULE, alpha=0.6, lw=0)
    for verdict, (colour, marker) in _LOOKS.items():
        if places := [index for index, row in enumerate(rows) if row.verdict == verdict]:
            with_verdict = [rows[index] for index in places]
            ax.hlines(
                places,
                [row.rank_low for row in with_verdict],
                [row.rank_high for row in with_verdict],
                color=colour,
                lw=1.8,
            )
            ax.plot([row.rank for row in with_verdict], places, marker, color=colour, ms=5, label=verdict)
    last = max(top, *(row.rank_high for row in rows))
    if last > 60:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(ScalarFormatter())
    else:
        ax.set_xticks(
            sorted(
                {
                    1,
                    *(
                        tick
                        for tick in MaxNLocator(5, integer=True).tick_values(1, last)
                        if 2 < tick <= last or tick == last
                    ),
                }
            )
        )
    ax.set(
        xlim=(0.8 if last > 60 else 0.5, last + 0.5),
        ylim=(len(rows) - 0.5, -0.5),
        xlabel="Rank (1 is the most important)",
    )
    ax.set_yticks(range(len(rows)), [fitted(view.feature_title(row.feature), 24, 1) for row in rows])
    ax.tick_params(axis="y", length=0)
    right = ax.secondary_yaxis("right")
    right.set_ticks(
        range(len(rows)),
        [fitted(_ARROWS.get(row.direction, row.direction), 18, 1) for row in rows],
        color=MUTED,
    )
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, handletextpad=0.1)
