"""The command that the conformance suite starts: stand_in.py PORT URL.

It hands the scenario to the test that listens on that port, which has the SDK loaded already, and
exits when the test hangs up.
"""

import json
import os
import socket
import sys

context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(json.dumps([sys.argv[2], context]).encode() + b"\n")
    test.recv(1)
