"""The sections of a selection's report."""

from tabxai.core.digits import significant
from tabxai.core.wording import counted, interval, joined, number, opening
from tabxai.report import references
from tabxai.report.checks import check_blocks, data_notes
from tabxai.report.document import Block, Bullets, Document, Figure, Paragraph, Section, Tiles
from tabxai.report.selection.figures import front_panels, heat_panel, share_panel, tree_panel
from tabxai.report.selection.sentences import (
    MODEL_TITLES,
    chosen_table,
    cost_table,
    feature_rows,
    performance_table,
)
from tabxai.results.answer.selection import (
    by_merit,
    cautions,
    fair_rival,
    findings,
    methods,
    rank_columns,
    score_of,
    score_title,
    size_unit,
)
from tabxai.results.run import Facts, Run, Tables
from tabxai.selection.methods import OURS

_MOST_DRAWN, _RUNNERS_UP = 25, 10
_MEASURES = {
    "size": "c₀ / (c₀ + c), for a model of size c and one of size c₀ on all features",
    "stability": "the overlap of the sets chosen on growing portions of the rows",
    "simplicity": "c₀ / (c₀ + c), where c features matter in a SHAP explanation, and c₀ with all features",
    "robustness": "one less the relative shift of SHAP explanations under small noise",
    "consistency": "the rank correlation of SHAP and LIME explanations, moved to the range 0 to 1",
}
_LIMITS = (
    "The held-out figures judge the procedure, which chose its own set in each split. The set above has no test "
    "of its own unless a test table or a time column was given.",
    "A model that is trained and tested on the reduced table will look too good, because the same rows chose the "
    "features. Select inside each split instead: tabxai run --select ofee.",
    "A chosen feature helps this model to predict. It need not be a cause, and one that is left out may be just as "
    "informative as one that it resembles.",
)


def selection_document(run: Run) -> Document:
    facts, tables = run.facts, run.tables
    sections = [
        Section("Summary", _summary(run)),
        Section("Features and votes", _features(facts, tables)),
        Section("Held-out performance", [performance_table(facts, tables), *cost_table(tables)]),
        Section("The search", _search(facts, tables)),
        Section("Selection frequency", _frequency(facts, tables)),
        Section("Methods", _methods(facts, data_notes(run))),
    ]
    return Document(
        title=f"Feature selection: {facts['name']}",
        subtitle=f"Target {facts['target']}, {counted(facts['n_selecting'], 'row')}",
        sections=sections,
        notice="This report holds no rows of patients. The reduced table beside it does.",
    )


def _summary(run: Run) -> list[Block]:
    facts, tables = run.facts, run.tables
    by_method, features, (column, title) = methods(tables), tables["features"], score_of(facts)
    ours, (choice, *test) = by_method[OURS], findings(facts, tables)
    chosen: list[Block] = [Tiles([("Features", f"{features['selected'].sum():,}", f"of {len(features):,}")])]
    if "tree" in tables:
        caption = (
            "The tree on the chosen features. Rows go up where a question holds, and down where it does not."
        )
        chosen.append(Figure("tree", caption, [tree_panel(tables["tree"])]))
    tiles = [
        (f"Held-out {title}", number(ours[column]), interval(ours[f"{column}_low"], ours[f"{column}_high"])),
        ("Features, on average", f"{ours['n_features']:,.1f}", ""),
        (
            f"{size_unit(facts).capitalize()}, on average",
            f"{ours['size']:,.0f}",
            f"{by_method[fair_rival(tables)]['size']:,.0f} on all features",
        ),
    ]
    return [
        Paragraph(choice, "lead"),
        *(Paragraph(text, "warning") for text in cautions(facts, tables)),
        *check_blocks(run),
        Section("The procedure, on held-out rows", [Paragraph(" ".join(test)), Tiles(tiles)]),
        Section("The chosen set", chosen),
    ]


def _features(facts: Facts, tables: Tables) -> list[Block]:
    features = by_merit(tables["features"])
    blocks: list[Block] = [chosen_table(facts, tables)]
    if len(others := features[~features["selected"]].head(_RUNNERS_UP)):
        blocks.append(feature_rows(facts, others, "The best ranked of the others"))
    return blocks


