"""How much of a dialogue the model reads, and at what cost, for lorebot and LangChain's summary-buffer memory.

Each dialogue is replayed against a model on loopback, which gives the dialogue's own replies and a summary of fixed
length. Every figure comes from the requests that reach it, so none depends on how a prompt is built or laid out.

- A turn is read whole if all its letters and digits are in the request for the last question, in order and unbroken.
  A dialogue is read whole if every turn before that question is.
- A prompt is a request for an answer, written out as its tools and then its messages in order, each with its role.
- A prompt's cacheable share is the longest prefix that it has in common with an earlier prompt of its dialogue, over
  its length, in characters. The figure is the mean over all exchanges but each dialogue's first. It is an upper bound,
  since providers cache in blocks, above a minimum length and for a limited time.
- The asker waits for a call that is made before the system returns its answer. Any other is a background call.

lorebot has its default settings, except that anyone may write to it and daily budgets are lifted. Each dialogue is a
direct message of its own. A simulated minute passes after each answer, and then the background work that is due runs.

LangChain is a ConversationChain with a chat prompt of turns. It summarises before it returns, so the asker waits for
that. Its limit covers the turns alone, at four characters a token. lorebot's covers instructions and recall too, by an
estimate that errs high, so the same number gives LangChain more room.
"""

import argparse
import asyncio
import json
import re
import sys
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from itertools import chain, count, zip_longest
from os.path import commonprefix
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from adapters.terminal.platform import TerminalPlatform
from bot.config.settings import Settings
from lorebot.app import open_app
from memory_store.records import NewMessage, Person, Place
from tests.doubles.model import ModelService, Reply, Request
from tests.doubles.server import strings

START = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()
PAUSE_SECONDS = 60
SUMMARY = " ".join(["This sentence stands in for part of a summary."] * 12)  # about the 100 words that lorebot asks for
LAST_REPLY = "Noted."  # the data has no reply to a dialogue's last question
COLUMNS = (
    "System",
    "Dialogues read whole",
    "Turns read whole",
    "Characters a prompt",
    "Cacheable share",
    "Calls waited for",
    "Background calls",
)


@dataclass(frozen=True)
class Exchange:
    question: str
    reply: str | None


Dialogue = Sequence[Exchange]


@dataclass(frozen=True)
class Conversation:
    ask: Callable[[str], Awaitable[object]]
    pause: Callable[[], Awaitable[object]] | None = None  # does the background work


System = AbstractAsyncContextManager[Callable[[], Awaitable[Conversation]]]  # each call starts a new conversation


@dataclass(frozen=True, kw_only=True)
class Calls:
    """The model calls of one exchange."""

    prompts: Sequence[Request]  # those for the answer; none if the system refused the question
    waited: int
    background: int


class ChatService(TerminalPlatform):
    """A platform that shows nothing, and that lorebot treats as it does Slack or Discord."""

    name = "chat"
    is_operator = False
    is_chat_service = True


def read_dialogues(path: Path) -> Iterator[Dialogue]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            turns = [(turn["role"], turn["content"].strip()) for turn in json.loads(line)["CONVERSATION"]]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(f'line {number} is not {{"CONVERSATION": [{{"role": …, "content": …}}, …]}}') from None
        if not turns or any(role != ("user", "assistant")[n % 2] or not text for n, (role, text) in enumerate(turns)):
            raise ValueError(f"the turns of line {number} must have text, and alternate from user to assistant")
        texts = [text for _, text in turns]
        yield [Exchange(*pair) for pair in zip_longest(texts[::2], texts[1::2])]


def joined(dialogues: Sequence[Dialogue], size: int) -> list[Dialogue]:
    """Make one dialogue of each `size` in a row. The last takes those that are left."""
    return [list(chain(*dialogues[start : start + size])) for start in range(0, len(dialogues), size)]


