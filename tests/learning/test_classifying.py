import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_wine

import emulator
from emulator import InputError
from emulator.randomness import generator

GADGET = {"kind": "gadget", "steps": 100}
AVERAGING = {"kind": "model-averaging", "rounds": 5}


def stored(folder, protocol, **sections):
    network = {"kind": "networkx", "generator": "path_graph", "args": [3]}
    sections |= {"network": network, "protocol": protocol, "runtime": {"backend": "sim"}}
    emulator.run(sections, out=folder / "run", report=False)
    return emulator.open(folder / "run")


def accuracy(result, rows, labels):
    return np.mean([result.classify(rows, node) == labels for node in range(3)])


@pytest.fixture
def data(tmp_path):
    """Tables with ids, gaps, categories and columns of very different scales."""
    random = generator(1, "table")
    table = pd.DataFrame(random.normal([900, 0], [200, 0.01], (400, 2)), columns=["mass", "tilt"])
    table["colour"] = random.choice(["red", "Red", "blue", "green"], 400)
    good = (table.mass - 900) / 200 + table.tilt * 100 + (table.colour == "blue") > 0.3
    table["class"] = np.where(good, "good", "bad")
    table.loc[::7, "mass"] = table.loc[300::9, "tilt"] = np.nan
    table.loc[390:, "colour"] = "unheard of"
    table[:300].to_csv(tmp_path / "train.csv")
    table[300:].to_csv(tmp_path / "test.csv")
    return {"path": tmp_path / "train.csv", "test": tmp_path / "test.csv"}


@pytest.mark.parametrize(
    ("protocol", "model", "changes"),
    [
        (GADGET, None, {}),
        (GADGET, None, {"pca": 3}),
        (AVERAGING, {"parameters": {"hidden_layer_sizes": [7]}}, {}),
        (AVERAGING, {"name": "SGDClassifier"}, {"scale": "max-abs"}),
    ],
)
def test_raw_test_rows_give_the_reported_accuracy(tmp_path, data, protocol, model, changes):
    result = stored(tmp_path, protocol, model=model, data=data | changes)
    test, new = pd.read_csv(data["test"]), tmp_path / "new.csv"
    test[["colour", "tilt", "mass"]].to_csv(new, index=False)
    data["path"].unlink()
    for rows in (data["test"], new):
        found = accuracy(result, rows, test["class"].to_numpy())
        assert found == pytest.approx(result.measured["accuracy"])


@pytest.mark.parametrize("trained", ["csv", "libsvm"])
def test_arrays_may_be_dense_or_sparse_and_stay_unchanged(tmp_path, trained):
    features, labels = load_wine(return_X_y=True)
    data = {key: tmp_path / f"{key}.{trained}" for key in ("path", "test")}
    for start, path in enumerate(data.values()):
        if trained == "csv":
            np.savetxt(path, np.column_stack([features, labels])[start::2], delimiter=",")
        else:
            dump_svmlight_file(features[start::2], labels[start::2], str(path))
    result = stored(tmp_path, AVERAGING | {"rounds": 30}, data=data)
    for kind in (np.asarray, sparse.csr_array):
        found = accuracy(result, kind(features[1::2]), labels[1::2].astype(str))
        assert found == pytest.approx(result.measured["accuracy"])
    assert found > 0.8
    result.classify(features)
    np.testing.assert_array_equal(features, load_wine().data)
    with pytest.raises(InputError, match="take 13 features, not 12"):
        result.classify(features[:, 1:])


def test_a_table_without_headings_and_a_model_of_ones_own(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/reference/data.md").read_text()
    (tmp_path / "softmax.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    table = np.column_stack(load_wine(return_X_y=True))
    for name, rows in {"train": table[::2], "test": table[1::2], "cut": table[:, 1:]}.items():
        np.savetxt(name, rows, "%g")
    data = {"path": "train", "test": "test"}
    result = stored(tmp_path, AVERAGING, model={"name": "softmax:Softmax"}, data=data)
    Path("softmax.py").unlink()
    labels = table[1::2, -1].astype(int).astype(str)
    assert accuracy(result, "test", labels) == pytest.approx(result.measured["accuracy"])
    with pytest.raises(InputError, match="needs all 14"):
        result.classify("cut")


def test_what_cannot_be_classified_is_refused(tmp_path, data):
    result = stored(tmp_path, GADGET, data=data)
    (tmp_path / "new.csv").write_text("mass,colour\n900,red\n")
    for arguments, message in [
        ((tmp_path / "new.csv",), "lacks the training table's headings tilt"),
        ((np.zeros((1, 2)),), "give the path of a table"),
        ((data["test"], "nobody"), "node: name one"),
    ]:
        with pytest.raises(InputError, match=message):
            result.classify(*arguments)
    (result.folder / "preparation.npz").unlink()
    with pytest.raises(InputError, match=r"preparation\.npz"):
        emulator.open(result.folder).classify(data["test"])
