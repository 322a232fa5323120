"""From the spooled remarks to what each item's reviews, and the export's, praise and complain of."""

from collections.abc import Iterator, Mapping, Sequence

from mmreview.summarize.changes import FALSE_ALARMS, History
from mmreview.summarize.items import INCENTIVE, Sorting
from mmreview.summarize.records import CustomerPhoto, ItemSummary, Statement
from mmreview.summarize.spool import Spool
from mmreview.summarize.topics import OTHER

_CHOICES = 20  # of a statement's sentences, among which one is sought that no other has


def summaries_of(
    sorting: Sorting, spool: Spool, photos: Sequence[list[CustomerPhoto]]
) -> Iterator[ItemSummary]:
    """The export's, then each item's, whose ``photos`` these are."""
    parts = {"": sorting.export} | sorting.items
    said = {name: statements_of(name or None, spool, sorting.ids) for name in parts}
    histories = {name: History(one.dated, said[name]) for name, one in parts.items()}
    level = FALSE_ALARMS / max(1, sum(one.tests for one in histories.values()))
    for (name, one), shown in zip(parts.items(), [[], *photos], strict=True):
        heard, silent = {row for statement in said[name] for row in statement.rows}, dict[str, list[int]]()
        for row in (row for row in one.reliable if row not in heard):
            silent.setdefault(sorting.silences[row], []).append(row)
        incentivised = {*one.notes.get(INCENTIVE, ()), *one.left_out.get(INCENTIVE, ())}
        yield ItemSummary(
            item=name,
            title=one.title,
            reviews=len(one.ratings),
            reliable_reviews=len(one.reliable),
            rating=one.mean_rating(one.ratings),
            reliable_rating=one.mean_rating(one.reliable),
            incentivised=sorted(incentivised),
            rating_with_incentives=one.mean_rating(incentivised.union(one.reliable)),
            rating_without_incentives=one.mean_rating(set(one.reliable) - incentivised),
            praise=[statement for statement in said[name] if statement.praises],
            complaints=[statement for statement in said[name] if not statement.praises],
            changes=histories[name].changes(level, sorting.ids),
            photos=shown,
            left_out=one.left_out,
            silent=silent,
            notes=one.notes,
            warning=one.warning,
        )


def statements_of(item: str | None, spool: Spool, ids: Mapping[int, str]) -> list[Statement]:
    """Those with the fewest reviews choose their quotation first, as they have the least choice."""
    said, quoted, found = spool.rows(item), set(), []
    for (topic, praises), rows in sorted(said.items(), key=lambda pair: len(pair[1])):
        choices = spool.quotable(item, topic, praises, _CHOICES)
        row, quote, start, stop = next((one for one in choices if one.sentence not in quoted), choices[0])
        quoted.add(quote)
        # A review that takes both sides is in two minds, and disagrees with no one.
        own, others = set(rows), set(said.get((topic, not praises), ()))
        disagreeing = tuple(sorted(others - own)) if own - others and topic != OTHER else ()
        named = tuple(ids[row] for row in rows)
        found.append(Statement(topic, praises, tuple(rows), named, quote, row, (start, stop), disagreeing))
    return sorted(found, key=lambda one: (one.topic is None, not one.has_topic, -one.count))
