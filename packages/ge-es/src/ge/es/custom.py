"""The conventional home of a user's own operators. It has all others too."""

from ge.es._packages import operator_package

__getattr__, __dir__ = operator_package(__name__)
