"""Read a column's name as a phrase: whose value it holds, and of what kind.

Platforms build their names from a small stock of words, so ``reviewerPhotoUrl`` is a user's image and
``comment_post_ID`` an item's id, whichever platform wrote them.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from mmreview.data.columns.fields import BOXES, Keys

# Each class of words. A bar parts the words that are likelier from those that are less so.
_CLASSES = {
    "review": "review feedback testimonial avis rezension resena opinion recensione recensie ulasan отзыв "
    "评论 レビュー 리뷰 | comment commentaire kommentar comentario commento komentar yorum "
    "комментарий コメント",
    "user": "user reviewer author customer consumer buyer guest member contributor shopper traveler "
    "traveller profile client cliente usuario utilisateur auteur autor autore kunde benutzer",
    "item": "item product listing place hotel restaurant property app package movie film book game course "
    "produkt produit producto produto prodotto produk artikel gmap | business post location venue tour "
    "attraction offer entity page | variant shop store company seller",
    "text": "text body content texte texto testo tekst inhalt contenu contenido 内容 本文 "
    "| message description snippet caption remark",
    "pros": "pro positive like liked advantage vorteile avantage ventaja vantagens vantaggi pluspunten "
    "zalety достоинства плюсы 优点 장점",
    "cons": "con contra contro negative dislike disliked disadvantage nachteile inconvenient desventaja "
    "desvantagens svantaggi minpunten wady недостатки минусы 缺点 단점",
    "title": "title headline heading titel titre titulo titolo judul 标题 タイトル | summary subject",
    "name": "username nickname login | name nom nombre nome",
    "rating": "rating star score sterne etoile estrella estrela stelle sterren bewertung valoracion "
    "calificacion puntuacion valutazione voto nota bintang puan оценка 评分 評価 평점 "
    "| overall grade rate note",
    "image": "image img photo picture pic media attachment gallery bild bilder foto imagen imagenes imagem "
    "imagens immagine immagini gambar фото 图片 画像 사진",
    "time": "date time timestamp datetime datum fecha tanggal tarih дата 日期 日付 ctime",
    "event": "created create creation submitted submit submission written reviewed posted added "
    "| published publish publication at | updated update modified modification edited",
    "extreme": "best worst",
    "email": "email mail",
    "id": "id uid uuid guid | | | code key",
    "code": "| asin | sku handle slug | gtin ean upc isbn cid",
    "category": "category categories genre department kategorie categorie categoria",
    "link": "url uri link href src path file filename",
    "size": "large huge big | normal medium standard | original full fullsize fullxfull hd "
    "| | small compact preview | thumb thumbnail tiny mini square",
    "filler": "of the and on by de du des del la l d e im node edge attribute field data info "
    "detail value display external public main primary top all list size utc gmt iso unix epoch millis "
    "ms since second raw rendered plain html last unit attribution unpublished uploaded given",
    "other": "reply replies replied response respond responded answer owner developer merchant vendor host "
    "admin moderator moderation internal private antwort reponse respuesta resposta risposta "
    "count number num total average avg mean aggregate distribution helpful helpfulness vote useful "
    "translated translation language lang video avatar icon logo badge flag banner cover social version "
    "status state type source ip address order reservation transaction sentiment range max min "
    "scale length width height excerpt reason error conflict uncertainty suspect predicted label view "
    "question tag keyword relative subrating secondary price country city device decision mmreview",
}
_UNSIZED = 3
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_WRAPPED_VALUE = re.compile(r"[./]label$")  # Atom feeds as JSON, such as the App Store's.
# Of several kinds in one name, the first here decides: a `comment_date` is a time.
_KINDS = ("image", "time", "email", "category", "code", "id", "title", "name", "rating", *BOXES, "text")
_NEGATIONS = ("not", "didn", "didnt", "don", "dont", "least")
_BUYERS = ("customer", "buyer", "guest", "shopper", "traveler", "traveller")


def column_key(name: str) -> str:
    """What is left of a column's name when letter case, spaces and separators are ignored."""
    return "_".join(str(name).casefold().replace("_", " ").replace("-", " ").split())


