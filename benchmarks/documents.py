"""Recall@5 of document search by keywords, vectors, both, and both with the graph of names. See docs/benchmarks.md."""

import argparse
import asyncio
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from bot.config.settings import Settings
from bot.documents import adding
from bot.documents.finder import Finder, Signals
from bot.execution.child_process import ChildProcess
from lorebot.app import open_app
from lorebot.embedding import embed_all

LIMIT = 5
SYSTEMS = {
    "Keywords": Signals(vectors=False, graph=False),
    "Vectors": Signals(keywords=False, graph=False),
    "Hybrid": Signals(graph=False),
    "With the graph": Signals(),
}


@dataclass(frozen=True)
class Corpus:
    name: str
    texts: Sequence[str]  # in Markdown
    questions: Sequence[tuple[str, set[int]]]  # each with the texts that answer it


def two_wiki(folder: Path) -> Iterator[Corpus]:
    pages = json.loads((folder / "corpus.json").read_bytes())
    number = {page["title"]: n for n, page in enumerate(pages)}
    asked = json.loads((folder / "questions.json").read_bytes())
    questions = [(each["question"], {number[title] for title in each["ground_truth"]}) for each in asked]
    yield Corpus("2Wiki", [f"# {page['title']}\n\n{page['text']}" for page in pages], questions)
    yield Corpus("2Wiki without titles", [page["text"] for page in pages], questions)


def squad(path: Path) -> Corpus:
    paragraphs = [each for article in json.loads(path.read_bytes())["data"] for each in article["paragraphs"]]
    questions = [(each["question"], {n}) for n, paragraph in enumerate(paragraphs) for each in paragraph["qas"]]
    return Corpus(path.stem, [paragraph["context"] for paragraph in paragraphs], questions)


async def measure(corpus: Corpus, folder: Path) -> Mapping[str, tuple[float, float]]:
    """Return each system's recall and median time. Files are named by number, so that names give no hint."""
    settings = Settings.model_construct(database=folder / "lorebot.db")  # so it takes nothing from the environment
    async with open_app(settings, with_model=False) as app, ChildProcess(settings.file_memory_mb) as child:
        store, scope = app.services.store, await app.services.store.library.scope()
        for n, text in enumerate(corpus.texts):
            await asyncio.to_thread((folder / "text.md").write_text, text, "utf-8")
            await adding.add(store, settings, child, scope, f"{n:05}.md", folder / "text.md")
        await embed_all(app.services)
        if await store.vectors.count_missing():
            sys.exit("The embedding model could not be used.")
        results = {}
        for name, signals in SYSTEMS.items():
            finder, recalls, seconds = Finder(store, app.services.embedder, signals), [], []
            for question, gold in corpus.questions:
                start = time.perf_counter()
                found = await finder.search([scope], question, LIMIT)
                seconds.append(time.perf_counter() - start)
                recalls.append(len(gold & {int(each.passage.document[:-3]) for each in found}) / len(gold))
            results[name] = mean(recalls), median(seconds)
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="files in SQuAD's format, or a folder with 2Wiki's two")
    paths = parser.parse_args().paths
    print(
        f"| Corpus | Questions | {' | '.join(SYSTEMS)} | Graph's time ÷ hybrid's |\n|---|{'--:|' * (len(SYSTEMS) + 2)}"
    )
    for corpus in (corpus for path in paths for corpus in (two_wiki(path) if path.is_dir() else [squad(path)])):
        with TemporaryDirectory() as folder:
            results = asyncio.run(measure(corpus, Path(folder)))
        recalls = " | ".join(f"{recall:.3f}" for recall, _ in results.values())
        ratio = results["With the graph"][1] / results["Hybrid"][1]
        print(f"| {corpus.name} | {len(corpus.questions):,} | {recalls} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
