"""Which items of TRIPOD+AI a run answers, and what is left to the author. The wording is ours."""

from tabxai.report.document import Table
from tabxai.report.manuscript.methods import is_own_model
from tabxai.report.view import View
from tabxai.results.records import SampleRow, SampleSizeRow, SubgroupPerformanceRow


def checklist(view: View) -> Table:
    has_sites, has_groups = (
        bool(view.facts.sites),
        any(not row.is_site for row in view.rows(SubgroupPerformanceRow)),
    )
    is_trained, has_samples = (
        not is_own_model(view) and all(record.settings for record in view.run.models.values()),
        bool(view.rows(SampleRow)),
    )
    # The item, its subject, where the run answers it, and what only the author knows.
    items = [
        ("1, 2", "Title and abstract", "", "Both."),
        (
            "3a–c, 4",
            "Background and objectives",
            "",
            "The clinical context, intended users, known inequalities and aims.",
        ),
        ("5a, 5b", "Source of the data", "", "Where the data come from, and their dates."),
        ("6a–c", "Participants", "", "The setting, who was eligible, and any treatments."),
        (
            "7",
            "Preparing the data",
            "Supplement: how the data were read.",
            "All that was done before this analysis.",
        ),
        (
            "8a–c",
            "Outcome",
            "Methods: its name and frequency.",
            "Its definition and timing, who assessed it, and blinding.",
        ),
        (
            "9a–c",
            "Predictors",
            "Table 1 lists them.",
            "Why they were chosen, and how, when and by whom they were measured.",
        ),
        (
            "10",
            "Sample size",
            "Methods and Results." if view.rows(SampleSizeRow) else "",
            "How the size was arrived at.",
        ),
        ("11", "Missing data", "Methods.", "Why values were missing, and any earlier exclusions."),
        ("12a", "Use of the data", "Methods: the split.", ""),
        (
            "12b, 12c",
            "Building the model",
            "Methods." if is_trained else "",
            "Why these models." if is_trained else "Every step of your own model.",
        ),
        (
            "12d, 23b",
            "Differences between centres",
            "Results: each centre." if has_sites else "",
            "" if has_sites else "Whether there were several.",
        ),
        ("12e", "Measures of performance", "Methods.", ""),
        ("12f, 24", "Updating the model", "None was done.", ""),
        ("12g, 22", "The model itself", "Methods: the software.", "How others can obtain and run the model."),
        (
            "13",
            "Class imbalance",
            "The analysis resampled no class.",
            "Any weighting inside a model of your own.",
        ),
        (
            "14",
            "Fairness",
            "Results: subgroups." if has_groups else "",
            "Which groups matter, and what was done about them.",
        ),
        ("15", "Output and threshold", "Methods.", "The clinical reason for a threshold."),
        (
            "16, 20c",
            "Development against validation",
            "Table 1." if has_samples else "",
            "Differences in setting, eligibility and definitions.",
        ),
        ("17", "Ethics", "", "The approval, and consent or its waiver."),
        (
            "18a–f",
            "Open science",
            "",
            "Funding, conflicts, protocol, registration, and access to data and code.",
        ),
        ("19", "Patients and the public", "", "How they were involved, or that they were not."),
        (
            "20a, 20b, 21",
            "Who was analysed",
            "Methods and Table 1.",
            "The flow of participants up to this table.",
        ),
        (
            "23a",
            "Performance",
            "Results, with intervals.",
            "" if has_groups else "Performance in key subgroups.",
        ),
        ("25, 26", "Interpretation and limits", "Supplement: limits of the analysis.", "The discussion."),
        ("27a–c", "Use in practice", "", "Handling of poor input, what users must know, and next steps."),
    ]
    header = ["Item", "Subject", "This analysis answers", "The author must supply"]
    return Table("The TRIPOD+AI items", header, [[cell or "–" for cell in item] for item in items], left=4)
