"""The Gradio demo, and its Space."""
