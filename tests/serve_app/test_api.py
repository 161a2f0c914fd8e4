import json
import logging

import pandas as pd
import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings, strategies
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi import checks

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.io.output import rows_of, write_tables
from serve_app.release import Release
from serve_app.schemas import FASTA, JSON, TSV, Predictions


@pytest.fixture
def client(make_api):
    return TestClient(make_api())


def rows(client, texts, query=""):
    response = client.post(f"/v1/predict{query}", json={"sequences": texts})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def measured(client):
    values = {}
    for family in text_string_to_metric_families(client.get("/metrics").text):
        for name, labels, value, *_ in family.samples:
            del labels["replica"]
            values[name.removeprefix("enhancer_ray_"), *labels.values()] = value
    return values


@pytest.mark.parametrize("copies", [0, 1, 30], ids=["none", "on the loop", "in a thread"])
def test_rows_are_those_of_predict(client, liu, texts, copies):
    assert rows(client, texts * copies) == rows_of(next(liu.stream(texts * copies)))


def test_an_activity_model_with_adapters_gives_the_rows_of_predict(make_api, reporter, texts):
    client, flanked = TestClient(make_api(release=Release.of(reporter))), reporter.adapters
    texts = [*texts, *(flanked.left + text[:60] + flanked.right for text in texts)]
    answered = rows(client, texts, "?cascade=true")
    assert answered == rows_of(next(reporter.stream(texts)))
    assert answered[-1]["status"] == "adapters removed"
    Predictions(model={"name": "", "digest": ""}, predictions=answered)

    values, scores = measured(client), [row["activity"] for row in answered if row["activity"]]
    assert values["sequences_total", "scored"] == values["activity_count",] == len(scores)
    assert values["sequences_total", "not scored"] == len(texts) - len(scores) > 0
    assert values["activity_sum",] == pytest.approx(sum(scores))


def test_an_average_of_kinds_gives_the_rows_of_predict(make_api, simulated, texts):
    small = {
        "transformer.width": 8,
        "transformer.depth": 1,
        "transformer.epochs": 1,
        "kmer.span": 4,
    }
    model = er.train(simulated, kind="kmer+transformer", local=True, **small)
    release = Release.of(model)
    assert (release.neural, release.is_lookup) == (True, False)
    found = pd.DataFrame(rows(TestClient(make_api(release=release)), texts))
    pd.testing.assert_frame_equal(found, model.predict(texts), atol=2e-6, rtol=0)


def test_entries_keep_their_ids_or_get_their_numbers(client, texts):
    entries = [{"id": "é\t1", "sequence": texts[0]}, {"sequence": texts[1]}, texts[2]]
    assert [row["id"] for row in rows(client, entries)] == ["é\t1", "2", "3"]


@pytest.mark.parametrize("media", [FASTA, "text/plain", "application/x-www-form-urlencoded", ""])
def test_fasta_in_and_tsv_out_are_the_commands(client, liu, texts, tmp_path, media):
    fasta = "".join(f">s{n} note\r\n{t[:70]}\r\n{t[70:].lower()}\r\n" for n, t in enumerate(texts))
    write_tables(liu.stream(fasta), tmp_path / "rows.tsv")
    headers = {"Content-Type": media, "Accept": TSV}
    response = client.post("/v1/predict", content="\ufeff" + fasta, headers=headers)
    assert response.content == (tmp_path / "rows.tsv").read_bytes()


@pytest.mark.parametrize(
    ("accept", "media"),
    [("*/*", JSON), (f"{TSV};q=0", JSON), (f"{JSON};q=0.5, {TSV}", TSV), (f"{TSV};q=x", TSV)],
)
def test_accept_is_weighed(client, accept, media):
    response = client.post("/v1/predict", content="ACGT", headers={"Accept": accept})
    assert response.headers["content-type"].startswith(media)


def test_cascade_sends_only_enhancers_on(make_api, texts):
    seen = {}

    def spy(name, scorer):
        def score(codes):
            seen[name] = len(codes)
            return scorer(codes)

        return score

    client = TestClient(make_api(wrap=spy))
    full, cascaded = rows(client, texts), rows(client, texts, "?cascade=true")
    enhancers = {n for n, row in enumerate(full) if row["label"] in ("weak", "strong")}
    windows = Sequences.encode([texts[n] for n in enhancers]).windows(200)
    assert 0 < len(windows.codes) == seen["strength"] < seen["enhancer"]
    assert cascaded == [r if n in enhancers else r | {"p_strong": None} for n, r in enumerate(full)]


