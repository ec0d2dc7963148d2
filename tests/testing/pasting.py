"""Doing with printed pattern code what a user would."""

import re
import textwrap

from ge.compiler import optimize
from ge.hooks import PassEnded
from ge.passes import PassStage, PatternFusionPass, pattern
from tests.passes.harness import named


def draft(find, by_meaning=False):
    """A pass called Draft, which turns down each match of `find(inputs)`."""

    class Draft(PatternFusionPass, by_meaning=by_meaning):
        @pattern
        def sought(self, inputs):
            return find(inputs)

        def meet_requirements(self, match):
            return False

    return named(Draft, PassStage.AFTER_BUILTIN_FUSION_PASS, "Draft")


def pasted(text):
    """The first pattern method in `text`, as a function of its inputs."""
    code = re.search(r"^ *@pattern\n.*?^ *return [^\n]*", text, re.DOTALL | re.MULTILINE)[0]
    scope = {"pattern": pattern}
    exec(textwrap.dedent(code), scope)
    return lambda inputs: scope["found"](None, inputs)


def count_matches(source, find, by_meaning=False):
    events = []
    optimize(source, passes=[draft(find, by_meaning)], observers=[events.append])
    return next(e.matches for e in events if isinstance(e, PassEnded) and e.spec.name == "Draft")
