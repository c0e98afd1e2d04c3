"""Traces each number of a manuscript to the files of its folder, without the code that wrote it."""

import json
import math
import re
import tomllib

import pandas as pd

NUMBER = re.compile(r"(?:< ?|>)?[−+]?\d+(?:,\d{3})*(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?%?")
_NO_RESULT = re.compile(r"“[^”]*”|95% CI|(?:Table|Figure) S?\d+")
_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",%+")
_CI = "{} (95% CI {} to {})"
_MEASURES = {
    "auroc": "AUROC",
    "concordance": "concordance (Uno's)",
    "brier": "Brier score",
    "oe_ratio": "ratio of observed to expected events (O/E)",
    "calibration_slope": "calibration slope",
    "linear_predictor_slope": "slope of its linear predictor in a Cox model",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
}
_COLUMNS = {"O/E": "oe_ratio", "Brier score": "brier"}


def agrees(printed, value):
    """Whether the value rounds to what is printed."""
    value *= 100 if printed.endswith("%") else 1
    digits, _, power = printed.lstrip("<> ").translate(_PLAIN).partition(" × 10")
    shown, scale = float(digits), 10.0 ** int(power or 0)
    if printed[0] in "<>":
        return value < shown if printed[0] == "<" else value > shown
    return abs(value / scale - shown) <= 0.5001 * 10.0 ** -len(digits.partition(".")[2])


def _with_ends(row, name):
    return [row[name], row[f"{name}_low"], row[f"{name}_high"]]


def _column(title):
    return _COLUMNS.get(title, title.lower().replace(" ", "_"))


