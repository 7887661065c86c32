"""Text and YAML as editors save them, and as nobody should."""

import codecs
import math
import os

import pytest
import yaml

from robocn_ros.config.text_file import read_text, write_text
from robocn_ros.config.yaml_file import edited_yaml, parse_yaml, read_yaml, yaml_value
from robocn_ros.core.errors import InputError

TEXT = "# café\nname: pied_arrière\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_and_line_ending_gives_the_same_text(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "a") == TEXT


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b"a\nb\n\x00\x00\x00", "a:3: is not text"),
        (codecs.BOM_UTF16_LE + b"a\x00b", "cut short"),
        (TEXT.encode("utf-16-le"), "Save it as UTF-8"),
        (b"x" * (2 << 20), "larger than the limit of 1 MiB"),
    ],
    ids=["binary", "half a character", "no mark", "size"],
)
def test_what_is_not_text_is_refused(tmp_path, content, told):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=told):
        read_text(tmp_path / "a")


def test_a_missing_file_a_folder_and_an_endless_one_are_told_apart(tmp_path):
    for path, told in [
        (tmp_path / "a", "no such"),
        (tmp_path, "directory"),
        ("/dev/zero", "limit"),
    ]:
        with pytest.raises(InputError, match=told):
            read_text(path)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "a", TEXT)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="no space left"):
        write_text(tmp_path / "a", "new")
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [TEXT]


def test_a_write_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_values_mean_what_they_look_like():
    table = parse_yaml(
        "v: [2e-2, 1., -.5, 7, 0x40, -.inf, True, ~, y, no, on, 010, 1:30, '1', !!str 2]"
        "\n1: &shared {a: 1, b: 2}\ntrue: {<<: *shared, b: 3}\n",
        "f",
    )
    assert repr(table["v"][:8]) == repr([0.02, 1.0, -0.5, 7, 64, -math.inf, True, None])
    assert table["v"][8:] == ["y", "no", "on", "010", "1:30", "1", "2"]
    assert table["true"] == {"a": 1, "b": 3}
    assert [table.place("1"), table["true"].place("a"), table["true"].place()] == [
        "f:2",
        "f:2",
        "f:3",
    ]


def test_no_break_spaces_from_a_web_page_indent():
    assert parse_yaml("---\na:\n\xa0\xa0b:\xa01\n---\n", "f") == {"a": {"b": 1}}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("a: 1\nb: 2\na: 3\n", "f:3: a is repeated: see line 1"),
        ("a:\n\tb: 1\n", "f:2: is indented with a tab"),
        ("a: 1\nb: [0.1, 0", "f:2: .*cut short"),
        ("a: 1\nb: [0.1,", "f:2: .*cut short"),
        ('a: é\nb: "robo', "f:2: .*cut short"),
        ("a: 1\nheig", "f:2: .*cut short"),
        ("a: 1\nb:2\nc: 3\n", "f:2: .*space after the colon"),
        ("a: 1\n  b: 2\n", "f:2: .*indentation"),
        ("a: 1\n---\nb: 2\n", "f:3: a second document"),
        ("```yaml\na: 1\n```\n", "f:1: a Markdown fence"),
        ("# nothing\n", "f: is empty"),
        ("- 1\n", "f:1: expected lines"),
        ("[1]: 2\n", "f:1: a key must be a name"),
        ("a: &self [*self]\n", "f:1: nested more than"),
        ("a: {id: 1, zero: -1,7}\n", "f:1: zero: -1,7 has a decimal comma"),
        ("a: !!python/name:os.getcwd\n", "f:1: the tag .* is not supported"),
    ],
)
def test_a_broken_file_is_told_by_place_and_cause(text, told):
    with pytest.raises(InputError, match=f"^{told}"):
        parse_yaml(text, "f")


def chain(first, link, count):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n}: &a{n} [{link.replace('*', f'*a{n - 1}')}]\n" for n in range(1, count)
    )


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("a: " + "[" * 600, "levels"),
        (chain("1", "*", 100), "levels"),
        (chain("1", ", ".join("*" * 9), 12), "values"),
        (chain("x" * 50_000, ", ".join("*" * 9), 4), "values"),
    ],
    ids=["nesting", "nested aliases", "aliases", "aliased text"],
)
def test_past_a_limit_a_file_is_refused(tmp_path, text, told):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=rf"a:.*more than \d+ {told}"):
        read_yaml(tmp_path / "a")


@pytest.mark.parametrize(
    "value",
    [
        "y",
        "no",
        "null",
        "1e3",
        "010",
        "a: b",
        "# c",
        "*x",
        "é\n- \"'",
        "",
        " ",
        1e-5,
        {"a": [1, True]},
    ],
)
def test_a_written_value_is_one_line_that_both_yaml_versions_read_back(value):
    line = f"key: {yaml_value(value)}"
    assert "\n" not in line
    assert parse_yaml(line, "f") == yaml.safe_load(line) == {"key": value}


def test_an_edit_keeps_comments_and_the_spelling_of_the_rest():
    text = "# mine\nboards: [0x40]\njoints:\n  hip: {id: 1, zero: 0.10}  # stiff\n  old: {id: 2}\n"
    values = {"boards": (64,), "joints": {"hip": {"id": 3, "zero": 0.1}, "no": {"id": 4}}}
    assert edited_yaml(text, values) == (
        "# mine\nboards: [0x40]\njoints:\n  hip: {id: 3, zero: 0.10}  # stiff\n  no: {id: 4}\n"
    )
    assert edited_yaml("joints: {}\n", {"joints": {"a": {"id": 1}}}) == "joints:\n  a: {id: 1}\n"
