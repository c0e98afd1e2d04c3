"""How repeated measurements were used, and what the patients' history is worth."""

from tabxai.core.summaries import TREND
from tabxai.core.wording import in_a_sentence, joined
from tabxai.report.document import Block, Paragraph, Table
from tabxai.report.view import View, estimate
from tabxai.results.answer.history import HISTORY_TITLES, history_words
from tabxai.results.records import HistoryRow


def method_words(view: View) -> str:
    """How repeated measurements were used, or "" if there are none."""
    facts = view.facts
    if not facts.landmarks:
        return ""
    who = "still at risk, with the horizon counted from then" if facts.horizon else "then taken to be at risk"
    sentences = [
        f"Each record was a patient at the landmark of {joined(facts.landmarks)}, {who}, "
        "and held only what was measured by then."
    ]
    if facts.summaries:
        sentences.append(
            f"A repeated measurement was one predictor, made of these summaries: {joined(facts.summaries)}."
        )
    if TREND in facts.summaries:
        sentences.append("The trend was the least-squares slope.")
    if facts.stack and view.run.manifest["settings"]["model"] is None:
        sentences.append(
            f"One model was fitted to the records of {joined(facts.all_landmarks)}, with the landmark as a predictor."
        )
    return " ".join(sentences)


def blocks(view: View) -> list[Block]:
    if not (rows := view.rows(HistoryRow)):
        return []
    lines = [
        [
            HISTORY_TITLES[row.values].capitalize(),
            estimate(row.value, row.ci_low, row.ci_high),
            estimate(row.gain, row.gain_low, row.gain_high) if index else "",
        ]
        for index, row in enumerate(rows)
    ]
    return [
        Paragraph(history_words(view), title="What the history is worth."),
        Table(
            f"The {in_a_sentence(view.model_title(rows[0].model))} on more and more history, with 95% intervals",
            ["Trained on", view.task.discrimination.title, "Gain over the line above"],
            lines,
            note="The other features are in all of them. These figures do not allow for the choice of the model.",
        ),
    ]
