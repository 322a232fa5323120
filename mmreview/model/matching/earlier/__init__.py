"""The heads and detectors of zero-shot models that 0.1.0 saved. Nothing builds a new model from them."""
