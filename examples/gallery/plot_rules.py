"""
A rule and a counterfactual
===========================

A rule says what keeps the model's answer for one patient, and a counterfactual what would change it.
Both describe the model, and neither is medical advice.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

from tabxai.explainers import Anchors, Counterfactual

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
train, patient = X[:400], X[400:401]
model = RandomForestClassifier(50, random_state=0).fit(train, y[:400].map({0: "malignant", 1: "benign"}))

rule = Anchors().fit(model, train).explain(patient)
plt.figure(rule.plot())

# %%
change = Counterfactual(fixed=["mean texture", "worst texture"]).fit(model, train).explain(patient)
plt.figure(change.plot())
plt.show()
