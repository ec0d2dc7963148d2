"""What a worker does with a table. No cluster is needed for it."""

import numpy as np
import onnx.parser
import pyarrow as pa
import pytest
from ray.data.extensions import ArrowTensorArray

from ge.compiler import compile
from ge.error import GeError, InputError
from ge_ray import _columns, _mapping

X = np.arange(42, dtype=np.float32).reshape(7, 2, 3)
NEGATE = "(float[n, 2, 3] x) => (float[n, 2, 3] y) { y = Neg(x) }"
LOOK_UP = (
    "(int64[n, m] ids, float[n] k) => (float[n, m] y, float[n] z) <float[3] t = {5, 6, 7}> "
    "{ y = Gather(t, ids) z = Neg(k) }"
)


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr("ray.get", lambda image: image)

    def worker(text, options=None, batch_size=4, to_column=_columns.as_lists):
        source = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]> g ' + text)
        image = np.frombuffer(compile(source, options).to_bytes(), np.uint8)
        return _mapping.Predict([image], {}, batch_size, 1, to_column, ())

    return worker


COLUMNS = {
    "lists of doubles": pa.array(X.tolist()),
    "flat lists": pa.array(X.reshape(7, 6).astype(int).tolist(), pa.list_(pa.int32(), 6)),
    "Arrow's tensors": pa.FixedShapeTensorArray.from_numpy_ndarray(X),
    "Ray's tensors": ArrowTensorArray.from_numpy(X),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_feeds_an_input(worker, kind):
    whole = pa.table({"x": COLUMNS[kind], "note": [None, *"abcdef"]})
    table = pa.concat_tables([whole.slice(1, 2), whole.slice(3)])
    result = worker(NEGATE)(table)
    assert result["y"].to_pylist() == (-X[1:]).tolist()
    assert result.drop_columns("y") == table


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [4, 3]),
        ({"ge.inputShape": "x:3,2,3"}, [3, 3, 3]),
        ({"ge.inputShape": "x:8,2,3"}, [8, 8]),
        ({"ge.inputShape": "x:2~3,2,3"}, [3, 3, 2]),
        ({"ge.inputShape": "x:-1,2,3", "ge.dynamicBatchSize": "1,2,4"}, [4, 4]),
        ({"ge.inputShape": "x:-1,2,3", "ge.dynamicBatchSize": "1,3"}, [3, 3, 1]),
    ],
)
def test_batches_are_cut_and_padded(worker, options, sizes, monkeypatch):
    predict, seen = worker(NEGATE, options), []
    run = predict._model.run
    monkeypatch.setattr(predict._model, "run", lambda x: seen.append(len(x["x"])) or run(x))
    assert predict(pa.table({"x": X.tolist()}))["y"].to_pylist() == (-X).tolist()
    assert seen == sizes


@pytest.mark.parametrize("to_column", [_columns.as_lists, _columns.as_tensors])
@pytest.mark.parametrize(
    "options", [{}, {"ge.inputShape": "ids:-1,-1;k:-1", "ge.dynamicDims": "1,1,1;3,2,3"}]
)
def test_rows_of_many_lengths_keep_their_order(worker, to_column, options):
    ids = [[0, 1], [2], [1, 1], [0], [2, 0]]
    result = worker(LOOK_UP, options, to_column=to_column)(pa.table({"ids": ids, "k": range(5)}))
    assert [list(row) for row in result["y"].to_pylist()] == [[5 + n for n in row] for row in ids]
    assert result["z"].to_pylist() == [0, -1, -2, -3, -4]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ids": [[0], None]}, "b.parquet, column 'ids': a value is missing"),
        ({"ids": [[0], [None]]}, "b.parquet, column 'ids': a value is missing"),
        ({"ids": [[0], [0.5]]}, "b.parquet, column 'ids': 0.5 does not fit the model's int64"),
        ({"ids": [[0], [9]]}, "b.parquet, column 'ids': "),
        ({"ids": [0, 1]}, r"a.parquet, column 'ids': it has shape \[\]"),
        ({"k": [1, 1e300]}, "b.parquet, column 'k': 1e.300 does not fit"),
        ({"k": ["1", "2"]}, "a.parquet, column 'k': it holds str"),
        ({"k": None}, "a.parquet, column 'k': the model needs it"),
        ({"z": [1, 2]}, "a.parquet, the output 'z' would replace a column"),
    ],
)
def test_a_bad_row_is_named_by_file_and_column(worker, columns, message):
    table = {"ids": [[0], [1]], "k": [1, 2], "path": ["a.parquet", "b.parquet"]} | columns
    with pytest.raises(InputError, match=message):
        worker(LOOK_UP)(pa.table({name: rows for name, rows in table.items() if rows}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[n] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }", "no axis for rows"),
        ("(float[n] x) => (float[1] y) { y = ReduceSum(x) }", r"shape \[1\] for 2 rows"),
        ("(float[n] x, float[1] k) => (float[n] y) { y = Mul(x, k) }", "must count the rows"),
    ],
)
def test_a_model_without_an_axis_of_rows_is_refused(worker, text, message):
    with pytest.raises(GeError, match=message):
        worker(text)(pa.table({"x": [1.0, 2.0]}))
