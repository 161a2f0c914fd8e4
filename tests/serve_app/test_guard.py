import asyncio

import httpx
import pytest
from fastapi.testclient import TestClient

from enhancer_ray import UsageError
from serve_app.settings import API_KEY, ServeSettings, api_key_for


def client_of(api):
    return httpx.AsyncClient(transport=httpx.ASGITransport(api), base_url="http://test")


def post(api, route="/v1/predict", **request):
    return asyncio.run(client_of(api).post(route, **request))


def stuck(name, scorer):
    return lambda codes: asyncio.Event().wait()


@pytest.mark.parametrize(("headers", "read"), [({"Content-Length": "100000"}, 0), ({}, 11)])
def test_a_large_body_is_refused_before_it_is_read(make_api, headers, read):
    sent = []

    async def chunks():
        for number in range(1000):
            sent.append(number)
            yield b"A" * 100

    response = post(make_api(max_body_bytes=1000), content=chunks(), headers=headers)
    assert (response.status_code, len(sent)) == (413, read)
    assert "1,000 bytes" in response.json()["detail"]


def test_a_body_at_the_limit_is_taken(make_api):
    assert post(make_api(max_body_bytes=1000), content=b"A" * 1000).status_code == 200


def test_a_full_queue_gives_429_and_empties_again(make_api):
    async def crowd(client):
        calls = [client.post("/v1/predict", content="ACGT") for _ in range(5)]
        return await asyncio.gather(*calls, client.get("/healthz"))

    async def twice(client):
        return [await crowd(client), await crowd(client)]

    for responses in asyncio.run(twice(client_of(make_api(max_pending=3)))):
        assert [response.status_code for response in responses] == [200, 200, 200, 429, 429, 200]
        assert responses[3].headers["Retry-After"] == "1"


def test_the_event_loop_turns_between_requests_that_came_together(make_api):
    turns, scored_on = [0], []

    def spy(name, scorer):
        return lambda codes: scored_on.append(turns[0]) or scorer(codes)

    async def crowd(client):
        calls = asyncio.gather(*(client.post("/v1/predict", content="ACGT") for _ in range(5)))
        while not calls.done():
            turns[0] += 1
            await asyncio.sleep(0)

    asyncio.run(crowd(client_of(make_api(wrap=spy))))
    assert len(set(scored_on)) == 5


def test_draining_finishes_what_was_admitted_and_admits_no_more(make_api):
    api = make_api()

    async def stop_during_an_upload(client):
        draining = []

        async def chunks():
            draining.append(asyncio.create_task(api.state.admissions.drain()))
            await asyncio.sleep(0)
            assert (await client.post("/v1/predict", content="ACGT")).status_code == 503
            assert (await client.get("/healthz")).status_code == 503
            assert not draining[0].done()
            yield b"ACGT"

        assert (await client.post("/v1/predict", content=chunks())).status_code == 200
        await draining[0]

    asyncio.run(stop_during_an_upload(client_of(api)))


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain"])
def test_slow_scoring_times_out_and_frees_its_place(make_api, route):
    api = make_api(wrap=stuck, timeout_s=0.02, max_pending=1)
    assert [post(api, route, content="ACGT" * 9).status_code for _ in range(2)] == [504, 504]


def test_a_slow_upload_times_out(make_api):
    async def chunks():
        yield b"ACGT"
        await asyncio.Event().wait()

    assert post(make_api(timeout_s=0.02), content=chunks()).status_code == 408


def test_the_key_guards_predictions_the_card_and_metrics(make_api):
    client = TestClient(make_api(key="secret"))

    def statuses(authorization):
        headers = {"Authorization": authorization}
        responses = [client.get(path, headers=headers) for path in ("/v1/model", "/metrics")]
        responses.append(client.post("/v1/predict", content="ACGT", headers=headers))
        return {response.status_code for response in responses}

    for wrong in (b"", b"secret", b"Bearer", b"Bearer secre", b"Basic secret", b"Bearer \xff"):
        assert statuses(wrong) == {401}
    assert statuses("Bearer secret") == statuses("bearer secret") == {200}
    assert {client.get(path).status_code for path in ("/", "/healthz", "/docs")} == {200}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "server.example"])
def test_any_host_but_loopback_needs_a_key_or_an_opt_out(host, monkeypatch):
    monkeypatch.setenv(API_KEY, " ")
    with pytest.raises(UsageError, match=API_KEY):
        api_key_for(host, ServeSettings())
    assert api_key_for(host, ServeSettings(allow_anonymous=True)) is None
    monkeypatch.setenv(API_KEY, "secret")
    assert api_key_for(host, ServeSettings(allow_anonymous=True)) == "secret"
