"""OpenAI's own SDK. Its helpers parse the replies, and the loop replays them as they are."""

from openai import AsyncOpenAI, pydantic_function_tool
from pydantic import BaseModel
from scenario import MODEL, QUESTION, Forecast, get_weather, run


class WeatherArguments(BaseModel):
    city: str


async def ask(is_streamed: bool, **fields):
    async with AsyncOpenAI(max_retries=0) as client:
        if not is_streamed:
            return await client.responses.parse(model=MODEL, **fields)
        async with client.responses.stream(model=MODEL, **fields) as stream:
            return await stream.get_final_response()


async def tool_loop(is_streamed: bool) -> str:
    tools = [pydantic_function_tool(WeatherArguments, name="get_weather")]
    question = {"role": "user", "content": QUESTION}
    asked = await ask(is_streamed, tools=tools, input=[question])

    outputs = [
        {
            "type": "function_call_output",
            "call_id": item.call_id,
            "output": get_weather(item.parsed_arguments.city),
        }
        for item in asked.output
        if item.type == "function_call"
    ]
    answered = await ask(is_streamed, tools=tools, input=[question, *asked.output, *outputs])
    return answered.output_text


async def structured_answer(is_streamed: bool) -> Forecast:
    return (await ask(is_streamed, input=QUESTION, text_format=Forecast)).output_parsed


run(tool_loop, structured_answer)
