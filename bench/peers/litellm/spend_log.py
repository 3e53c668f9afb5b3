"""Stands in for LiteLLM's table of spend logs, which needs its database: one line for each call, never synced."""

import os

import orjson
from litellm.integrations.custom_logger import CustomLogger

FIELDS = ("id", "model", "response_cost", "prompt_tokens", "completion_tokens", "messages", "response")


class SpendLog(CustomLogger):
    def __init__(self):
        super().__init__()
        # Each line is one write to a file in append mode, so the workers' lines don't mix.
        self.file = open(os.environ["SPEND_LOG"], "ab", buffering=0)

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        record = kwargs["standard_logging_object"]
        self.file.write(orjson.dumps({field: record[field] for field in FIELDS}, default=str) + b"\n")


spend_log = SpendLog()
