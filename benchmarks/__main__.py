"""`python -m benchmarks [NAME ...]` runs each benchmark in a process of its own. Keep the machine quiet."""

import subprocess
import sys

NAMES = (
    "reading",
    "prediction",
    "tree_shap",
    "shap_variants",
    "lime",
    "kernel_shap",
    "anchors",
    "counterfactual",
    "ofee",
    "claims",
    "survival",
    "survival_forest",
    "bootstrap",
    "validation",
    "sites",
    "repeated",
    "ebm_budget",
    "simple_model",
    "simple_bends",
    "whole_run",
    "scaling",
    "commands",
    "wide_table",
    "startup",
    "waiting",
    "against_release",
)

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
