"""A mock of an OpenAI-compatible service, on loopback."""

import json

from tests.support.webhooks import Receiver

KEY = "sk-the-operators-key"


def completion(content, tokens=(100, 20), finish_reason="stop", **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    return 200, {"object": "chat.completion", "choices": [choice], "usage": usage}


def says(label):
    return completion({"rationale": "It looks so.", "label": label})


def error(status, message, code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


def content_of(request):
    return json.loads(request["messages"][-1]["content"])


class Provider(Receiver):
    """`reply` takes the request's body."""

    def __init__(self):
        super().__init__()
        self.settings = {"local": {"url": self.url.replace("/hook", "/v1/"), "key": KEY}}
        self.reset()

    def reset(self):
        self.reply, self.received = lambda request: says("cat"), []

    @property
    def requests(self):
        return [each.event for each in self.received]
