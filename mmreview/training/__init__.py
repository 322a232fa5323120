"""Fitting, calibrating and measuring models."""
