import gc
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from fake_github import FakeGitHub
from gate.testing import ScriptedModel
from support import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_AMBIENT = ("GITHUB_", "INPUT_", "LLM_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "AWS_", "GOOGLE_")


def pytest_collection_finish():
    # The SDKs and the tests live to the end, so each full collection would walk them in vain.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(_AMBIENT) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    look_up = socket.getaddrinfo

    def only_loopback(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost", b"127.0.0.1"):
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedModel() as model:
        yield Project(tmp_path, model)


@pytest.fixture
def github():
    server = FakeGitHub()
    yield server
    server.stop()
