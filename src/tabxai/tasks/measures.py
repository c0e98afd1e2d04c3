"""The measures of performance."""

import math

from tabxai.core.task import Measure

ACCURACY = Measure("accuracy", "Accuracy")
PRECISION = Measure("precision", "Precision", overlap=0.5)
RECALL = Measure("recall", "Recall", overlap=0.5)
F1 = Measure("f1", "F1", overlap=0.5)
SENSITIVITY = Measure("sensitivity", "Sensitivity", overlap=0.5)
SPECIFICITY = Measure("specificity", "Specificity", overlap=0.5)
PPV = Measure("ppv", "PPV", overlap=0.5)
NPV = Measure("npv", "NPV", overlap=0.5)
AUROC = Measure("auroc", "AUROC", chance=0.5, grades=(0.7, 0.8, 0.9))
CONCORDANCE = Measure("concordance", "Concordance", chance=0.5)
AUPRC = Measure("auprc", "AUPRC")
BRIER = Measure("brier", "Brier score", "low", high=2.0)
SCALED_BRIER = Measure("scaled_brier", "Scaled Brier score", chance=0.0, low=-math.inf)
OE_RATIO = Measure("oe_ratio", "O/E", "", high=math.inf, overlap=0.0)
LOG_LOSS = Measure("log_loss", "log loss", "low", high=math.inf)
CALIBRATION_SLOPE = Measure("calibration_slope", "Calibration slope", "", low=-math.inf, high=math.inf)
LINEAR_PREDICTOR_SLOPE = Measure(
    "linear_predictor_slope", "Slope on the linear predictor", "", low=-math.inf, high=math.inf
)
CALIBRATION_INTERCEPT = Measure(
    "calibration_intercept", "Calibration intercept", "", low=-math.inf, high=math.inf, overlap=0.0
)
RMSE = Measure("rmse", "RMSE", "low", high=math.inf, overlap=0.0)
MAE = Measure("mae", "MAE", "low", high=math.inf, overlap=0.0)
MEAN_ERROR = Measure("mean_error", "Mean error", "", low=-math.inf, high=math.inf, overlap=0.0)
R2 = Measure("r2", "R²", chance=0.0, low=-math.inf, grades=(0.2, 0.5, 0.8))

# By name, in the order of the columns of the table `performance`.
MEASURES = {value.name: value for value in list(globals().values()) if isinstance(value, Measure)}
