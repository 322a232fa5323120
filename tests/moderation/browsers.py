"""The queue's page in a real browser."""

import contextlib
import os
import subprocess
import sys

from playwright.sync_api import expect


@contextlib.contextmanager
def running(*arguments, **environment):
    """The command itself, which loads no model: its process, and its address."""
    command = [sys.executable, "-m", "mmreview", "moderate", *arguments]
    environment = {name: one for name, one in os.environ.items() if name != "MMREVIEW_TOKEN"} | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def give_name(page, who):
    page.get_by_label("Your name").fill(who)
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("decided")
    return page


def press(page, key):
    """Once the buttons have had their rest over a new card."""
    expect(page.locator("#queue")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#undo" if key == "u" else "#confirm")).to_be_enabled()
    page.keyboard.press(key)
