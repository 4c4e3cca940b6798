"""What the scripts in this folder share. Each runs one scenario with one client.

Usage: python SCRIPT tool_loop|structured_answer streamed|unstreamed

The router's address is in OPENAI_BASE_URL. The outcome is printed as JSON.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import BaseModel

MODEL = "my-model"

# The scripted model makes two calls for a question with an ampersand.
QUESTION = "Weather in Paris & Tokyo?"

asked_cities: list[str] = []


def get_weather(city: str) -> str:
    """The weather in a city right now."""
    asked_cities.append(city)
    return f"Sunny in {city}"


class Forecast(BaseModel):
    city: str
    sky: Literal["clear"]


def run(
    tool_loop: Callable[[bool], Awaitable[str]],
    structured_answer: Callable[[bool], Awaitable[Forecast]],
) -> None:
    """Runs the scenario that the command line names. Each is told whether to stream."""
    scenario, reading = sys.argv[1:]
    is_streamed = reading == "streamed"

    if scenario == "tool_loop":
        answer = asyncio.run(tool_loop(is_streamed))
    else:
        answer = asyncio.run(structured_answer(is_streamed)).model_dump()
    # Some clients run parallel calls on threads, in any order.
    print(json.dumps({"answer": answer, "cities": sorted(asked_cities)}))
