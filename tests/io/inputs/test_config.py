import pytest

from skitter._io.inputs.config import read_config
from skitter._model.errors import UsageError

SAME = {
    "toml": "# mine\ndelay\xa0=\xa0'1s'\ninclude = ['a\xa0b']\n[select]\nname = 'h2'\n",
    "yaml": "# mine\ndelay:\xa01s\ninclude:\n- a\xa0b\nselect:\n\xa0\xa0name: h2\ndepth:\n",
    "json": '{"delay": "1s", "include": ["a\xa0b"], "select": {"name": "h2"}, "depth": null}',
}


@pytest.fixture
def config(tmp_path):
    def read(extension, text, encoding="utf-8"):
        path = tmp_path / f"crawl.{extension}"
        path.write_text(text, encoding)
        return read_config(str(path))

    return read


@pytest.mark.parametrize("language", SAME)
def test_each_language_is_read_by_extension_or_by_content(config, language):
    expected = {"delay": "1s", "include": ["a\xa0b"], "select": {"name": "h2"}}
    assert config(language, SAME[language], "utf-16") == expected
    assert config("conf", f"```{language}\n{SAME[language]}\n```\n") == expected
    assert config(language, "\n") == {}


def test_yaml_scalars_stay_as_written(config):
    assert config("yml", "a: no\nb: 1:30\nc: 010\non: 'null'") == {
        "a": "no",
        "b": "1:30",
        "c": "010",
        "on": "null",
    }


def test_yaml_merges(config):
    assert config("yml", "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("language", "text", "message"),
    [
        ("toml", "user = 'a'\nuser = 'hunter2'", "line 2: .*twice"),
        ("yaml", "user: a\nuser: hunter2", "line 2: .*twice"),
        ("json", '{"user": {"user": "{"},\n"user": "hunter2"}', "line 2: .*twice"),
        ("toml", "a = 1\nuser = me:hunter2", "line 2: bad TOML"),
        ("toml", 'user = "hunter2', "line 1: .*Unterminated"),
        ("yaml", "a: 1\nuser: *hunter2", "line 2: .*alias"),
        ("yaml", "a: 1\nuser: !hunter2", "line 2: .*needs quotes"),
        ("yaml", "a: 1\nuser: !hunter2!x y", "line 2: bad YAML"),
        ("yaml", "a: 1\nuser: &hunter2", "line 2: .*needs quotes"),
        ("yaml", 'user: "hunter2\n\n\n', "line 1: bad YAML"),
        ("yaml", "select:\n  name: #hunter2", "line 2: .*needs quotes"),
        ("yaml", "select:\n\tname: hunter2", r"line 2: .*\\t"),
        ("yaml", "- hunter2", "does not map names"),
        ("yaml", "a: &a [*a]", "nested too deeply"),
        ("json", '{"user": "hunter2",\n}', "comma"),
        ("json", "// hunter2\n{}", "line 1: .*comment"),
    ],
)
def test_errors_give_line_and_cause_but_no_secret(config, language, text, message):
    with pytest.raises(UsageError, match=message) as caught:
        config(language, text)
    assert "hunter2" not in str(caught.value)
