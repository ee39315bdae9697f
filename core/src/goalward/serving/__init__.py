"""What a plugin's HTTP server is written against: who is let in, and how the server runs.

It is plain ASGI. `serve` imports uvicorn, and a `Guard` that accepts JWTs imports PyJWT, so a
plugin that uses those depends on them itself.
"""

from goalward.serving._access import Access
from goalward.serving._callers import caller_of, is_same_caller
from goalward.serving._guard import Guard
from goalward.serving._server import serve

__all__ = ["Access", "Guard", "caller_of", "is_same_caller", "serve"]
