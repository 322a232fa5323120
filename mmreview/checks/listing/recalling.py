"""The stored reviews that the listing check judges new ones with."""

from collections.abc import Sequence

from mmreview.checks.listing.pooling import MIN_REVIEWS
from mmreview.checks.readings import History, Posting

_FEW = 5  # of a listing's reviews, which show what it sells; however many listings an export has
_TO_LEARN_FROM = 2000  # reviews, up to which a small export is filled with the latest
_ACCOUNTS_SHARE = 0.25  # of the room, on top of it
_SOME_DOUBT = 0.02  # in an account's stored review, from which the account's others are worth a look


def surroundings(postings: Sequence[Posting], history: History, most: int) -> set[int]:
    """Each listing's latest, up to ``most``. Then, if there is room, the shop's and doubtful accounts'.

    Such an account's review says nothing without its own listing's others, so those come with it.
    """
    items = {one.item for one in postings if one.item}
    each = min(most, max(_FEW, history.room // max(1, len(items))))
    found = {one.review for item in items for one in history.of_item(item, each)}
    if (left := history.room * _ACCOUNTS_SHARE) < MIN_REVIEWS:  # too few to pool
        return found
    found |= {one.review for one in history.latest(max(0, _TO_LEARN_FROM - len(found) - len(postings)))}
    doubts = history.doubts({one.user for one in postings if one.user})
    for user in sorted(doubts, key=lambda user: (-doubts[user], user)):
        if doubts[user] < _SOME_DOUBT or left <= 0:
            break
        for own in history.of_user(user, 2 * _FEW):
            peers = history.of_item(own.item, 2 * _FEW) if own.item and own.item not in items else []
            found |= (new := {own.review, *(one.review for one in peers)} - found)
            left -= len(new)
    return found
