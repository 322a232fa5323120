"""The model, its maths and its pipeline. This folder travels to the Hub as remote code.

It therefore stays flat, imports nothing else of mmreview, writes its own imports as
``from .module import name`` and keeps optional libraries out of plain import statements.
"""
