"""NumPy kernels for the ONNX operators that have no conversion: `ai.onnx.ml`, and text.

ONNX's specification leaves much of these open, so they follow ONNX Runtime, against which their
exporters are tested. Each name below is a function from a node's attributes to its kernel. That
function raises `ValueError` if the attributes are wrong, so a bad node is refused at compile time.
"""

from collections.abc import Callable, Mapping

from ge.onnx_plugin._kernels import features, linear, text, trees
from ge.onnx_plugin._kernels.common import Attributes, Kernel

KERNELS: Mapping[tuple[str, str], Callable[[Attributes], Kernel]] = {
    ("ai.onnx", "RegexFullMatch"): text.regex_full_match,
    ("ai.onnx", "StringConcat"): text.string_concat,
    ("ai.onnx", "StringNormalizer"): text.string_normalizer,
    ("ai.onnx", "StringSplit"): text.string_split,
    ("ai.onnx", "TfIdfVectorizer"): text.tf_idf_vectorizer,
    ("ai.onnx.ml", "ArrayFeatureExtractor"): features.array_feature_extractor,
    ("ai.onnx.ml", "Binarizer"): features.binarizer,
    ("ai.onnx.ml", "CategoryMapper"): features.category_mapper,
    ("ai.onnx.ml", "FeatureVectorizer"): features.feature_vectorizer,
    ("ai.onnx.ml", "Imputer"): features.imputer,
    ("ai.onnx.ml", "LabelEncoder"): features.label_encoder,
    ("ai.onnx.ml", "LinearClassifier"): linear.linear_classifier,
    ("ai.onnx.ml", "LinearRegressor"): linear.linear_regressor,
    ("ai.onnx.ml", "Normalizer"): features.normalizer,
    ("ai.onnx.ml", "OneHotEncoder"): features.one_hot_encoder,
    ("ai.onnx.ml", "SVMClassifier"): linear.svm_classifier,
    ("ai.onnx.ml", "SVMRegressor"): linear.svm_regressor,
    ("ai.onnx.ml", "Scaler"): features.scaler,
    ("ai.onnx.ml", "TreeEnsemble"): trees.tree_ensemble,
    ("ai.onnx.ml", "TreeEnsembleClassifier"): trees.tree_ensemble_classifier,
    ("ai.onnx.ml", "TreeEnsembleRegressor"): trees.tree_ensemble_regressor,
}
