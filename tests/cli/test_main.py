import json
import os

import pytest

from skitter import __version__
from skitter._cli.commands import COMMANDS
from skitter._cli.main import parser_for
from skitter._model.compiled import is_compiled
from support.command import rows, skitter


def test_the_version_says_whether_compiled_code_is_in_use(monkeypatch):
    assert skitter("--version").stdout.endswith("(compiled)\n" if is_compiled() else "(pure Python)\n")
    monkeypatch.setenv("SKITTER_NO_EXTENSIONS", "1")
    assert skitter("--version").stdout == f"skitter {__version__} (pure Python)\n"


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_crawl_to_a_file_needs_no_standard_stream(web, descriptor):
    web.page("/")
    skitter("crawl", web.url, "--delay", 0, "-o", "a.jsonl", preexec_fn=lambda: os.close(descriptor))
    assert [row["url"] for row in rows("a.jsonl")] == [web.url]


def test_records_for_a_closed_stdout_are_an_error(web):
    web.page("/")
    done = skitter("crawl", web.url, "--delay", 0, code=1, preexec_fn=lambda: os.close(1))
    assert "cannot write stdout" in done.stderr


@pytest.mark.parametrize(
    ("words", "variables"),
    [
        ("--log-format json --delay soon", {}),
        ("--bogus --log-format=json", {}),
        ("--config absent.toml", {"SKITTER_LOG_FORMAT": "json"}),
    ],
)
def test_wrong_usage_is_logged_in_the_chosen_format(words, variables):
    done = skitter("crawl", *words.split(), code=2, env=os.environ | variables)
    assert json.loads(done.stderr)["level"] == "error"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("crawl -Uann:hunter2", "unknown option -U\n"),
        ("crawl --usr=ann:hunter2", "did you mean --user?"),
        ("crawl -max-pages 3", "did you mean --max-pages?"),
        ("status docs.skitter", "--state docs.skitter"),
        ("--user=ann:hunter2 crawl", "the command comes before its options"),
    ],
)
def test_a_mistyped_line_gets_the_way_out_and_shows_no_password(words, expected):
    complaint = skitter(*words.split(), code=2).stderr
    assert expected in complaint
    assert "hunter2" not in complaint


def test_help_takes_a_command():
    assert skitter("help", "plan").stdout.startswith("usage: skitter plan")


def test_all_help_fits_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    texts = [skitter("--help").stdout, *(parser_for(name).format_help() for name in COMMANDS)]
    assert [line for text in texts for line in text.splitlines() if len(line) > 80] == []


@pytest.mark.parametrize(
    ("command", "flag"),
    [("crawl", "--output"), ("refresh", "--watch"), ("check", "--fragments"), ("serve", "--listen")],
)
def test_help_opens_with_examples_and_the_common_flags(monkeypatch, command, flag):
    monkeypatch.setenv("COLUMNS", "80")
    first_screen = parser_for(command).format_help().splitlines()[:24]
    assert "examples:" in first_screen
    assert any(line.startswith("  -") and flag in line for line in first_screen)
