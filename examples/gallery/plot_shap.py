"""
SHAP values of a forest
=======================

These are exact SHAP values of a forest on the Wisconsin breast cancer data, for all test patients and for one.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from tabxai.explainers import Shap

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
train, test, y_train, _ = train_test_split(X, y.map({0: "malignant", 1: "benign"}), random_state=0)
model = RandomForestClassifier(50, random_state=0).fit(train, y_train)

attributions = Shap().fit(model, train).explain(test, classes="malignant")
plt.figure(attributions.plot("beeswarm"))

# %%
# A waterfall shows how one patient gets from the baseline to their risk.
plt.figure(attributions[0].plot("waterfall"))

# %%
# A dependence plot shows the attribution against the feature's value.
plt.figure(attributions.plot("dependence", feature="worst perimeter"))
plt.show()
