"""Tables and plug-ins for the report's tests."""

import numpy as np
import pandas as pd

from tabxai.metrics import Metric

NAMES = ("<script>alert(1)</script>", "=1+1", "$x_1$", "50% & up", "体重")
LONG_NAME = "systolic_blood_pressure_at_the_first_outpatient_visit_after_discharge_left_arm"
TARGET = r"[died] \input{x} --#~^"
BROKEN = "<b>$mine$</b>"
FAMILIAR = (
    *("fidelity", "simplicity", "at_cap", "consistency", "robustness", "relative_robustness"),
    *("precision", "coverage"),
)

PLUG_IN = Metric(
    name="largest_<share>",
    question="How much of the weight has the $first$ feature?",
    compute=lambda explanation: (
        np.abs(explanation.values).max(axis=1) / np.abs(explanation.values).sum(axis=1)
    ),
    requires=frozenset({"attributions"}),
    better="high",
    low=0,
    high=1,
    headline=True,
)


def broken(rows):
    raise RuntimeError("no <luck> today")


def awkward_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(500, 100, (200, 6)).round(3), columns=[*NAMES, LONG_NAME])
    risk = (table[[NAMES[0], NAMES[2], NAMES[4]]] - 500).sum(axis=1) + random.normal(0, 50, 200)
    table["=1+1"] = random.choice(["<i>f</i>", "$m^2$"], 200)
    return table.assign(**{TARGET: np.where(risk > 0, "@yes & 体", "<no>")})


def plain_table(target):
    random = np.random.default_rng(1)
    table = pd.DataFrame({"age": random.integers(30, 90, 150), "ward": random.choice(list("ABC"), 150)})
    table["glucose"] = np.where(random.random(150) < 0.15, np.nan, random.normal(110, 20, 150).round())
    stay = table["age"] / 10 + random.normal(0, 0.5, 150)
    outcome = stay if target == "stay" else pd.cut(stay, 3, labels=["mild", "moderate", "severe"])
    return table.assign(**{target: outcome})
