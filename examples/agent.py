"""An agent that counts while it runs. It uses only Wakeline's HTTP contract and Python's standard library.

    python3 examples/agent.py [id]
"""

import json
import os
import signal
import socket
import sys
import time
import urllib.error
import urllib.request
import uuid

URL = os.environ.get("WAKELINE_URL", "http://127.0.0.1:7420")
TOKEN = os.environ.get("WAKELINE_TOKEN", "").strip()
ID = sys.argv[1] if len(sys.argv) > 1 else "counter"
GOAL = {"start": "running", "stop": "stopped", "pause": "paused", "resume": "running"}


class Refused(Exception):
    def __init__(self, problem):
        super().__init__(problem["detail"])
        self.reason = problem.get("reason")


def command(verb, **body):
    """Sends a command. Through an outage it sends it again under the same key, so it takes effect once."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    request = urllib.request.Request(f"{URL}/v1/agents/{ID}/{verb}", json.dumps(body).encode(), headers)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=3) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code not in (429, 502, 503, 504):
                raise Refused(json.load(error)) from None
        except OSError as error:
            print(f"can't reach {URL}: {error}", file=sys.stderr)
        time.sleep(0.5)


def move(lease, *states):
    """Reports moves. If an order came first, the next heartbeat tells of it."""
    try:
        for state in states:
            command("transition", to=state, lease=lease)
    except Refused as refusal:
        if refusal.reason != "invalid_transition":
            raise


def main():
    leaving = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: leaving.append(True))

    command("register", name="counter", version="1.0.0", capabilities=[{"name": "count", "version": "1"}])
    # It counts only right after an answered heartbeat. So it stands still when it is cut off, and can promise that.
    host = socket.gethostname()
    attached = command("attach", holder=f"{host}:{os.getpid()}", host=host, whenCutOff="freeze")
    lease, standing = attached["lease"], attached["entity"]["standingOrder"]
    # An operator's stop or pause outlasts a restart.
    move(lease, *{None: ["starting", "running"], "pause": ["starting", "running", "paused"], "stop": []}[standing])

    count = 0
    while not leaving:
        beat = command("heartbeat", lease=lease)
        if beat["order"]:
            move(lease, GOAL[beat["order"]])
        elif beat["entity"]["state"] == "running":
            count += 1
            print(count, flush=True)  # A write to a shared store would carry attached["fence"].
        time.sleep(0.5)

    move(lease, "stopping", "stopped")
    command("detach", lease=lease)


try:
    main()
except Refused as refusal:  # Another process holds the agent, or this one has lost its lease.
    sys.exit(str(refusal))
