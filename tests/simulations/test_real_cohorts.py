"""XGBoost under `standard` beside its defaults, on cohorts that played no part in choosing its settings."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.models.learners.base import TrainingOptions
from tabxai.models.learners.training import train
from tabxai.stats.performance import calibration
from tests.support import splits_of

PREDICTORS = "sex,race,age,height,weight,bpsystol,bpdiast,tcresult,tgresult,hdresult,hgb,hct,tibc,iron,hlthstat,heartatk"
COHORTS = {
    "as-published/nhanes2.dta": DataOptions(target="diabetes", features=PREDICTORS),
    "clinical/retinopathy.csv": DataOptions(target="dr"),
    "as-published/processed.cleveland.data": DataOptions(target="column_14", positive="1,2,3,4"),
}


@pytest.mark.slow
@pytest.mark.parametrize("file", COHORTS)
def test_xgboost_is_calibrated_and_discriminates_as_well(shared, file):
    data = load_dataset(shared / "data" / file, COHORTS[file])
    figures = {"regularised": [], "defaults": []}
    for split in splits_of(data, test_size=0.3, stratify=True, seed=0, folds=None, repeats=10)[0]:
        for kind, found in figures.items():
            rows, options = split.train, TrainingOptions(boosting=kind)
            model = train("xgb", data.schema, data.X[rows], data.y[rows], data.task, seed=42, options=options)
            has, risks = data.y[split.test] == 1, model.predict(data.X[split.test])[:, 1]
            found.append(
                [calibration(has, risks, split.test)["calibration_slope"][0], roc_auc_score(has, risks)]
            )
    (slope, auroc), (before, auroc_before) = (np.mean(found, axis=0) for found in figures.values())
    print(f"{file}: slope {slope:.2f} ({before:.2f}), AUROC {auroc:.3f} ({auroc_before:.3f})")
    assert 0.75 <= slope <= 1.35 and auroc >= auroc_before - 0.005
