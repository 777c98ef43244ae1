from collections.abc import Iterable

from motifd.kernels.text.encoder import Encoder
from motifd.kernels.text.labels import LabelledVocabulary
from motifd.kernels.text.learner import Learner
from motifd.kernels.text.masks import Masks
from motifd.kernels.text.vocabulary import Vocabulary

class LogEncoder(Encoder):
    def __init__(
        self, vocabulary: Vocabulary, stop_words: Iterable[str], masks: Masks | None
    ) -> None: ...

class TemplateEncoder(Encoder):
    def __init__(
        self, vocabulary: LabelledVocabulary, learner: Learner, masks: Masks | None
    ) -> None: ...
