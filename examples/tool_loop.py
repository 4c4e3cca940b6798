"""A whole tool loop: a question, the model's calls, their outputs, and its answer.

To run it:

    npm start                           # in one terminal
    pip install openai                  # in another
    python examples/tool_loop.py demo   # name your model in place of "demo"
"""

import json
import os
import sys

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:30000/v1"),
    api_key=os.environ.get("OPENAI_API_KEY", "unused"),
)
model = sys.argv[1] if len(sys.argv) > 1 else "demo"

tools = [
    {
        "type": "function",
        "name": "get_weather",
        "description": "The weather in a city right now",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
            "additionalProperties": False,
        },
        "strict": True,
    }
]


def get_weather(city: str) -> str:
    return f"Sunny and 21 C in {city}"


response = client.responses.create(model=model, tools=tools, input="Weather in Paris?")

while calls := [item for item in response.output if item.type == "function_call"]:
    outputs = []
    for call in calls:
        print(f"call: {call.name}({call.arguments})")
        # An output names its call by `call_id`, not by `id`.
        output = get_weather(**json.loads(call.arguments))
        outputs.append({"type": "function_call_output", "call_id": call.call_id, "output": output})

    # Callsign holds the history, so only the outputs are sent.
    response = client.responses.create(
        model=model, tools=tools, previous_response_id=response.id, input=outputs
    )

print(f"answer: {response.output_text}")
