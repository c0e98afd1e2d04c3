"""The measures of performance."""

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
BRIER = Measure("brier", "Brier score", "low")
CALIBRATION_SLOPE = Measure("calibration_slope", "Calibration slope", "")
CALIBRATION_INTERCEPT = Measure("calibration_intercept", "Calibration intercept", "")
RMSE = Measure("rmse", "RMSE", "low")
MAE = Measure("mae", "MAE", "low")
R2 = Measure("r2", "R²", chance=0.0)

# By name, in the order of the columns of the table `performance`.
MEASURES = {value.name: value for value in list(globals().values()) if isinstance(value, Measure)}
