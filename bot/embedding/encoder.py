"""The protocol for embedding models."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bot.embedding.recipe import Recipe

LONGEST_TEXT = 2000  # characters; keyword search covers the rest


class EncoderError(Exception):
    """An encoder failed. The text is for the log, so it holds nothing that anyone wrote."""


class Encoder(Protocol):
    name: str  # stored with each vector
    recipe: Recipe  # complete once it is loaded. The caller adds the prefixes
    remote: bool  # if not, it takes this machine's cores

    async def load(self) -> None: ...

    async def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one vector for each text."""
