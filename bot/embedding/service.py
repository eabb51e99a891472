"""An embedding model at the model service."""

from collections.abc import Sequence

import numpy as np
import openai
from numpy.typing import NDArray

from bot.embedding.encoder import EncoderError


class ServiceEncoder:
    remote = True

    def __init__(self, client: openai.AsyncOpenAI, name: str) -> None:
        self._client = client
        self.name = name

    async def load(self) -> None:
        pass

    async def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        try:
            reply = await self._client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
            vectors = np.array([item.embedding for item in sorted(reply.data, key=lambda i: i.index or 0)], np.float32)
        except (openai.APIError, AttributeError, TypeError, ValueError) as error:
            raise EncoderError(f"{self.name} failed ({getattr(error, 'status_code', type(error).__name__)})") from None
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise EncoderError(f"{self.name} did not give one vector for each text")
        return vectors
