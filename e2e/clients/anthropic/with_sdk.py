"""Runs one scenario with Anthropic's Python SDK, and prints the outcome as JSON.

Usage: python with_sdk.py SCENARIO streamed|unstreamed
"""

import json
import sys

from anthropic import Anthropic, APIStatusError, beta_tool
from pydantic import BaseModel

scenario, reading = sys.argv[1:]
is_streamed = reading == "streamed"

client = Anthropic(max_retries=0)


def asking(content: str) -> dict:
    return {"model": "my-model", "messages": [{"role": "user", "content": content}]}


QUESTION = asking("Weather in Paris & Tokyo?")
REQUEST = {**QUESTION, "max_tokens": 200}


def joined(message, kind: str) -> str:
    return "".join(getattr(block, kind) for block in message.content if block.type == kind)


def tool_loop():
    cities = []

    @beta_tool
    def get_weather(city: str) -> str:
        """The weather in a city right now."""
        cities.append(city)
        return f"Sunny in {city}"

    runner = client.beta.messages.tool_runner(
        **REQUEST,
        thinking={"type": "adaptive"},
        tools=[get_weather],
        max_iterations=3,
        stream=is_streamed,
    )
    steps = []
    for reply in runner:
        message = reply.get_final_message() if is_streamed else reply
        steps.append({"reasoning": joined(message, "thinking"), "text": joined(message, "text")})
    return {"steps": steps, "cities": sorted(cities)}


class Forecast(BaseModel):
    city: str
    is_sunny: bool


def structured_answer():
    if not is_streamed:
        return client.messages.parse(**REQUEST, output_format=Forecast).parsed_output.model_dump()
    with client.messages.stream(**REQUEST, output_format=Forecast) as stream:
        return stream.get_final_message().parsed_output.model_dump()


def models_and_counts():
    models = list(client.models.list())
    retrieved = client.models.retrieve(models[0].id)
    usage = client.messages.create(**REQUEST).usage
    return {
        "models": [
            model.model_dump(include={"id", "type", "display_name"})
            | {"year": model.created_at.year}
            for model in [*models, retrieved]
        ],
        "counted": client.messages.count_tokens(**QUESTION).input_tokens,
        "reported": usage.input_tokens + usage.cache_read_input_tokens,
    }


def errors():
    def send(sender: Anthropic, **fields):
        try:
            sender.messages.create(**(REQUEST | fields), stream=is_streamed)
        except APIStatusError as error:
            return {"name": type(error).__name__, **error.body["error"]}

    return [
        send(client.with_options(api_key="wrong")),
        send(client, max_tokens=-1),
        send(client, **asking("word " * 1000)),
    ]


SCENARIOS = {run.__name__: run for run in (tool_loop, structured_answer, models_and_counts, errors)}
print(json.dumps(SCENARIOS[scenario]()))
