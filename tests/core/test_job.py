import os

from matlore.job import read_output


def test_only_regular_files_come_back_from_a_job(tmp_path):
    job, outside = tmp_path / "job", tmp_path / "outside"
    (job / "real").mkdir(parents=True)
    outside.mkdir()
    (outside / "log").write_text("private")
    (job / "real/log").write_bytes(b"energy \xff")
    (job / "file_link").symlink_to(outside / "log")
    (job / "folder_link").symlink_to(outside)
    os.mkfifo(job / "pipe")
    with (job / "huge").open("wb") as huge:
        huge.truncate(2**30)
    assert read_output(job, "real/log") == "energy \ufffd"
    for name in ("file_link", "folder_link/log", "pipe", "huge", "real", "missing"):
        assert read_output(job, name) == ""
