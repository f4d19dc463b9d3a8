import json
from concurrent.futures import ThreadPoolExecutor

from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime.uploaded_file_manager import UploadedFile, UploadedFileRec

from rotscope_dashboard import session
from rotscope_dashboard.pages.connect import _Uploads
from rotscope_dashboard.panels.connect import upload_results
from support import chats
from support.serving import serve


def uploaded(number):
    data = json.dumps(chats.healthy(task=f"Count hall {number}.")).encode()
    record = UploadedFileRec(f"id{number}", f"{number}.json", "application/json", data)
    return UploadedFile(record, FileURLs())


def test_redraws_during_and_after_an_upload_do_not_store_it_again(tmp_path, monkeypatch):
    uploads, files = _Uploads(), [uploaded(number) for number in range(3)]
    with serve(tmp_path) as server, ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr(session, "client", lambda: server.client)
        list(pool.map(uploads.store, [files] * 3))
        shown = upload_results(uploads.outcomes, lambda key: server.client.runs(upload=key))
        assert str(shown).count(">Added<") == 3
