"""Tiny checkpoints of every family of encoder, with random weights, and models built from them."""

import json

import timm
import torch
import torchvision
import transformers
from safetensors.torch import save_file

import mmreview
from mmreview.model.encoders.pretrained import load_encoder

TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXTS = [
    "The sauce is too salty.",
    "A juicy burger, and the burger came fast.",
    "The pizza is thin and the sauce is sweet.",
    "Juicy pizza, salty burger.",
]


def write_json(file, value):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(value))


def add_sentence_modules(folder, pooling, last="Normalize"):
    steps = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense", "3": last}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in steps.items()]
    dense = {"in_features": 16, "out_features": 12, "bias": True, "activation_function": "torch.nn.Tanh"}
    write_json(folder / "modules.json", modules)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 48})
    write_json(folder / "1_Pooling/config.json", pooling)
    write_json(folder / "2_Dense/config.json", dense)
    weights = {"linear.weight": torch.randn(12, 16) / 4, "linear.bias": torch.randn(12) / 4}
    save_file(weights, folder / "2_Dense/model.safetensors")


def save_checkpoint(family, folder, tokenizer):
    """The name under which `load_encoder` finds a new checkpoint in ``folder``."""
    torch.manual_seed(0)
    if family in ("doc2vec", "features"):
        return family
    if family == "spelling":
        return save_checkpoint("bert", folder, tokenizer) + "+spelling"
    if family in ("googlenet", "vgg19"):
        options = {"init_weights": False} if family == "googlenet" else {}
        network = torchvision.models.get_model(family, **options)
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d):  # keeps the signal alive through all the layers
                torch.nn.init.kaiming_normal_(layer.weight)
        torch.save(network.state_dict(), folder / "weights.pth")
        return f"{family}:{folder / 'weights.pth'}"
    if family == "timm":
        timm.models.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
        return str(folder)

    text = {**TINY, "vocab_size": len(tokenizer), "max_position_embeddings": 64, "pad_token_id": 0}
    ends = {"bos_token_id": 2, "eos_token_id": 3}
    vision = {**TINY, "image_size": 32, "patch_size": 8, "initializer_range": 0.2}
    towers = {"text_config": {**text, **ends}, "vision_config": vision}
    architecture, settings = {
        "bert": ("BertForMaskedLM", text),
        "sentence-transformers": ("BertModel", text),
        "roberta": ("RobertaForMaskedLM", text),
        "t5": (
            "T5ForConditionalGeneration",
            {"vocab_size": len(tokenizer), "d_model": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2},
        ),
        "siglip": ("SiglipModel", towers),
        "clip": ("CLIPModel", towers),
        "vit": ("ViTForImageClassification", vision),
        "dinov2": ("Dinov2Model", vision),
        "resnet": ("ResNetForImageClassification", {"hidden_sizes": [8, 16], "depths": [1, 1]}),
    }[family]
    network = getattr(transformers, architecture)
    network(network.config_class(**settings)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    if family == "sentence-transformers":
        add_sentence_modules(folder, {"pooling_mode_max_tokens": True})
    return str(folder)


def build_pipeline(views, dtype=None, **settings):
    """A pipeline with random linear heads. ``views`` maps a name to its encoder, modality and values."""
    pairs = {
        view: load_encoder(name, modality=modality, values=values, dtype=dtype)
        for view, (name, modality, values) in views.items()
    }
    config = mmreview.ConflictiveConfig(
        views=[
            {"name": view, "modality": views[view][1], "encoder": encoder.spec, "head": {"kind": "linear"}}
            for view, (encoder, _) in pairs.items()
        ],
        id2label=dict(enumerate(["sauce", "burger", "pizza"])),
        **settings,
    )
    torch.manual_seed(0)
    model = mmreview.ConflictiveModel(config, [encoder for encoder, _ in pairs.values()])
    processor = mmreview.ConflictiveProcessor({view: preparer for view, (_, preparer) in pairs.items()})
    return mmreview.ConflictivePipeline(model, processor, device="cpu")
