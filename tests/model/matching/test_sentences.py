import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview.model.matching.sentences import (
    MAX_SENTENCE_CHARACTERS,
    clean_text,
    detach_particles,
    normalise,
    split_sentences,
    word_spans,
)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Good pizza. Bad wine!", ["Good pizza.", "Bad wine!"]),
        ("It cost 4.50 a slice.Worth it", ["It cost 4.50 a slice.", "Worth it"]),
        ("One<br /><BR>Two\r\nFish &amp; chips", ["One", "Two", "Fish & chips"]),
        ("披萨很好吃。服务很慢！", ["披萨很好吃。", "服务很慢！"]),
        (" \n ", []),
        ("My Mr. Coffee leaks. Dr. Pepper is fine.", ["My Mr. Coffee leaks.", "Dr. Pepper is fine."]),
        ("dal&paratha, rice&copy", ["dal&paratha, rice&copy"]),
    ],
)
def test_texts_are_cut_into_sentences(text, sentences):
    assert split_sentences(clean_text(text)) == sentences


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("[[VIDEOID:3f9a0c]] It leaks.", "It leaks."),
        ("Fits my [[ASIN:B00X4WHP5E Acme kettle]] well", "Fits my Acme kettle well"),
        ("Five Stars\nGood cable", "Good cable"),
        ("One Star", ""),
        ("Fünf Sterne", ""),
        (
            "[h1]Verdict[/h1][list][*][b]Fun[/b][*]Short [url=https://a.b]here[/url][/list]",
            "Verdict\nFun\nShort here",
        ),
        ("Nice[img]https://a.b/c.png[/img] [sic]", "Nice\n[sic]"),
        ("Thin&lt;br /&gt;It&amp;#39;s small", "Thin\nIt's small"),
        ('<video src="a.mp4">Your browser has no video.</video><h2>Loud</h2><style>p{}</style>', "Loud"),
        ("Video Player is loading. Play Mute 0:15 This is a modal window. It leaks.", "It leaks."),
        ("Five stars for the soup", "Five stars for the soup"),
        ("The media could not be loaded.\n Too small", "Too small"),
        ("(Translated by Google) Good soup\n\n(Original)\nSopa buena", "Good soup"),
        ("Sopa buena\n\n(Translated by Google)\nGood soup", "Good soup"),
        ("Blade (Original) is sharper", "Blade (Original) is sharper"),
        ('<div id="v"></div><input type="hidden" value="x">&nbsp;See <a href="/p">this</a>', "See this"),
        ("I <3 it, and 2 < 3 > 1. <a bit small>", "I <3 it, and 2 < 3 > 1. <a bit small>"),
    ],
)
def test_what_a_platform_adds_is_removed(text, written):
    assert clean_text(text) == written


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
        ("고양이 목걸이 아보카도", "고양이 목걸이 아보카도"),
    ],
)
def test_nouns_become_words_of_their_own(sentence, words):
    text = normalise(detach_particles(sentence))
    assert [text[start:end] for start, end in word_spans(text)] == words.split()
