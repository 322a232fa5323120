"""The demo as a Hugging Face Space."""

import json
import os
from pathlib import Path

import mmreview

os.chdir(Path(__file__).parent)
settings = json.loads(Path("space.json").read_bytes())
mmreview.launch_demo(
    settings["model"],
    labels=settings["labels"],
    fast=settings["fast"],
    host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"),  # Spaces set this.
)
