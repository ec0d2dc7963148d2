"""A published operator package. It has every operator, as `ge.es.all` does."""

from ge.es._packages import operator_package

__getattr__, __dir__ = operator_package(__name__)
