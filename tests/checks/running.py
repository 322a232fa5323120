from mmreview.checks.profile import Profile
from mmreview.checks.runner import Runner


def check_reviews(reviews, checks, models):
    """The results for reviews in memory, taken as one export."""
    runner = Runner(checks, models)
    return runner.results(reviews, runner.read(reviews), Profile())
