import pytest

from tests.acl.client import build

_PAIR = """m (float[n, w] a, int32[n] b) => (float[n, w] twice, int32[n] negated)
    { twice = Add(a, a) \n negated = Neg(b) }"""
_IMAGE = "m (float[1, 1, h, w] x) => (float[1, 1, h, w] y) { y = Neg(x) }"
_MODELS = {
    "static": (_PAIR, {"input_shape": "a:2,3;b:2"}),
    "free": (_PAIR, {}),
    "batches": (_PAIR, {"input_shape": "a:-1,3;b:-1", "ge.dynamicBatchSize": "1,2,4"}),
    "dims": (_PAIR, {"input_shape": "a:-1,-1;b:-1", "ge.dynamicDims": "1,3,1;2,5,2"}),
    "images": (_IMAGE, {"input_shape": "x:1,1,-1,-1", "ge.dynamicImageSize": "2,4;6,8"}),
    "totals": (
        """m (float[2, 3] x) => (float total, float[3] columns, float[3, 2] turned) {
            total = ReduceSum <keepdims = 0> (x)
            columns = ReduceMax <keepdims = 0, axes = [0]> (x)
            turned = Transpose(x)
        }""",
        {},
    ),
}


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The path of each model, by name."""
    folder = tmp_path_factory.mktemp("models")
    return {
        name: build(text, options | {"ge.engine": "host"}, str(folder / f"{name}.om"))
        for name, (text, options) in _MODELS.items()
    }
