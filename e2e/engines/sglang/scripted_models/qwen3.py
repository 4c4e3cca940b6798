"""A model for SGLang that follows a script instead of running weights.

It replaces only the forward pass. The servers, the scheduler, the sampler, the grammars and the
parsers are SGLang's own. The script comes from support/script-server.ts.
"""

import json
import os
import urllib.request
from weakref import WeakKeyDictionary

import torch
from sglang.srt.layers.logits_processor import LogitsProcessorOutput
from transformers import AutoTokenizer

from .script import MOST_OFFERS, Script

# Each token is so much likelier than the next that the temperature makes no difference.
LOGIT_GAP = 100.0

# The script's server is on loopback, so a proxy from the environment must not be used.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Qwen3ForCausalLM(torch.nn.Module):
    def __init__(self, config, **_options) -> None:
        super().__init__()
        self.config = config
        self.tokenizer = AutoTokenizer.from_pretrained(config.name_or_path)
        self.scripts = WeakKeyDictionary()
        self.requests = []
        # Where a grammar forbids the script's tokens, the lowest id that it allows is sampled.
        self.fallback_logits = -LOGIT_GAP * (torch.arange(config.vocab_size) + MOST_OFFERS)
        self.watch_batches()

    def watch_batches(self) -> None:
        """SGLang gives a model only tensors, so the requests are taken from its worker."""
        from sglang.srt.managers.tp_worker import TpModelWorker

        run_batch = TpModelWorker.forward_batch_generation

        def note_and_run_batch(worker, batch, *args, **options):
            self.requests = batch.reqs
            return run_batch(worker, batch, *args, **options)

        TpModelWorker.forward_batch_generation = note_and_run_batch

    def load_weights(self, _weights) -> None:
        """There are no weights to load."""

    def forward(self, *_inputs, **_options) -> LogitsProcessorOutput:
        logits = self.fallback_logits.repeat(len(self.requests), 1)
        for row, request in enumerate(self.requests):
            if request not in self.scripts:
                self.scripts[request] = self.fetch_script(request)
            for rank, token in enumerate(self.scripts[request].next_tokens(request.output_ids)):
                logits[row, token] = -LOGIT_GAP * rank
        return LogitsProcessorOutput(next_token_logits=logits)

    def fetch_script(self, request) -> Script:
        # A health check generates a token too, and must not use up a test's script.
        if request.rid.startswith("HEALTH_CHECK"):
            return Script("", self.tokenizer)

        question = {
            "prompt": self.tokenizer.decode(list(request.origin_input_ids)),
            "promptTokens": len(request.origin_input_ids),
            "maxTokens": request.sampling_params.max_new_tokens,
        }
        with opener.open(os.environ["SCRIPT_URL"], json.dumps(question).encode()) as answer:
            script = json.load(answer)

        # This is what `--stream-interval` sets for a whole server.
        request.sampling_params.stream_interval = script["tokensPerStep"]
        return Script(script["text"], self.tokenizer)


EntryClass = Qwen3ForCausalLM
