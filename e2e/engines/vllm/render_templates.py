"""Renders chat templates as Transformers does: `render_templates.py JOB.json RESULT.json`.

The job is a list of `{template, variables}`, and the result is the list of their prompts.
"""

import json
import sys
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template


def render(template, variables):
    messages = variables.pop("messages")
    prompts, _ = render_jinja_template([messages], chat_template=template, **variables)
    return prompts[0]


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    Path(sys.argv[2]).write_text(json.dumps([render(**each) for each in job]))
