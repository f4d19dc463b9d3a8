import os

import pytest

from rotscope.output import destination, parquet


def interrupted():
    raise KeyboardInterrupt
    yield


def test_an_interrupted_report_leaves_the_last_one(tmp_path):
    (report := tmp_path / "report.txt").write_text("the last report")
    with pytest.raises(KeyboardInterrupt), destination.text(report) as file:
        file.write("half of the next")
        file.writelines(interrupted())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "report.txt": "the last report"
    }


def test_interrupted_tables_leave_the_last_ones(tmp_path):
    parquet.write([], tmp_path)
    before = {path: path.stat().st_ino for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        parquet.write(interrupted(), tmp_path)
    assert {path: path.stat().st_ino for path in tmp_path.iterdir()} == before


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    (report := tmp_path / "report.txt").touch(0o640)
    (link := tmp_path / "latest").symlink_to(report)
    with destination.text(link) as file:
        file.write("new")
    assert link.is_symlink()
    assert (report.read_text(), report.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with destination.binary(pipe) as file:
            file.write(b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)
