"""
A score of whole points
=======================

A small model of the Wisconsin breast cancer data has a few features, and a score that can be added up by hand.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

import tabxai

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
model = tabxai.SimpleModel(max_features=3).fit(X, y == 0)  # 0 is malignant
print(model.points_.drop(columns="unit").to_string(index=False))

model.risk_table_.plot(x="points", y="risk", marker="o", ylabel="risk of malignancy", legend=False)
plt.show()
