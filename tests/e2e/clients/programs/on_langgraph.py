"""Usage: on_langgraph.py whole|streamed PROMPT. An agent with one tool, which prints its last reply."""
import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

mode, prompt = sys.argv[1:]


def look_up(page: int) -> str:
    """Returns the text of a page."""
    return f"text-of-page-{page}"


model = ChatOpenAI(model="gpt-4o", streaming=mode == "streamed").bind_tools([look_up])
graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode([look_up]))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")

print(graph.compile().invoke({"messages": [("user", prompt)]})["messages"][-1].text)
