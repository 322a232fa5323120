"""From a group of copies to findings: who wrote them, who was first, and what to say of the others."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mmreview.checks.interface import Finding, plain_id
from mmreview.checks.readings import DAY, Entry, Readings, is_date
from mmreview.checks.reuse.reading import ReuseReading

# A copy is nearly certain; these are the beliefs that it is also a fault. Without accounts, one author may be
# behind both reviews. In real exports without names or times, two equal texts are nearly always one author's.
_OTHER_ACCOUNTS, _UNKNOWN_ACCOUNTS, _MERE_PAIR = 0.9, 0.65, 0.2
UNIQUE = 0.8
_OTHERS_NAMED = 3
_NAME_CHARACTERS = 40

Member = tuple[int, int | None]  # a row, and its photo's position or None for its text


class _Post(NamedTuple):
    """``time`` is when these very words and photos were posted, which is not known of an edit."""

    author: Hashable
    time: float | None
    arrival: int
    recalled: bool
    superseded: bool

    def precedes(self, other: "_Post") -> bool:
        if self.time is not None and other.time is not None:
            unit = DAY if is_date(self.time) or is_date(other.time) else 1e-6
            if self.time // unit != other.time // unit:
                return self.time < other.time
        return self.arrival < other.arrival


def copies(group: list[Member], readings: Readings[ReuseReading]) -> Iterator[Finding]:
    """A finding for each review in a group of copies, unless one author is behind them all."""
    if len(group) < 2:
        return
    places = dict(reversed(group))
    versions = _posts(
        readings[row] for row in sorted(places, key=lambda row: (readings.posting(row).arrival, row))
    )
    # An earlier version shows only since when its author has had what they still have.
    posts = {row: post for row, post in versions.items() if not post.superseded}
    first_rows = {post.author: row for row, post in reversed(posts.items())}
    if len(first_rows) < 2:
        return
    original = _first_author([post for post in versions.values() if post.author in first_rows])
    in_order = sorted(first_rows.values(), key=lambda row: (posts[row].author != original, row))
    named = [readings[row] for row in in_order[: _OTHERS_NAMED + 1]]
    source = places[named[0].row]
    partly_seen = any(post.recalled for post in posts.values())
    is_mere_pair = source is None and len(named) == 2 and all(map(_is_bare, named))
    unknown = _MERE_PAIR if is_mere_pair else _UNKNOWN_ACCOUNTS
    for row, post in posts.items():
        if post.author == original:  # Otherwise anyone could silence a review by copying it.
            yield Finding(row, UNIQUE, code=_code(source))
            continue
        entry, place = readings[row], places[row]
        others = [other for other in named if posts[other.row].author != post.author][:_OTHERS_NAMED]
        if place is None:
            same = all(other.reading.words == entry.reading.words for other in others)
            claim = f"The text is repeated {'' if same else 'nearly '}word for word"
        else:
            claim = f"{photo_name(entry.reading, place)} is also posted"
        more = len(first_rows) - 1 - len(others)
        yield Finding(
            row,
            conflict=_OTHER_ACCOUNTS if entry.user and others[0].user else unknown,
            reason=f"{claim} {_where(entry, others, more, partly_seen)}.",
            code=_code(place),
            photos=() if place is None else (place,),
            others=tuple(other.row for other in others),
            sources=() if source is None else ((named[0].row, source),),
        )


def joined(earlier: Finding | None, later: Finding) -> Finding:
    """A review with several copied photos has one finding, which tells of each."""
    if earlier is None or not (earlier.conflict and later.conflict):
        return earlier if earlier and earlier.conflict else later
    worst, other = sorted((earlier, later), key=lambda one: (-one.conflict, one.photos))
    return replace(
        worst,
        reason=f"{worst.reason} {other.reason}",
        photos=worst.photos + other.photos,
        others=tuple(dict.fromkeys(worst.others + other.others)),
        sources=worst.sources + other.sources,
    )


def photo_name(reading: ReuseReading, place: int) -> str:
    return f"Photo {place + 1}" if len(reading.photos) > 1 else "The photo"


def _is_bare(entry: Entry[ReuseReading]) -> bool:
    """Whether all that is known of its posting is the item. A customer reviews each variant that they buy."""
    return bool(entry.item) and not (entry.user or entry.reading.alias) and entry.time is None


def _code(place: int | None) -> str:
    return "copied-text" if place is None else "copied-photo"


def _posts(entries: Iterable[Entry[ReuseReading]]) -> dict[int, _Post]:
    """By row. A review without an account may be known, from its words and time, to be one that has it."""
    posts, guesses, accounts, seen = {}, {}, dict[Hashable, Hashable](), Counter[Hashable]()
    versions: dict[str | None, Hashable] = {}
    for entry in entries:
        time, guess = None if entry.edit else entry.time, _guessed_author(entry, seen)
        posts[entry.row] = _Post(
            entry.user and plain_id(entry.user), time, entry.arrival, entry.recalled, entry.superseded
        )
        if entry.user is None:  # The versions of one review have one author, and the first shows who.
            guesses[entry.row] = (
                versions.setdefault(entry.reading.id, guess) if entry.edit or entry.superseded else guess
            )
        elif entry.time is not None:
            accounts.setdefault(guess, posts[entry.row].author)
    return posts | {row: posts[row]._replace(author=accounts.get(one, one)) for row, one in guesses.items()}


def _first_author(posts: Sequence[_Post]) -> Hashable | None:
    """Whoever posted before each of the others: by times where both have one, and else by arrival."""
    dated = sorted(
        (post for post in posts if post.time is not None), key=lambda post: (post.time, post.arrival)
    )
    for first in (*dated[:1], min(posts, key=lambda post: post.arrival)):
        # What arrived after a review that is younger than this one came after this one too.
        arrived = min(post.arrival for post in posts if post is first or first.precedes(post))
        others = (other for other in posts if other.author != first.author)
        if all(first.precedes(other) or (other.time is None and arrived < other.arrival) for other in others):
            return first.author
    return None


def _guessed_author(entry: Entry[ReuseReading], seen: Counter[Hashable]) -> Hashable:
    """Equal for reviews that seem to be by one person, whatever their accounts, and have the same alias.

    Shops show one review under each variant of a product. So copies are one review if they were posted in the
    same second, or in the very same words on the same day or, with no times, under different items.
    """
    if entry.time is not None:
        return entry.reading.alias, entry.reading.wording if is_date(entry.time) else None, entry.time
    if entry.reading.wording is None or entry.user is not None:
        return entry.row
    written = entry.reading.alias, entry.reading.wording
    seen[written, entry.item] += 1
    return written, seen[written, entry.item]


def _where(
    entry: Entry[ReuseReading], others: Sequence[Entry[ReuseReading]], more: int, at_least: bool
) -> str:
    """A row's number means something only within one export."""
    names = []
    for other in others:
        row = None if entry.recalled or other.recalled else f"row {other.row}"
        review = f"review {other.reading.id[:_NAME_CHARACTERS]}" if other.reading.id else row
        user = other.user and ("user " * other.user.isdigit() + other.user[:_NAME_CHARACTERS])
        names.append(
            f"by {user} ({review or 'a stored review'})" if user else f"in {review or 'a stored review'}"
        )
    names += [f"in {'at least ' * at_least}{more:,} more review{'s' * (more > 1)}"] if more else []
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
