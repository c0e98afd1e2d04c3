"""Our counterfactuals against DiCE's random method: distance, features changed and time.

DiCE runs as `dice-reference`, so it predicts through our tree code too. With scikit-learn's it is slower.
"""

from importlib.util import find_spec

import numpy as np

from benchmarks.harness import DATA, Side, compare
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.explainers.counterfactual import Counterfactual
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.reference.dice import DiceReference
from tabxai.metrics.counterfactuals import proximity, simplicity
from tabxai.models.learners.training import train

# The target, and how many rows both sides explain: DiCE takes up to a second for each.
CASES = {
    "breast-cancer": ("diagnosis", 25),
    "retinopathy.csv": ("dr", 100),
    "diabetes-risk.xlsx": ("Class", 50),
}


def run(name: str, target: str, count: int) -> None:
    source = name if name == "breast-cancer" else DATA / "clinical" / name
    data = load_dataset(source, DataOptions(target=target))
    order = np.random.default_rng(42).permutation(len(data.X))
    test, training = np.split(order, [len(order) * 3 // 10])
    model = train("rf", data.schema, data.X[training], data.y[training], data.task, seed=42)
    context = Context(model, data.X[training], seed=42)
    rows = data.X[test[:count]]
    batch = Batch(rows, model.decide(rows))
    dice = DiceReference()._bound(context)

    def ours() -> Counterfactuals:
        # With a new context, so that our preparation is timed. DiCE's is not.
        return Counterfactual()._bound(Context(model, context.background, seed=42)).explain_batch(batch)

    def agree(mine: Counterfactuals, theirs: Counterfactuals) -> str:
        if (theirs.found & ~mine.found).any():
            raise AssertionError("DiCE found a counterfactual for a row that has none of ours")
        said = [f"found for {mine.found.sum()} and {theirs.found.sum()} of {count} rows"]
        for what, scores in (
            ("distance", [proximity(side, context.background) for side in (mine, theirs)]),
            ("features", [simplicity(side) for side in (mine, theirs)]),
        ):
            our_mean, their_mean = (values[theirs.found].mean() for values in scores)
            verdict = "met" if our_mean <= their_mean else "MISSED"
            said.append(f"{what} {our_mean:.3g} against {their_mean:.3g} ({verdict})")
        return ", ".join(said)

    compare(
        f"counterfactuals, {data.name}, per row",
        Side("tabxai", ours, count),
        Side("DiCE random", lambda: dice.explain_batch(batch), count),
        agree=agree,
        target=20,
        rounds=0,
    )


def main() -> None:
    if find_spec("dice_ml") is None:
        print("counterfactuals: skipped, dice-ml is not installed")
        return
    for name, (target, count) in CASES.items():
        if name == "breast-cancer" or DATA.is_dir():
            run(name, target, count)
        else:
            print(f"counterfactuals, {name}: skipped, {DATA} is absent")


if __name__ == "__main__":
    main()
