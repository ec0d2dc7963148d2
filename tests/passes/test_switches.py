from pathlib import Path

import pytest

from ge.error import GeError, GeWarning
from tests.passes.harness import apply, free_form, trace


@pytest.fixture
def running(tmp_path):
    """The names of those of the passes A and B that run, given a switch file and options."""

    def running(text=None, encoding="utf-8", **options):
        options = {f"ge.{key.replace('_', '.')}": value for key, value in options.items()}
        if text is not None:
            (tmp_path / "switches.cfg").write_bytes(text.encode(encoding))
            options["ge.fusionSwitchFile"] = "switches.cfg"
        passes = [free_form(lambda graph, context: True, name=name) for name in "AB"]
        return "".join(apply(trace(lambda x: x), *passes, options=options).counts)

    return running


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "AB"),
        ("A:off", "B"),
        ("MatMulBiasAddFusionPass:off\nB:off\n", "A"),
        ("# why\r\n\ta\t:\tOFF  // because\r\n\r\nB : on;\r\n", "B"),
        ("B:on\rAll:Off\r", "B"),
        ("A\N{FULLWIDTH COLON}off # 关闭", "B"),
        ('{"Switch": {"GraphFusion": {"ALL": "off", "B": "on"}, "UBFusion": {"ALL": "on"}}}', "B"),
        ('{"Switch": {"GraphFusion": {"ALL": "on", "B": "off"}}}', "A"),
        ('{"Switch": {"GraphFusion": {}, "UBFusion": {"ALL": "off"}}}', "AB"),
        ('{"Switch": {}}', "AB"),
        (
            '/* x */ {\r\n\t"switch": {"graphfusion": {"A": "Off", // "B": "off"\r\n"#": "on",},}}',
            "B",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_switch_files(running, text, encoding, expected):
    assert running(text, encoding) == expected


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("A:on\n# note\nB off", r"line 3 \('B off'\)"),
        ("A:no", "line 1"),
        (":off", "line 1"),
        ("A:off B:off", "line 1"),
        ('{/* a\nb */ "Switch": {\n"GraphFusion" {}}}', "line 3"),
        ('{"Switch": {"GraphFusion": {"A": false}}}', '"A": false'),
        ('{"Switch": {"GraphFusions": {"A": "off"}}}', "GraphFusions"),
        ('{"GraphFusion": {"A": "off"}}', "expected Switch"),
        ('{"Switch": {"GraphFusion": ["A"]}}', "GraphFusion"),
    ],
)
def test_a_bad_line_is_named(running, text, where):
    with pytest.raises(GeError, match=rf"switches\.cfg.*{where}"):
        running(text)


def test_a_missing_file(running):
    with pytest.raises(GeError, match=r"absent\.cfg"):
        running(fusionSwitchFile="absent.cfg")


def test_the_option_beats_the_file_and_a_name_beats_the_level(running):
    assert running(optimizationSwitch=" A:off; B:on;") == "B"
    assert running("ALL:off\nB:on", optimizationSwitch="A:on;B:off") == "A"
    assert running(oo_level="O1") == ""
    assert running(oo_level="O1", optimizationSwitch="B:on") == "B"


def test_the_option_is_case_sensitive(running):
    with pytest.warns(GeWarning, match="no pass 'a'"):
        assert running(optimizationSwitch="a:off") == "AB"
    for text in "A:OFF", "A", "A:off,B:off":
        with pytest.raises(GeError, match="optimizationSwitch"):
            running(optimizationSwitch=text)


def test_another_encoding_is_harmless_in_a_comment_and_named_elsewhere(running):
    Path("gbk.cfg").write_bytes("# 关闭\nA:off".encode("gbk"))
    assert running(fusionSwitchFile="gbk.cfg") == "B"
    Path("gbk.cfg").write_bytes("A:off\n融合:off".encode("gbk"))
    with pytest.raises(GeError, match="line 2 is in another encoding"):
        running(fusionSwitchFile="gbk.cfg")
