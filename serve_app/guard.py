"""What stands between a caller and the routes: the API key, and limits on load, size and time."""

import asyncio
import hashlib
import hmac
import time
from dataclasses import dataclass, field

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.metrics import Metrics
from serve_app.settings import ServeSettings

RETRY = {"Retry-After": "1"}


def hash_key(key: str) -> bytes:
    """Replicas get only this, since Serve stores their arguments."""
    return hashlib.sha256(key.encode()).digest()


@dataclass
class Admissions:
    """The predictions that a replica is working on."""

    pending: int = 0
    is_open: bool = True

    async def drain(self) -> None:
        """Admit no more, and return when the last has been answered."""
        self.is_open = False
        while self.pending:
            await asyncio.sleep(0.05)


@dataclass
class Guard:
    """ASGI middleware.

    It admits requests itself because Serve reads the whole body of a request in its own queue,
    whatever the size and whoever sent it.
    """

    app: ASGIApp
    settings: ServeSettings
    key_hash: bytes | None
    admissions: Admissions
    metrics: Metrics
    _turnstile: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        start, status = time.perf_counter(), 499  # nginx's code for a caller who has left.

        async def record(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            if not self.admissions.is_open:
                raise HTTPException(503, "this server is stopping; try again", RETRY)
            if path.startswith(("/v1/", "/metrics")):
                self._check_key(scope)
            call = self._admit if scope["method"] == "POST" else self.app
            await call(scope, receive, record)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await refusal(scope, receive, record)
        except Exception:
            status = 500
            raise
        finally:
            self.metrics.count_request(path, status, time.perf_counter() - start)
        return None

    def _check_key(self, scope: Scope) -> None:
        if self.key_hash is None:
            return
        header = dict(scope["headers"]).get(b"authorization", b"").decode(errors="replace")
        scheme, _, key = header.partition(" ")
        if not (scheme.lower() == "bearer" and hmac.compare_digest(hash_key(key), self.key_hash)):
            cause = "the API key is missing or wrong; send 'Authorization: Bearer KEY'"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = dict(scope["headers"]).get(b"content-length", b"")
        self._check_size(int(declared) if declared.isdigit() else 0)
        if self.admissions.pending >= self.settings.max_pending:
            raise HTTPException(429, "the server is busy; try again in a second", RETRY)
        size, uploaded = 0, False

        async def weigh() -> Message:
            nonlocal size, uploaded
            message = await receive()
            size += len(message.get("body", b""))
            uploaded = not message.get("more_body", False)
            self._check_size(size)
            return message

        self.admissions.pending += 1
        try:
            async with asyncio.timeout(self.settings.timeout_s):
                # One request a turn of the event loop. A cheap model never yields, so the backlog
                # would otherwise build up uncounted in the sockets, health checks and all.
                async with self._turnstile:
                    await asyncio.sleep(0)
                await self.app(scope, weigh, send)
        except TimeoutError:
            step = "scoring" if uploaded else "the upload"
            cause = f"{step} took more than {self.settings.timeout_s:g} s; send fewer sequences"
            raise HTTPException(504 if uploaded else 408, cause) from None
        finally:
            self.admissions.pending -= 1

    def _check_size(self, size: int) -> None:
        if size > (limit := self.settings.max_body_bytes):
            raise HTTPException(413, f"the body is over {limit:,} bytes; send it in parts")
