"""The measures of performance."""

import math

from tabxai.core.task import Measure

ACCURACY = Measure("accuracy", "Accuracy")
PRECISION = Measure("precision", "Precision")
RECALL = Measure("recall", "Recall")
F1 = Measure("f1", "F1")
SENSITIVITY = Measure("sensitivity", "Sensitivity")
SPECIFICITY = Measure("specificity", "Specificity")
PPV = Measure("ppv", "PPV")
NPV = Measure("npv", "NPV")
AUROC = Measure("auroc", "AUROC", chance=0.5)
AUPRC = Measure("auprc", "AUPRC")
BRIER = Measure("brier", "Brier score", "low", high=2.0)
LOG_LOSS = Measure("log_loss", "log loss", "low", high=math.inf)
CALIBRATION_SLOPE = Measure("calibration_slope", "Calibration slope", "", low=-math.inf, high=math.inf)
CALIBRATION_INTERCEPT = Measure(
    "calibration_intercept", "Calibration intercept", "", low=-math.inf, high=math.inf, rewards_learning=False
)
RMSE = Measure("rmse", "RMSE", "low", high=math.inf, rewards_learning=False)
MAE = Measure("mae", "MAE", "low", high=math.inf, rewards_learning=False)
R2 = Measure("r2", "R²", chance=0.0, low=-math.inf)

# By name, in the order of the columns of the table `performance`.
MEASURES = {value.name: value for value in list(globals().values()) if isinstance(value, Measure)}
