"""Which items of TRIPOD+AI and TRIPOD-Cluster a run answers, and what is left to the authors. The wording is ours."""

from tabxai.report.document import Block, Paragraph, Table
from tabxai.report.manuscript.draft import Draft
from tabxai.report.references import TRIPOD, TRIPOD_CLUSTER
from tabxai.results.records import CaseMixRow, SampleSizeRow, SubgroupPerformanceRow

# The item, its subject, where the draft answers it, and what only the authors know.
Item = tuple[str, str, str, str]
_NOT_APPLICABLE = "Does not apply: no model was developed."


def checklists(draft: Draft) -> list[Block]:
    blocks = _checklist("The TRIPOD+AI items", _items(draft), TRIPOD)
    if draft.view.facts.sites:
        blocks += _checklist("The further items for clustered data", _cluster_items(draft), TRIPOD_CLUSTER)
    return blocks


def _checklist(caption: str, items: list[Item], source: str) -> list[Block]:
    header = ["Item", "Subject", "The draft answers", "The author must supply"]
    table = Table(caption, header, [[cell or "–" for cell in item] for item in items], left=4)
    return [table, Paragraph(f"The items are paraphrased from: {source}", "note")]


def _items(draft: Draft) -> list[Item]:
    view = draft.view
    has_sites = bool(view.facts.sites)
    has_groups = any(not row.is_site for row in view.rows(SubgroupPerformanceRow))
    is_compared = draft.has_samples or bool(view.rows(CaseMixRow))
    is_described = all(record.settings for record in view.run.models.values())
    if draft.is_given:
        building = _NOT_APPLICABLE, ""
    else:
        building = (
            "Methods: the model.",
            "Why these models." if is_described else "Every step of your own model.",
        )
    return [
        ("1", "Title", "The title.", "The target population."),
        ("2", "Abstract", "The abstract.", "The background, setting, participants and registration."),
        ("3a–c", "Background", "", "The clinical context, intended users and known inequalities."),
        ("4", "Objectives", "Introduction.", ""),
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
            "Methods: its name and any horizon.",
            "Its definition, who assessed it, and blinding.",
        ),
        (
            "9a–c",
            "Predictors",
            "Results: participants.",
            "Why they were chosen, and how and when they were measured.",
        ),
        (
            "10",
            "Sample size",
            "Methods and Results." * bool(view.rows(SampleSizeRow)),
            "How it was arrived at.",
        ),
        (
            "11",
            "Missing data",
            "Methods: outcome and predictors.",
            "Why values were missing, and earlier exclusions.",
        ),
        ("12a", "Use of the data", "Methods: validation.", ""),
        ("12b, 12c", "Building the model", *building),
        (
            "12d, 23b",
            "Differences between centres",
            "Methods: validation. Results: performance at each site." * has_sites,
            "Whether there were several." * (not has_sites),
        ),
        ("12e", "Measures of performance", "Methods: validation.", ""),
        (
            "12f, 24",
            "Updating the model",
            "Methods: validation. Results: updating." if draft.validates else "None was done.",
            "",
        ),
        (
            "12g, 22",
            "The model itself",
            "Results: the model, with its whole equation." * bool(draft.equation),
            "Any limits on its reuse." if draft.equation else "How others can obtain and run the model.",
        ),
        (
            "13",
            "Class imbalance",
            "The analysis resampled no class.",
            "Any weighting inside a model of your own.",
        ),
        (
            "14",
            "Fairness",
            "Results: subgroups." * has_groups,
            "Which groups matter, and what was done about them.",
        ),
        ("15", "Output and threshold", "Methods: the model.", "The clinical reason for a threshold."),
        (
            "16, 20c",
            "Development against validation",
            "Results: participants." * is_compared,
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
            "Results: participants.",
            "The flow up to this table, and the key dates.",
        ),
        (
            "23a",
            "Performance",
            "Results, with intervals.",
            "Performance in key subgroups." * (not has_groups),
        ),
        ("25", "Interpretation", "Discussion: the main findings.", "What they mean beside other studies."),
        (
            "26",
            "Limitations",
            "Discussion: those that the analysis found.",
            "Those of the design and the data.",
        ),
        (
            "27a–c",
            "Use in practice",
            "Supplement: what stands in for a missing value." * bool(draft.equation),
            "Handling of poor input, what users must know, and next steps.",
        ),
    ]


def _cluster_items(draft: Draft) -> list[Item]:
    at_sites = "Results: performance at each site."
    return [
        ("4a, 4b", "Which sites", "", "Why these sites, and how their data were obtained."),
        (
            "7a",
            "Harmonising",
            "Results: predictors, on whether each means the same.",
            "How the sites' data were made alike.",
        ),
        ("7b, 11", "Risk of bias at each site", "", "The method, and its results."),
        (
            "8c, 12a",
            "Differences in the model's parameters",
            _NOT_APPLICABLE if draft.is_given else "One model served all sites, with no term for the site.",
            "",
        ),
        ("8f", "Differences in performance", "Methods: validation, by random effects.", ""),
        (
            "8g, 14",
            "Updating",
            "Results: updating, for all sites together." if draft.validates else "None was done.",
            "",
        ),
        (
            "10a",
            "Numbers of sites and participants",
            "Results: participants.",
            "Sites that were approached or excluded.",
        ),
        (
            "10b",
            "Each site's patients",
            "Supplement: each site's records and events.",
            "Each site's dates, treatments and case mix.",
        ),
        ("13a, 13b", "Performance overall and by site", at_sites, ""),
        (
            "16a, 17",
            "What the differences mean",
            "Discussion: what to expect at a new site.",
            "Where the model could be used.",
        ),
    ]
