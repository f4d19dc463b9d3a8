import base64

import pytest

from rotscope_collector.access import authorized, cross_origin_problem, local_url, require_token
from rotscope_collector.errors import RotscopeError
from rotscope_collector.settings import ServerSettings


@pytest.mark.parametrize(
    ("host", "origin", "has_token", "allowed"),
    [
        ("127.0.0.1:4318", None, False, True),
        ("LOCALHOST:4318", None, False, True),
        ("[::1]:4318", None, False, True),
        ("localhost:8501", "http://localhost:8501", False, True),
        ("rebound.example:4318", None, False, False),
        ("127.0.0.1.rebound.example", None, False, False),
        ("rebound.example:4318", "http://rebound.example:4318", False, False),
        (None, None, False, False),
        ("[broken", None, False, False),
        ("localhost:4318", "https://page.example", False, False),
        ("localhost:4318", "http://localhost:3000", False, False),
        ("localhost:4318", "null", False, False),
        ("traces.example", None, True, True),
        ("traces.example", "https://traces.example", True, True),
        ("traces.example", "https://page.example", True, False),
    ],
)
def test_host_and_origin(host, origin, has_token, allowed):
    assert (cross_origin_problem(host, origin, has_token=has_token) is None) == allowed


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "traces.example", ""])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(RotscopeError, match="ROTSCOPE_TOKEN"):
        require_token(host, None)
    require_token(host, "a-token")


@pytest.mark.parametrize(
    ("header", "allowed"),
    [
        ("Bearer right", True),
        ("bearer  right ", True),
        ("Basic " + base64.b64encode(b"any-public-key:right").decode(), True),
        ("Basic " + base64.b64encode(b"right:wrong").decode(), False),
        ("Basic a", False),
        ("Bearer wrong", False),
        ("Bearer 密码\ud800", False),
        ("right", False),
        (None, False),
    ],
)
def test_token(header, allowed):
    assert authorized(header, "right") == allowed


def test_the_token_comes_from_the_environment_first_and_is_never_shown(monkeypatch):
    settings = ServerSettings(token="from-the-file")
    monkeypatch.delenv("ROTSCOPE_TOKEN", raising=False)
    assert settings.access_token() == "from-the-file"
    assert "from-the-file" not in repr(settings)
    monkeypatch.setenv("ROTSCOPE_TOKEN", "from-outside\n")
    assert settings.access_token() == "from-outside"


def test_a_wildcard_is_reached_by_loopback():
    assert local_url("0.0.0.0", 1) == "http://127.0.0.1:1"
    assert local_url("::", 1) == "http://[::1]:1"
