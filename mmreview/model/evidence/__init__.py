"""Evidential heads, their losses and detectors of conflict: tensor maths that reads no file."""
