"""The demo's page and server."""

import contextlib
import signal
import socket
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Unpack

import gradio as gr
from fastapi import Response
from fastapi.routing import APIRoute
from gradio.routes import App
from gradio.utils import get_upload_folder

from mmreview.checks.models import Model, ModelOptions, Models, OtherOptions
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.policy_file import PolicySource, load_policy
from mmreview.demo import one_review, recommendations, whole_file
from mmreview.demo.desks import Desks
from mmreview.demo.page import EXAMPLES, SCRIPT, STYLE, render
from mmreview.demo.unpacking import MAX_FILE_BYTES
from mmreview.model.errors import InputError
from mmreview.training.model_folder import RECOMMENDER_FILE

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
    button_primary_background_fill_dark="*primary_700",
    button_primary_background_fill_hover="*primary_800",
    button_primary_background_fill_hover_dark="*primary_800",
    color_accent="*primary_700",
)
# It would save a copy of a visitor's page, also of one that has expired.
_NO_DEEP_LINKS = APIRoute("/gradio_api/deep_link", lambda: Response(status_code=404))


def launch_demo(
    model: Model = None,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    policy: PolicySource = None,
    block: bool = True,
    models: Models | None = None,
    **options: Unpack[OtherOptions],
) -> gr.Blocks:
    """Serve the demo, and return it. Its ``local_url`` is the address, and ``close()`` stops it.

    Args:
        model: A ready pipeline, or a model for ``load_pipeline``.
        host: The address to listen on. Anyone who can reach it can use the demo.
        port: By default, the first free one from 7860.
        policy: As for ``audit``.
        block: Whether to wait until Ctrl+C or SIGTERM. However it is closed, uploads and results are deleted.
        models: As for ``audit``, but that features stay out of the cache by default.
    """
    _check_address(host, port)
    rules = load_policy(policy)
    models = Models.of(
        models,
        ModelOptions(**options) if model is None else ModelOptions(model=model, **options),
        cache=False,
    )
    folder = None if models.is_ready or models.model is None else Path(str(models.model))
    recommender = folder if folder and (folder / RECOMMENDER_FILE).is_file() else None
    desks = Desks(Path(get_upload_folder()))  # Gradio takes uploads only from under that folder.

    @contextlib.asynccontextmanager
    async def lifespan(app: App) -> AsyncIterator[None]:
        app.uploaded_file_dir = str(desks.served)
        with contextlib.closing(desks):
            yield

    demo = build_demo(models, desks, recommender, rules)
    demo.launch(
        server_name=host,
        server_port=port,
        share=False,
        prevent_thread_lock=True,
        quiet=True,
        max_file_size=MAX_FILE_BYTES,
        favicon_path=EXAMPLES / "burger.png",
        theme=_THEME,
        head=f"<style>{STYLE}</style><script>{SCRIPT}</script>",
        app_kwargs={"lifespan": lifespan, "routes": [_NO_DEEP_LINKS]},
        footer_links=[],
        # Both would keep, or show to others, what visitors did.
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
    )
    if block:
        # Gradio ends the lifespan only if every connection ends within its five seconds.
        with contextlib.closing(desks):
            _wait(demo)
    return demo


def _wait(demo: gr.Blocks) -> None:
    """SIGTERM, or the closing of its terminal, would end the process before anything is deleted."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for stop in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
                if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, stop, signal.signal(stop, signal.default_int_handler))
        stack.callback(demo.close, verbose=False)
        stack.enter_context(contextlib.suppress(KeyboardInterrupt))
        print(f"The demo is at {demo.local_url} (Ctrl+C stops it)", flush=True)
        while demo.is_running:
            time.sleep(0.1)


def build_demo(
    models: Models, desks: Desks, recommender: str | Path | None = None, policy: Policy = NO_POLICY
) -> gr.Blocks:
    """The page, whose inputs follow the model's views."""

    def leave(request: gr.Request) -> None:
        desks.leave(request.session_hash)

    gr.set_static_paths(EXAMPLES)
    with gr.Blocks(title="mmreview", analytics_enabled=False) as demo:
        gr.HTML(render("header"), apply_default_css=False)
        with gr.Tab("One review"):
            one_review.add_tab(models, desks, policy)
        with gr.Tab("A file"):
            whole_file.add_tab(models, desks, policy)
        with gr.Tab("Recommend"):
            recommendations.add_tab(models, recommender, desks, policy)
        demo.unload(leave)
    for block in demo.blocks.values():  # They make temporary files of their own.
        block.GRADIO_CACHE = str(desks.served)
    return demo.queue(max_size=64)


def _check_address(host: str, port: int | None) -> None:
    """Refuse a port that is taken before the model is loaded."""
    try:
        socket.create_server((host, port or 0), family=socket.getaddrinfo(host, None)[0][0]).close()
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't listen on {host}, port {port}: {cause}; use another --port.") from error
