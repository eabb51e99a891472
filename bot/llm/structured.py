"""Asking for JSON, and believing only what passes validation here."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json

from bot.llm.model import Model, Request, Turn, UnusableReply


def _strict(schema: dict[str, Any]) -> None:
    """Services want every field required, and no others. What comes back is read more kindly."""
    schema.pop("description", None)
    schema.update(additionalProperties=False, required=list(schema["properties"]))
    for field in schema["properties"].values():
        field.pop("default", None)


class Shape(BaseModel):
    model_config = ConfigDict(json_schema_extra=_strict, str_strip_whitespace=True, coerce_numbers_to_str=True)


S = TypeVar("S", bound=Shape)


async def ask_for(shape: type[S], model: Model, instructions: str, text: str) -> S:
    """Of a reply that ran into the output limit, the fields and items that were finished are used."""
    request = Request((Turn("system", instructions), Turn("user", text)), schema=shape.model_json_schema())
    completion = await model.complete(request)
    reply = completion.turn.text
    try:
        reply = reply[reply.index("{") :]
        data = from_json(reply, allow_partial=True) if completion.truncated else json.JSONDecoder().raw_decode(reply)[0]
        return shape.model_validate(data)
    except ValueError as error:
        raise UnusableReply(f"The reply is not the JSON that was asked for ({type(error).__name__})") from None
