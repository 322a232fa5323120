"""The scripts that are written without spaces, each as the inside of a pattern's ``[...]``."""

SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = rf"\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー{SOUTHEAST_ASIAN}"  # for `regex`; `re` has no \p

# Saved vocabularies, hashed titles and the tagger's weights rest on the words that `SOUTHEAST_ASIAN` and
# these narrower sets cut, so none of them can change.
KANA_AND_HAN_BLOCKS = "\u3040-\u30ff\u3400-\u9fff"
THAI_AND_LAO_BLOCKS = "\u0e00-\u0eff"
TAGGED_SINGLY = r"\p{Han}\p{Hiragana}\p{Thai}"
