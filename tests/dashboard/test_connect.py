from rotscope_collector.responses import Imported, RunPage, Stats
from rotscope_dashboard.panels import connect


def test_an_upload_with_no_model_call_is_not_shown_as_a_success():
    upload = connect.Upload("web.json", Imported(True, [], ["Why."]))
    shown = str(connect.upload_results([upload], lambda key: RunPage(runs=[], total=0)))
    assert ("No model call" in shown, "Why." in shown, "Added" in shown) == (True, True, False)


def test_spans_that_make_no_run_are_counted_beside_what_is_needed():
    shown = str(
        connect.trace_warnings_card([], Stats(spans=40, logs=0, runs=0, pending=0, files=0))
    )
    assert "among the 40 spans" in shown
    assert "gen_ai.operation.name" in shown
    assert (
        connect.trace_warnings_card([], Stats(spans=40, logs=0, runs=0, pending=40, files=0))
        is None
    )
