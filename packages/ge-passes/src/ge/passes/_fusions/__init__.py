"""The built-in fusions. They use the public pass API and nothing more."""

from ge.passes._fusions.conv_batchnorm import ConvBatchnormFusionPass
from ge.passes._fusions.gelu import GeluFusionPass
from ge.passes._fusions.layer_norm import LayerNormFusionPass

FUSIONS = (ConvBatchnormFusionPass, LayerNormFusionPass, GeluFusionPass)
