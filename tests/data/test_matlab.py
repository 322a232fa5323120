import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from mmreview import InputError, read_matlab

RANDOM = np.random.default_rng(0)
FIRST, SECOND = RANDOM.random((12, 3), np.float32), RANDOM.random((12, 20), np.float32)
SQUARE = RANDOM.random((12, 12), np.float32)
LABELS = np.arange(12) % 3 + 1


def cell(*items):
    array = np.empty((1, len(items)), dtype=object)
    for position, item in enumerate(items):
        array[0, position] = item
    return array


def saved(tmp_path, **variables):
    scipy.io.savemat(tmp_path / "data.mat", variables)
    return tmp_path / "data.mat"


def assert_is_the_data(data):
    assert [view.tolist() for view in data.features.values()] == [FIRST.tolist(), SECOND.tolist()]
    assert np.unique(data.labels, return_inverse=True)[1].tolist() == (LABELS - 1).tolist()


LAYOUTS = {
    "cell": {"X": cell(FIRST, SECOND), "Y": LABELS[:, None], "names": cell("a", "b")},
    "column cell, transposed, from zero": {"X": cell(FIRST.T, SECOND.T).T, "gt": LABELS - 1.0},
    "each its own way up": {"fea": cell(FIRST.T, SECOND), "gnd": LABELS},
    "numbered out of order": {"x2": SECOND, "x1": FIRST, "gt": LABELS, "classes_count": 3},
    "sparse with free names": {"bbc": scipy.sparse.csc_array(FIRST), "ap": SECOND, "truth": LABELS},
    "labels for each view": {"data": cell(FIRST.T, SECOND.T), "truelabel": cell(LABELS, LABELS)},
    "one-hot": {"X": cell(FIRST, SECOND), "Y": np.eye(3)[LABELS - 1]},
    "named classes": {"X": cell(FIRST, SECOND), "labels": cell(*("abc"[n - 1] for n in LABELS))},
    "Y is a view": {"X": FIRST, "Y": SECOND, "gt": LABELS},
    "struct": {"data": {"X": cell(FIRST, SECOND), "Y": LABELS}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(tmp_path, layout):
    assert_is_the_data(read_matlab(saved(tmp_path, **LAYOUTS[layout])))


def test_version_7_3_is_read_with_cells_and_sparse_views(tmp_path):
    path, sparse = tmp_path / "new.mat", scipy.sparse.csc_array(SECOND)
    with h5py.File(path, "w", userblock_size=512) as file:
        first, second = file.create_dataset("#refs#/a", data=FIRST.T), file.create_group("#refs#/b")
        second.attrs["MATLAB_sparse"] = 12
        second.update(data=sparse.data, ir=sparse.indices.astype("u8"), jc=sparse.indptr.astype("u8"))
        file.create_dataset("X", data=[[first.ref], [second.ref]], dtype=h5py.ref_dtype)
        file["Y"] = LABELS[None].astype(float)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_is_the_data(read_matlab(path))


def test_a_split_file_marks_its_test_rows(tmp_path):
    whole = {"x1": FIRST, "x2": SECOND, "gt": LABELS}
    parts = {f"{name}_train": value[:8] for name, value in whole.items()}
    data = read_matlab(
        saved(tmp_path, **parts, **{f"{name}_test": value[8:] for name, value in whole.items()})
    )
    assert_is_the_data(data)
    assert data.test.tolist() == [False] * 8 + [True] * 4


def test_a_square_view_lies_as_the_others_do(tmp_path):
    data = read_matlab(saved(tmp_path, X=cell(FIRST.T, SQUARE.T), Y=LABELS))
    assert data.features["X2"].tolist() == SQUARE.tolist()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"X": cell(FIRST, SECOND), "kind": LABELS}, "no vector of labels among the variables X, kind"),
        ({"X": cell(FIRST, SECOND), "Y": LABELS, "gt": LABELS[::-1]}, "Y and gt differ"),
        ({"X": cell(FIRST, SECOND), "Y": cell(LABELS, LABELS[::-1])}, "differ"),
        ({"X": cell(FIRST, SECOND), "Y": LABELS / 2}, "fractions"),
        ({"X": cell(FIRST, SECOND[:11]), "Y": LABELS}, "X2 is 11 by 20, but there are 12 labels"),
        ({"X": cell(SQUARE, SQUARE), "Y": LABELS}, "X1 is square"),
        ({"X": cell(FIRST), "noisy": cell(FIRST), "Y": LABELS}, "more than one set of views"),
        ({"X": cell(np.where(LABELS[:, None] == 2, np.nan, FIRST)), "Y": LABELS}, "NaN .* sample 2"),
        ({"Y": LABELS}, "no matrix of features"),
    ],
)
def test_an_ambiguous_or_faulty_file_names_its_cause(tmp_path, variables, cause):
    with pytest.raises(InputError, match=cause):
        read_matlab(saved(tmp_path, **variables))


def test_naming_the_variables_settles_an_ambiguous_file(tmp_path):
    path = saved(tmp_path, X=cell(FIRST, SECOND), noisy=cell(SECOND), kind=LABELS, Y=LABELS[::-1])
    assert_is_the_data(read_matlab(path, views=["X1", "X2"], label="kind"))


@pytest.mark.parametrize("length", [0, 50, 200])
def test_a_file_that_is_cut_short_is_called_damaged(tmp_path, length):
    path = saved(tmp_path, **LAYOUTS["cell"])
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        read_matlab(path)


@pytest.mark.parametrize(
    ("name", "rows", "widths"),
    [
        ("PIE_face_10", 680, [484, 256, 279]),
        ("layouts/3-sources", 169, [3560, 3631, 3068]),
        ("layouts/BBC4view_685", 685, [4659, 4633, 4665, 4684]),
        ("layouts/CUB_presplit", 600, [1024, 300]),
        ("layouts/handwritten_2views", 2000, [240, 216]),
    ],
)
def test_real_benchmark_files_are_read(data_folder, name, rows, widths):
    data = read_matlab(data_folder / "features" / f"{name}.mat")
    assert [view.shape for view in data.features.values()] == [(rows, width) for width in widths]
