"""How a model is meant to be used: its pooling and its prefixes, from its own files or the settings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

POOLING_FILE, PROMPTS_FILE = "1_Pooling/config.json", "config_sentence_transformers.json"
_MODES = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean",
          "max": "max", "max_tokens": "max", "lasttoken": "last"}  # fmt: skip


@dataclass(frozen=True)
class Recipe:
    """An empty field is one that was not given. Pooling is then by the mean."""

    pooling: str = ""
    query_prefix: str = ""
    passage_prefix: str = ""

    @property
    def fingerprint(self) -> str:
        """Identifies what shapes the vectors. It is empty for the mean without prefixes."""
        parts = (self.pooling or "mean", self.query_prefix, self.passage_prefix)
        return "" if parts == ("mean", "", "") else hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def completed(self, pooling: Mapping[str, Any], config: Mapping[str, Any]) -> "Recipe":
        """Fill the empty fields from the contents of `POOLING_FILE` and `PROMPTS_FILE`."""
        prompts = config.get("prompts") or {}
        default = prompts.get(config.get("default_prompt_name")) or ""
        passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or default
        query = prompts.get("query") or default
        return Recipe(self.pooling or _pooling_in(pooling), self.query_prefix or query, self.passage_prefix or passage)

    def pool(self, states: NDArray[np.float32]) -> NDArray[np.float32]:
        """Reduce the vectors of a text's tokens to one."""
        if self.pooling in ("cls", "last"):
            return np.asarray(states[0 if self.pooling == "cls" else -1], np.float32)
        return np.asarray(states.max(axis=0) if self.pooling == "max" else states.mean(axis=0), np.float32)


PLAIN = Recipe()


def _pooling_in(config: Mapping[str, Any]) -> str:
    flags = [key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on]
    named = config.get("pooling_mode") or flags or "mean"
    modes = [named] if isinstance(named, str) else named
    if modes[1:] or modes[0] not in _MODES:
        raise ValueError(f"it pools by {' and '.join(modes)}; choose the nearest with LOREBOT_EMBEDDING_POOLING")
    return _MODES[modes[0]]
