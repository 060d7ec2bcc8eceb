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


def test_record_batches_and_structured_arrays_are_read_by_name():
    pa, (X, y) = pytest.importorskip("pyarrow"), counts()
    model, back = fit(X, y), X.iloc[:, ::-1]
    batch = pa.RecordBatch.from_pandas(back, preserve_index=False)
    for table in (batch, back.to_records(index=False)):
        assert_alike(model, table, model, X)


def test_a_lazy_table_is_refused_and_not_read_by_position():
    pl, (X, y) = pytest.importorskip("polars"), counts()
    with pytest.raises(TypeError, match=r"LazyFrame of polars.*collect"):
        fit(X, y).predict(pl.from_pandas(X).lazy())


def test_an_excluded_column_may_hold_lists_or_structs(tmp_path):
    pl, (X, y) = pytest.importorskip("polars"), counts()
    table = pl.from_pandas(X).with_columns(
        tags=pl.concat_list("g0", "g1"), where=pl.struct("g0", "g1")
    )
    for own in (table, table.to_pandas()):
        model = ml.MisticClassifier(exclude={"tags", "where"}, **QUICK).fit(own, y.to_numpy())
        assert_alike(model, own, fit(X, y), X)
    assert ml.validate(model, own, y.to_numpy()).kind == "Training"
    assert ml.assess(model, own, y.to_numpy(), cv=2, baseline=False).num_rows == 80
    model.save(tmp_path / "model")
    assert ml.load(tmp_path / "model").exclude == {"tags", "where"}
    with pytest.raises(TypeError, match=r"'tags' holds a list.*exclude="):
        fit(table, y.to_numpy())


def test_pandas_output_keeps_dtypes_and_row_names():
    pl, anndata, (X, y) = pytest.importorskip("polars"), pytest.importorskip("anndata"), counts()
    X = X.astype({"g0": "int16"})
    model = ml.MisticClassifier(search="none", **QUICK).set_output(transform="pandas").fit(X, y)
    assert model.transform(pl.from_pandas(X)).dtypes.equals(X.dtypes)
    assert model.transform(anndata.AnnData(X)).index.tolist() == X.index.tolist()


def test_anndata_over_dask_or_an_open_file_is_read(tmp_path):
    anndata, dask, (X, y) = *map(pytest.importorskip, ["anndata", "dask.array"]), counts()
    h5py, model, data = pytest.importorskip("h5py"), fit(X, y), anndata.AnnData(X)
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        for matrix in (dask.from_array(X.to_numpy()), file.create_dataset("X", data=X.to_numpy())):
            assert_alike(model, anndata.AnnData(matrix, data.obs, data.var), model, X)
    with pytest.raises(ValueError, match="target has the row labels of X in another order"):
        model.explain(data, target=y[::-1])


def test_shuffled_labels_are_refused_though_one_was_renamed():
    X, y = counts()
    for table, labels in ((X, y), (X.reset_index(drop=True), y.reset_index(drop=True))):
        shuffled = labels.sample(frac=1, random_state=0).rename({labels.index[3]: "other"})
        with pytest.raises(ValueError, match=r"another order\. It lacks"):
            ml.screen(table, shuffled)
        assert ml.screen(table, labels.rename({labels.index[3]: "other"})).findings.empty
    part = X.reset_index(drop=True).sample(70, random_state=0)
    assert ml.screen(part, y.iloc[part.index].reset_index(drop=True)).findings.empty
