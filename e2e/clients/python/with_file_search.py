"""Builds a vector store with the openai package, and asks about it with that and the Agents SDK.

Usage: python with_file_search.py QUESTION FILE...

The router's address is in OPENAI_BASE_URL. The answers before and after the first file is deleted
are printed as JSON.
"""

import json
import sys
from pathlib import Path

from agents import Agent, FileSearchTool, Runner, set_tracing_disabled
from openai import OpenAI

MODEL = "my-model"

set_tracing_disabled(True)
question, *paths = sys.argv[1:]
client = OpenAI(max_retries=0)

store = client.vector_stores.create(name="Harbour")
files = [Path(path) for path in paths]
batch = client.vector_stores.file_batches.upload_and_poll(store.id, files=files)


def summary(output) -> dict:
    call, message = output
    [part] = message.content
    return {
        "text": part.text,
        "found": sorted({result.filename for result in call.results}),
        "cited": sorted({annotation.filename for annotation in part.annotations}),
    }


def ask() -> list[dict]:
    with client.responses.stream(
        model=MODEL,
        input=question,
        tools=[{"type": "file_search", "vector_store_ids": [store.id]}],
        include=["file_search_call.results"],
    ) as stream:
        response = stream.get_final_response()

    tool = FileSearchTool(vector_store_ids=[store.id], include_search_results=True)
    result = Runner.run_sync(Agent(name="Librarian", model=MODEL, tools=[tool]), question)
    return [summary(response.output), summary([item.raw_item for item in result.new_items])]


before = ask()
client.files.delete(next(f.id for f in client.files.list() if f.filename == files[0].name))
print(json.dumps({"completed": batch.file_counts.completed, "before": before, "after": ask()}))
