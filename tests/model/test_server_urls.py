import pytest

from skitter._model.errors import UsageError
from skitter._model.server_urls import check_credentials, describe, take_option


@pytest.mark.parametrize("scheme", ["postgresql", "redis", "amqp", "kafka"])
@pytest.mark.parametrize("character", "/?# ")
def test_a_password_that_would_escape_redaction_is_refused_unseen(scheme, character):
    with pytest.raises(UsageError, match="ends it early") as refusal:
        check_credentials(f"{scheme}://me:hunter{character}two@db.test/x")
    assert "hunter" not in str(refusal.value)


def test_only_postgres_minds_an_at_sign_in_a_password():
    check_credentials("redis://me:a@b@db.test/0")
    check_credentials("postgresql://db.test:5432/x?user=me@example.com")
    with pytest.raises(UsageError):
        check_credentials("postgresql://me:a@b@db.test/x")


@pytest.mark.parametrize("url", ["postgresql://me:a%zz@[db/x", "postgresql://db/x?password=a%zz"])
def test_a_password_that_a_library_quotes_is_taken_out(url):
    assert "a%zz" not in describe(url, 'invalid percent-encoded token: "a%zz"')


def test_our_option_is_taken_and_the_others_are_left():
    assert take_option("redis://h?db=1&stream=a%20b", "stream", "pages") == ("redis://h?db=1", "a b")
    assert take_option("redis://h", "stream", "pages") == ("redis://h", "pages")
    with pytest.raises(UsageError, match="no usable stream"):
        take_option("redis://h?stream=", "stream", "pages")
