"""The HTTP API and the web page. Nothing here needs Ray, so any ASGI server can run it."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client.core import Metric
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from enhancer_ray import DataError, __version__
from enhancer_ray.genome import picture
from enhancer_ray.genome.explain import Passages
from enhancer_ray.io.output import Table, rows_of, write_delimited
from enhancer_ray.io.records import Records
from serve_app import scoring
from serve_app.guard import Admissions, Guard
from serve_app.metrics import Metrics, expose
from serve_app.release import Release
from serve_app.schemas import (
    FASTA,
    JSON,
    SVG,
    TSV,
    Effects,
    ModelCard,
    Predictions,
    Problem,
    Question,
    read_body,
)
from serve_app.settings import Limits, ServeSettings

PAGE = Path(__file__).parent / "page"

_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_REFUSALS = {
    400: "The body is empty, or is neither JSON nor UTF-8 text.",
    401: "The server has an API key, and the request lacks it.",
    408: "The upload took too long.",
    413: "Too many bytes, sequences or bases.",
    415: "The body is of another media type.",
    422: "The request has the wrong shape, or a sequence to explain is not DNA.",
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
        exception_handlers={
            DataError: _refuse_data,
            RequestValidationError: _refuse_query,
            ClientDisconnect: _let_go,
        },
    )
    metrics = api.state.metrics = Metrics(scorers)
    admissions = api.state.admissions = Admissions()
    api.add_middleware(Guard, settings, key_hash, admissions, metrics)
    model = {"name": release.card["name"], "digest": release.digest}
    explain_bases = settings.max_explain_bases or (10_000 if release.is_lookup else 1_000)
    given = settings.model_dump(include=set(Limits.model_fields))
    limits = Limits(**given | {"max_explain_bases": explain_bases})

    @api.post("/v1/predict", response_model=Predictions, responses=_responses(*_REFUSALS))
    async def predict(
        request: Request,
        cascade: Annotated[
            bool, Query(description="Send only predicted enhancers on to the strength stage.")
        ] = False,
    ) -> Response:
        """One row for each sequence, in order. A sequence that cannot be scored fails alone."""
        ids, texts = await _read(request, limits)
        table = await scoring.predict(release, scorers, ids, texts, cascade)
        metrics.count_rows(table)
        if _preferred(request, JSON, TSV) == TSV:
            return _as_tsv([table])
        return Response(to_json({"model": model, "predictions": rows_of(table)}), media_type=JSON)

    @api.post("/v1/explain", response_model=Effects, responses=_responses(*_REFUSALS))
    async def explain(
        request: Request,
        stage: Annotated[str, Query(json_schema_extra={"enum": [*scorers]})] = release.lead,
        row: Annotated[
            int | None, Query(ge=1, description="Explain only this sequence, counted from 1.")
        ] = None,
    ) -> Response:
        """The effect of every substitution, a row for each base. Or one sequence's picture."""
        if stage not in scorers:
            raise HTTPException(422, f"stage: this model has only {' and '.join(scorers)}")
        ids, texts = await _read(request, limits)
        if row:
            ids, texts = ids[row - 1 : row], texts[row - 1 : row]
            if not ids:
                raise HTTPException(422, f"row: the body has no sequence {row}")
        if sum(map(len, texts)) > explain_bases:
            cause = f"more than {explain_bases:,} bases to explain; use enhancer-ray explain"
            raise HTTPException(413, cause)
        media = _preferred(request, JSON, TSV, SVG)
        if media == SVG and not (len(texts) == 1 and len(texts[0]) <= picture.MAX_BASES):
            cause = f"a picture is of one sequence, of at most {picture.MAX_BASES:,} bases"
            raise HTTPException(422, cause)
        passages = Passages.of(
            Records("body", ids, texts, [0] * len(ids)), release.readout.adapters
        )
        explanation = await scoring.explain(release, scorers[stage], passages)

        def answer() -> Response:
            if media == SVG:
                return Response(picture.draw(explanation, stage), media_type=SVG)
            if media == TSV:
                return _as_tsv([*explanation.tables()])
            rows = [row for table in explanation.tables() for row in rows_of(table)]
            content = to_json({"model": model, "stage": stage, "effects": rows})
            return Response(content, media_type=JSON)

        return await asyncio.to_thread(answer)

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
        """Counts, latency and the distribution of scores, in Prometheus's text format."""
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
    fasta = {"schema": {"type": "string", "pattern": r"\S"}, "example": ">a\n" + "GATTACAGGC" * 20}
    content = {JSON: {"schema": question}, FASTA: fasta, "text/plain": fasta}
    for path, answers in [("/v1/predict", [TSV]), ("/v1/explain", [TSV, SVG])]:
        route = document["paths"][path]["post"]
        route["requestBody"] = {"required": True, "content": content}
        route["responses"]["200"]["content"] |= {m: {"schema": {"type": "string"}} for m in answers}
    if keyed:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []


async def _read(request: Request, limits: Limits) -> tuple[list[str], list[str]]:
    body, content_type = await request.body(), request.headers.get("content-type", "")
    return await scoring.run(len(body), read_body, body, content_type, limits)


def _preferred(request: Request, *choices: str) -> str:
    """The media type that `Accept` weighs highest, or else the first."""
    weights = {}
    for offer in request.headers.get("accept", "").lower().replace(" ", "").split(","):
        media, _, weight = offer.partition(";q=")
        is_number = weight.replace(".", "", 1).isdecimal()
        weights[media.partition(";")[0]] = float(weight) if is_number else 1
    return max(choices, key=lambda media: weights.get(media, 0))


def _as_tsv(tables: list[Table]) -> Response:
    stream = io.BytesIO()
    write_delimited("\t", list(tables[0]), tables, stream)
    return Response(stream.getvalue(), media_type=TSV)


async def _refuse_data(request: Request, error: DataError) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


async def _refuse_query(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return JSONResponse({"detail": f"{fault['loc'][-1]}: {fault['msg']}"}, 422)


async def _let_go(request: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=499)
