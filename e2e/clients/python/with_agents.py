"""OpenAI's Agents SDK."""

from agents import Agent, Runner, function_tool, set_tracing_disabled
from scenario import MODEL, QUESTION, Forecast, get_weather, run

set_tracing_disabled(True)


async def ask(is_streamed: bool, **settings):
    agent = Agent(name="Forecaster", model=MODEL, **settings)
    if not is_streamed:
        return (await Runner.run(agent, QUESTION)).final_output

    result = Runner.run_streamed(agent, QUESTION)
    async for _ in result.stream_events():
        pass
    return result.final_output


async def tool_loop(is_streamed: bool) -> str:
    return await ask(is_streamed, tools=[function_tool(get_weather)])


async def structured_answer(is_streamed: bool) -> Forecast:
    return await ask(is_streamed, output_type=Forecast)


run(tool_loop, structured_answer)