@asynccontextmanager
async def lorebot(model: ModelService) -> AsyncIterator[Callable[[], Awaitable[Conversation]]]:
    now, ids, platform = START, map(str, count()), ChatService()
    with TemporaryDirectory() as folder:
        settings = Settings.model_construct(  # not from the environment
            database=Path(folder, "lorebot.db"),
            openai_base_url=model.env()["OPENAI_BASE_URL"],
            openai_api_key=SecretStr(model.key),
            model="answer",
            utility_model="utility",
            direct_messages="anyone",  # there is no workspace to be a member of
            **dict.fromkeys(("daily_tokens", "daily_tokens_per_channel", "daily_tokens_per_person"), 10**12),
        )
        async with open_app(settings, lambda: now) as app:
            if app.services.embedder and not await app.services.embedder.load():
                sys.exit("The embedding model did not load, so recall would not be the default's.")

            async def start() -> Conversation:
                person = Person(next(ids), "Ana")
                place = Place(platform.name, "team", person.id, kind="direct")
                channel = await app.services.store.channels.ensure(place)

                async def ask(text: str) -> None:
                    await app.inbox.ask(platform, channel, NewMessage(next(ids), person, text, now))

                async def pause() -> None:
                    nonlocal now
                    now += PAUSE_SECONDS
                    await app.periodic_jobs.run_once(channel.id)

                return Conversation(ask, pause)

            yield start


