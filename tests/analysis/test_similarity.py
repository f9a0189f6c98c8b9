import random

import pytest

from skitter._analysis.similarity import THRESHOLD, bands, similarity, sketch

ALPHABETS = {
    "spaced": ([f"w{number}" for number in range(3000)], " "),
    "chinese": ([chr(0x4E00 + number) for number in range(3000)], ""),
}


@pytest.mark.parametrize("text", ["", " \n", "— … !"])
def test_no_words_no_sketch(text):
    assert sketch(text) is None


def test_case_width_and_punctuation_do_not_count():
    assert sketch("Ｈello,\n“World”!") == sketch("hello world") != sketch("world hello")


@pytest.mark.parametrize("length", [50, 500, 20_000])
@pytest.mark.parametrize("script", ALPHABETS)
def test_an_edited_copy_is_near_and_another_text_is_not(script, length):
    words, space = ALPHABETS[script]
    rng = random.Random(1)
    text = rng.choices(words, k=length)
    edited = [rng.choice(words) if at % 50 == 25 else word for at, word in enumerate(text)]
    original, copy, other = (
        sketch(space.join(each)) for each in (text, edited, rng.choices(words, k=length))
    )
    assert similarity(original, copy) == pytest.approx(0.887, abs=0.07)
    assert similarity(original, other) < 0.05 < THRESHOLD
    assert set(bands(original)) & set(bands(copy))
    assert not set(bands(original)) & set(bands(other))
    assert all(-(2**63) <= key < 2**63 for key in bands(original))
