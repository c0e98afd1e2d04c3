"""
Which features hold?
====================

In the synthetic table, five features matter and four do not. The claims say which of them survive refitting.
"""

import matplotlib.pyplot as plt

import tabxai

results = tabxai.evaluate("synthetic:rows=1000", models="xgb", explainers="shap", rows=30)
print(*results.conclusions, sep="\n")

# %%
# tabxai's figures are unknown to pyplot until you hand them over.
plt.figure(results.plot("claims"))
plt.show()
