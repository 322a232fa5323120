"""A user's own check, which needs no model."""

import mmreview


class Shouting(mmreview.Check):
    name = "shouting"
    wording = mmreview.Wording(
        compares="the capitals with the other letters", question="Does it shout?", cause="shouted"
    )
    needs = (("text",),)
    reads = ("text",)
    reading = float
    uses = ()

    def read(self, reviews, models):
        letters = [[one for one in review.text or "" if one.isalpha()] for review in reviews]
        return [sum(map(str.isupper, own)) / len(own) if own else None for own in letters]

    def judge(self, readings):
        for entry in readings:
            yield mmreview.Finding(entry.row, 1 - entry.reading, entry.reading, "It is written in capitals.")
