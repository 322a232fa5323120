import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview.model.sentences import MAX_SENTENCE_CHARACTERS, normalise, split_sentences, word_spans


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Good pizza. Bad wine!", ["Good pizza.", "Bad wine!"]),
        ("It cost 4.50 a slice.Worth it", ["It cost 4.50 a slice.", "Worth it"]),
        ("One<br /><BR>Two\r\nFish &amp; chips", ["One", "Two", "Fish & chips"]),
        ("披萨很好吃。服务很慢！", ["披萨很好吃。", "服务很慢！"]),
        (" \n ", []),
    ],
)
def test_texts_are_cut_into_sentences(text, sentences):
    assert split_sentences(text) == sentences


@given(st.text(st.characters(codec="utf-8", exclude_characters="<&")), st.integers(1, 200))
def test_nothing_but_white_space_is_lost_and_no_sentence_is_too_long(piece, repeats):
    sentences = split_sentences(piece * repeats)
    assert "".join("".join(sentences).split()) == "".join((piece * repeats).split())
    assert all(len(sentence) <= MAX_SENTENCE_CHARACTERS for sentence in sentences)


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("Café-style TACOS", "café-style tacos"),
        ("このパスタは", "こ の パスタ は"),
        ("피자가 좋아요", "피자 가 좋아요"),
    ],
)
def test_nouns_become_words_of_their_own(sentence, words):
    text = normalise(sentence)
    assert [text[start:end] for start, end in word_spans(text)] == words.split()
