import inspect
import logging
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import acl
from tests.acl.client import build, ok

MODULES = (acl, acl.rt, acl.mdl, acl.util)


@pytest.mark.parametrize("module", MODULES)
def test_dir_shows_the_calls_and_nothing_else(module):
    assert {name for name in dir(module) if not name.startswith("_")} == set(module.__all__)


def on_a_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def test_init_and_finalize_say_when_they_are_repeated():
    calls = (acl.init, acl.init, acl.finalize, acl.finalize, acl.init)
    assert [call() for call in calls] == [100002, 100002, 0, 100037, 0]


@pytest.mark.parametrize(
    ("text", "code"),
    [("{}", 0), ("", 0), ('\ufeff{"err_msg_mode": "1"}', 0), ("{", 100006), ("[]", 100006)],
)
def test_init_reads_its_configuration(text, code):
    acl.finalize()
    Path("acl.json").write_text(text, "utf-8")
    assert acl.init("acl.json") == code


def test_init_takes_an_empty_path_but_no_missing_one():
    acl.finalize()
    assert acl.init("absent.json") == 100003
    assert "absent.json" in acl.get_recent_err_msg()
    assert acl.init("") == 0


def test_a_default_device_serves_every_thread_and_dumping_is_not_ignored_silently(caplog):
    acl.finalize()
    Path("acl.json").write_text('{"defaultDevice": {"default_device": "2"}, "dump": {"a": 1}}')
    ok(acl.init("acl.json"))
    assert on_a_thread(acl.rt.get_device) == (2, 0)
    assert "dump" in caplog.text


def test_there_is_no_device_until_one_is_set():
    ok(acl.rt.reset_device(0))
    assert acl.rt.get_device()[1] == acl.rt.get_context()[1] == 107002
    ok(acl.rt.set_device(3))
    assert ok(acl.rt.get_device()) == 3
    assert acl.rt.set_device(-1) == acl.rt.create_context(1000)[1] == 107001


def test_a_context_is_current_only_where_it_was_made_or_set():
    context = ok(acl.rt.create_context(1))
    assert ok(acl.rt.get_context()) == context
    assert on_a_thread(acl.rt.get_context)[1] == 107002
    assert on_a_thread(lambda: (acl.rt.set_context(context), *acl.rt.get_device())) == (0, 1, 0)
    ok(acl.rt.destroy_context(context))
    assert acl.rt.set_context(context) == acl.rt.destroy_context(context) == 107002


def test_releases_may_come_after_finalize():
    context, stream = ok(acl.rt.create_context(0)), ok(acl.rt.create_stream())
    ptr = ok(acl.rt.malloc(8, 0))
    codes = [acl.rt.reset_device(0), acl.finalize(), acl.rt.destroy_context(context)]
    codes += [acl.rt.free(ptr), acl.rt.destroy_stream(stream), acl.rt.reset_device(0)]
    assert codes == [0] * 6


def test_facts(monkeypatch):
    assert acl.rt.get_run_mode() == acl.rt.get_device_count() == (1, 0)
    assert len(ok(acl.get_version())) == 3
    free, total = ok(acl.rt.get_mem_info(1))
    assert 0 < free <= total
    assert [*map(acl.data_type_size, (0, 1, 9, 12, 17, 27, -1, 99))] == [4, 2, 8, 1, 16, 2, 0, 0]
    assert acl.get_soc_name() == "CPU"
    monkeypatch.setenv("GE_SOC_NAME", "Ascend310P3")
    assert acl.get_soc_name() == "Ascend310P3"


def test_the_device_only_parts_say_so():
    with pytest.raises(AttributeError, match="needs an Ascend device"):
        acl.himpi.sys_init()
    with pytest.raises(AttributeError, match="has no video"):
        acl.media.vdec_create_channel_desc()


def test_the_last_error_belongs_to_its_thread_and_is_read_once():
    acl.rt.free(12345)
    assert on_a_thread(acl.get_recent_err_msg) is None
    assert "12345" in acl.get_recent_err_msg()
    assert acl.get_recent_err_msg() is None


def test_app_log_goes_to_logging(caplog):
    with caplog.at_level(logging.INFO, "acl.app"):
        acl.app_log(1, "100% loaded")
    assert caplog.record_tuples == [("acl.app", logging.INFO, "100% loaded")]


@pytest.mark.parametrize("junk", [None, -1, 0, 7, 2**70, 1.5, "text", [], object()])
def test_no_call_raises_whatever_it_is_given(junk, caplog):
    functions = [getattr(module, name) for module in MODULES for name in module.__all__]
    for function in filter(callable, functions):
        if function is not acl.rt.process_report or junk != -1:  # that one waits for ever
            function(*[junk] * len(inspect.signature(function).parameters))
    assert "500000" not in caplog.text


def test_a_script_that_leaks_everything_exits_at_once_and_imports_no_compiler():
    build("g (float[256,256] x) => (float[256,256] y) { y = MatMul(x, x) }")
    script = """if True:
        import sys, acl
        class Late:
            def __del__(self, acl=acl):
                acl.rt.synchronize_stream(self.stream)
        def serve(args):
            while True:
                acl.rt.process_report(-1)
        acl.init()
        model, _ = acl.mdl.load_from_file("model.om")
        late, sets = Late(), [acl.mdl.create_dataset() for _ in range(2)]
        late.stream, _ = acl.rt.create_stream()
        for each in sets:
            buffer = acl.create_data_buffer(acl.rt.malloc(1 << 18, 0)[0], 1 << 18)
            acl.mdl.add_dataset_buffer(each, buffer)
        acl.util.start_thread(serve, [])
        assert not any(acl.mdl.execute_async(model, *sets, late.stream) for _ in range(3000))
        assert not {"onnx", "ge.compiler", "ge.passes"} & sys.modules.keys()
        sys.exit(acl.finalize())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
