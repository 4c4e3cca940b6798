"""Reads replies with SGLang's own parsers: `parse_replies.py JOB.json RESULT.json`.

`e2e/engines/support/engine-parsers.ts` writes the job and describes both files.
"""

import json
import signal
import sys
from pathlib import Path

from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

# The regular expression of the pythonic parser takes exponential time on some replies.
CPU_SECONDS_PER_REPLY = 0.5


class OutOfTime(BaseException):
    """It is no `Exception`, because the parsers catch those."""


def stop_parsing(*_):
    raise OutOfTime


def parse_in_time(*arguments):
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_PER_REPLY)
    try:
        return parse(*arguments)
    except OutOfTime:
        return {"calls": [["out of time", "{}"]]}
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def parse(reply, tool_parser, tools):
    reasoning, text = None, reply["text"]
    if "reasoningParser" in reply:
        reasoning, text = ReasoningParser(reply["reasoningParser"]).parse_non_stream(text)

    _, calls = FunctionCallParser(tools, tool_parser).parse_non_stream(text)
    return {"reasoning": reasoning, "calls": [[call.name, call.parameters] for call in calls]}


def main():
    signal.signal(signal.SIGVTALRM, stop_parsing)
    job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    tools = [Tool(**tool) for tool in job["tools"]]
    results = [
        [parse_in_time(reply, group["toolParser"], tools) for reply in group["replies"]]
        for group in job["groups"]
    ]
    names = list(FunctionCallParser.ToolCallParserEnum)
    Path(sys.argv[2]).write_text(json.dumps({"toolParsers": names, "results": results}))


if __name__ == "__main__":
    main()
