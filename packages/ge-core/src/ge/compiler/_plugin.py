"""What ge-core offers through hooks, as any other distribution would."""

from ge.hooks import hookimpl


@hookimpl(tryfirst=True)
def ge_register_operators() -> None:
    from ge.ops._library import declare_all

    declare_all()
