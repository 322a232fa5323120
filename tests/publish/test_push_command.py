import json
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import transformers

from mmreview.cli import main

pytestmark = pytest.mark.slow

TASK = "conflictive-multiview-classification"


def test_a_folder_is_pushed_privately_with_its_edited_card_and_nothing_else(
    hub, tiny_model, tmp_path, capsys
):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "customers.csv").write_text("private")
    with (folder / "README.md").open("a") as card:
        card.write("\nMy own remark.\n")
    assert main(["push", str(folder), "me/tiny", "--private"]) == 0
    assert capsys.readouterr().out == f"{hub.url}/me/tiny\n"
    repo = hub.repos["me/tiny"]
    assert repo["private"] and "customers.csv" not in repo["files"]
    assert b"My own remark." in repo["files"]["README.md"] and b'"me/tiny"' in repo["files"]["README.md"]


@pytest.mark.parametrize("kind", [[], ["--space"]])
def test_a_push_is_private_unless_asked_and_changes_no_visibility(hub, tiny_model, capsys, kind):
    def push(name, *options):
        return main(["push", *kind, str(tiny_model), name, *options]), hub.repos[name]["private"]

    assert push("me/closed") == push("me/closed", "--public") == (0, True)
    assert "stays private" in capsys.readouterr().err
    assert (push("me/open", "--public"), push("me/open")) == ((0, False), (2, False))
    assert "--public" in capsys.readouterr().err and hub.repos["me/open"]["commits"] == 1


@pytest.mark.parametrize(
    ("token", "full", "repo_id", "message"),
    [
        ("", False, "me/tiny", "needs a Hugging Face token"),
        ("hf_wrong", False, "me/tiny", "401 Invalid credentials); check that the token"),
        (None, True, "me/tiny", "403 Storage quota exceeded"),
        (None, False, "me/my/tiny", "is no repository name"),
    ],
)
def test_a_push_that_fails_says_why_in_one_line(
    hub, tiny_model, monkeypatch, capsys, token, full, repo_id, message
):
    if token is not None:
        monkeypatch.setenv("HF_TOKEN", token)
    hub.full = full
    assert main(["push", str(tiny_model), repo_id]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not any(repo["files"] for repo in hub.repos.values())


@pytest.mark.parametrize("options", [[], ["--space"], ["--labels", "tea,coffee"]])
def test_a_models_name_alone_pushes_nothing(hub, tiny_zero_shot, monkeypatch, capsys, options):
    monkeypatch.chdir(tiny_zero_shot.parent)
    assert main(["push", *options, tiny_zero_shot.name]) == 2
    assert "name the model and the repository" in capsys.readouterr().err and not hub.repos


def test_a_space_names_a_hub_model_and_holds_the_labels_of_a_file(hub, tiny_pipeline, tmp_path, capsys):
    (tmp_path / "labels.txt").write_text("tea\ncoffee\n")
    assert main(["push", "--space", "me/demo", "--labels", str(tmp_path / "labels.txt")]) == 0
    assert json.loads(hub.repos["me/demo"]["files"]["space.json"])["labels"] == ["tea", "coffee"]

    assert main(["push", "--space", "default", "me/demo"]) == 0
    assert json.loads(hub.repos["me/demo"]["files"]["space.json"])["model"] is None

    for missing in ("me/tiny", "./models/tiny"):
        assert main(["push", "--space", missing, "me/demo"]) == 2
        assert f"{missing} is neither a folder nor on the Hub" in capsys.readouterr().err
    tiny_pipeline.push_to_hub("me/tiny")
    assert main(["push", "--space", "me/tiny", "me/demo", "--labels", "tea,coffee"]) == 2
    assert "takes no other labels" in capsys.readouterr().err
    assert main(["push", "--space", "me/tiny", "me/demo"]) == 0
    assert json.loads(hub.repos["me/demo"]["files"]["space.json"])["model"] == "me/tiny"
    assert "may read me/tiny; add one as the secret HF_TOKEN" in capsys.readouterr().err


def test_a_published_space_serves_the_demo_from_its_own_files(hub, tiny_model, tmp_path):
    assert main(["push", "--space", str(tiny_model), "me/demo"]) == 0
    repo, space = hub.repos["me/demo"], tmp_path / "space"
    assert (repo["type"], repo["sdk"]) == ("space", "gradio")
    for name, content in repo["files"].items():
        (space / name).parent.mkdir(parents=True, exist_ok=True)
        (space / name).write_bytes(content)
    for name in ("README.md", "app.py"):
        assert (
            repo["files"][name]
            == (Path(__file__).parents[2] / "mmreview/publish/space_files" / name).read_bytes()
        )
    requirements = (space / "requirements.txt").read_text()
    assert "transformers" in requirements and "mmreview" not in requirements and "pytest" not in requirements

    (space / "mmreview" / "demo" / "templates" / "demo.css").write_text("/* the Space's own copy */")
    with subprocess.Popen([sys.executable, space / "app.py"], stdout=subprocess.PIPE, text=True) as app:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", app.stdout.readline())[0]
            with urllib.request.urlopen(f"{url}/config", timeout=60) as response:
                assert b"the Space's own copy" in response.read()
        finally:
            app.kill()


def test_a_zero_shot_model_is_pushed_with_its_labels(hub, tiny_zero_shot, examples):
    assert main(["push", str(tiny_zero_shot), "me/drinks", "--labels", "tea,coffee,beer"]) == 0
    assert b"tea, coffee, beer" in hub.repos["me/drinks"]["files"]["README.md"]
    review = {"text": "Good tea.", "image": examples / "coffee.png"}
    local = transformers.pipeline(TASK, model=str(tiny_zero_shot), candidate_labels=["tea", "coffee", "beer"])
    pushed = transformers.pipeline(TASK, model="me/drinks")
    assert pushed(review)["scores"] == pytest.approx(local(review)["scores"], abs=1e-5)


def test_a_space_on_a_free_account_is_told_of_the_plan_and_not_to_try_again(hub, capsys):
    hub.paid = False
    assert main(["push", "--space", "me/demo"]) == 2
    message = capsys.readouterr().err
    assert "needs a paid plan" in message and "try again" not in message


def test_a_model_too_large_for_a_space_is_refused_before_anything_is_made(
    hub, tiny_model, monkeypatch, capsys
):
    monkeypatch.setattr("mmreview.publish.space.MAX_SPACE_BYTES", 100_000)
    assert main(["push", "--space", str(tiny_model), "me/demo"]) == 2
    assert "push the model first" in capsys.readouterr().err and not hub.repos


@pytest.mark.parametrize("options", [[], ["--space"]])
def test_a_push_is_one_commit_where_xet_is_installed(hub, tiny_model, monkeypatch, options):
    """The stand-in speaks no Xet. With it, the client's folder upload commits batch by batch."""
    monkeypatch.setattr("huggingface_hub.hf_api.is_xet_available", lambda: True)
    monkeypatch.setattr(
        "huggingface_hub._upload_pipeline.pipelined_upload", lambda *_, **__: pytest.fail("batches")
    )
    assert main(["push", *options, str(tiny_model), "me/tiny"]) == 0
    assert hub.repos["me/tiny"]["commits"] == 1
