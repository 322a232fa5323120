import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from mmreview.checks.spellings import Rarity, Spellings

TEXTS = st.lists(st.text("aAbİß好 \n\u00a0.", max_size=30), min_size=1, max_size=5)


@given(TEXTS, TEXTS)
def test_the_vectors_are_scikit_learns(learnt, asked):
    options = {"analyzer": "char_wb", "ngram_range": (2, 4), "alternate_sign": False, "norm": None}
    theirs, ours = HashingVectorizer(n_features=64, **options).transform, Spellings(2, 4, 64)
    expected = TfidfTransformer(sublinear_tf=True).fit(theirs(learnt)).transform(theirs(asked))
    assert np.allclose(Rarity(ours(learnt))(ours(asked)).toarray(), expected.toarray(), atol=1e-6)