class Folder:
    def __init__(self, path):
        self.path, self.manifest = path, json.loads((path / "manifest.json").read_text())
        self.datasets = self.manifest["datasets"]
        self.facts = self.datasets[-1]
        self.model = self.manifest["recommended"][self.facts["name"]]
        self.performance = "held_out" if (path / "held_out.csv").exists() else "performance"
        self._phrases = [
            (re.compile(f"({NUMBER.pattern})".join(map(re.escape, words.split("{}")))), values)
            for words, values in self._expected_phrases()
        ]

    def rows(self, name, *, dataset=None, any_model=False):
        if not (file := self.path / f"{name}.csv").exists():
            return []
        rows = pd.read_csv(file, dtype={"level": str, "outcome": str}).to_dict("records")
        return [
            row
            for row in rows
            if row.get("dataset") in (None, dataset or self.facts["name"])
            and (any_model or row.get("model", self.model) == self.model)
        ]

    def untraced(self, text):
        """The numbers of a paragraph that are not those of the stored tables."""
        for pattern, values in self._phrases:
            text = pattern.sub(
                lambda found, own=values: "" if all(map(agrees, found.groups(), own)) else found[0], text
            )
        return NUMBER.findall(_NO_RESULT.sub("", text))

    def is_traced(self, table, cells):
        """Whether a line's numbers are, in order, those of its stored row. Its first cell names the row."""
        text = " | ".join(cells[1:])
        for words in self._words():
            text = text.replace(words, "")
        printed, options = NUMBER.findall(text), self._expected_lines(table, cells[0])
        known = ([value for value in values if not math.isnan(value)] for values in options)
        return any(len(printed) == len(values) and all(map(agrees, printed, values)) for values in known)

    def _effects(self):
        return self.rows("claims") or self.rows("associations")

    def _words(self):
        """Stored text that holds numbers."""
        texts = [row[name] for row in self._effects() for name in ("effect_note", "contrast")]
        texts += [row["band"] for row in self.rows("bands")]
        return sorted((text for text in texts if isinstance(text, str)), key=len, reverse=True)

    def _expected_phrases(self):
        yield from self._of_participants()
        yield from self._of_performance()
        for row in self._effects():
            yield f"{_CI} for “{row['feature']}” ({row['contrast']})", _with_ends(row, "effect")
            yield f"“{row['feature']}” was {row['shape']}", []
        for row in self.rows("site_summary"):
            name = (
                _MEASURES[row["measure"]].replace(_MEASURES["oe_ratio"], "O/E")
                if row["measure"] in _MEASURES
                else "-"
            )
            ends = [row[end] for end in ("estimate", "ci_low", "ci_high", "new_site_low", "new_site_high")]
            yield f"pooled {name} was {_CI}, with a prediction interval of {{}} to {{}}", ends
            yield "Over {} sites", [row["n_sites"]]
        if sites := self.rows("sites"):
            yield "from {} sites", [len(sites)]
            yield "left out {} small", [sum(not row["pooled"] for row in sites)]
        if steps := self.rows("updates"):
            yield (
                "Brier score from {} to {}",
                [steps[0]["brier"], *(row["brier"] for row in steps if row["recommended"])],
            )
        for row in (row for row in self.rows("added_value") if row["measure"] == "auroc"):
            yield (
                f"{{}}), and changed its AUROC by {_CI}",
                [row["p_value"], row["difference"], row["ci_low"], row["ci_high"]],
            )
        for row in self.rows("history"):
            yield f"{{}} from {'all' if row['values'] == 'all' else 'the ' + row['values']}", [row["value"]]
            yield (
                f"the last values was {_CI}",
                _with_ends(row, "gain") if row["values"] == "all" else [math.nan],
            )
        if self.performance == "held_out":
            facts = self.manifest["facts"]
            yield "used {} of the {} candidate", [len(facts["titles"]), facts["n_candidates"]]
            points = pd.read_csv(self.path / "performance.csv").query(
                "model == 'points' and measure == 'auroc'"
            )
            yield (
                f"points score had an AUROC of {_CI}",
                points[["value", "ci_low", "ci_high"]].iloc[0].tolist(),
            )

    def _of_participants(self):
        facts = self.facts
        yield "analysed {} records", [facts["n_rows"]]
        yield "with {} candidate", [facts["n_features"] - bool(facts["stack"])]
        yield "compared {} kinds", [len(self.rows(self.performance, any_model=True))]
        yield facts["split"], []
        for each in self.datasets:
            for row in self.rows("follow_up", dataset=each["name"]):
                yield "in {} of {} records, which gives a risk of {}", [row["events"], row["n"], row["risk"]]
                yield "{} had a competing", [row["competing"]]
                yield "{} were censored", [row["censored"]]
                yield "follow-up was {}", [row["median_follow_up"]]
            for row in self.rows("cohort", dataset=each["name"]):
                if (
                    row["outcome"] == each["positive"]
                    and not isinstance(row["level"], str)
                    and not row["missing"]
                ):
                    yield (
                        "occurred in {} of {} records ({})",
                        [row["n"], each["n_rows"], row["n"] / each["n_rows"]],
                    )
        if sizes := self.rows("sample_size"):
            needed = max(row["needed"] for row in sizes)
            yield "asked for {} patients for development, and there were {}", [needed, sizes[0]["available"]]

    def _of_performance(self):
        for each in self.datasets[:-1]:
            (row,) = self.rows(self.performance, dataset=each["name"])
            yield f"At {each['landmarks'][0]}, the AUROC was {_CI}", _with_ends(row, "auroc")
        yield from ((words, []) for each in self.datasets for words in each["landmarks"])
        (row,) = self.rows(self.performance)
        yield from (
            (f"he {title} was {_CI}", _with_ends(row, name))
            for name, title in _MEASURES.items()
            if name in row
        )
        yield "risk threshold of {}", [row["threshold"]]
        if gains := [row for row in self.rows("model_differences") if row["measure"] == "auroc"]:
            least = min(gains, key=lambda row: row["difference"])
            yield f"by {_CI}", [least["difference"], least["ci_low"], least["ci_high"]]
        curves = pd.DataFrame(self.rows("net_benefit", any_model=True)).set_index(["model", "threshold"])
        ours, everyone = curves.loc[self.model], curves.loc["treat all"]["net_benefit"]
        is_ahead = (ours["gain_low"] > 0) & (
            ours["net_benefit"] - everyone.clip(lower=0) > 0.02 * everyone.iloc[0]
        )
        is_behind = ours["ci_high"] < everyone.clip(lower=0)
        for words, holds in (
            ("at risk thresholds from {} to {}", is_ahead),
            ("At risk thresholds from {} to {}", is_behind),
        ):
            if holds.any():
                stretches = (holds != holds.shift()).cumsum()[holds]
                yield words, stretches.index[stretches == stretches.mode().iloc[0]][[0, -1]].tolist()

    def _expected_lines(self, table, label):
        kind, header = table.caption, table.header
        if kind.startswith("Performance"):
            titles = {
                entry["titles"].get(self.facts["task"], entry["title"]): entry["name"]
                for entry in self.manifest["models"]
            }
            for each in self.datasets:
                for row in self.rows(self.performance, dataset=each["name"], any_model=True):
                    if any(
                        label == f"{title} {words}".strip() and name == row["model"]
                        for title, name in titles.items()
                        for words in ["", *(f"at {at}" for at in each["landmarks"])]
                    ):
                        yield [end for title in header[1:] for end in _with_ends(row, _column(title))]
        elif kind.startswith(("The records", "The development")):
            yield self._of_cohort(label, "cohort_by_sample" if "development" in kind else "cohort", header)
        elif header[0] == "Group":
            for row in (row for row in self.rows("subgroup_performance") if row["group"] == label):
                yield [
                    row["n"],
                    row["events"],
                    *(end for title in header[2:] for end in _with_ends(row, _column(title))),
                ]
        elif kind == "The equation":
            yield from self._of_equation(label, header)
        elif kind == "The points":
            yield from ([row["points"]] for row in self.rows("bands"))
        elif kind.startswith("Associations"):
            yield from (
                [*_with_ends(row, "effect"), row["p_adjusted"]]
                for row in self._effects()
                if row["feature"] == label
            )
        elif "pooled" in kind:
            names = (
                "estimate",
                "ci_low",
                "ci_high",
                "new_site_low",
                "new_site_high",
                "p_heterogeneity",
                "n_sites",
            )
            yield from ([row[name] for name in names] for row in self.rows("site_summary"))
        elif kind.startswith("Updating"):
            for row in self.rows("updates"):
                measures = [end for title in header[3:] for end in _with_ends(row, _column(title))]
                yield [row["intercept"], row["slope"], row["p_value"], *measures]
        elif kind.startswith("These patients"):
            yield from ([row["development"], row["validation"], row["smd"]] for row in self.rows("case_mix"))
        elif kind.startswith("Whether the explanations"):
            names = ("slope", "ci_low", "ci_high", "new_site_low", "new_site_high")
            yield from (
                [row[name] for name in names] for row in self.rows("transport") if row["feature"] == label
            )

    def _of_cohort(self, label, name, header):
        feature, _, level = label.partition(" = ")
        rows = [row for row in self.rows(name) if row["feature"] == feature]
        own = [row for row in rows if row["level"] == level or not level]
        values = [
            value
            for row in own
            for value in ((row["n"], row["share"]) if level else (row["median"], row["q1"], row["q3"]))
        ]
        (low, first), (high, second) = (
            (row["share"], row["share"] * (1 - row["share"])) if level else (row["mean"], row["sd"] ** 2)
            for row in own[-2:]
        )
        values.append((high - low) / math.sqrt((first + second) / 2))
        levels = list(dict.fromkeys(row["level"] for row in rows)) if level else [level]
        if header[-1] == "Missing" and (len(levels) <= 2 or level == levels[0]):
            sizes = [row["n"] / (row["share"] if level else 1) / (1 - row["missing"]) for row in own]
            values.append(
                sum(row["missing"] * size for row, size in zip(own, sizes, strict=True)) / sum(sizes)
                if name != "cohort"
                else own[0]["missing"]
            )
        return values

    def _of_equation(self, label, header):
        """The risks that the whole table gives are tested apart."""
        entry = next(
            entry
            for entry in self.manifest["equations"]
            if entry["model"] == self.model and entry["dataset"] == self.facts["name"]
        )
        sums = [(entry["before"], "linear_predictor")] if "As given" in header else []
        sums += [
            (entry["text"], key)
            for key in ("linear_predictor", "competing_predictor")
            if key in tomllib.loads(entry["text"])
        ]
        coefficients = []
        for text, key in sums:
            lines = tomllib.loads(text)[key].strip().splitlines()
            coefficients.append(
                [float(re.match(r"[-+]? ?[\d.]+(e[-+]\d+)?", line)[0].replace(" ", "")) for line in lines]
            )
        yield from map(list, zip(*coefficients, strict=True))
