"""Text to tokens: the tokenizers, and the vocabulary that numbers their tokens."""

from motifd.kernels.text.tokenizer import KINDS, Tokenizer
from motifd.kernels.text.vocabulary import Vocabulary

__all__ = ["KINDS", "Tokenizer", "Vocabulary"]
