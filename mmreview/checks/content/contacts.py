"""Links, numbers and handles that a review offers, as against those that it only cites, or the shop's own."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex
from scipy.special import expit, logit

from mmreview.checks.cleaning.pieces import key, sentences, words
from mmreview.checks.content.addresses import Address, Kind, Shape, addresses
from mmreview.checks.interface import THRESHOLD, Finding, Review
from mmreview.checks.models import Models
from mmreview.checks.wording import quoted
from mmreview.model.errors import InputError

_MOST = 8  # addresses of one review that are weighed, the surest first
_AROUND = 150  # characters on each side of an address, at most, that are read with it
_FEW_WORDS = 3  # With no more, a sentence is read with the one before it.
_MANY = 5  # accounts that must name a site in passing
# By shape, the belief that its sentence offers a contact from which an address is one.
_NEEDED: dict[Shape, float] = {"sure": 0.1, "likely": 0.5, "faint": 0.85}
_UNREAD: dict[Shape, float] = {"sure": 0.75, "likely": 0.2, "faint": 0.02}  # the beliefs by shape alone
_HOST = regex.compile(r"(?:https?:)?//([\w.-]+)", regex.IGNORECASE)
_DOMAIN = regex.compile(r"[^.]+\.(?:(?:com?|net|org|ne|or|ac|edu|gov)\.(?=..$))?[^.]+$")


@dataclass(frozen=True)
class Contact:
    """One address in a review.

    Attributes:
        key: As in `Address`.
        sentence: The one that holds it, or None if markup hid it.
        belief: That it is a contact, unless it is the shop's own.
        offered: Whether the words around it offer a contact, or promote something.
        amid: A hash of the other words of its sentence, or 0 if there are few.
    """

    kind: Kind
    key: str
    written: str
    sentence: str | None
    belief: float
    offered: bool
    amid: int


@dataclass(frozen=True)
class Contacts:
    """A review's addresses, and the ``sites`` at which its photos and its listing are kept."""

    found: list[Contact]
    sites: list[str]

    @property
    def linked(self) -> set[str]:
        """The sites that it links to, as `shop_sites` names them."""
        return {_domain(one.key) for one in self.found if one.kind == "link"}

    def finding(self, own: Collection[str]) -> Finding | None:
        """On the likeliest contact that lies under none of the keys in ``own``."""
        others = [one for one in self.found if not any(above in own for above in _above(one.key))]
        if not others:
            return None
        one = max(others, key=lambda one: one.belief)
        verb = "hides" if one.sentence is None else "gives" if one.belief > THRESHOLD else "may give"
        reason = f"The review {verb} the {one.kind} {quoted(one.written)}."
        return Finding(0, conflict=one.belief, reason=reason, code="contact", quote=one.sentence)


class _Place(NamedTuple):
    address: Address
    written: str
    sentence: str | None
    context: str
    amid: int


def read_contacts(reviews: Sequence[Review], models: Models) -> list[Contacts | None]:
    places = [_places(review) for review in reviews]
    weighed = iter(_weighed([place for some in places for place in some], models))
    each = (
        Contacts([next(weighed) for _ in some], _sites(one))
        for one, some in zip(reviews, places, strict=True)
    )
    return [one if one.found or one.sites else None for one in each]


def shop_sites(reviews: Iterable[tuple[str | None, Contacts]]) -> set[str]:
    """The shop's own, from each review's author and contacts.

    They keep its photos and listings, or are named by many accounts, mostly in passing and each in its own
    words or with a page of its own. A spammer offers a link, and repeats it.
    """
    own = set[str]()
    naming, passing = defaultdict[str, set[object]](set), defaultdict[str, dict[object, object]](dict)
    for row, (user, contacts) in enumerate(reviews):
        own.update(contacts.sites)
        for one in contacts.found:
            if one.kind == "link":
                naming[site := _domain(one.key)].add(user or row)
                if not one.offered:
                    passing[site][user or row] = one.amid or one.key
    for site, ways in passing.items():
        if len(set(ways.values())) >= max(_MANY, len(naming[site]) / 2):
            own.add(site)
    return own


def site_of(address: str) -> str | None:
    """The key of a site, page, e-mail address, phone number or handle, or None if it is none of those."""
    return next((one.key for one in addresses(address.lower())), None)


def _places(review: Review) -> list[_Place]:
    text = review.words
    found = [(one, text) for one in addresses(text)] + [
        (one, link) for link in review.links for one in addresses(link)
    ]
    distinct = {one.key: (one, source) for one, source in reversed(found)}.values()
    surest = sorted(distinct, key=lambda pair: (_NEEDED[pair[0].shape], pair[0].start))[:_MOST]
    return [
        _placed(one, text) if source is text else _Place(one, source, None, f"{text[:_AROUND]} {source}", 0)
        for one, source in surest
    ]


def _placed(address: Address, text: str) -> _Place:
    written = text[address.start : address.end]
    *earlier, before = sentences(text[max(0, address.start - _AROUND) : address.start])
    after = sentences(text[address.end : address.end + _AROUND])[0]
    sentence, is_bare = f"{before}{written}{after}".strip(), len(words(f"{before} {after}")) <= _FEW_WORDS
    context = "".join([*earlier[-1:], sentence]) if is_bare else sentence
    return _Place(address, written, sentence, context, 0 if is_bare else key(f"{before} {after}"))


def _weighed(places: Sequence[_Place], models: Models) -> Iterator[Contact]:
    read = None
    for number, (address, written, sentence, _, amid) in enumerate(places):
        belief, offered = _UNREAD[address.shape], address.shape == "sure"
        yield Contact(address.kind, address.key, written, sentence, belief, offered, amid)


def _sites(review: Review) -> list[str]:
    """A photo that is named by its address is an error that begins with it."""
    named = (*review.image, *review.item_image, review.item)
    hosts = (_HOST.match(str(one)) for one in named if isinstance(one, str | InputError))
    domains = {_domain(host[1].lower()) for host in hosts if host}
    # Photos on "media-shop.com" or "shop.net" are those of "shop.com".
    return sorted(domains | {f"{one.partition('.')[0].rpartition('-')[2]}.com" for one in domains})


def _domain(key: str) -> str:
    """The part of a host that its owner registered."""
    host = key.partition("/")[0]
    return match[0] if (match := _DOMAIN.search(host)) else host


def _above(key: str) -> Iterator[str]:
    """Itself, and the pages and sites that it lies under."""
    host, *path = key.split("/")
    labels = host.split(".")
    for first in range(len(labels)):
        yield from ("/".join([".".join(labels[first:]), *path[:depth]]) for depth in range(len(path) + 1))
