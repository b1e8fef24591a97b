"""Checks recorded requests against the official SDKs' types, and replays them through the SDKs.

Usage: python sdks.py EXCHANGES.json
"""

import collections.abc
import functools
import json
import sys
import types
import typing
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import anthropic
import openai
from anthropic.types import RawMessageStreamEvent, message_create_params
from openai.types.chat import ChatCompletionChunk, completion_create_params
from openai.types.responses import ResponseStreamEvent, response_create_params
from pydantic import TypeAdapter
from typing_extensions import get_type_hints, is_typeddict

# What the scripted model makes up, and what it sends as a router. Both must go back to it.
FOREIGN = ("x_novel", "reasoning_details")
REQUESTS: dict[str, Any] = {
    "Messages": message_create_params.MessageCreateParamsStreaming,
    "Responses": response_create_params.ResponseCreateParamsStreaming,
    "ChatCompletions": completion_create_params.CompletionCreateParamsStreaming,
}
EVENTS: dict[str, TypeAdapter[Any]] = {
    "Messages": TypeAdapter(RawMessageStreamEvent),
    "Responses": TypeAdapter(ResponseStreamEvent),
    "ChatCompletions": TypeAdapter(ChatCompletionChunk),
}


def is_foreign(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") in FOREIGN


def native(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: native(it) for key, it in value.items() if key not in FOREIGN}
    if isinstance(value, list):
        return [native(it) for it in value if not is_foreign(it)]
    return value


@functools.cache
def fields_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def misfits(value: Any, kind: Any, place: str) -> list[str]:
    """Pydantic checks an Iterable only when it is read, and lets unknown keys pass."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return misfits(value, arguments[0], place)
    if origin in (typing.Union, types.UnionType):
        return min((misfits(value, it, place) for it in arguments), key=len)
    if is_typeddict(kind) and isinstance(value, dict):
        fields = fields_of(kind)
        required = {key for key, it in fields.items() if get_origin(it) is typing.Required}
        found = [f"{place}.{key} is missing" for key in required - value.keys()]
        found += [f"{place}.{key} is unknown" for key in value.keys() - fields.keys()]
        for key in value.keys() & fields.keys():
            found += misfits(value[key], fields[key], f"{place}.{key}")
        return found
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence) and isinstance(value, list):
        return [it for at, item in enumerate(value) for it in misfits(item, arguments[0], f"{place}.{at}")]
    if origin is Literal:
        fits = value in arguments
    elif kind is float:
        fits = isinstance(value, (int, float))
    else:
        plain = origin or kind
        fits = plain is object or (plain in (str, int, bool, dict, type(None)) and isinstance(value, plain))
    return [] if fits else [f"{place} is not {kind}"]


def replay(api: str, root: str, body: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Returns the stream's events, and the reply that the SDK puts together from them."""
    options = {key: it for key, it in body.items() if key != "stream"}
    if api == "Messages":
        version = {"anthropic-version": "2023-06-01"}  # As the agent asks for.
        messages = anthropic.Anthropic(base_url=root, api_key="key", default_headers=version).messages
        with messages.stream(**options) as message:
            return list(messages.create(**body)), message.get_final_message().content
    client = openai.OpenAI(base_url=f"{root}v1", api_key="key", max_retries=0)
    if api == "Responses":
        with client.responses.stream(**options) as response:
            return list(client.responses.create(**body)), response.get_final_response().output
    with client.chat.completions.stream(**options) as chat:
        return list(client.chat.completions.create(**body)), chat.get_final_completion().choices


def main() -> None:
    exchanges = json.loads(Path(sys.argv[1]).read_text())
    for exchange in exchanges:
        api, body = exchange["api"], exchange["body"]
        if found := misfits(native(body), REQUESTS[api], api):
            sys.exit("\n".join(found))
        if not misfits(native(body) | {"tools": [{"nmae": "shell"}]}, REQUESTS[api], api):
            sys.exit(f"A misspelt key passes for {api}.")
        events, reply = replay(api, exchange["root"], body)
        for event in (it.to_dict(warnings=False) for it in events):
            if not is_foreign(event) and not is_foreign(event.get("content_block")):
                EVENTS[api].validate_python(event)
        if not events or not reply:
            sys.exit(f"The SDK read no reply from {api}.")
    print(f"{len(exchanges)} exchanges fit.")


if __name__ == "__main__":
    main()
