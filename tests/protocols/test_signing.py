import json
from datetime import UTC, datetime

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from gate.protocols.signing import AwsCredentials, signature_headers
from gate.suite.config.reading import config_from_data
from gate.testing import http_error
from support import right

ACCESS, SECRET, TOKEN = "AKIDOFATEST", "the/secret+of-a-test", "session" * 80
HOME = "https://bedrock-runtime.eu-west-3.amazonaws.com"


def botocores(url, body, token, moment):
    request = AWSRequest("POST", url, {"X-Amz-Date": moment}, body)
    if token:
        request.headers["X-Amz-Security-Token"] = token
    request.context["timestamp"] = moment
    auth = SigV4Auth(Credentials(ACCESS, SECRET, token), "bedrock", "eu-west-3")
    signature = auth.signature(
        auth.string_to_sign(request, auth.canonical_request(request)), request
    )
    auth._inject_signature_to_request(request, signature)
    return request.headers["Authorization"]


@pytest.fixture
def role(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    monkeypatch.setenv("AWS_REGION", "eu-west-3")


@pytest.mark.parametrize("token", ["", "a-token"])
@pytest.mark.parametrize(
    "path", ["/model/us.nova-v1%3A0/converse", "/model/arn%3Aa%2Fb/converse-stream?b=%20&a=1"]
)
def test_the_signature_is_botocores(token, path):
    credentials = AwsCredentials(ACCESS, SECRET, token, "eu-west-3")
    headers = signature_headers(credentials, HOME + path, b"{}", datetime(2026, 1, 2, tzinfo=UTC))
    assert headers["authorization"] == botocores(HOME + path, b"{}", token, "20260102T000000Z")


def test_a_run_is_signed_and_replays_with_no_credentials(project, role, monkeypatch):
    project.setup(target={"provider": "bedrock", "model": "a:0"}).run("--cache", "cache")
    got = project.model.requests[-1]
    url, body = project.model.origin + got.path, json.dumps(got.body).encode()
    assert got.headers["authorization"] == botocores(url, body, TOKEN, got.headers["x-amz-date"])
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert project.run("--offline", "--cache", "cache").code == 0


def test_credentials_that_an_error_quotes_reach_no_report(project, role):
    refusal = http_error(403, {"message": f"Bad signature: {ACCESS} {SECRET} {TOKEN}"})
    ran = project.setup(script=lambda _: refusal, target={"provider": "bedrock"}).run()
    assert ran.code == 3 and "check the AWS_* variables" in ran.output
    assert not any(secret in ran.everything for secret in (ACCESS, SECRET, TOKEN[:21]))


def test_credentials_do_not_go_to_a_server_that_merely_speaks_the_protocol(project, role):
    assert project.setup(script=right, target={"protocol": "bedrock"}).run().code == 0
    assert not {"authorization", "x-amz-security-token"} & set(project.model.requests[-1].headers)


def test_the_host_names_the_region_and_a_key_comes_first(role, monkeypatch):
    def endpoint():
        target = {"protocol": "bedrock", "model": "m", "base_url": HOME}
        config = config_from_data({"targets": {"t": target}})
        [read] = config.targets(live=True)
        config.raise_problems()
        return read.endpoint

    monkeypatch.setenv("AWS_REGION", "us-east-2")
    assert endpoint().aws.region == "eu-west-3" and SECRET not in repr(endpoint())
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "a-key")
    assert (endpoint().aws, endpoint().key) == (None, "a-key")
