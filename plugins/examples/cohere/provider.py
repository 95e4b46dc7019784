"""Cohere's chat API, version 2, for text without streaming or tools."""

import json
from typing import Self

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import provider as contract
from wit_world.exports.plugin import Identity
from wit_world.exports.provider import FailureKind
from wit_world.imports import chat

FAILURES = {
    401: FailureKind.AUTH,
    402: FailureKind.QUOTA,
    404: FailureKind.UNKNOWN_MODEL,
    429: FailureKind.RATE_LIMITED,
}
STOPS = {"COMPLETE": chat.StopReason.COMPLETE, "MAX_TOKENS": chat.StopReason.LENGTH}


class Plugin(exports.Plugin):
    def identify(self) -> Identity:
        return Identity("cohere", "0.1.0", "Cohere's chat API")


class Provider(exports.Provider):
    def describe(self) -> contract.Service:
        return contract.Service(
            default_base_url="https://api.cohere.com",
            default_model=None,
            auth=contract.Auth_Bearer(),
            key_variables=["CO_API_KEY"],
        )


class Exchange(contract.Exchange):
    def __init__(self, question: bytes) -> None:
        self.question = question
        self.status = 0
        self.answer = bytearray()

    @classmethod
    def start(cls, settings: contract.Settings, conversation: chat.Conversation) -> Self:
        messages = [{"role": "system", "content": conversation.system}]
        messages += map(to_wire, conversation.messages)
        body = {
            "model": settings.model,
            "messages": messages,
            "stream": False,
            "max_tokens": settings.max_output_tokens,
            "temperature": settings.temperature,
        }
        given = {key: value for key, value in body.items() if value is not None}
        return cls(json.dumps(given).encode())

    def request(self) -> contract.HttpRequest:
        headers = [("content-type", "application/json")]
        return contract.HttpRequest("/v2/chat", None, headers, self.question)

    def head(self, status: int, headers: list[tuple[str, str]]) -> None:
        self.status = status

    def feed(self, chunk: bytes) -> contract.Delta:
        self.answer += chunk
        return contract.Delta(text="", reasoning="", done=False)

    def finish(self) -> chat.Reply:
        if self.status != 200:
            other = FailureKind.UNAVAILABLE if self.status >= 500 else FailureKind.BAD_REQUEST
            raise failure(FAILURES.get(self.status, other), self.answer.decode(errors="replace"))
        try:
            answer = json.loads(self.answer)
            text = "".join(part.get("text", "") for part in answer["message"]["content"])
            stop = STOPS[answer["finish_reason"]]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise failure(FailureKind.BAD_RESPONSE, f"not a chat reply: {error!r}") from None
        return chat.Reply(chat.AssistantTurn(text, [], None), stop, None)


def to_wire(message: chat.Message) -> dict[str, str]:
    match message:
        case chat.Message_User(text):
            return {"role": "user", "content": text}
        case chat.Message_Assistant(turn):
            return {"role": "assistant", "content": turn.text}
        case _:
            raise failure(FailureKind.BAD_REQUEST, "this provider has no tools")


def failure(kind: FailureKind, message: str) -> Err[contract.Failure]:
    return Err(contract.Failure(kind, message, None, None))
