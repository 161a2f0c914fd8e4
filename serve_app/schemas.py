"""What the API takes and gives."""

import codecs
from typing import Annotated, Any, Literal, NotRequired

from fastapi import HTTPException
from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict  # Before Python 3.12, pydantic needs this one.

from enhancer_ray.io.records import parse_records
from serve_app.settings import Limits

JSON = "application/json"
FASTA = "text/x-fasta"
SVG = "image/svg+xml"
TSV = "text/tab-separated-values"

# curl sends the second of these when it is told nothing.
_UNTYPED = {"", "application/x-www-form-urlencoded", "application/octet-stream"}


@with_config(extra="forbid", strict=True)
class Entry(TypedDict):
    id: NotRequired[str]
    sequence: str


_Item = Annotated[
    Annotated[str, Tag("text")] | Annotated[Entry, Tag("entry")],
    Discriminator(
        lambda item: {str: "text", dict: "entry"}.get(type(item)),
        custom_error_type="sequence_type",
        custom_error_message="should be a string, or an object with a sequence",
    ),
]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sequences: list[_Item] = Field(
        fail_fast=True,
        description="IUPAC DNA. One without an id gets its number, from 1.",
        examples=[[{"id": "a", "sequence": "GATTACAGGC" * 20}]],
    )


class ModelName(BaseModel):
    name: str
    digest: str = Field(description="Changes whenever the model does.")


class Row(BaseModel):
    id: str
    length: int
    status: str = Field(description="`ok`, what was done, or why the row was not scored.")


class ClassRow(Row):
    p_enhancer: float | None
    p_strong: float | None = Field(description="Conditional on being an enhancer.")
    label: Literal["non-enhancer", "weak", "strong", "enhancer"] | None


class ActivityRow(Row):
    activity: float | None = Field(description="In the units of the training data.")


class Predictions(BaseModel):
    model: ModelName
    predictions: list[ClassRow] | list[ActivityRow]


class BaseRow(BaseModel):
    """Under each base, the score with it in place of `ref`, less the score as it is."""

    id: str
    position: int = Field(description="From 1.")
    ref: Literal["A", "C", "G", "T", "N"]
    A: float | None
    C: float | None
    G: float | None
    T: float | None


class Effects(BaseModel):
    model: ModelName
    stage: str
    effects: list[BaseRow]


class ModelCard(ModelName):
    """What the model learnt from, its settings, and how it did on rows that it never saw."""

    model_config = ConfigDict(extra="allow")

    window: int
    metrics: dict[str, Any]
    limits: Limits


class Problem(BaseModel):
    detail: str


def read_body(body: bytes, content_type: str, limits: Limits) -> tuple[list[str], list[str]]:
    """The ids and texts of a request. Raises `HTTPException` or `DataError`."""
    body = body.removeprefix(codecs.BOM_UTF8)
    media = content_type.partition(";")[0].strip().lower()
    if media != JSON and media not in _UNTYPED and not media.startswith("text/"):
        raise HTTPException(415, f"send {JSON} or {FASTA}")
    if not body.strip():
        raise HTTPException(400, 'the body is empty; send FASTA, or {"sequences": [...]}')
    if media == JSON or (media in _UNTYPED and body.lstrip().startswith((b"{", b"["))):
        ids, texts = _read_json(body, limits)
    else:
        ids, texts = _read_text(body, limits)
    _check_count(sum(map(len, texts)), limits.max_bases, "bases")
    return ids, texts


def _read_json(body: bytes, limits: Limits) -> tuple[list[str], list[str]]:
    try:
        items = Question.model_validate_json(body).sequences
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(str(part)[:40] for part in fault["loc"] if part != "entry") or "body"
        status = 400 if fault["type"] == "json_invalid" else 422
        raise HTTPException(status, f"{place}: {fault['msg']}") from None
    _check_count(len(items), limits.max_sequences, "sequences")
    entries = [Entry(sequence=item) if isinstance(item, str) else item for item in items]
    ids = [entry.get("id") or str(number) for number, entry in enumerate(entries, 1)]
    return ids, [entry["sequence"] for entry in entries]


def _read_text(body: bytes, limits: Limits) -> tuple[list[str], list[str]]:
    ids: list[str] = []
    texts: list[str] = []
    try:
        for records in parse_records(body.decode(), "body"):
            ids += records.ids
            texts += records.texts
            _check_count(len(ids), limits.max_sequences, "sequences")
    except UnicodeDecodeError:
        raise HTTPException(400, "the body is not UTF-8 text; decompress or convert it") from None
    return ids, texts


def _check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise HTTPException(413, f"more than {limit:,} {things}; send fewer in each request")
