import hashlib
import json
import os

import pytest

from gate.core.chat import Envelope
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.protocols.wire import OpaqueRequest
from gate.storage import cache
from gate.storage.cache import Route

URL = "http://127.0.0.1:8/v1"


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


@pytest.fixture
def quick_hash(monkeypatch):
    monkeypatch.setattr(cache, "_slow_digest", lambda *parts: repr(parts))


def endpoint(url=URL, **settings):
    return Endpoint("openai-chat", Vendor(), url, "m", **settings)


def request(to):
    return OpaqueRequest(to, to.base_url, Envelope(), b"hello")


def written(to):
    return Route(to).keys_to_write(request(to), 1)


def read(to, *, offline=False):
    return Route(to).keys_to_read(request(to), 1, offline=offline)


def sha256(parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def test_keys_stay_the_same_so_that_a_filled_cache_stays_useful():
    plain = endpoint(key="s3cret", key_variable="A")
    asked = request(plain).cached_as
    assert written(plain) == read(plain) == [sha256([2, "127.0.0.1:8", "/v1", "A", "", asked, 1])]
    slow = hashlib.scrypt(b'[["x-a", "b"]]', salt=b'"127.0.0.1:8"', n=2**14, r=8, p=1).hex()
    routed = endpoint(headers={"x-a": "b"})
    assert written(routed) == [sha256([2, "127.0.0.1:8", "/v1", "", slow, asked, 1])]


def test_the_order_and_the_case_of_headers_do_not_matter(quick_hash):
    one, other = {"X-B": "1", "x-a": "2"}, {"X-A": "2", "x-b": "1"}
    assert read(endpoint(headers=one)) == read(endpoint(headers=other))


def test_a_blank_value_in_the_query_is_part_of_the_route(quick_hash):
    asked = request(endpoint())
    assert Route(endpoint(f"{URL}?beta=")).keys_to_write(asked, 1) != written(endpoint())


def test_every_credential_of_a_route_is_found():
    url = "http://me:p%40ss@127.0.0.1/v1?v=2&sig=s"
    route = Route(endpoint(url, key_variable="A", headers={"X-Token": "t", "x-beta": "b"}))
    credentials = [("sig", "s"), ("x-token", "t"), ("@user-auth", "me")]
    assert route.credentials == [*credentials, ("@user-password", "p@ss")]


def test_only_an_offline_run_also_looks_under_the_actions_key():
    [named], [given] = written(endpoint(key_variable="A")), written(endpoint(key="s3cret"))
    assert read(endpoint(key_variable="A")) == [named]
    assert read(endpoint(key_variable="A"), offline=True) == [named, given]
    assert read(endpoint()) != [given]


@pytest.mark.parametrize(
    ("held", "value", "unset"),
    [
        ("s3cret", "s3cret", "${A}"),
        ("s3cret\n", "Bearer s3cret", "Bearer ${A}"),
        ("s3cret", "id=s3cret;x=1", "id=${A};x=1"),
        ("Bearer s3cret==", "Bearer s3cret==", "${A}"),
        ("X1", "Bearer X1", "Bearer ${A}"),
    ],
)
def test_a_reply_is_also_kept_for_a_run_that_lacks_the_secret(quick_hash, held, value, unset):
    live = endpoint(headers={"x-auth": value}, expanded={"A": held.strip()})
    assert set(written(live)) == {*read(live), *read(endpoint(headers={"x-auth": unset}))}


@pytest.mark.parametrize(
    ("held", "headers"),
    [("s3", {"x-auth": "s3cret"}), (" ", {"x-auth": "s3cret="}), ("eu", {"x-region": "eu"})],
)
def test_a_variable_that_holds_no_whole_credential_adds_no_key(quick_hash, held, headers):
    os.environ["A"] = held
    assert written(endpoint(headers=headers)) == read(endpoint(headers=headers))
