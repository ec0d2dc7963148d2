"""Making a failing graph small."""


def shrunk(case, fails):
    """The case that ends as early, and starts as late, as keeps `fails(case)` true.

    When a node is dropped, its expected results become inputs, so the others stay valid.
    """
    singles = (case.cut(case.nodes, [name]) for node in case.nodes for name in node.output)
    case = next(filter(fails, singles), case)
    for name in case.outputs:
        others = [other for other in case.outputs if other != name]
        if others and fails(smaller := case.cut(case.nodes, others)):
            case = smaller
    for node in reversed(case.nodes):
        if node in case.nodes and set(node.output).isdisjoint(case.outputs):
            others = [other for other in case.nodes if other != node]
            if fails(smaller := case.cut(others, case.outputs)):
                case = smaller
    return case
