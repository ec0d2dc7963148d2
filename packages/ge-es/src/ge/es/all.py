"""The function of every declared operator, named as its type."""

from ge.es._packages import operator_package

__getattr__, __dir__ = operator_package(__name__)
