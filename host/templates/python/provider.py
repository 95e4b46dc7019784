"""Translates between the host's chat types and one vendor's wire format.

As it stands it answers without the network. To call a service, give its address in `describe`,
return a request from `request`, and read the response in `head` and `feed`.
"""

from typing import Self

from wit_world import exports
from wit_world.exports import provider as contract
from wit_world.exports.plugin import Identity
from wit_world.imports.chat import AssistantTurn, Conversation, Reply, StopReason


class Plugin(exports.Plugin):
    def identify(self) -> Identity:
        return Identity("{{name}}", "0.1.0", "Counts the messages that it is sent")


class Provider(exports.Provider):
    def describe(self) -> contract.Service:
        return contract.Service(
            default_base_url=None, default_model=None, auth=contract.Auth_None_(), key_variables=[]
        )


class Exchange(contract.Exchange):
    """One attempt at one request."""

    def __init__(self, messages: int) -> None:
        self.messages = messages

    @classmethod
    def start(cls, settings: contract.Settings, conversation: Conversation) -> Self:
        return cls(len(conversation.messages))

    def request(self) -> contract.HttpRequest | None:
        return None

    def head(self, status: int, headers: list[tuple[str, str]]) -> None:
        pass

    def feed(self, chunk: bytes) -> contract.Delta:
        return contract.Delta(text="", reasoning="", done=False)

    def finish(self) -> Reply:
        turn = AssistantTurn(f"Messages received: {self.messages}", [], None)
        return Reply(turn, StopReason.COMPLETE, None)
