import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mistic_lab as ml
from tests.estimators.samples import QUICK, clinic


def counts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.negative_binomial(0.4, 0.1, (80, 6)), dtype="float32").add_prefix("g")
    X.index = [f"cell {k}" for k in X.index]
    return X, pd.Series(np.where(X.g0 + X.g1 + rng.normal(size=80) > 4, "T", "B"), X.index)


def fit(X, y, groups=None):
    return ml.MisticClassifier(**QUICK).fit(X, y, groups)


def assert_alike(model, table, clean, X):
    np.testing.assert_allclose(model.predict_proba(table), clean.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(model.explain(table).values, clean.explain(X).values, atol=1e-9)


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        lambda X: X.astype(pd.SparseDtype("float32", 0)),
        lambda X: X.astype({"g0": pd.SparseDtype(int, 0), "g1": pd.SparseDtype(float)}),
    ],
)
def test_sparse_counts_give_the_dense_model(convert):
    X, y = counts()
    assert_alike(fit(convert(X), y), convert(X), fit(X, y), X)


def test_a_sparse_table_that_cannot_be_dense_is_refused_at_once():
    X = sparse.coo_array(([1.0], ([0], [0])), shape=(1_000_000, 200_000))
    with pytest.raises(MemoryError, match=r"sparse.*GiB.*fewer columns"):
        ml.screen(X)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_data_frames_give_the_same_model_and_keep_their_dtypes(library):
    pa, (X, y) = pytest.importorskip("pyarrow"), clinic()
    X = X.assign(
        age=X.age.astype("int16"), ward=pd.Categorical(X.age % 3 + 1).rename_categories(str)
    )
    table = pa.Table.from_pandas(X.join(y), preserve_index=False)
    table = pytest.importorskip("polars").from_arrow(table) if library == "polars" else table
    table, labels = table.select(list(X)), table["diagnosis"]
    model, clean = (
        ml.MisticClassifier(search="none", **QUICK).fit(*own) for own in ((table, labels), (X, y))
    )
    assert_alike(model, table, clean, X)
    assert model.score(table, labels) == clean.score(X, y)
    assert model.transform(table).equals(table)
    assert type(model.set_num_features(2).transform(table)) is type(table)


@pytest.mark.floors
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_anndata_is_read_with_its_names_and_annotations(store, tmp_path):
    anndata, (X, y) = pytest.importorskip("anndata"), counts()
    obs = pd.DataFrame({"kind": y, "donor": np.arange(80) // 4})
    data = anndata.AnnData(store(X.to_numpy()), obs, pd.DataFrame(index=X.columns))
    model, clean = fit(data, "kind", "donor"), fit(X, y, obs.donor)
    assert model.selected_features_ == clean.selected_features_
    assert model.support_vectors_.index.equals(clean.support_vectors_.index)
    assert_alike(model, data[:9, ::-1], clean, X[:9])
    assert model.score(data, "kind") == clean.score(X, y)
    assert ml.assess(model, data, data.obs.kind, "donor", cv=2, baseline=False).num_groups == 20
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "cells.h5ad")
    assert_alike(model, anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"), clean, X)
    with pytest.raises(ValueError, match=r"obs has no column 'type'.*'kind'"):
        fit(data, "type")
