from motifd.kernels.text.vocabulary import Vocabulary

class LabelledVocabulary(Vocabulary):
    """A vocabulary whose tokens are known by a fixed key, and spelt by a label that may change."""

def hash_text(text: str) -> int:
    """The vocabulary's 64-bit hash."""

def hash_frame(words: list[str]) -> tuple[int, list[int]]:
    """The hash of a list of words, and its near hashes: those that ignore one position each."""
