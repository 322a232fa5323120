"""Work on a queue as its page does."""

import weakref

from fastapi.testclient import TestClient

from mmreview.batch.audit.opening import open_audited
from mmreview.moderation.routes import build_app


def served(path=None, store=None, **options):
    """The store stays open for as long as the client lives."""
    opening = open_audited(path, store, None, deciding=True)
    client = TestClient(build_app(opening.__enter__(), **options), base_url="http://127.0.0.1")
    weakref.finalize(client, opening.__exit__, None, None, None)
    return client


def step(client, action="show", screen=None, who="ana", *, note="", **selection):
    key = screen and (screen["undo"] if action == "undo" else screen["card"]["key"])
    asked = {"moderator": who, "action": action, "key": key, "note": note, "selection": selection}
    return client.post("/step", json=asked).raise_for_status().json()


def mark(client, screen, code, action="confirm", who="ana", **selection):
    card = screen["card"]
    asked = {"moderator": who, "action": action, "key": card["key"], "selection": selection}
    return client.post("/step", json=asked | {"mark": {"code": code, "seen": card["seen"]}}).json()


def look_up(client, id):
    return client.get("/reviews", params={"id": id}).raise_for_status().json()


def correct(client, action, matter, who="ana", note=""):
    asked = {"moderator": who, "action": action, "key": matter["undo" if action == "undo" else "key"]}
    return client.post("/correct", json=asked | {"note": note}).raise_for_status().json()


def name(screen):
    return screen["card"]["review"]["facts"][0].removeprefix("Review ")


def work_through(client, who="ana", verdict="confirm", **selection):
    screens = [step(client, who=who, **selection)]
    while screens[-1]["card"]:
        screens.append(step(client, verdict, screens[-1], who, **selection))
    return screens[:-1]
