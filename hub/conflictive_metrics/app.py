"""The module's page, when this folder is published as a Space."""

from pathlib import Path

import gradio

with gradio.Blocks(title="Conflictive metrics", analytics_enabled=False) as page:
    gradio.Markdown(Path(__file__).with_name("README.md").read_text(encoding="utf-8").split("---", 2)[2])

if __name__ == "__main__":
    page.launch()
