from ge.es.all import *  # noqa: F403
from ge.es.all import __getattr__ as __getattr__
