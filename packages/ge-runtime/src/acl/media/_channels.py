"""Memory for pictures, and the channels through which work is queued."""

from collections.abc import Callable
from dataclasses import dataclass

from acl._handles import Handles
from acl._status import AclError, Code, gives_code, gives_pair, natural
from acl.media._layouts import round_up
from acl.rt._streams import stream_of
from ge.runtime import _addresses


@dataclass
class _Channel:
    is_open: bool = False


_channels = Handles[_Channel]("channel description")


@gives_pair(int)
def dvpp_malloc(size: int) -> int:
    """Zeroed device memory, with the 32 spare bytes and the alignment that a device gives.

    Returns `(result, ret)`.
    """
    if natural(size, "the size") == 0:
        raise ValueError("the size is 0")
    return _addresses.allocate(round_up(int(size), 32) + 32)


@gives_code
def dvpp_free(ptr: int) -> None:
    """Work that is queued keeps the memory until it is done. Returns `ret`."""
    _addresses.release(ptr)


def dvpp_create_channel_desc() -> int:
    """A channel that `dvpp_create_channel` has yet to open."""
    return _channels.add(_Channel())


@gives_code
def dvpp_destroy_channel_desc(channel: int) -> None:
    """Release the handle, whether or not its channel is open. Returns `ret`."""
    _channels.remove(channel)


@gives_code
def dvpp_create_channel(channel: int) -> None:
    """Open a channel. It serves every kind of work, on any stream. Returns `ret`."""
    _channels[channel].is_open = True


@gives_code
def dvpp_destroy_channel(channel: int) -> None:
    """Close a channel. Work that is queued still runs. Returns `ret`."""
    _channels[channel].is_open = False


def submit(channel: int, stream: int, work: Callable[[], None]) -> None:
    if not _channels[channel].is_open:
        raise AclError(Code.BAD_ARGUMENT, "the channel is not open; call dvpp_create_channel")
    stream_of(stream).submit(work)
