"""
Is the model fit to be explained?
=================================

The calibration curve shows whether the risks are right. The decision curve shows at which thresholds acting on
them beats treating everyone or no one.
"""

import matplotlib.pyplot as plt

import tabxai

results = tabxai.evaluate("synthetic", models="xgb,logistic", explainers="shap", rows=30, refits=0)
print(results.performance[["model", "auroc", "calibration_slope"]].round(2))
plt.figure(results.plot("calibration_curve"))

# %%
plt.figure(results.plot("net_benefit"))
plt.show()
