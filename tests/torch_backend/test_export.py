import pytest
import torch
from torch import nn

import ge_torch
from ge.compiler import compile
from ge.error import GeError
from tests.torch_backend.eager import assert_same

pytestmark = pytest.mark.models


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Upsample(scale_factor=2)
        )
        self.head = nn.Linear(4, 5)
        self.register_buffer("offset", torch.randn(5), persistent=False)

    def forward(self, image, repeats, *, gain):
        scores = self.head(self.body(image).mean((2, 3))) * gain + self.offset + torch.tensor(2.0)
        return {"scores": scores.repeat(repeats, 1), "best": scores.to(torch.float64).argmax(1)}


def test_the_file_computes_what_the_module_does_at_any_batch():
    model, gain = Classifier().eval(), torch.rand(5)
    shapes = {"image": {0: torch.export.Dim("batch")}, "repeats": None, "gain": None}
    args = torch.randn(2, 3, 6, 6), 2
    ge_torch.export(model, args, "m.air", kwargs={"gain": gain}, dynamic_shapes=shapes)

    loaded, image = compile("m.air"), torch.randn(7, 3, 6, 6)
    results = loaded.run({"image": image.numpy(), "gain": gain.numpy()})

    assert_same([*map(torch.from_numpy, results)], [*model(image, 2, gain=gain).values()])


class Gamma(nn.Module):
    def forward(self, x):
        return x.lgamma().digamma() + 1


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (Gamma(), "aten.lgamma.default; aten.digamma"),
        (nn.BatchNorm1d(3), "writes to 'running_mean'"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(model, complaint, tmp_path):
    with pytest.raises(GeError, match=complaint):
        ge_torch.export(model, (torch.rand(2, 3),), "m.air")
    assert not [*tmp_path.iterdir()]
