import numpy as np

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tests.support import features_only


def test_options_that_few_patients_ticked_share_a_feature_that_names_none_of_them():
    lists = ["cough", "fever", "rash", "cough; fever", "cough; rash", "fever; rash", "cough; fever; rash"]
    table = (
        features_only()
        .assign(symptoms=np.random.default_rng(0).choice(lists, 200))
        .astype({"symptoms": object})
    )
    table.loc[[3, 7], "symptoms"] = ["cough; priapism", "fever; hiccups"]
    data = load_dataset(table, DataOptions(target="outcome"))
    names = [name for name in data.schema.names if name.startswith("symptoms")]
    assert sorted(names) == [f"symptoms: {option}" for option in ("a rare option", "cough", "fever", "rash")]
    assert np.flatnonzero(data.X[:, data.schema.names.index("symptoms: a rare option")]).tolist() == [3, 7]
