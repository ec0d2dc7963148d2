"""The operators that have no conversion, against ONNX Runtime, over their types and attributes."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ge import runtime
from ge.compiler import compile
from ge.error import GeError
from tests.onnx.oracle import HOST, assert_close, node_model, session

TYPES = ["f4", "f8", "i8", "i4"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
COMPARISONS = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def floats(rng, *shape):
    return rng.normal(size=shape).astype("f4")


def features(rng, *shape, dtype=None, nan=False):
    """Multiples of a half, so that some equal a threshold."""
    x = (rng.integers(-6, 7, shape) / 2).astype(dtype or pick(rng, *TYPES))
    if nan and x.dtype.kind == "f":
        x[rng.random(shape) < 0.2] = np.nan
    return x


def words(rng, *shape):
    known = ["a", "b", "B", "cat", "Straße", "ΟΔΟΣ", "", " a  b ", "a,b,,c", "x\ty z", "٣4", "a_1"]
    return np.array(known, object)[rng.integers(len(known), size=shape)]


def labels(rng, count, integers="classlabels_ints"):
    return pick(
        rng,
        {integers: [*range(count)]},
        {integers: [*range(7, 7 + count)]},
        {"classlabels_strings": [f"class {number}" for number in range(count)]},
    )


def some(rng, **attrs):
    return {name: value for name, value in attrs.items() if rng.random() < 0.6}


# Each of these draws one node: its inputs, and its attributes.


def Scaler(rng):
    count, shape = pick(rng, 1, 3), pick(rng, (5, 3), (3,), (2, 3, 3))
    return [features(rng, *shape)], {"offset": floats(rng, count), "scale": floats(rng, count)}


def Imputer(rng):
    x, count = features(rng, 5, 3, nan=True), pick(rng, 1, 3)
    if x.dtype.kind == "i":
        return [x], {"imputed_value_int64s": [7, 8, 9][:count], "replaced_value_int64": 1}
    replaced = some(rng, replaced_value_float=pick(rng, np.nan, 1.0))
    return [x], {"imputed_value_floats": floats(rng, count), **replaced}


def Normalizer(rng):
    x = features(rng, *pick(rng, (20, 2), (3,)))
    return [x], some(rng, norm=pick(rng, "MAX", "L1", "L2"))


def Binarizer(rng):
    return [features(rng, 5, 3, dtype="f4")], some(rng, threshold=0.5)


def ArrayFeatureExtractor(rng):
    x = pick(rng, features, words)(rng, *pick(rng, (4,), (3, 4), (2, 3, 4)))
    return [x, rng.integers(0, 4, pick(rng, (), (2,), (3, 1), (2, 2)))], {}


def FeatureVectorizer(rng):
    dtype = pick(rng, *TYPES)
    inputs = [features(rng, *shape, dtype=dtype) for shape in pick(rng, [(4, 2), (4, 3)], [(3,)])]
    return inputs, {"inputdimensions": rng.integers(1, 5, len(inputs))}


def OneHotEncoder(rng):
    shape = pick(rng, (5,), (5, 2))
    if rng.random() < 0.3:
        return [words(rng, *shape)], {"cats_strings": ["b", "a", "cat"]}
    return [features(rng, *shape)], {"cats_int64s": [2, 0, -1]}


def CategoryMapper(rng):
    attrs = {"cats_strings": ["b", "a"], "cats_int64s": [2, 0]}
    attrs |= some(rng, default_int64=9, default_string="?")
    return [pick(rng, words(rng, 9), features(rng, 9, dtype="i8"))], attrs


def LabelEncoder(rng):
    version = pick(rng, 1, 2, 4)
    defaults = some(rng, default_int64=9, default_string="?")
    if version == 1:
        x = pick(rng, words(rng, 9), features(rng, 9, dtype="i8"))
        return [x], {"classes_strings": ["b", "a"], "version": 1, **defaults}
    lists = {"strings": ["b", "a", "cat"], "int64s": [2, 0, -1], "floats": [0.5, 1.0, 2.0]}
    keys, values = pick(rng, *lists), pick(rng, *lists)
    x = features(rng, 9, 2, dtype="f4" if keys == "floats" else "i8", nan=True)
    attrs = {f"keys_{keys}": lists[keys], f"values_{values}": lists[values]}
    attrs |= defaults | some(rng, default_float=0.25)
    if version == 4 and rng.random() < 0.5:
        x, keys = features(rng, 9, dtype="f8", nan=True), "tensor"
        tensors = {"keys": [0.5, np.nan], "values": [3, 4], "default": [5]}
        attrs = {f"{n}_tensor": numpy_helper.from_array(np.array(v)) for n, v in tensors.items()}
    return [words(rng, 9) if keys == "strings" else x], {"version": version, **attrs}


def LinearRegressor(rng):
    count = pick(rng, 1, 3)
    attrs = {"targets": count, "coefficients": floats(rng, count * 4) / 4}
    attrs |= some(rng, intercepts=floats(rng, count), post_transform=pick(rng, *TRANSFORMS))
    return [features(rng, *pick(rng, (9, 4), (1, 4)), dtype="f4")], attrs


def LinearClassifier(rng):
    rows, count = pick(rng, (1, 2), (2, 2), (3, 3))
    attrs = {"coefficients": floats(rng, rows * 4), "intercepts": floats(rng, rows)}
    transform = pick(rng, *TRANSFORMS[: 5 if rows == count else 4])
    attrs |= labels(rng, count) | some(rng, multi_class=1, post_transform=transform)
    return [features(rng, *pick(rng, (9, 4), (4,)))], attrs


def support_vectors(rng, count):
    return {
        "kernel_type": pick(rng, "LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [0.25, 0.5, pick(rng, 2.0, 3.0)],
        "support_vectors": floats(rng, count * 4),
    }


def SVMRegressor(rng):
    attrs = {"coefficients": floats(rng, 4), "rho": floats(rng, 1), "kernel_params": [0.0] * 3}
    attrs |= {"n_supports": 0}
    attrs |= some(rng, one_class=1, post_transform=pick(rng, *TRANSFORMS))
    if rng.random() < 0.8:
        attrs |= support_vectors(rng, 4) | {"n_supports": 4}
    return [features(rng, 9, 4, dtype="f4")], attrs


def SVMClassifier(rng):
    count = pick(rng, 2, 2, 3, 4)
    pairs, counts = count * (count - 1) // 2, rng.integers(1, 4, count)
    attrs = labels(rng, count) | some(rng, post_transform=pick(rng, *TRANSFORMS[:4]))
    if rng.random() < 0.2:
        attrs |= {"coefficients": floats(rng, count * 4), "rho": floats(rng, pick(rng, 1, count))}
        attrs |= {"kernel_params": [0.0] * 3}
    else:
        attrs |= support_vectors(rng, counts.sum()) | {"vectors_per_class": counts}
        attrs |= {"coefficients": floats(rng, (count - 1) * counts.sum())}
        attrs |= {"rho": floats(rng, pairs)}
        if rng.random() < 0.5:
            attrs |= {"prob_a": floats(rng, pairs) / 4, "prob_b": floats(rng, pairs)}
    attrs["coefficients"] = pick(rng, np.abs, np.array)(attrs["coefficients"])
    return [features(rng, 9, 4)], attrs


def trees(rng, kind, targets, weight):
    """Three trees of depth 2, whose leaves have a weight for each of `targets()`."""
    same_mode, nodes, leaves = pick(rng, None, *COMPARISONS), [], []
    for tree, node in itertools.product(range(3), range(7)):
        mode = f"BRANCH_{same_mode or pick(rng, *COMPARISONS)}" if node < 3 else "LEAF"
        children = (2 * node + 1, 2 * node + 2) if node < 3 else (0, 0)
        split = (int(rng.integers(4)), rng.integers(-4, 5) / 2, int(rng.integers(2)))
        nodes.append((tree, node, mode, *children, *split))
        leaves += [(tree, node, int(target), weight()) for target in targets() if node >= 3]
    names = "treeids nodeids modes truenodeids falsenodeids featureids values"
    names = [f"nodes_{name}" for name in (*names.split(), "missing_value_tracks_true")]
    names += [f"{kind}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, [*zip(*nodes, strict=True), *zip(*leaves, strict=True)], strict=True))


def TreeEnsembleRegressor(rng):
    count = pick(rng, 1, 3)
    each = pick(rng, 1, count)
    attrs = trees(rng, "target", lambda: rng.permutation(count)[:each], lambda: rng.normal() / 4)
    attrs |= some(rng, base_values=floats(rng, count) / 4) if each == count else {}
    attrs |= some(
        rng,
        aggregate_function=pick(rng, "SUM", "AVERAGE", "MIN", "MAX"),
        post_transform=pick(rng, *TRANSFORMS),
    )
    x = features(rng, 30, 4, dtype=pick(rng, "f4", "f8"), nan=True)
    if x.dtype == "f8":
        thresholds = np.array(attrs.pop("nodes_values")) - 1e-12
        attrs["nodes_values_as_tensor"] = numpy_helper.from_array(thresholds)
    return [x], {"n_targets": count, **attrs}


def TreeEnsembleClassifier(rng):
    count, ids = pick(rng, (2, [0]), (2, [0]), (2, [1]), (3, [0, 1, 2]), (4, None))
    weight = pick(rng, rng.normal, lambda: rng.random() / 3)
    attrs = trees(rng, "class", lambda: ids or [rng.integers(count)], weight)
    attrs |= labels(rng, count, "classlabels_int64s")
    attrs |= some(rng, post_transform=pick(rng, *TRANSFORMS[: 4 if ids == [0] else 5]))
    if ids != [1]:
        attrs |= some(rng, base_values=floats(rng, 1 if ids == [0] else count) / 4)
    return [features(rng, 30, 4, nan=True)], attrs


def TreeEnsemble(rng):
    dtype, count = pick(rng, "f4", "f8"), pick(rng, 1, 3)
    modes = rng.integers(0, 7, 6).astype("u1")
    sets = [[*rng.choice(7, 3, replace=False) - 3, np.nan] for mode in modes if mode == 6]
    tensors = {"nodes_splits": features(rng, 6), "leaf_weights": floats(rng, 8) / 2}
    tensors |= {"membership_values": np.ravel(sets)} if sets else {}
    attrs = {name: numpy_helper.from_array(array.astype(dtype)) for name, array in tensors.items()}
    return [features(rng, 30, 4, dtype=dtype, nan=True).round()], attrs | {
        "version": 5,
        "n_targets": count,
        "tree_roots": [0, 3],
        "nodes_modes": numpy_helper.from_array(modes),
        "nodes_featureids": rng.integers(0, 4, 6),
        "nodes_truenodeids": [1, 0, 2, 4, 4, 6],
        "nodes_falsenodeids": [2, 1, 3, 5, 5, 7],
        "nodes_trueleafs": [0, 1, 1] * 2,
        "nodes_falseleafs": [0, 1, 1] * 2,
        "leaf_targetids": rng.integers(0, count, 8),
        "aggregate_function": int(rng.integers(4)),
        "post_transform": pick(rng, 0, 3, 4),  # ONNX Runtime swaps 1 and 2
        **some(rng, nodes_missing_value_tracks_true=rng.integers(0, 2, 6)),
    }


def StringConcat(rng):
    return [words(rng, *pick(rng, (), (3, 2))), words(rng, *pick(rng, (), (2,)))], {}


def StringNormalizer(rng):
    action = pick(rng, "LOWER", "UPPER")
    attrs = some(rng, case_change_action=action, is_case_sensitive=1, stopwords=["b", "a", "CAT"])
    return [words(rng, *pick(rng, (1,), (9,), (1, 9)))], {"locale": "C.UTF-8", **attrs}


def StringSplit(rng):
    attrs = some(rng, delimiter=pick(rng, ",", " ", ""), maxsplit=pick(rng, 0, 1, 2))
    return [words(rng, *pick(rng, (9,), (3, 2)))], attrs


def RegexFullMatch(rng):
    patterns = [r"\w+", r"\d*", r"[[:alpha:],]+", r"[^\W\d]+", r".*\bb\b.*", r"(?i)οδοσ|b", r"\S+"]
    return [words(rng, 20, 2)], {"pattern": pick(rng, *patterns)}


def TfIdfVectorizer(rng):
    pool = np.array([0, 1, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2])
    x = rng.integers(0, 4, pick(rng, (30,), (3, 12), (2, 1))).astype(pick(rng, "i4", "i8"))
    attrs = {"pool_int64s": pool}
    if rng.random() < 0.3:
        x, attrs = x.astype(str).astype(object), {"pool_strings": pool.astype(str).tolist()}
    shortest = pick(rng, 1, 2)
    return [x], attrs | {
        "mode": pick(rng, "TF", "IDF", "TFIDF"),
        "min_gram_length": shortest,
        "max_gram_length": pick(rng, shortest, 3),
        "max_skip_count": pick(rng, 0, 2),
        "ngram_counts": [0, 3, 9],
        "ngram_indexes": rng.permutation(7),
        **some(rng, weights=floats(rng, 7)),
    }


def window(rng, axes):
    attrs = some(rng, strides=rng.integers(1, 3, axes), dilations=rng.integers(1, 3, axes))
    same = {"auto_pad": pick(rng, "SAME_UPPER", "SAME_LOWER", "VALID")}
    return attrs | ({"pads": rng.integers(0, 2, 2 * axes)} if "dilations" in attrs else same)


def Conv(rng):
    group, bias = pick(rng, 1, 2), pick(rng, None, floats(rng, 4))
    inputs = [floats(rng, 2, 2, 3, 4, 3, 4), floats(rng, 4, 2 // group, 2, 1, 2, 2), bias]
    return inputs, {"group": group, **window(rng, 4)}


def ConvTranspose(rng):
    bias, attrs = pick(rng, None, floats(rng, 4)), window(rng, 4)
    if "strides" in attrs and "pads" in attrs:
        attrs |= some(rng, output_padding=attrs["strides"] - 1)
    return [floats(rng, 1, 2, 2, 3, 2, 2), floats(rng, 2, 4, 2, 2, 2, 2), bias], attrs


def ConvInteger(rng):
    x, w = rng.integers(0, 256, (1, 2, 3, 4, 3, 4), "u1"), rng.integers(0, 256, (2,) * 6, "u1")
    return [x, w, np.uint8(120), np.uint8(7)], window(rng, 4)


def QLinearConv(rng):
    (x, w, x_zero, w_zero), attrs = ConvInteger(rng)
    scale, bias = np.float32(1 / 64), pick(rng, None, np.int32([900, -900]))
    return [x, scale, x_zero, w, scale, w_zero, np.float32(0.73), x_zero, bias], attrs


def Resize(rng):
    mode = pick(rng, "nearest", "linear", "cubic")
    places = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
    attrs = {"mode": mode, "keep_aspect_ratio_policy": pick(rng, "not_larger", "not_smaller")}
    attrs |= some(rng, coordinate_transformation_mode=pick(rng, "asymmetric", *places))
    if mode == "nearest":
        attrs |= some(rng, nearest_mode=pick(rng, "floor", "ceil", "round_prefer_ceil"))
    else:
        attrs |= some(rng, antialias=1, exclude_outside=int(mode == "cubic"))
    return [floats(rng, 1, 2, 5, 7), None, None, rng.integers(2, 12, 2)], {"axes": [2, 3], **attrs}


ML = [
    *(Scaler, Imputer, Normalizer, Binarizer, ArrayFeatureExtractor, FeatureVectorizer),
    *(OneHotEncoder, CategoryMapper, LabelEncoder, LinearRegressor, LinearClassifier),
    *(SVMRegressor, SVMClassifier, TreeEnsembleRegressor, TreeEnsembleClassifier, TreeEnsemble),
]
STANDARD = [StringConcat, StringNormalizer, StringSplit, RegexFullMatch, TfIdfVectorizer]
STANDARD += [Conv, ConvTranspose, ConvInteger, QLinearConv, Resize]


def drawn(draw, seed):
    inputs, attrs = draw(np.random.default_rng(seed))
    version, type = attrs.pop("version", 3), draw.__name__
    attrs = {name: a.tolist() if isinstance(a, np.ndarray) else a for name, a in attrs.items()}
    outputs = 2 if type.endswith(("Classifier", "Split")) else 1
    domain = "ai.onnx.ml" * (draw in ML)
    model, feeds = node_model(type, inputs, outputs=outputs, domain=domain, **attrs)
    if domain:
        model.opset_import[1].version = version
    return model, feeds


@pytest.mark.parametrize("draw", ML + STANDARD, ids=lambda draw: draw.__name__)
def test_operator_matches_onnx_runtime(draw):
    compared = 0
    for seed in range(12):
        model, feeds = drawn(draw, seed)
        try:
            expected = session(model).run(None, feeds)
        except Exception as error:
            assert "NOT_IMPLEMENTED" in str(error)  # it lacks some element types
            continue
        assert_close(compile(model, HOST).run(feeds), expected, rtol=1e-3, atol=1e-4)
        compared += 1
    assert compared >= 3


def changed(draw, seed, **attrs):
    model, feeds = drawn(draw, seed)
    node = model.graph.node[0]
    kept = [attribute for attribute in node.attribute if attribute.name not in attrs]
    del node.attribute[:]
    node.attribute.extend([*kept, *itertools.starmap(helper.make_attribute, attrs.items())])
    return model, feeds


@pytest.mark.parametrize(
    ("draw", "attrs", "message"),
    [
        (Normalizer, {"norm": "L3"}, "norm is 'L3'"),
        (LinearRegressor, {"targets": 5}, "do not make 5 rows"),
        (TreeEnsembleRegressor, {"nodes_truenodeids": [0] * 21}, "a tree has a cycle"),
        (TreeEnsembleRegressor, {"nodes_truenodeids": [9] * 21}, "tree 0 has no node 9"),
        (RegexFullMatch, {"pattern": r"\p{Greek}"}, "Python's re cannot read"),
        (ConvTranspose, {"group": 2}, "over 4 axes; with groups"),
    ],
)
def test_a_bad_or_untested_form_is_refused_at_compile_time(draw, attrs, message):
    with pytest.raises(GeError, match=f"cannot import node 'node'.*{message}"):
        compile(changed(draw, 0, **attrs)[0], HOST)


def test_tree_ensemble_numbers_its_transforms_as_onnx_specifies():
    def scores(number):
        model, feeds = changed(TreeEnsemble, 0, post_transform=number)
        return compile(model, HOST).run(feeds)[0]

    powers = np.exp(scores(0))
    assert_close([scores(1), scores(2)], [powers / powers.sum(1)[:, None], powers / (1 + powers)])


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("corners", [0, 1])
def test_sampling_along_one_axis_is_sampling_along_two_equal_rows(mode, padding, corners):
    rng = np.random.default_rng(0)
    x, grid = floats(rng, 1, 2, 5), floats(rng, 1, 9, 1)
    attrs = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    rows = np.repeat(x[:, :, None], 7, axis=2)
    flat, feeds = node_model(
        "GridSample", [rows, np.pad(grid, [(0, 0)] * 2 + [(0, 1)])[None]], **attrs
    )
    expected = session(flat).run(None, feeds)[0][:, :, 0]
    model, feeds = node_model("GridSample", [x, grid], **attrs)
    if (mode, padding) == ("cubic", "border"):
        with pytest.raises(GeError, match="cubic, with border padding"):
            compile(model, HOST)
    else:
        assert_close(compile(model, HOST).run(feeds), [expected])


def test_a_fractional_factor_on_integers_is_applied_before_truncating():
    a, b = np.int32([[1, 2], [-3, 4]]), np.int32([[5, 6], [7, -8]])
    model, feeds = node_model("Gemm", [a, b, a], alpha=0.5, beta=1.5)
    assert_close(compile(model, HOST).run(feeds), [(0.5 * (a @ b) + 1.5 * a).astype("i4")])


@pytest.mark.parametrize(
    ("type", "shapes", "attrs"),
    [
        ("LRN", [(1, 5, 3, 3)], {"size": 3, "alpha": 0.5}),
        ("Softmax", [(2, 3, 4)], {"opset": 11}),
        ("Flatten", [(2, 3, 4)], {"axis": -1}),
        ("Conv", [(1, 2, 5, 5), (4, 1, 2, 2)], {"group": 2, "auto_pad": "SAME_LOWER"}),
        ("ConvTranspose", [(1, 4, 3, 3), (4, 3, 2, 2)], {"group": 2}),
        ("LayerNormalization", [(2, 3, 4), (4,)], {}),
        ("GlobalMaxPool", [(2, 3, 4)], {}),
    ],
)
def test_a_node_whose_ranks_are_unknown_is_converted_when_it_runs(type, shapes, attrs):
    rng = np.random.default_rng(0)
    model, feeds = node_model(type, [floats(rng, *shape) for shape in shapes], **attrs)
    for entry in model.graph.input:
        entry.type.tensor_type.ClearField("shape")
    assert_close(compile(model, HOST).run(feeds), session(model).run(None, feeds))


def test_a_file_of_the_first_release_now_gives_the_right_values():
    """That release ran these nodes on `onnx.reference`, which gave other values."""
    folder = Path(__file__).parents[1] / "data" / "om"
    source = onnx.parser.parse_model((folder / "long-tail.onnxtxt").read_text())
    rng = np.random.default_rng(0)
    feeds = {"counts": rng.integers(0, 9, (6, 2)), "any_rank": floats(rng, 2, 3, 4)}
    results = runtime.load(folder / "long-tail.om").run(feeds)
    assert_close(results, session(source).run(None, feeds), rtol=1e-3)
