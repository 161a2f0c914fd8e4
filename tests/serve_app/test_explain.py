"""`POST /v1/explain`."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import enhancer_ray as er
from serve_app.release import Release
from serve_app.schemas import SVG, TSV


def ask(api, texts, accept="*/*", **query):
    body, headers = {"sequences": texts}, {"Accept": accept}
    return TestClient(api).post("/v1/explain", json=body, params=query, headers=headers)


@pytest.mark.parametrize("query", [{}, {"stage": "strength"}])
def test_rows_are_those_of_explain(make_api, liu, texts, query):
    api, texts = make_api(), texts[26:-1]
    expected = er.explain(texts, liu, **query)
    answer = ask(api, texts, **query).json()
    assert answer["stage"] == query.get("stage", "enhancer")
    as_tsv = pd.read_table(io.StringIO(ask(api, texts, TSV, **query).text), dtype={"id": str})
    for found in (pd.DataFrame(answer["effects"]), as_tsv):
        pd.testing.assert_frame_equal(found, expected, atol=2e-6, rtol=0)
    assert ask(api, []).json()["effects"] == []


def test_activity_is_explained_between_the_adapters(make_api, reporter, texts):
    text = reporter.adapters.left + texts[1] + reporter.adapters.right
    found = pd.DataFrame(ask(make_api(release=Release.of(reporter)), [text]).json()["effects"])
    pd.testing.assert_frame_equal(found, er.explain(text, reporter), atol=2e-6, rtol=0)


def test_the_picture_is_of_the_row_asked_for(make_api, texts):
    entries = ["?", {"id": "<b>", "sequence": texts[1]}, texts[-1]]
    response = ask(make_api(max_explain_bases=200), entries, SVG, row=2)
    assert response.headers["content-type"] == SVG
    assert ElementTree.fromstring(response.content)[0].text == "<b>"


@pytest.mark.parametrize(
    ("texts", "options", "status", "cause"),
    [
        (["A" * 30, "A" * 21], {}, 413, "more than 50 bases to explain"),
        (["AC", "ACZ"], {}, 422, "record '2': 'Z' at position 3"),
        (["AC"], {"stage": "activity"}, 422, "only enhancer and strength"),
        (["AC"], {"row": 2}, 422, "no sequence 2"),
        (["AC"], {"row": 0}, 422, "row: "),
        (["AC", "AC"], {"accept": SVG}, 422, "a picture is of one sequence"),
    ],
)
def test_refusals_name_their_cause(make_api, texts, options, status, cause):
    response = ask(make_api(max_explain_bases=50), texts, **options)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_a_slow_model_has_a_lower_limit(make_api, liu):
    for is_lookup, limit in [(True, 10_000), (False, 1_000)]:
        api = make_api(release=replace(Release.of(liu), is_lookup=is_lookup))
        assert TestClient(api).get("/v1/model").json()["limits"]["max_explain_bases"] == limit
        assert ask(api, ["A" * (limit + 1)]).status_code == 413


def test_it_is_behind_the_key(make_api):
    assert ask(make_api(key="secret"), ["ACGT"]).status_code == 401
