"""The HTTP API and the web page. Nothing here needs Ray, so any ASGI server can run it."""

import io
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client.core import Metric
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from enhancer_ray import __version__
from enhancer_ray.io.output import Table, rows_of, write_delimited
from serve_app import scoring
from serve_app.guard import Admissions, Guard
from serve_app.metrics import Metrics, expose
from serve_app.release import Release
from serve_app.schemas import FASTA, JSON, TSV, Answer, ModelCard, Problem, Question, read_body
from serve_app.settings import Limits, ServeSettings

PAGE = Path(__file__).parent / "page"

_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_REFUSALS = {
    400: "The body is empty, or is neither JSON nor UTF-8 text.",
    401: "The server has an API key, and the request lacks it.",
    408: "The upload took too long.",
    413: "Too many bytes, sequences or bases.",
    415: "The body is of another media type.",
    422: "The request has the wrong shape.",
    429: "The queue is full. See `Retry-After`.",
    503: "The server is stopping, or a stage has no replica. See `Retry-After`.",
    504: "Scoring took too long.",
}


def create_api(
    release: Release,
    scorers: Mapping[str, scoring.Scorer],
    settings: ServeSettings,
    key_hash: bytes | None = None,
    all_metrics: Callable[[], Awaitable[Mapping[str, list[Metric]]]] | None = None,
) -> FastAPI:
    """The application. `all_metrics` gathers `state.metrics` from it and its fellow replicas."""
    api = FastAPI(
        title="enhancer-ray",
        summary="Tells DNA enhancers from other sequence, then strong from weak.",
        version=__version__,
        redoc_url=None,
        exception_handlers={RequestValidationError: _refuse_query, ClientDisconnect: _let_go},
    )
    metrics = api.state.metrics = Metrics()
    admissions = api.state.admissions = Admissions()
    api.add_middleware(Guard, settings, key_hash, admissions, metrics)
    model = {"name": release.card["name"], "digest": release.digest}
    limits = Limits(**settings.model_dump(include=set(Limits.model_fields)))

    @api.post("/v1/predict", response_model=Answer, responses=_responses(*_REFUSALS))
    async def predict(
        request: Request,
        cascade: Annotated[
            bool, Query(description="Send only predicted enhancers on to the strength stage.")
        ] = False,
    ) -> Response:
        """One row for each sequence, in order. A sequence that cannot be scored fails alone."""
        body, headers = await request.body(), request.headers
        content_type = headers.get("content-type", "")
        ids, texts = await scoring.run(len(body), read_body, body, content_type, limits)
        table = await scoring.predict(release, scorers, ids, texts, cascade)
        metrics.count_rows(table)
        if _prefers_tsv(headers.get("accept", "")):
            return Response(_as_tsv(table), media_type=TSV)
        return Response(to_json({"model": model, "predictions": rows_of(table)}), media_type=JSON)

    @api.get("/v1/model", responses=_responses(401, 503))
    async def model_card() -> ModelCard:
        """The card of the model that is being served, and the limits on a request."""
        return ModelCard(**{**release.card, **model}, limits=limits)

    @api.get("/healthz", responses=_responses(503))
    async def health() -> dict[str, str]:
        """200 once the model has been loaded and has scored a sequence."""
        return {"status": "ok"}

    @api.get("/metrics", response_class=PlainTextResponse, responses=_responses(401, 503))
    async def prometheus_metrics() -> bytes:
        """Counts, latency and the distribution of probabilities, in Prometheus's text format."""
        return expose(await all_metrics() if all_metrics else {"local": metrics.collect()})

    @api.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    api.mount("/page", StaticFiles(directory=PAGE))
    _complete(api.openapi(), keyed=key_hash is not None)
    return api


def _responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {JSON: {"schema": Problem.model_json_schema()}}
    return {status: {"description": _REFUSALS[status], "content": content} for status in statuses}


def _complete(document: dict[str, Any], keyed: bool) -> None:
    """Add to FastAPI's cached OpenAPI document what it cannot see in the routes' signatures."""
    question = Question.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= question.pop("$defs")
    predict = document["paths"]["/v1/predict"]["post"]
    fasta = {"schema": {"type": "string", "pattern": r"\S"}, "example": ">a\n" + "GATTACAGGC" * 20}
    content = {JSON: {"schema": question}, FASTA: fasta, "text/plain": fasta}
    predict["requestBody"] = {"required": True, "content": content}
    predict["responses"]["200"]["content"][TSV] = {"schema": {"type": "string"}}
    if keyed:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []


def _prefers_tsv(accept: str) -> bool:
    weights = {}
    for offer in accept.lower().replace(" ", "").split(","):
        media, _, weight = offer.partition(";q=")
        is_number = weight.replace(".", "", 1).isdecimal()
        weights[media.partition(";")[0]] = float(weight) if is_number else 1
    return weights.get(TSV, 0) > weights.get(JSON, 0)


def _as_tsv(table: Table) -> bytes:
    stream = io.BytesIO()
    write_delimited("\t", list(table), [table], stream)
    return stream.getvalue()


async def _refuse_query(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return JSONResponse({"detail": f"{fault['loc'][-1]}: {fault['msg']}"}, 422)


async def _let_go(request: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=499)
