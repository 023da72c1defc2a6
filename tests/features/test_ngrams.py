"""Character n-grams of short texts."""

import numpy as np
import pytest
from reading import quickly
from texts import questions

TABLE, TRUTH = questions()


def ngrams_of(table, **options):
    encoder = quickly(table, label="topic", **options).labeller.encoder
    return {encoding.name: encoding.words for encoding in encoder.ngrams}


def test_misspelt_words_are_understood_in_any_number_of_rows(monkeypatch):
    labeller = quickly(TABLE, label="topic").labeller
    new = {"id": list("abcd"), "text": ["REFUNDS?", "contactles", "pasword!", None]}
    whole = labeller.apply(new, probabilities=True).table
    assert whole.label[:3].tolist() == ["money", "cards", "login"]
    monkeypatch.setattr("nodelabel.features.terms._NGRAM_ROWS", 3)
    assert labeller.apply(new, probabilities=True).table.equals(whole)


def test_only_short_texts_of_letters_get_them():
    codes = [f"{row % 9}a{row % 7}1 {row} b{row % 5}00" for row in range(len(TABLE))]
    leak = ("closed as settled " + TABLE.topic).fillna("") + " " + TABLE.text
    others = {"long": (TABLE.text + " ") * 9, "codes": codes, "leak": leak, "again": TABLE.text}
    found = ngrams_of(TABLE.assign(id=TABLE.text + TABLE.id, **others), id_as_text=True)
    padded = " " + TABLE.text + " "
    own = [{text[start : start + 3] for start in range(len(text) - 2)} for text in padded]
    trigrams, counts = np.unique([one for each in own for one in each], return_counts=True)
    expected = {key: set(trigrams[counts > 1]) for key in ["again", "text"]}
    assert {name: set(words) for name, words in found.items()} == expected


@pytest.mark.parametrize(("spare", "names"), [(0, ["text"]), (-1, [])])
def test_their_number_is_bounded(monkeypatch, spare, names):
    room = TABLE.text.str.len().sum() + spare
    monkeypatch.setattr("nodelabel.features.fitting.MOST_NGRAMS", room)
    assert list(ngrams_of(TABLE)) == names
