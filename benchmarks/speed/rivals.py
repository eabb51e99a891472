"""The bots that lorebot is timed against: `python rivals.py relay` or `python rivals.py langchain`.

This file imports nothing of lorebot's, so that it can run in an environment of its own.
"""

import asyncio
import os
import sys
import warnings
from collections.abc import Awaitable, Callable

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

Answerer = Callable[[str], Awaitable[str]]

TEMPLATE = """You are a teammate in a chat. Answer briefly.

{entities}

{history}

The last lines:
{last_lines}
Human: {input}
AI:"""


def relay() -> Answerer:
    """Build a bot that makes one model call, with no memory, streaming or status line."""
    from openai import AsyncOpenAI

    client = AsyncOpenAI()

    async def answer(text: str) -> str:
        reply = await client.chat.completions.create(model="answer", messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content

    return answer


def langchain() -> Answerer:
    """Build a bot with LangChain's in-process entity and summary-buffer memory, at their defaults."""
    from langchain_classic.chains import ConversationChain
    from langchain_classic.memory import CombinedMemory, ConversationEntityMemory, ConversationSummaryBufferMemory
    from langchain_core.prompts import PromptTemplate
    from langchain_openai import ChatOpenAI

    class Model(ChatOpenAI):
        def get_num_tokens_from_messages(self, messages, *_, **__) -> int:
            """Estimate tokens, since tiktoken knows no scripted model and would download its vocabulary."""
            return sum(4 + len(message.content) // 4 for message in messages)

    warnings.simplefilter("ignore")  # these classes are deprecated
    utility = Model(model="utility")
    memories = [
        ConversationEntityMemory(llm=utility, input_key="input", chat_history_key="last_lines"),
        ConversationSummaryBufferMemory(llm=utility, input_key="input"),
    ]
    chain = ConversationChain(
        llm=Model(model="answer"),
        memory=CombinedMemory(memories=memories),
        prompt=PromptTemplate.from_template(TEMPLATE),
    )

    async def answer(text: str) -> str:
        return await asyncio.to_thread(chain.predict, input=text)

    return answer


async def serve(answer: Answerer) -> None:
    app = AsyncApp(client=AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], os.environ["SLACK_API_URL"]))

    @app.event("app_mention")
    async def mentioned(event, say) -> None:
        text = await answer(event["text"].partition(" ")[2])
        await say(text=text, blocks=[{"type": "markdown", "text": text}], thread_ts=event["ts"])

    @app.event("message")
    async def overheard() -> None:
        pass

    await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


if __name__ == "__main__":
    asyncio.run(serve({"relay": relay, "langchain": langchain}[sys.argv[1]]()))
