"""English word forms that Porter's stemmer does not bring together with their word."""

from __future__ import annotations

import re

from skitter._analysis.search.words import LETTER

# The stemmer takes the last letter of these for a plural's.
_ENDING_IN_S = """alias apparatus atlas bias bonus bus cactus campus canvas census chorus circus focus gas genius
    iris lens minus octopus plus prospectus sinus status surplus syllabus thesaurus virus walrus"""
# Each word, and then its forms. Those that are also another word, such as "left" and "saw", are left out.
_IRREGULAR = """
    analysis analyses, appendix appendices, axis axes, child children, corpus corpora, crisis crises,
    criterion criteria, foot feet, goose geese, half halves, hypothesis hypotheses, index indices, knife knives,
    man men, matrix matrices, mouse mice, parenthesis parentheses, phenomenon phenomena, quiz quizzes,
    radius radii, shelf shelves, thesis theses, thief thieves, tooth teeth, vertex vertices, wife wives,
    wolf wolves, woman women,
    add added adding, cry cries cried, deploy deployment deployments, die dies died dying, dry dries dried,
    embed embeds embedded embedding embeddings, employ employment, exceed exceeded exceeding, free freed,
    fly flies flew flown, fry fries fried, go goes went gone, proceed proceeded proceeding, spy spies spied,
    succeed succeeded succeeding, tie ties tied tying, try tries tried,
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, find found,
    forbid forbidden, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    grow grew grown, hide hid hidden, hold held, keep kept, know knew known, lose lost, make made, mean meant,
    override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt,
    rewrite rewrote rewritten, run ran, say said, see seen, sell sold, send sent, show shown, sleep slept,
    speak spoke spoken, spend spent, steal stole stolen, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, write wrote written"""

WORD_OF = {word + ending: word for word in _ENDING_IN_S.split() for ending in ("es", "ed", "ing")} | {
    form: word for word, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
_WORDS = re.compile(f"({LETTER}+)")


def regular(folded: str) -> str:
    """With each such form replaced by its word."""
    parts = _WORDS.split(folded)
    return "".join(map(WORD_OF.get, parts, parts))
