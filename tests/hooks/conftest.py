from tests.hooks.distributions import install  # noqa: F401