def free_name(name: str, taken: Collection[str]) -> str:
    """``name``, or the first of ``name_2``, ``name_3`` ... that is not taken."""
    candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _plain(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


@dataclass(frozen=True)
class _Word:
    text: str
    group: str = "unknown"
    tier: int = 0


_WORDS = {
    _plain(word): _Word(word, group, tier)
    for group, tiers in _CLASSES.items()
    for tier, words in enumerate(tiers.split("|"))
    for word in words.split()
}


@dataclass(frozen=True)
class Heading:
    """What a name says.

    Attributes:
        owner: ``review``, ``user``, ``item``, ``other`` (a reply, a count, an avatar ...) or None.
        kind: One of ``_KINDS``, ``link``, or None.
        tier, owner_tier: 0 for the likeliest words of their classes.
        unknown, fillers: How many words are unknown, and how many say nothing.
        size: Of a photo; 0 suits a model best.
        stem: Equal for names that differ only in a size, a plural, a number or words that say nothing.
    """

    owner: str | None
    kind: str | None
    tier: int
    owner_tier: int
    unknown: int
    fillers: int
    size: int
    stem: tuple[str, ...]


def _known(text: str) -> _Word | None:
    return _WORDS.get(text) or _WORDS.get(text.removesuffix("s"))


def _words(name: str) -> list[_Word]:
    words = []
    for text in map(str.casefold, _WORD.findall(_plain(name[:200]))):
        halves = ((_known(text[:cut]), _known(text[cut:])) for cut in range(3, min(len(text), 20) - 1))
        if word := _known(text):
            words.append(word)
        else:
            words += next(([a, b] for a, b in halves if a and b), [_Word(text)])
    return words


def photo_size(name: str) -> int:
    """How well the size that a key or an address names suits a model; 0 is best."""
    return max((word.tier for word in _words(name) if word.group == "size"), default=_UNSIZED)


def without_size(name: str) -> list[str]:
    return [word.text for word in _words(name) if word.group != "size"]


@functools.lru_cache(maxsize=4096)
def heading(keys: Keys) -> Heading:
    """What the name of a column, or the keys that lead to a nested value, say."""
    name = _WRAPPED_VALUE.sub("", ".".join(map(str, keys)))
    words = _words(name)
    tiers = {word.group: word.tier for word in words}
    kind = next((kind for kind in _KINDS if kind in tiers), None)
    if kind is None:
        kind = "time" if "event" in tiers else "link" if "link" in tiers else None
    if kind == "pros" and "cons" in tiers:
        kind = "text"
    elif kind == "pros" and any(word.text in _NEGATIONS for word in words):
        kind = "cons"
    events = (word.tier for word in words if word.group == "event" and word.text != "at")
    tier = max(events, default=1) if kind == "time" else tiers.get(kind or "", 0)
    owner = _owner(words, kind, name)
    if kind is None and owner == "review":  # A `review` or a `comment` is the text itself.
        owner, kind = None, "text"
    return Heading(
        owner=owner,
        kind=kind,
        tier=tier,
        owner_tier=tiers.get(owner or "", 0),
        unknown=sum(word.group == "unknown" for word in words),
        fillers=sum(word.group in ("filler", "size") for word in words),
        size=photo_size(name),
        stem=tuple(word.text for word in words if word.group not in ("filler", "size", "link")),
    )


def _owner(words: list[_Word], kind: str | None, name: str) -> str | None:
    groups = [word.group for word in words]
    owners = [group for group in groups if group in ("review", "user", "item")]
    describes_the_scale = "rating" in groups and (kind in ("image", "category") or "extreme" in groups)
    if "other" in groups or describes_the_scale:
        return "other"
    if "user" not in owners:
        is_reply = kind in (None, "text") and any(word.group == "item" and word.tier > 1 for word in words)
        return "other" if is_reply else owners[-1] if owners else None
    last = len(owners) - 1 - owners[::-1].index("user")
    if "item" in owners[last:]:  # Where the user lives, or what else they bought.
        return "other"
    if owners[-1] == "review":
        return "review"
    if kind == "image":  # `customer_photos` are the review's, but `user_photo` is an avatar.
        texts = {word.text for word in words}
        if "profile" not in texts and re.search(r"(?i)(image|photo|picture|pic)(s|\W?_?\d)", name):
            return None
        return (
            "other" if texts.isdisjoint(_BUYERS) or "profile" in texts or re.search("[./]", name) else "user"
        )
    return "user"


def roles(name: Heading) -> list[str]:
    """The input columns that a name may stand for. Its content, and the other columns, decide."""
    if name.owner == "other" or (
        name.unknown and name.kind not in ("text", *BOXES, "rating", "image", "time")
    ):
        return []
    if name.owner == "item":
        titled = ["item_title", "item"] if name.owner_tier < 2 else ["item"]
        return {
            None: [] if name.fillers or name.owner_tier else titled,
            "title": titled,
            "name": titled,
            "id": ["item"],
            "code": ["item"],
            "link": ["item"],
            "image": ["item_image"] if name.owner_tier < 2 else [],
            "category": ["item_category"],
            "rating": ["rating"],
        }.get(name.kind, [])
    if name.owner == "user":
        return [name.kind] if name.kind in ("rating", "image") else ["user"] if name.kind in _PERSONAL else []
    return _UNOWNED.get(name.kind or "", [])


_PERSONAL = (None, "id", "code", "email", "link", "name", "title")
_UNOWNED = {
    "text": ["text"],
    "pros": ["pros"],
    "cons": ["cons"],
    "title": ["title"],
    "rating": ["rating"],
    "image": ["image"],
    "time": ["time"],
    "email": ["user"],
    "name": ["user"],
    "code": ["item"],
    "category": ["item_category"],
    "id": ["id"],
}


def is_usual(name: object) -> bool:
    """Whether a cell reads as the usual name of an input column."""
    if not isinstance(name, str) or len(name) > 60:
        return False
    return bool(roles(heading((name,)))) and not heading((name,)).unknown


def names_reviews(key: str) -> bool:
    """Whether a key is one such as ``reviews`` or ``customerReviewList``, and says nothing else."""
    words = _words(key)
    is_plain = all(word.group in ("review", "user", "item", "filler") for word in words)
    return is_plain and any(word.group == "review" and not word.tier for word in words)
