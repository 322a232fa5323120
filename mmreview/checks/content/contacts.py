"""Links, numbers and handles that a review offers, as against those that it only cites, or the shop's own."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex
from scipy.special import expit

from mmreview.checks.cleaning.pieces import key, sentences, words
from mmreview.checks.content.addresses import Address, Kind, Shape, addresses
from mmreview.checks.content.head import read_odds
from mmreview.checks.interface import THRESHOLD, Finding, Review
from mmreview.checks.models import Models
from mmreview.checks.wording import quoted
from mmreview.model.errors import InputError

_MOST = 8  # addresses of one review that are weighed, the surest first
_AROUND = 200  # characters on each side of an address, at most, that are read with it
_FEW_WORDS = 3  # With no more, a sentence is read with the one before it.
_MANY = 5  # accounts that must name a site in passing
# The rest are the head's log odds. By shape, those of an offer from which an address is a contact:
_NEEDED: dict[Shape, float] = {"sure": -3.0, "likely": -1.7, "faint": 0.3}
_UNEXPLAINED = 3.0  # how much less it takes if no words say what the address is
# A review with these odds of service may cite a hotline or a tracking number, so it takes a clear offer.
_OF_SERVICE, _CLEAR = -2.0, 0.5
_IN_PASSING = -1.0
_UNREAD: dict[Shape, float] = {"sure": 1.0, "likely": -1.5, "faint": -4.0}  # of a contact, without the head
_CODE = regex.compile(r"\d{6}")  # as in a link that tracks a parcel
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
        amid: A hash of the other words of its sentence, or 0 if it is only tacked on to them.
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
    """An address, the ``context`` that it is read in, and the ``rest`` of the words around it.

    It ``is_loose`` unless its sentence goes on around it or a colon leads to it, and ``is_alone`` if that
    sentence has no words at all.
    """

    address: Address
    written: str
    sentence: str | None
    context: str
    rest: str
    amid: int = 0
    is_loose: bool = True
    is_alone: bool = False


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
    places = [_placed(one, text) for one in addresses(text)]
    start = text[:_AROUND]
    places += [
        _Place(one, link, None, f"{start} {link}", start or link)
        for link in review.links
        for one in addresses(link)
    ]
    return sorted(places, key=lambda place: _NEEDED[place.address.shape])[:_MOST]


def _placed(address: Address, text: str) -> _Place:
    left, written = text[max(0, address.start - _AROUND) : address.start], text[address.start : address.end]
    right = text[address.end : address.end + _AROUND]
    (*earlier, before), after = sentences(left), sentences(right)[0]
    sentence, others = f"{before}{written}{after}".strip(), words(f"{before} {after}")
    is_short = len(others) <= _FEW_WORDS
    amid = key(f"{before} {after}") if before.strip() and after.strip() and not is_short else 0
    is_loose = not amid and not left.rstrip().endswith((":", "：", "#"))
    return _Place(
        address,
        written,
        sentence,
        context="".join([*earlier[-1:], sentence]) if is_short else sentence,
        rest=f"{left}{right}".strip() or written,
        amid=amid,
        is_loose=is_loose,
        is_alone=is_loose and not others,
    )


def _weighed(places: Sequence[_Place], models: Models) -> Iterator[Contact]:
    if places and models.is_default("text"):
        near = read_odds([place.context for place in places], models)
        around = read_odds([place.rest for place in places], models)
        offers = [max(one.contact, one.advert) for one in near]
        services = [max(one.service, other.service) for one, other in zip(near, around, strict=True)]
        odds = [
            offer - _needed(place, service)
            for place, offer, service in zip(places, offers, services, strict=True)
        ]
    else:
        odds = offers = [_UNREAD["likely" if _tracks(one) else one.address.shape] for one in places]
    for place, offer, own in zip(places, offers, odds, strict=True):
        kind, _, name, *_ = place.address
        belief = float(expit(own))
        yield Contact(kind, name, place.written, place.sentence, belief, offer > _IN_PASSING, place.amid)


def _needed(place: _Place, service: float) -> float:
    kind, shape, *_ = place.address
    if service > _OF_SERVICE and not (shape == "sure" and place.is_alone and not _tracks(place)):
        return _CLEAR
    # A bare name, such as "Booking.com", says what it is.
    is_unexplained = place.is_loose if shape == "sure" else place.is_alone and kind != "link"
    return _NEEDED[shape] - _UNEXPLAINED * is_unexplained


def _tracks(place: _Place) -> bool:
    return place.address.kind == "link" and bool(_CODE.search(place.written))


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
