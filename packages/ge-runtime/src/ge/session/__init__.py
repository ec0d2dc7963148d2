"""Running graphs by id, as the published interface does."""

from ge.session.session import Session

__all__ = ["Session"]
