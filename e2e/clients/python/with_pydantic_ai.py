"""Pydantic AI. It gets a structured answer as a forced call, its default, and as text."""

from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIResponsesModel
from scenario import MODEL, QUESTION, Forecast, get_weather, run


async def ask(is_streamed: bool, **settings):
    agent = Agent(OpenAIResponsesModel(MODEL), retries=0, **settings)
    if not is_streamed:
        return (await agent.run(QUESTION)).output
    async with agent.run_stream(QUESTION) as result:
        return await result.get_output()


async def tool_loop(is_streamed: bool) -> str:
    return await ask(is_streamed, tools=[get_weather])


async def structured_answer(is_streamed: bool) -> Forecast:
    as_call = await ask(is_streamed, output_type=Forecast)
    assert isinstance(as_call, Forecast), as_call
    return await ask(is_streamed, output_type=NativeOutput(Forecast))


run(tool_loop, structured_answer)