@asynccontextmanager
async def langchain(model: ModelService, limit: int) -> AsyncIterator[Callable[[], Awaitable[Conversation]]]:
    from langchain_classic.chains import ConversationChain
    from langchain_classic.memory import ConversationSummaryBufferMemory
    from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
    from langchain_openai import ChatOpenAI

    class Model(ChatOpenAI):
        def get_num_tokens_from_messages(self, messages, *_, **__) -> int:
            """Estimate tokens, since tiktoken knows no scripted model and would download its vocabulary."""
            return sum(4 + len(message.content) // 4 for message in messages)

    service = {"base_url": model.env()["OPENAI_BASE_URL"], "api_key": model.key, "streaming": True}
    answering, utility = Model(model="answer", **service), Model(model="utility", **service)
    prompt = ChatPromptTemplate(
        [
            ("system", "You are a teammate in a chat. Answer briefly."),
            MessagesPlaceholder("history"),
            ("user", "{input}"),
        ]
    )

    async def start() -> Conversation:
        with warnings.catch_warnings(action="ignore"):  # these classes are deprecated
            memory = ConversationSummaryBufferMemory(llm=utility, max_token_limit=limit, return_messages=True)
            return Conversation(ConversationChain(llm=answering, memory=memory, prompt=prompt).ainvoke)

    yield start


def langchain_limits() -> list[int]:
    """Return LangChain's default limit, and lorebot's."""
    from langchain_classic.memory import ConversationSummaryBufferMemory

    fields = ConversationSummaryBufferMemory.model_fields["max_token_limit"], Settings.model_fields["context_tokens"]
    return [field.default for field in fields]


def summarise(request: Request) -> Reply:
    """Give the stand-in summary. If JSON is asked for, every text field holds it and every list is empty."""
    text = SUMMARY
    if wanted := request.body.get("response_format"):
        fields, values = wanted["json_schema"]["schema"]["properties"], {"string": SUMMARY, "array": []}
        text = json.dumps({name: values.get(field.get("type")) for name, field in fields.items()})
    return Reply(text, piece=len(text))


async def replay(dialogue: Dialogue, conversation: Conversation, model: ModelService) -> list[Calls]:
    made = []
    for exchange in dialogue:
        reply = exchange.reply or LAST_REPLY
        model.script(Reply(reply, piece=len(reply)))
        model.answers, model.background = [], []
        await conversation.ask(exchange.question)
        prompts, waited = list(model.answers), len(model.answers) + len(model.background)
        if conversation.pause:
            await conversation.pause()
        total = len(model.answers) + len(model.background)
        made.append(Calls(prompts=prompts, waited=waited, background=total - waited))
    return made


def letters(text: str) -> str:
    """Return a text's letters and digits, which survive any escaping, indenting or quoting."""
    return re.sub(r"&(?:amp|lt|gt);|[\W_]", "", text).lower()


def turns_read(dialogue: Dialogue, calls: Sequence[Calls]) -> list[bool]:
    """Return whether each turn before the last question is whole in the last request for its answer."""
    read = letters(calls[-1].prompts[-1].text) if calls[-1].prompts else None
    turns = [turn for exchange in dialogue[:-1] for turn in (exchange.question, exchange.reply) if turn]
    return [read is not None and letters(turn) in read for turn in turns]


def written_out(request: Request) -> str:
    """Return a request in the order in which a provider reads and caches it."""
    tools = [json.dumps(tool, ensure_ascii=False) for tool in request.body.get("tools", [])]
    turns = [f"{turn['role']}: {''.join(strings(turn, 'content', 'text', 'arguments'))}" for turn in request.turns]
    return "\n".join([*tools, *turns])


def cacheable_shares(calls: Sequence[Calls]) -> Iterator[float]:
    earlier = [written_out(request) for request in calls[0].prompts]
    for prompt in (written_out(request) for exchange in calls[1:] for request in exchange.prompts):
        shared = (commonprefix([prompt, other]) for other in earlier)  # noqa: RUF071, since these are not paths
        yield max(map(len, shared), default=0) / len(prompt)
        earlier.append(prompt)


async def measure(name: str, system: System, model: ModelService, dialogues: Sequence[Dialogue], misses: bool) -> str:
    """Replay every dialogue, and return the system's row of the table."""
    read, sizes, shares, exchanges = [], [], [], []
    async with system as start:
        for number, dialogue in enumerate(dialogues, 1):
            calls = await replay(dialogue, await start(), model)
            read.append(turns_read(dialogue, calls))
            sizes += [len(written_out(request)) for exchange in calls for request in exchange.prompts]
            shares += cacheable_shares(calls)
            exchanges += calls
            if misses and not all(read[-1]):
                marks = "".join("x" if whole else "-" for whole in read[-1])
                print(f"{name}, dialogue {number}: turns read {marks}", file=sys.stderr)
    if refused := sum(not exchange.prompts for exchange in exchanges):
        print(f"{name}: {refused} of {len(exchanges)} questions never reached the model", file=sys.stderr)
    figures = (
        (list(map(all, read)), ".3f"),
        (list(chain(*read)), ".3f"),
        (sizes, ",.0f"),
        (shares, ".3f"),
        ([exchange.waited for exchange in exchanges], ".2f"),
        ([exchange.background for exchange in exchanges], ".2f"),
    )
    return f"| {name} | {' | '.join(format(mean(values), form) if values else '-' for values, form in figures)} |"


async def compare(dialogues: Sequence[Dialogue], *, with_langchain: bool, misses: bool) -> None:
    size = mean(sum(len(each.question) + len(each.reply or "") for each in dialogue) for dialogue in dialogues)
    length = mean(map(len, dialogues))
    print(f"{len(dialogues)} dialogues, of {length:.1f} exchanges and {size:,.0f} characters on average.", end=" ")
    print(f"Calls are per exchange.\n\n| {' | '.join(COLUMNS)} |\n|---|{'--:|' * (len(COLUMNS) - 1)}", flush=True)
    with closing(ModelService()) as model:
        model.utility = summarise
        systems = {f"lorebot, {Settings.model_fields['context_tokens'].default:,} tokens": lorebot(model)}
        if with_langchain:
            systems |= {f"LangChain, {limit:,} tokens": langchain(model, limit) for limit in langchain_limits()}
        for name, system in systems.items():
            print(await measure(name, system, model, dialogues, misses), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.dialogue", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="JSON Lines in MultiChallenge's format")
    parser.add_argument("--join", type=int, default=1, metavar="N", help="Join every N dialogues into a long one")
    parser.add_argument("--misses", action="store_true", help="List the dialogues that were not read whole")
    parser.add_argument("--no-langchain", action="store_true", help="Measure lorebot alone")
    options = parser.parse_args()
    if options.join < 1:
        parser.error("--join must be at least 1.")
    if not options.no_langchain and not all(map(find_spec, ("langchain_classic", "langchain_openai"))):
        parser.error("LangChain is missing. Install benchmarks/speed/requirements.txt, or give --no-langchain.")
    try:
        dialogues = joined(list(read_dialogues(options.data)), options.join)
    except (OSError, ValueError) as error:
        parser.error(f"Cannot read {options.data}: {error}")
    if not (dialogues := [dialogue for dialogue in dialogues if len(dialogue) > 1]):  # the others have no earlier turn
        parser.error(f"{options.data} has no dialogue with more than one question.")
    asyncio.run(compare(dialogues, with_langchain=not options.no_langchain, misses=options.misses))


if __name__ == "__main__":
    main()