def test_text_that_is_not_dna_fails_its_own_row_only(client, texts):
    good = rows(client, texts[:3])
    mixed = rows(client, [texts[0], "AC GT!" + texts[1], texts[2], "é"])
    assert [mixed[0], mixed[2]] == [good[0], good[2]]
    assert mixed[1] == {
        **dict.fromkeys(["p_enhancer", "p_strong", "label"]),
        "id": "2",
        "length": 205,
        "status": "not scored: '!' at position 5 is not a DNA base",
    }


@pytest.mark.parametrize(
    ("media", "body", "status", "cause"),
    [
        (JSON, b"", 400, "the body is empty"),
        (JSON, b'{"sequences": ["AC', 400, "Invalid JSON"),
        (JSON, b'{"sequences": ["\\ud800"]}', 400, "Invalid JSON"),
        (JSON, b"[" * 10_000, 400, "Invalid JSON"),
        (JSON, b'["ACGT"]', 422, "body: Input should be an object"),
        (JSON, b"{}", 422, "sequences: Field required"),
        (JSON, b'{"sequences": ["A", {"id": "b"}]}', 422, "sequences.1.sequence: Field required"),
        (JSON, b'{"sequences": [7]}', 422, "sequences.0: should be a string, or an object"),
        (JSON, b'{"sequences": [], "model": "x"}', 422, "model: Extra inputs"),
        (FASTA, b"\x1f\x8b\x08", 400, "decompress"),
        (FASTA, b"@read\nACGT\n+\nII", 422, "line 1"),
        ("multipart/form-data; boundary=x", b"--x", 415, f"send {JSON} or {FASTA}"),
    ],
)
def test_a_malformed_request_names_its_cause(client, media, body, status, cause):
    response = client.post("/v1/predict", content=body, headers={"Content-Type": media})
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_a_body_is_never_taken_for_a_path(client, texts, tmp_path):
    (path := tmp_path / "private.fa").write_text(f">private\n{texts[0]}\n")
    (row,) = client.post("/v1/predict", content=str(path)).json()["predictions"]
    assert row["status"].startswith("not scored")


@pytest.mark.parametrize(("limit", "allowed"), [("max_sequences", 3), ("max_bases", 12)])
@pytest.mark.parametrize("encode", ["\n".join, lambda texts: json.dumps({"sequences": texts})])
def test_limits_are_inclusive(make_api, limit, allowed, encode):
    client = TestClient(make_api(**{limit: allowed}))
    assert client.post("/v1/predict", content=encode(["ACGT"] * 3)).status_code == 200
    response = client.post("/v1/predict", content=encode(["ACGT"] * 3 + ["A"]))
    assert response.status_code == 413
    assert f"more than {allowed} {limit[4:]}" in response.text


def test_the_card_is_the_models(client, liu):
    card = client.get("/v1/model").json()
    assert card.items() >= liu.describe().items()
    assert card["digest"] == client.post("/v1/predict", content="A").json()["model"]["digest"]


def test_metrics_count_what_was_answered_and_nothing_holds_a_sequence(client, texts, caplog):
    caplog.set_level(logging.DEBUG)
    answered = rows(client, texts)
    client.post("/v1/predict", json={"sequence": texts[1]})
    client.get("/no/such/route")
    values = measured(client)
    chances = [row["p_enhancer"] for row in answered if row["label"]]
    assert values["requests_total", "/v1/predict", "200"] == 1
    assert values["requests_total", "/v1/predict", "422"] == 1
    assert values["requests_total", "other", "404"] == 1
    assert values["request_seconds_count", "/v1/predict"] == 2
    assert values["sequences_total", "not scored"] == len(texts) - len(chances) == 2
    assert values["probability_bucket", "0.3", "enhancer"] == sum(p <= 0.3 for p in chances)
    assert values["probability_sum", "enhancer"] == pytest.approx(sum(chances))
    assert texts[1][:20] not in str(values) + caplog.text


@pytest.fixture(scope="module")
def document(make_api):
    return schemathesis.openapi.from_asgi("/openapi.json", make_api(max_sequences=5))


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain"])
@pytest.mark.parametrize("mode", schemathesis.GenerationMode, ids=str)
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(data=strategies.data())
def test_every_answer_is_as_the_openapi_document_says(document, route, mode, data):
    case = data.draw(document[route]["POST"].as_strategy(generation_mode=mode))
    case.call_and_validate(
        checks=[
            schemathesis.checks.not_a_server_error,
            checks.status_code_conformance,
            checks.content_type_conformance,
            checks.response_schema_conformance,
        ]
    )