def _search(facts: Facts, tables: Tables) -> list[Block]:
    parameters, settings = facts["parameters"], facts["settings"]
    flags = " ".join(f"--{name.replace('_', '-')} {value:.10g}" for name, value in settings.items())
    blocks: list[Block] = [
        Paragraph("These settings give the chosen set with no search:"),
        Paragraph(flags, "code"),
    ]
    if "candidates" not in tables:
        return [*blocks, Paragraph("All three were given, so nothing was searched.", "note")]
    caption = (
        f"The {len(tables['candidates']):,} candidates. No other candidate beats one on the front in both "
        "respects. These scores made the choice, so they are optimistic: quote the held-out ones."
    )
    performance = opening(score_title(parameters["performance"]))
    panels = front_panels(tables["candidates"], facts["baseline"], performance, parameters["explainability"])
    blocks.append(Figure("front", caption, panels))
    if "heat_map" in tables:
        caption = (
            "The combined score by the two cut settings, averaged over the votes. Sets that lose too much "
            "performance count too, so the darkest cell need not be the chosen one. A dash is an empty set."
        )
        blocks.append(Figure("heat_map", caption, [heat_panel(tables["heat_map"])]))
    return blocks


def _frequency(facts: Facts, tables: Tables) -> list[Block]:
    features, stability = by_merit(tables["features"]), facts["stability"]
    column = "outer_frequency" if stability else "frequency"
    shown = features[features["selected"] | (features[column] > 0)]
    shown = shown.sort_values(column, ascending=False, kind="stable").head(_MOST_DRAWN)
    panels = [share_panel(shown, "votes", "Votes", top=len(rank_columns(features)))]
    if features[column].notna().any():
        panels.insert(0, share_panel(shown, column, "Share of repeats" if stability else "Share of folds"))
    blocks: list[Block] = [
        Figure("frequency", "The features that were chosen most often, and their votes.", panels)
    ]
    if stability:
        index = (
            "" if stability["nogueira"] is None else f" Nogueira's index is {number(stability['nogueira'])}."
        )
        text = (
            f"The sets of the {facts['n_splits']} repeats overlap by {number(stability['stability'])} (intersection "
            f"over union); random sets of those sizes would by about {number(stability['stability_chance'])}.{index}"
        )
        blocks.insert(0, Paragraph(text))
    return blocks


def _methods(facts: Facts, notes: list[str]) -> list[Block]:
    parameters, versions = facts["parameters"], facts["versions"]
    model = MODEL_TITLES[parameters["model"]]
    text = (
        f"Features were selected with OFEE [1] in tabxai {versions['tabxai']} (scikit-learn "
        f"{versions['scikit-learn']}; {parameters['profile']} profile, seed {parameters['random_state']}), by a vote of the "
        f"filters {joined(parameters['filters'])}. "
    )
    if facts["baseline"]:
        scored = (
            "on one 70/30 split"
            if parameters["profile"] == "paper"
            else "by cross-validation, ranking inside each fold"
        )
        mean = (
            f"weighted ({parameters['weight']:g}) harmonic"
            if parameters["combiner"] == "weighted"
            else parameters["combiner"]
        )
        text += (
            f"The {parameters['optimizer']} search scored a {model} {scored}, for the {mean} mean of "
            f"{score_title(parameters['performance'])} and explainability: {_MEASURES[parameters['explainability']]}. "
        )
        if parameters["max_loss"] is not None:
            text += f"The loss allowed against the best model on all features was {significant(parameters['max_loss'])}. "
        if facts["pruning"]:
            text += f"The chosen tree has a cost-complexity penalty of {significant(facts['pruning'], 3)}. "
    held = f"{facts['n_splits']} outer folds" if facts["n_splits"] > 1 else "a fixed test set"
    text += (
        f"The performance of the {model} was measured on {held} that no step of the selection had seen"
        f"{', with the rows of a group kept together' if facts['is_grouped'] else ''}."
    )
    blocks: list[Block] = [
        Paragraph(text),
        Bullets([references.OFEE], numbered=True),
        Paragraph(facts["command"], "code"),
    ]
    blocks.append(Section("Limits", [Bullets(_LIMITS)]))
    if notes:
        blocks.append(Section("How the table was read", [Bullets(notes)]))
    return blocks
