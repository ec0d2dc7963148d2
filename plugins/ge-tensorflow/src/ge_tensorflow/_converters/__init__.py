"""The built-in converters. Importing a module registers its own."""

from ge_tensorflow._converters import (  # noqa: F401
    colours,
    control_flow,
    convolutions,
    detection,
    elementwise,
    indexing,
    lists,
    matrices,
    networks,
    pools,
    quantisation,
    recurrent,
    reductions,
    resizing,
    segments,
    shapes,
    special_functions,
    spectra,
)
