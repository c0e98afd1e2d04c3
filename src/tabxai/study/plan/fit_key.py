"""The name of one fitted model."""

from typing import NamedTuple

from tabxai.core import streams


class FitKey(NamedTuple):
    dataset: str
    repeat: int
    fold: int
    model: str
    replicate: int = 0  # 0 is the model that the study reports on, and each refit is one more

    def seed(self, study_seed: int) -> int:
        if self.replicate == 0:
            return study_seed
        return streams.key(study_seed, "replicate", self.repeat, self.fold, self.replicate) % 2**32
