import pickle
from datetime import timedelta
from pathlib import Path

import pytest

from skitter import Settings, UsageError
from skitter._settings.settings import SETTINGS, given, memory_of


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("delay", "250ms", 0.25),
        ("delay", "2", 2),
        ("timeout", "1h30m", 5400),
        ("timeout", timedelta(minutes=2), 120),
        ("max_size", "10MB", 10_000_000),
        ("max_size", "1.5 KiB", 1536),
        ("max_pages", "1e6", 1_000_000),
        ("max_pages", "none", None),
        ("rate", "300/m", 5),
        ("fields", "url, title", ("url", "title")),
        ("header", {"X-Key": "a"}, ("X-Key: a",)),
        ("output", Path("p.jsonl"), ("p.jsonl",)),
        ("sitemaps", "no", False),
        ("resolve", "*:80:[::1]", ("*:80:::1",)),
    ],
)
def test_values_are_read_as_people_type_them(name, typed, value):
    settings = Settings(**{name: typed})
    assert getattr(settings, name) == value
    assert Settings(**given(settings)) == settings


@pytest.mark.parametrize(
    "typed", ["-1", "nan", "inf", "1e999", "1 000", "1,5", "1.2.3", "5 parsecs", "", True, [1]]
)
def test_a_value_that_is_unclear_is_refused(typed):
    with pytest.raises(UsageError, match="--delay"):
        Settings(delay=typed)


def test_a_switch_may_be_named_as_its_flag_is():
    assert Settings(no_bodies=True) == Settings(bodies=False)


def test_settings_are_frozen_and_travel():
    settings = Settings(max_pages=3)
    with pytest.raises(AttributeError):
        settings.max_pages = 4
    assert pickle.loads(pickle.dumps(settings)).max_pages == 3


def test_secrets_are_neither_shown_nor_remembered():
    settings = Settings(
        header="K: hunter2", user="a:hunter2", cookie="c=hunter2", proxy="a:hunter2@p:1", depth=1
    )
    assert memory_of(settings) == {"depth": 1}
    assert "hunter2" not in repr(settings)


def test_every_default_reads_back_as_itself():
    defaults = Settings()
    assert Settings(**{name: getattr(defaults, name) for name in SETTINGS}) == defaults


@pytest.mark.parametrize("blank", ["", " "])
@pytest.mark.parametrize("name", ["item_key", "next"])
def test_a_blank_does_not_switch_a_setting_off_in_silence(name, blank):
    with pytest.raises(UsageError, match=f"--{name.replace('_', '-')}: must not be empty.* or none"):
        Settings(**{name: blank})
    assert getattr(Settings(**{name: "none"}), name) is None
