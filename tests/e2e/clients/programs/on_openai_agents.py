"""Usage: on_openai_agents.py whole|streamed PROMPT. An agent with one tool, which prints its last reply."""
import asyncio
import sys

from agents import Agent, Runner, function_tool

mode, prompt = sys.argv[1:]


@function_tool
def look_up(page: int) -> str:
    """Returns the text of a page."""
    return f"text-of-page-{page}"


async def main():
    agent = Agent(name="Reader", instructions="Read the pages.", model="gpt-5.2", tools=[look_up])
    if mode == "whole":
        return (await Runner.run(agent, prompt)).final_output

    result = Runner.run_streamed(agent, prompt)
    async for _ in result.stream_events():
        pass
    return result.final_output


print(asyncio.run(main()))
