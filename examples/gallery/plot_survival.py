"""
An effect that fades
====================

In the synthetic survival table, `fading` raises the hazard only in the first year. Its importance falls as the
horizon grows.
"""

import matplotlib.pyplot as plt

import tabxai

results = tabxai.evaluate(
    "synthetic-survival",
    duration="years",
    horizon=[1, 3, 6],
    models="logistic",
    explainers="shap",
    rows=100,
    refits=0,
)
plt.figure(results.plot("importance_over_time"))

# %%
# This is the observed risk in each third of the predicted risks.
plt.figure(results.plot("incidence", dataset="synthetic-survival by 6"))
plt.show()
