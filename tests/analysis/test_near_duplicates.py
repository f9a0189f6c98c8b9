import random

from skitter._analysis.near_duplicates import NearDuplicates


def prose(seed, length):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(5000)}" for _ in range(length)) + " "


def test_every_reprint_points_at_the_first_page():
    with NearDuplicates() as index:
        assert index.add(900, prose(1, 300)) is None
        assert index.add(5, prose(2, 300)) is None
        assert index.add(6, prose(1, 300)) == (900, 1.0)
        assert {index.add(page, prose(1, 300) + prose(page, 20))[0] for page in range(10, 60)} == {900}


def test_pages_with_no_text_are_not_duplicates():
    with NearDuplicates() as index:
        assert [index.add(page, " - ") for page in range(2)] == [None, None]


def test_shared_boilerplate_neither_joins_pages_nor_hides_their_copies():
    template = prose("template", 300)
    with NearDuplicates() as index:
        for page in range(3):
            index.add(page, template + prose(page, 400))
        pages = range(3, 2000)
        assert not any(index.add(page, template + prose(page, 60)) for page in pages)
        found = [index.add(-page, template + prose(page, 60) + "again") for page in pages[-100:]]
        assert [match and match[0] for match in found] == list(pages[-100:])
