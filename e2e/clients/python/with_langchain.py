"""LangChain's agent, on the Responses API."""

from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_openai import ChatOpenAI
from scenario import MODEL, QUESTION, Forecast, get_weather, run


async def ask(is_streamed: bool, **settings):
    model = ChatOpenAI(model=MODEL, use_responses_api=True, streaming=is_streamed, max_retries=0)
    agent = create_agent(model, **settings)
    return await agent.ainvoke({"messages": [{"role": "user", "content": QUESTION}]})


async def tool_loop(is_streamed: bool) -> str:
    state = await ask(is_streamed, tools=[get_weather])
    return state["messages"][-1].text


async def structured_answer(is_streamed: bool) -> Forecast:
    state = await ask(is_streamed, response_format=ProviderStrategy(Forecast))
    return state["structured_response"]


run(tool_loop, structured_answer)
