"""The demo's page and server."""

import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from mmreview.demo import one_review, recommendations, whole_file
from mmreview.demo.page import EXAMPLES, STYLE, render
from mmreview.demo.uploads import KEPT_SECONDS, MAX_FILE_BYTES
from mmreview.model.errors import InputError
from mmreview.model.loading import load_pipeline
from mmreview.training.saving import RECOMMENDER_FILE

_THEME = gr.themes.Default(
    primary_hue="teal",
    neutral_hue="slate",
    radius_size="lg",
    font=["Inter", "system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(
    body_background_fill="#f6f7f9",
    body_background_fill_dark="#0f141b",
    block_background_fill_dark="#19202a",
    block_radius="12px",
    block_info_text_color="*neutral_500",
    button_primary_background_fill="*primary_700",
    button_primary_background_fill_hover="*primary_800",
    color_accent="*primary_600",
)


def launch_demo(
    model: Any = None,
    *,
    labels: str | Sequence[str] | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    block: bool = True,
) -> gr.Blocks:
    """Serve the demo, and return it. Its ``local_url`` is the address, and ``close()`` stops it.

    Args:
        model: A ready pipeline, or a model for ``load_pipeline``, which also takes ``labels``, ``fast``,
            ``device`` and ``dtype``.
        host: The address to listen on. Anyone who can reach it can use the demo.
        port: By default, the first free one from 7860.
        block: Whether to wait until the server is interrupted.
    """
    _check_address(host, port)
    pipeline, recommender = model, None
    if isinstance(model, str | Path | None):
        pipeline = load_pipeline(model, labels=labels, fast=fast, device=device, dtype=dtype)
        recommender = model if model and Path(model, RECOMMENDER_FILE).is_file() else None
    elif labels or fast or device or dtype:
        raise InputError("A ready pipeline can't be changed here; pass the options to load_pipeline.")
    demo = build_demo(pipeline, recommender)
    demo.launch(
        server_name=host,
        server_port=port,
        share=False,
        prevent_thread_lock=True,
        quiet=True,
        max_file_size=MAX_FILE_BYTES,
        allowed_paths=[str(EXAMPLES)],
        favicon_path=EXAMPLES / "burger.png",
        theme=_THEME,
        head=f"<style>{STYLE}</style>",
        footer_links=[],
        # Both would keep, or show to others, what visitors did.
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
    )
    if block:
        print(f"The demo is at {demo.local_url} (Ctrl+C stops it)", flush=True)
        demo.block_thread()
    return demo


def build_demo(pipeline: Any, recommender: Any = None) -> gr.Blocks:
    """The page, whose inputs follow the pipeline's views."""
    with gr.Blocks(title="mmreview", analytics_enabled=False, delete_cache=(600, KEPT_SECONDS)) as demo:
        gr.HTML(render("header"), apply_default_css=False)
        with gr.Tab("One review"):
            one_review.add_tab(pipeline)
        with gr.Tab("A file"):
            whole_file.add_tab(pipeline)
        with gr.Tab("Recommend"):
            recommendations.add_tab(recommender)
    return demo.queue(max_size=64)


def _check_address(host: str, port: int | None) -> None:
    """Refuse a port that is taken before the model is loaded."""
    try:
        socket.create_server((host, port or 0), family=socket.getaddrinfo(host, None)[0][0]).close()
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't listen on {host}, port {port}: {cause}; use another --port.") from error
