"""Reads replies with vLLM's own parsers: `parse_replies.py JOB.json RESULT.json`.

`e2e/engines/support/engine-parsers.ts` writes the job and describes both files.
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tool_parsers import ToolParserManager


def parse(reply, tool_parser, tools, tokenizer):
    request = ChatCompletionRequest(model="m", messages=[], tools=tools, tool_choice="auto")
    parser = ParserManager.get_parser(
        tool_parser_name=tool_parser,
        reasoning_parser_name=reply.get("reasoningParser"),
        enable_auto_tools=True,
    )(tokenizer, request.tools, chat_template_kwargs={"enable_thinking": True, "thinking": True})

    ids = tokenizer.encode(reply["text"], add_special_tokens=False)
    reasoning, _, calls = parser.parse(reply["text"], request, True, ids)
    return {"reasoning": reasoning, "calls": [[call.name, call.arguments] for call in calls or []]}


def main():
    job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    results = []
    for group in job["groups"]:
        backend = Tokenizer.from_str(json.dumps(group["tokenizer"]))
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend)
        setting = (group["toolParser"], job["tools"], tokenizer)
        results.append([parse(reply, *setting) for reply in group["replies"]])

    names = ToolParserManager.list_registered()
    Path(sys.argv[2]).write_text(json.dumps({"toolParsers": names, "results": results}))


if __name__ == "__main__":
    main()
