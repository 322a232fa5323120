"""Which spellings are keyboard mash: made-up and real mash, against the words of a hundred languages."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from mmreview.checks.content.padding import SPELLINGS, letter_runs, spellings

# Each keyboard's rows, and its share of the made-up mash.
KEYBOARDS = {
    "qwertyuiop asdfghjkl zxcvbnm": 8,
    "azertyuiop qsdfghjklm wxcvbn": 1,
    "йцукенгшщзхъ фывапролджэ ячсмитьбю": 3,
    "ςερτυθιοπ ασδφγηξκλ ζχψωβνμ": 1,
    "ضصثقفغعهخحج شسيبلاتنمكط ئءؤرىةوزظ": 1,
    "קראטוןםפ שדגכעיחלךף זסבהנמצתץ": 1,
    "ๆไำพะัีรนยบล ฟหกดเ้่าสวง ผปแอิืทมใฝ": 1,
    "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ ㅁㄴㅇㄹㅎㅗㅓㅏㅣ ㅋㅌㅊㅍㅠㅜㅡ": 1,
}
# A run of these is a whole clause.
UNSPACED = (r"\p{Thai}", r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]", r"[\p{Khmer}\p{Lao}\p{Myanmar}]")
MADE_UP = 4000  # for a share of 1
LONG = 9  # letters, which no Vietnamese word has


def counts(places: Sequence[list[int]], size: int) -> csr_matrix:
    starts = np.cumsum([0, *map(len, places)])
    return csr_matrix((np.ones(starts[-1]), np.concatenate(places).astype(int), starts), (len(places), size))


def made_up(keyboard: str, count: int, random: np.random.Generator) -> Iterator[str]:
    """Two thumbs that hit around a key each, or a finger that slides along the rows."""
    rows = keyboard.split()
    for _ in range(count):
        length = random.integers(4, 20)
        if random.random() < 0.15:
            keys = "".join(rows) * 2
            start = random.choice([keys.index(random.choice(rows)), random.integers(len(keys) // 2)])
            yield keys[start : start + length][:: random.choice([1, 1, -1])]
            continue
        thumbs = random.uniform([[0.7, 0], [0.7, 0.5]], [[1.4, 0.4], [1.4, 0.9]])
        turns = np.cumsum(random.random(length) < random.uniform(0.3, 1)) % 2
        hits = random.normal(thumbs[turns], random.uniform(0.5, 1.5) * np.array([0.55, 0.12]))
        in_rows = [rows[row] for row in hits[:, 0].round().clip(0, 2).astype(int)]
        yield "".join(
            row[int(x * len(row))] for row, x in zip(in_rows, hits[:, 1].clip(0, 0.99), strict=True)
        )


def fit_mash(vocabulary: Iterable[str], honest: Iterable[str], junk: Iterable[str]) -> np.ndarray:
    """``junk`` is Vietnamese texts that people found to be no review. Its long, lone words are mash."""
    random = np.random.default_rng(0)
    in_junk = Counter(run.lower() for text in junk for run in letter_runs(text))
    mash = [run[:20] for run, count in in_junk.items() if count == 1 and len(run) >= LONG] * 4
    mash += [one for keys, share in KEYBOARDS.items() for one in made_up(keys, share * MADE_UP, random)]
    typed = Counter(run.lower() for text in honest for run in letter_runs(text))
    words = Counter(run.lower() for piece in vocabulary for run in letter_runs(piece))
    for script in UNSPACED:
        pieces = list(filter(regex.compile(script).match, words))
        words.update("".join(some) for some in random.choice(pieces, (MADE_UP, 5)))
    words += typed
    weights = np.concatenate([np.ones(len(mash)), np.sqrt(list(words.values()))])
    is_mash = np.arange(len(weights)) < len(mash)
    features = counts(list(map(spellings, [*mash, *words])), SPELLINGS)
    model = LogisticRegression(C=0.3, max_iter=300).fit(features, is_mash, weights)
    return np.append(model.coef_[0], model.intercept_)
