import threading

import pytest

import acl
from ge.runtime._streams import streams
from tests.acl.client import ok


@pytest.fixture(autouse=True)
def _initialised():
    ok(acl.init())
    ok(acl.rt.set_device(0))
    yield
    acl.finalize()
    acl.get_recent_err_msg()


@pytest.fixture
def stream():
    handle = ok(acl.rt.create_stream())
    yield handle
    acl.rt.destroy_stream(handle)


@pytest.fixture
def gate(stream):
    """Work on `stream` waits until this is set."""
    event = threading.Event()
    streams[stream].submit(event.wait)
    yield event
    event.set()
