from tests.atc.conftest import home  # noqa: F401
from tests.passes.conftest import _no_registered_passes  # noqa: F401
