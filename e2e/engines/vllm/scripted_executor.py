"""An executor for vLLM that follows a script instead of running a model.

It replaces only the forward pass and the sampler. The server, the engine core, the scheduler, the
grammars and the parsers are vLLM's own. The script comes from support/script-server.ts.
"""

import json
import os
import time
import urllib.request
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass

import numpy
from transformers import AutoTokenizer
from vllm.v1.core.sched.output import GrammarOutput, NewRequestData, SchedulerOutput
from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import ModelRunnerOutput

# vLLM joins the steps that its server has not yet read into one delta. A pause keeps most apart.
STEP_SECONDS = 0.002

# The script's server is on loopback, so a proxy from the environment must not be used.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Generation:
    """What is left to do for one request."""

    tokens: deque[int]
    tokens_per_step: int


class ScriptedExecutor(Executor):
    def _init_executor(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(self.model_config.tokenizer)
        self.generations: dict[str, Generation] = {}
        self.scheduled: list[str] = []

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        """Answers as one worker without a KV cache, so each prompt is read in a single step."""
        answers = {
            "get_kv_cache_layer_configs": [{}],
            "get_supported_kv_cache_layouts": [["LBNHC"]],
            "get_supported_tasks": [("generate",)],
            "compile_or_warm_up_model": [],
        }
        return answers.get(method, [None])

    def check_health(self) -> None:
        """There is no worker that could fail."""

    def execute_model(self, scheduler_output: SchedulerOutput, non_block: bool = False):
        for request_id in scheduler_output.finished_req_ids:
            self.generations.pop(request_id, None)
        for request in scheduler_output.scheduled_new_reqs:
            self.generations[request.req_id] = self.start(request)
        self.scheduled = list(scheduler_output.num_scheduled_tokens)

        # A result of None makes the engine call `sample_tokens` with the grammars' masks.
        result = Future()
        result.set_result(None)
        return result if non_block else None

    def sample_tokens(self, grammar_output: GrammarOutput | None, non_block: bool = False):
        time.sleep(STEP_SECONDS)
        masks = {}
        if grammar_output:
            request_ids = grammar_output.structured_output_request_ids
            masks = dict(zip(request_ids, grammar_output.grammar_bitmask, strict=False))

        sampled = [
            self.step(self.generations[request_id], masks.get(request_id))
            for request_id in self.scheduled
        ]
        return ModelRunnerOutput(req_ids=self.scheduled, sampled_token_ids=sampled)

    def start(self, request: NewRequestData) -> Generation:
        question = {
            "prompt": self.tokenizer.decode(request.prompt_token_ids),
            "promptTokens": len(request.prompt_token_ids),
            "maxTokens": request.sampling_params.max_tokens,
        }
        with opener.open(os.environ["SCRIPT_URL"], json.dumps(question).encode()) as answer:
            script = json.load(answer)

        return Generation(
            tokens=deque(self.tokenizer.encode(script["text"], add_special_tokens=False)),
            tokens_per_step=script["tokensPerStep"],
        )

    def step(self, generation: Generation, mask: numpy.ndarray | None) -> list[int]:
        tokens, end = generation.tokens, self.tokenizer.eos_token_id
        if mask is None:
            return [tokens.popleft() if tokens else end for _ in range(generation.tokens_per_step)]

        # A mask holds for one position. The script's tokens that it forbids are skipped. When none
        # is left, the model ends as soon as it may, and takes the lowest allowed token until then.
        allowed = numpy.unpackbits(mask.view(numpy.uint8), bitorder="little")
        while tokens:
            if allowed[token := tokens.popleft()]:
                return [token]
        return [end if allowed[end] else int(allowed.argmax())]
