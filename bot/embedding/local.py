"""A sentence encoder in ONNX form, from a folder or from Hugging Face."""

import asyncio
import json
import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.config.settings import EMBEDDING_MODEL
from bot.embedding.encoder import EncoderError
from bot.embedding.recipe import PLAIN, POOLING_FILE, PROMPTS_FILE, Recipe
from bot.execution.threads import Threads

log = logging.getLogger(__name__)

CORES = min(os.cpu_count() or 1, 4)  # the most that encoding uses

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_LONGEST = 256  # tokens


class LocalEncoder:
    remote = False

    def __init__(self, name: str, recipe: Recipe = PLAIN) -> None:
        self.name = name
        self.recipe = recipe
        self._threads = Threads(max(CORES, 2), "encoder")  # so that a question never waits for a batch

    async def load(self) -> None:
        loaded: Future[None] = Future()

        def load() -> None:
            loaded.set_running_or_notify_cancel()
            try:
                self._load()
                loaded.set_result(None)
            except Exception as error:  # the hub, the tokenizer and the runtime each have errors of their own
                reason = str(error).strip().partition("\n")[0][:200]
                loaded.set_exception(EncoderError(f"{self.name} cannot be loaded ({type(error).__name__}: {reason})"))

        threading.Thread(target=load, daemon=True).start()  # a download must not hold up shutdown
        await asyncio.wrap_future(loaded)

    async def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await self._threads.run(lambda: np.stack([self._encode(text) for text in texts]))

    def _load(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(self._file(["tokenizer.json"]))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_LONGEST)
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # leaves the other cores to replies
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(self._file(_WEIGHTS), options, ["CPUExecutionProvider"])
        self._inputs = {each.name for each in self._session.get_inputs()}
        if self.name != EMBEDDING_MODEL:  # which has neither file, so the hub need not be asked
            self.recipe = self.recipe.completed(self._config(POOLING_FILE), self._config(PROMPTS_FILE))
        self._encode("A model that loads may still fail to run.")

    def _encode(self, text: str) -> NDArray[np.float32]:
        """Encode one text. In a batch, a quantised model's vector would depend on the other texts."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return self.recipe.pool(np.atleast_2d(states))

    def _config(self, name: str) -> dict[str, Any]:
        """Read a JSON file that the model may lack. One that cannot be downloaded counts as lacking."""
        try:
            path = self._file([name])
        except OSError:  # the hub's errors too, so that a cached model still loads offline
            return {}
        return dict(json.loads(Path(path).read_bytes()))

    def _file(self, choices: Sequence[str]) -> str:
        """Return the path of the first of these files that the model has, downloading it if needed."""
        folder = Path(self.name).expanduser()
        if folder.is_dir() or self.name.startswith(("/", ".", "~")):
            for choice in choices:
                if (folder / choice).is_file():
                    return str(folder / choice)
        else:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache
            from huggingface_hub.errors import RemoteEntryNotFoundError

            cached = {choice: try_to_load_from_cache(self.name, choice) for choice in choices}
            for path in cached.values():
                if isinstance(path, str):
                    return path
            for choice in (choice for choice in choices if cached[choice] is None):  # the others are known to be absent
                with suppress(RemoteEntryNotFoundError):
                    log.info("Downloading %s of %s, once", choice, self.name)
                    return hf_hub_download(self.name, choice)
        raise FileNotFoundError(f"it has no {' or '.join(choices[:2])}")
