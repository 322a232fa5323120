"""Tiny real architectures, the real default model, and the bundled examples."""

import json
import os
import shutil
import string
import uuid
from pathlib import Path

import pytest
import sqlalchemy
import torch
import transformers
from hypothesis import settings
from safetensors import safe_open
from threadpoolctl import threadpool_limits

import mmreview
from mmreview.checks.catalog import CHECKS
from mmreview.model.encoders.networks import TextEncoder, VisionEncoder, describe_network
from mmreview.model.encoders.preparers import PhotoPreparer, TextPreparer
from mmreview.model.matching import zero_shot
from tests.shouting import Shouting

pytest_plugins = ["tests.markers", "tests.thrift"]

if "PYTEST_XDIST_WORKER" in os.environ:  # a core each, for the workers and for the programs that they start
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
    threadpool_limits(1)  # NumPy is loaded already

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("repeatable")

TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache, unless MMREVIEW_CACHE names one to use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "MMREVIEW_CACHE", os.environ.get("MMREVIEW_CACHE", str(tmp_path_factory.mktemp("cache")))
        )
        yield


@pytest.fixture
def empty_hub_cache(tmp_path_factory, monkeypatch):
    """The folder of an empty cache, which the Hub's client uses offline."""
    folder = tmp_path_factory.mktemp("hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return folder


@pytest.fixture
def postgres():
    """The URL of an empty database."""
    if not (url := os.environ.get("MMREVIEW_TEST_POSTGRES")):
        pytest.skip("set MMREVIEW_TEST_POSTGRES to the URL of a PostgreSQL server, as .ci/run does")
    server, name = sqlalchemy.make_url(url), f"mmreview_{uuid.uuid4().hex}"
    options = {"isolation_level": "AUTOCOMMIT", "poolclass": sqlalchemy.NullPool}
    with sqlalchemy.create_engine(
        server.set(drivername="postgresql+psycopg"), **options
    ).connect() as database:
        database.exec_driver_sql(f"CREATE DATABASE {name}")
        yield server.set(database=name).render_as_string(hide_password=False)
        database.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def store(request, tmp_path):
    """Where an empty store is, of each kind in turn."""
    return str(tmp_path / "shop.db") if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def chromium():
    """The path of the program."""
    return shutil.which("chromium") or pytest.skip("install Chromium: apt-get install chromium")


@pytest.fixture(scope="session")
def data_folder():
    if "MMREVIEW_DATA" not in os.environ:
        pytest.skip("set MMREVIEW_DATA to the folder of research data")
    return Path(os.environ["MMREVIEW_DATA"])


@pytest.fixture(scope="session")
def examples():
    return Path(mmreview.__file__).parent / "examples"


@pytest.fixture(scope="session")
def tiny_tokenizer():
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    return transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, tiny_tokenizer):
    """The folder of a BERT with random weights."""
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tiny_tokenizer), max_position_embeddings=128, **TINY)
    transformers.BertModel(config).save_pretrained(folder)
    tiny_tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_stars(tmp_path_factory, tiny_tokenizer):
    """The folder of a BERT classifier of five ratings, with random weights."""
    folder = tmp_path_factory.mktemp("stars")
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tiny_tokenizer), num_labels=5, **TINY)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    tiny_tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    """The folder of a ViT with random weights."""
    folder = tmp_path_factory.mktemp("vit")
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=32, patch_size=8, initializer_range=0.2, **TINY)
    transformers.ViTModel(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_bert, tiny_vit, tiny_tokenizer):
    """The folder of a saved text and image model with three labels and random weights."""
    bert, vit = (transformers.AutoModel.from_pretrained(folder) for folder in (tiny_bert, tiny_vit))
    encoders = {
        "text": TextEncoder({"kind": "text", "dim": 16, "network": describe_network(bert)}, bert),
        "image": VisionEncoder({"kind": "vision", "dim": 16, "network": describe_network(vit)}, vit),
    }
    config = mmreview.ConflictiveConfig(
        views=[
            {"name": name, "modality": name, "encoder": encoder.spec, "head": {"kind": "linear"}}
            for name, encoder in encoders.items()
        ],
        id2label=dict(enumerate(["sauce", "burger", "pizza"])),
    )
    torch.manual_seed(0)
    model = mmreview.ConflictiveModel(config, list(encoders.values()))
    for head in model.heads:
        torch.nn.init.normal_(head.layer.weight, std=5)
    processor = mmreview.ConflictiveProcessor(
        {
            "text": TextPreparer({"kind": "text", "max_length": 128}, tiny_tokenizer),
            "image": PhotoPreparer(
                {"kind": "photo"}, transformers.AutoImageProcessor.from_pretrained(tiny_vit)
            ),
        }
    )
    folder = tmp_path_factory.mktemp("model")
    mmreview.ConflictivePipeline(model, processor).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_pipeline(tiny_model):
    return mmreview.load_pipeline(tiny_model)


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory, tiny_tokenizer):
    """The folder of a SigLIP with random weights."""
    folder = tmp_path_factory.mktemp("siglip")
    tokenizer = transformers.BertTokenizer(vocab=tiny_tokenizer.get_vocab(), eos_token="[SEP]")
    torch.manual_seed(0)
    config = transformers.SiglipConfig(
        text_config={"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": None, **TINY},
        vision_config={"image_size": 64, "patch_size": 8, **TINY},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    images = transformers.SiglipImageProcessor(size={"height": 64, "width": 64})
    transformers.SiglipProcessor(images, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_tagger(tiny_tokenizer):
    """Stands in for `load_tagger_network`."""
    sizes = {**TINY, "hidden_size": 384, "num_hidden_layers": 1}  # as wide as the shipped classifier
    config = transformers.BertConfig(vocab_size=len(tiny_tokenizer), **sizes)
    return lambda dtype, local_files_only: (transformers.BertModel(config), tiny_tokenizer)


@pytest.fixture(scope="session")
def tiny_zero_shot(tmp_path_factory, tiny_siglip, tiny_tagger):
    """The folder of a saved zero-shot model with random encoders and three labels."""
    folder = tmp_path_factory.mktemp("zero-shot")
    torch.manual_seed(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zero_shot, "load_tagger_network", tiny_tagger)
        siglip = (
            kind.from_pretrained(tiny_siglip) for kind in (transformers.AutoModel, transformers.AutoProcessor)
        )
        *encoders, processor = zero_shot.siglip_views(*siglip)
    model = zero_shot.assemble(encoders, processor, *tiny_detector(16), ["sauce", "burger", "pizza"])
    mmreview.ConflictivePipeline(model, processor).save_pretrained(folder)
    return folder


def tiny_detector(width):
    """The settings and weights of the shipped heads, on the catalogue's things with random phrases."""
    with safe_open(zero_shot.WEIGHTS, "pt") as file:
        spec = json.loads(file.metadata()["detector"])
        weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    spec["space"] |= {"width": width, "rank": width}
    phrases = torch.nn.functional.normalize(torch.randn(spec["space"]["phrases"], width))
    space = {"phrases": phrases, "focus": torch.eye(width), "lengths": torch.ones(len(phrases))}
    space |= {"mean_photo": torch.zeros(width), "mean_dish": torch.zeros(width)}
    return spec, weights | {f"space.{name}": tensor for name, tensor in space.items()}


@pytest.fixture(scope="session")
def default_pipeline():
    """The real zero-shot model."""
    return transformers.pipeline("conflictive-multiview-classification")


@pytest.fixture(scope="session")
def text_models():
    """The real models that read words."""
    return mmreview.Models()


def leaves(value, path=()):
    """Every plain value, by the keys that lead to it. A list also gives its length."""
    if not isinstance(value, dict | list):
        return {path: value}
    found = {(*path, "length"): len(value)} if isinstance(value, list) else {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        found |= leaves(item, (*path, key))
    return found


@pytest.fixture(scope="session")
def assert_same():
    """Compares results key by key, with a tolerance for the numbers."""

    def assert_same(first, second, tolerance=1e-4):
        assert leaves(first) == pytest.approx(leaves(second), abs=tolerance)

    return assert_same


@pytest.fixture(scope="session")
def assert_kept():
    """Like `assert_same`, but the results may have keys that the stored ones lack."""

    def assert_kept(results, stored, tolerance=1e-4):
        expected = leaves(stored)
        kept = {path: value for path, value in leaves(results).items() if path in expected}
        assert kept == pytest.approx(expected, abs=tolerance)

    return assert_kept


@pytest.fixture
def shouting(monkeypatch):
    """Registers a user's own check for one test."""
    monkeypatch.setitem(CHECKS, Shouting.name, None)
    mmreview.register_check(Shouting())
