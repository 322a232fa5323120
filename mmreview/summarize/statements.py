"""From the words of one item's reviews to what they praise and complain of."""

from collections.abc import Mapping

import regex

from mmreview.checks.models import Models
from mmreview.summarize.remarks import Voice, read_remarks
from mmreview.summarize.summaries import Statement
from mmreview.summarize.topics import Side, find_topics


def statements_of(
    voices: Mapping[int, Voice], title: str | None, models: Models
) -> tuple[list[Statement], list[Statement]]:
    """The praise and the complaints. ``voices`` are by their rows."""
    praise, complaints = [], []
    for topic in find_topics(list(read_remarks(voices, title or "", models))):
        if topic.praise:
            praise.append(_statement(topic.name, topic.praise, topic.complaint, voices))
        if topic.complaint:
            complaints.append(_statement(topic.name, topic.complaint, topic.praise, voices))
    for statements in (praise, complaints):
        statements.sort(key=lambda one: (one.topic is None, -one.count))
    return praise, complaints


def _statement(
    topic: str | None, side: Side, opposite: Side | None, voices: Mapping[int, Voice]
) -> Statement:
    """A review that takes both sides is in two minds, and disagrees with no one."""
    own, others = set(side.rows), set(opposite.rows if opposite else ())
    disagreeing = tuple(sorted(others - own)) if own - others else ()
    row, clause = side.quoted.row, side.quoted.clause
    return Statement(
        topic, side.rows, _as_written(clause.text, voices[row].words), row, clause.sentence, disagreeing
    )


def _as_written(clause: str, text: str) -> str:
    """With the spacing that cleaning took out, so that a search of the export finds it."""
    found = regex.search(r"\s+".join(map(regex.escape, clause.split())), text)
    return found[0] if found else clause
