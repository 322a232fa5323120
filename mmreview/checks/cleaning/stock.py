"""What exports have shown to be the platform's, and a review without it."""

from dataclasses import dataclass, replace
from typing import Any

import regex

from mmreview.checks.cleaning.names import is_masked, name_key
from mmreview.checks.cleaning.pieces import clauses, key, sentences
from mmreview.checks.cleaning.shapes import is_echo, ticked
from mmreview.checks.interface import WORDS, Review
from mmreview.model.matching.sentences import clean_text

_LINK = regex.compile(  # of HTML, which may be escaped, or of BBCode
    r"""(?:\bhref ?=|\[url=) ?(?:["']|&quot;)?((?:https?://|//|www\.|mailto:|tel:)[^\s"'<>\]&]{1,300})""",
    regex.IGNORECASE,
)
_MOST_LINKS = 20


@dataclass(frozen=True)
class Stock:
    """The keys of texts and names that are not one author's. An empty one still cleans by shape.

    Attributes:
        notices: What the platform says about a review, such as that it has no text.
        verdicts: What is repeated as often, and was found to be customers' own.
        phrases: What authors pick or are given, such as a suggested phrase or a form's question.
        names: Those that many people share.
    """

    notices: frozenset[int] = frozenset()
    verdicts: frozenset[int] = frozenset()
    phrases: frozenset[int] = frozenset()
    names: frozenset[int] = frozenset()

    def __or__(self, other: "Stock") -> "Stock":
        return Stock(**{kind: keys | getattr(other, kind) for kind, keys in vars(self).items()})

    def account(self, name: str | None) -> str | None:
        """The name, if it stands for one person."""
        return None if not name or is_masked(name) or (self.names and name_key(name) in self.names) else name

    def clean(self, review: Review) -> Review:
        """As checks read it."""
        review, notices, form = review.apart(), list[str](), set[str]()
        boxes: dict[str, Any] = {"links": tuple(_LINK.findall(review.words)[:_MOST_LINKS])}
        for name in WORDS:
            text, lines = ticked(clean_text(getattr(review, name) or ""))
            boxes[name] = self._without_notices(text, notices) or None
            form.update(lines)
        review = replace(review, **boxes, notices=tuple(notices))
        if review.user and not self.account(review.user):
            review = replace(review, user=None, alias=review.user)
        typed = "\n".join(line for line in review.body.split("\n") if line not in form)
        if self.phrases:
            typed = "".join(one for one in clauses(typed) if key(one) not in self.phrases)
        return replace(
            review,
            title=None if review.title and is_echo(review) else review.title,
            unprompted=None if typed == review.body else typed,
        )

    def _without_notices(self, text: str, notices: list[str]) -> str:
        if not self.notices:
            return text
        pieces = [text] if key(text) in self.notices else sentences(text)
        found = [piece for piece in pieces if key(piece) in self.notices]
        notices += map(str.strip, found)
        return "".join(piece for piece in pieces if piece not in found).strip()


def keys_in(review: Review) -> set[int]:
    """All that a `Stock` may have learnt from it."""
    plain = Stock().clean(review)
    boxes = (getattr(plain, name) or "" for name in WORDS)
    return {key(piece) for box in boxes for piece in (box, *sentences(box), *clauses(box))}
