"""The parts of ``refit.py``. As they build the package, they use its internals.

Each has ``fit(data, models)``, which writes the file ``OUTPUT``. It may need the files of the parts before
it, and never its own.
"""
