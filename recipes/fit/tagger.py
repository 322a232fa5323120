"""The classifier that tags the words which name a food or another thing.

It learns in float32, from sentences generated out of the model-written ``tagger_corpus/`` and no data set.
"""

import random
import re
import tomllib
from pathlib import Path

import torch
from safetensors.torch import save_file

import mmreview
from mmreview.model.matching.catalogue import trades
from mmreview.model.matching.mentions import (
    FOOD,
    FOREIGN,
    NOTHING,
    TAGGER_INPUTS,
    THING,
    SentencePreparer,
    Tagger,
)
from mmreview.model.matching.presets import PRESETS
from mmreview.model.matching.sentences import detach_particles, normalise
from mmreview.model.matching.zero_shot import TAGGER_HIDDEN, TAGGER_WEIGHTS, load_tagger_network

OUTPUT = TAGGER_WEIGHTS
CORPUS = Path(__file__).parent / "tagger_corpus"
FLAG_WEIGHTS = torch.tensor([1, 0.3])  # foreign, in passing: in doubt, it still counts as a subject
Language = dict[str, list[str]]
Sentence = tuple[str, list[tuple[int, bool]]]  # a text, and each character's tag and if it is in passing


def as_lists(table: dict[str, str]) -> Language:
    return {key: [item for item in re.split(r"[|\n]", text) if item] for key, text in table.items()}


def invent_food(words: Language, rng: random.Random) -> str:
    name = rng.choice(words["foods"])
    if "ingredients" not in words or rng.random() < 0.5:
        return name
    a, b, c, d, e, f = rng.sample(words["ingredients"], 6)
    style, side_style = rng.sample(words["food_prefixes"], 2)
    side = rng.choice(words["foods"])
    flavours = [f"{a} ", f"{a} ", f"{a} ", f"{a} and {b} ", f"{a}-{b} ", f"{a}, {b}, and {c} "]
    sides = [f"with {d}", f"with {d} and {e}", f"with {d} {side}", f"in {d} sauce", f"with {d}, {e}, and {f}"]
    name = rng.choice(flavours) + name if rng.random() < 0.55 else name
    name = f"{style} {name}" if rng.random() < 0.5 else name
    return (
        f"{name} {rng.choice([*sides, f'with {side_style} {side} and {d}'])}" if rng.random() < 0.4 else name
    )


def invent_thing(words: Language, rng: random.Random) -> str:
    name = rng.choice(words["things"])
    return (
        f"{rng.choice(words['thing_prefixes'])} {name}"
        if "thing_prefixes" in words and rng.random() < 0.3
        else name
    )


def misspell(text: str, rng: random.Random) -> str:
    """Now and then, a wrong or lost letter in a long word: an unknown word is not always a dish."""

    def slip(word: re.Match[str]) -> str:
        at = rng.randrange(1, len(word[0]))
        return (
            word[0][:at] + rng.choice([*"aeiou", ""]) + word[0][at + 1 :] if rng.random() < 0.06 else word[0]
        )

    return re.sub("[a-z]{6,}", slip, text)


def fill(template: str, words: Language, rng: random.Random) -> Sentence:
    def choose(slot: re.Match[str]) -> str:
        invent = {"f": invent_food, "t": invent_thing}.get(slot[1].rstrip("?"))
        return f"[{slot[1]}:{invent(words, rng)}]" if invent else rng.choice(words[slot[1]])

    marked = misspell(
        normalise(detach_particles(re.sub(r"\{([\w?]+)\}", choose, template), doubtful=True)).strip(), rng
    )
    pieces = [(name + plain, kind) for kind, name, plain in re.findall(r"\[(\w\??):(.*?)\]|([^\[]+)", marked)]
    tags = {"f": FOOD, "t": THING, "": NOTHING}
    characters = [(tags[kind[:1]], "?" in kind) for text, kind in pieces for _ in text]
    return "".join(text for text, _ in pieces), characters


def generate(words: Language, count: int, rng: random.Random) -> list[Sentence]:
    plain = words["plain_sentences"] + rng.choices(words.get("varied_sentences", ["."]), k=count // 2)
    plain = [sentence for sentence in plain if sentence != "."]
    food = rng.choices(words["food_sentences"], k=count)
    joints = [", ", " ", "; ", " and ", " but "] if "varied_sentences" in words else [", ", " "]
    run_ons = [
        rng.choice(plain).rstrip(".!。") + rng.choice(joints) + rng.choice(rng.choice([plain, plain, food]))
        for _ in range(count // 4)
    ]
    templates = plain + food + run_ons + rng.choices(words["thing_sentences"], k=count // 3)
    if "passing_sentences" in words:
        templates += rng.choices(words["passing_sentences"], k=count // 4)
    return [fill(template, words, rng) for template in templates]


@torch.no_grad()
def tagged_words(
    tagger: Tagger, preparer: SentencePreparer, sentences: list[Sentence]
) -> tuple[torch.Tensor, ...]:
    states, tags = [], []
    sentences = sorted(sentences, key=lambda sentence: len(sentence[0]))
    for start in range(0, len(sentences), 64):
        batch = sentences[start : start + 64]
        inputs = preparer.collate([text for text, _ in batch])
        real = inputs["words"][..., 1] > 0
        states.append(tagger.word_states(*(inputs[key] for key in TAGGER_INPUTS))[real].half())
        # The preparer puts a space before each sentence.
        tags += [batch[row][1][inputs["words"][row, word, 0] - 1] for row, word in real.nonzero().tolist()]
    return torch.cat(states), *torch.tensor(tags).T


def train(
    classifier: torch.nn.Module,
    states: torch.Tensor,
    tags: torch.Tensor,
    flags: torch.Tensor,
    steps: int = 12000,
) -> None:
    optimiser = torch.optim.AdamW(classifier.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(states), (128,))
        logits = classifier(torch.nn.functional.dropout(states[rows].float(), 0.4))
        optimiser.zero_grad()
        kind = torch.nn.functional.cross_entropy(logits[:, :FOREIGN], tags[rows], label_smoothing=0.005)
        flag = torch.nn.functional.binary_cross_entropy_with_logits(
            logits[:, FOREIGN:], flags[rows], pos_weight=FLAG_WEIGHTS
        )
        (kind + flag).backward()
        optimiser.step()
        schedule.step()


def fit(data: Path, models: mmreview.Models) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)

    words = as_lists(tomllib.loads((CORPUS / "english.toml").read_text("utf-8")))
    words["foods"] += PRESETS["food"] * 4  # the commonest names, often enough to be sure of them
    goods = (trade for trade in trades() if not trade.place and trade.key != "groceries")
    words["things"] += [thing.label for trade in goods for thing in trade.things if " " not in thing.label]
    words["plain_sentences"] *= 2
    english = generate(words, 5600, rng)
    tables = tomllib.loads((CORPUS / "languages.toml").read_text("utf-8")).values()
    others = [sentence for table in tables for sentence in generate(as_lists(table), 120, rng)]

    network, tokenizer = load_tagger_network(torch.float32)
    tagger, preparer = Tagger(network, TAGGER_HIDDEN), SentencePreparer({}, tokenizer, tokenizer)
    groups = [tagged_words(tagger, preparer, sentences) for sentences in (english, others)]
    states, tags, passing = (torch.cat(column) for column in zip(*groups, strict=True))
    foreign = torch.arange(len(tags)) >= len(groups[0][1])
    train(tagger.classifier, states, tags, torch.stack([foreign, passing], 1).float())
    save_file(tagger.classifier.half().state_dict(), OUTPUT)
