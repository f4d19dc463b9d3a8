from rotscope_collector import access
from rotscope_collector.server.app import _access_error


def test_a_refused_token_is_logged_once_and_never_quoted(caplog):
    access.log_refused_token.cache_clear()
    headers = [(b"host", b"localhost"), (b"authorization", b"Bearer guess")]
    for _ in range(3):
        answer = _access_error({"type": "http", "path": "/v1/logs", "headers": headers}, "secret")
        assert answer.status_code == 401
    assert len(caplog.messages) == 1
    assert "guess" not in caplog.text
