import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from batch.relay import relay
from batch.studio import Studio
from PIL import Image
from support.scenes import box, document
from support.windows import player, windows_rules

from videoanydoor_core.batch.ledger import FILE_NAME, Ledger
from videoanydoor_core.cli import main

HEADER = "clip", "object", "motion", "output"
TWO_JOBS = HEADER, ("a/clip.mp4", "red.png", "0:8,8,16,16", "one"), ("b/clip.mp4", "blue.png", "0:40,40,16,16", "two")


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


@pytest.fixture
def prompts_run(server):
    before = len(server.request("/history"))
    return lambda: len(server.request("/history")) - before


def failing_after(route, cue="down"):
    """All is well up to the first request to `route`, which arrives. From then on the server is down."""
    seen = []

    def fault(_method, path):
        if seen:
            return cue
        if path == route:
            seen.append(path)
            return "reply lost"

    return fault


def check_two_jobs(studio):
    assert (studio.seen_in("one.mp4"), studio.seen_in("two.mp4")) == ((4, "red", (16, 16)), (6, "blue", (48, 48)))


def test_each_row_gets_its_own_result_and_bad_rows_their_own_message(server, studio, prompts_run):
    (studio.folder / "move.json").write_text(json.dumps(document({"box": [box(0, 20, 10, 10, 10)]}, size=(64, 48))))
    (studio.folder / "track.csv").write_text("frame,x,y\n0,20,20\n1,70,60\n")
    Image.new("RGBA", (8, 8)).save(studio.folder / "clear.png")
    studio.list(
        (*HEADER, "insert.quality"),
        ("a/clip.mp4", "red.png", "0:8,8,16,16 last:60,30,16,16", "", "lossless"),
        ("b/clip.mp4", "green.png", "move.json", "final/=SUM(1).mp4", ""),
        ("видео 50%.mp4", "blue.png", "track.csv", "", ""),
        ("=1+1", "red.png", "move.json", "", ""),
        ("a/clip.mp4", "clear.png", "move.json", "clear", ""),
        ("a/clip.mp4", "red.png", "move.json", "best", "best"),
    )
    assert studio.queue(server.url) == 1
    report = studio.report()
    seen = [studio.seen_in(row["output"]) for row in report[:3]]
    assert seen == [(4, "red", (68, 38)), (6, "green", (50, 30)), (9, "blue", (70, 60))]
    assert [row["output"] for row in report] == ["clip.mp4", "final/=SUM(1).mp4", "видео 50%.mp4", "", "", ""]
    assert report[3]["clip"] == "'=1+1"
    assert [row["status"] for row in report] == ["done"] * 3 + ["failed"] * 3
    assert "wholly transparent" in report[4]["message"]
    assert "quality: 'best' not in" in report[5]["message"]
    assert prompts_run() == 4


def test_a_second_run_does_only_what_changed_or_went_missing(server, studio, prompts_run):
    studio.list(*TWO_JOBS)
    assert (studio.queue(server.url), prompts_run()) == (0, 2)
    studio.list(HEADER, *TWO_JOBS[:0:-1])
    assert (studio.queue(server.url), prompts_run()) == (0, 2)
    (studio.out / "two.mp4").unlink()
    assert (studio.queue(server.url), prompts_run()) == (0, 3)
    check_two_jobs(studio)
    red = (studio.folder / "red.png").read_bytes()
    (studio.folder / "red.png").write_bytes((studio.folder / "green.png").read_bytes())
    assert (studio.queue(server.url), prompts_run(), studio.seen_in("one.mp4")[1]) == (0, 4, "green")
    (studio.folder / "red.png").write_bytes(red)
    assert (studio.queue(server.url), prompts_run(), studio.seen_in("one.mp4")[1]) == (0, 5, "red")


def test_a_job_that_ran_while_nobody_watched_is_collected_and_not_run_again(server, studio, prompts_run):
    studio.list(*TWO_JOBS)
    faults = [failing_after("/prompt")]
    with relay(server, lambda *request: faults[0](*request)) as url:
        assert studio.queue(url) == 1
        assert [row["status"] for row in studio.report()] == ["waiting", "waiting"]
        faults[0] = lambda *_: None
        assert (studio.queue(url), prompts_run()) == (0, 2)
    check_two_jobs(studio)


def test_a_lost_reply_does_not_queue_a_job_twice(server, studio, prompts_run):
    studio.list(*TWO_JOBS)
    with relay(server, failing_after("/prompt", cue=None)) as url:
        assert main(studio.arguments(url, patience="60")) == 0
    assert prompts_run() == 2


def test_a_lost_servers_job_goes_to_another(server, studio):
    studio.list(*TWO_JOBS)
    with relay(server, failing_after("/upload/image")) as failing, relay(server, lambda *_: "down") as absent:
        assert studio.queue(failing, absent, server.url) == 0
    assert {row["server"] for row in studio.report()} == {server.url}
    check_two_jobs(studio)


def test_a_job_that_one_server_refuses_goes_to_another(server, studio):
    studio.list(*TWO_JOBS)
    with relay(server, lambda _, path: (413, b"") if path == "/upload/image" else None) as strict:
        assert studio.queue(strict) == 1
        assert "--max-upload-size" in studio.report()[0]["message"]
        assert studio.queue(strict, server.url) == 0
    check_two_jobs(studio)


def test_a_job_that_keeps_vanishing_is_given_up(server, studio):
    studio.list(*TWO_JOBS[:2])
    with relay(server, lambda _, path: (200, b"{}") if path == "/prompt" else None) as forgetful:
        assert studio.queue(forgetful) == 1
    assert "twice during this job" in studio.report()[0]["message"]


def test_several_saved_files_go_in_a_folder_and_import_tracks_gets_the_motion(server, studio):
    workflow = json.loads(studio.workflow.read_text())
    workflow["editor"] = {"class_type": "VideoAnydoorImportTracks", "inputs": {"video": ["clip", 0]}}
    studio.workflow.write_text(json.dumps(workflow))
    (studio.folder / "track.csv").write_text("frame,x,y\n0,20,20\n1,70,40\n")
    studio.list((*HEADER, "insert.save_prores"), (*TWO_JOBS[1], "yes"), ("a/clip.mp4", "red.png", "track.csv", "two"))
    assert studio.queue(server.url) == 0
    assert [studio.seen_in(path) for path in (studio.out / "one").iterdir()] == [(4, "red", (16, 16))] * 2
    assert studio.seen_in("two.mp4") == (4, "red", (70, 40))


def test_a_result_never_lands_on_an_input(server, studio, prompts_run):
    studio.list(HEADER, ("a/clip.mp4", "red.png", "0:8,8,16,16", ""))
    studio.out = studio.folder / "a"
    assert (studio.queue(server.url), prompts_run()) == (1, 0)
    assert "could overwrite" in studio.report()[0]["message"]


def test_a_video_that_no_queue_wrote_is_kept_and_its_row_is_not_run(server, studio, prompts_run):
    studio.list(*TWO_JOBS)
    studio.out.mkdir()
    (studio.out / "one.mp4").write_bytes(b"my own")
    assert (studio.queue(server.url), prompts_run()) == (1, 1)
    assert [row["status"] for row in studio.report()] == ["failed", "done"]
    assert "one.mp4, which no queue wrote" in studio.report()[0]["message"]
    graded = bytes((studio.out / "two.mp4").stat().st_size)
    (studio.out / "two.mp4").write_bytes(graded)
    studio.list(HEADER, (*TWO_JOBS[1][:3], "two"))
    assert (studio.queue(server.url), prompts_run()) == (1, 1)
    assert [(studio.out / name).read_bytes() for name in ("one.mp4", "two.mp4")] == [b"my own", graded]


def test_a_video_that_appears_while_its_row_runs_is_kept(server, studio):
    studio.list(*TWO_JOBS[:2])
    with relay(server, lambda *_: (studio.out.is_dir() and (studio.out / "one.mp4").touch()) or None) as url:
        assert studio.queue(url) == 0
    assert (studio.out / "one.mp4").read_bytes() == b""
    assert studio.seen_in(studio.report()[0]["output"]) == (4, "red", (16, 16))


@pytest.mark.parametrize("is_annotated", [False, True])
def test_a_report_that_no_queue_wrote_stops_the_run(server, studio, prompts_run, capsys, is_annotated):
    studio.list(*TWO_JOBS[:2])
    studio.out.mkdir()
    assert not is_annotated or studio.queue(server.url) == 0
    with (studio.out / "report.csv").open("ab") as file:
        file.write(b"my notes")
    assert (studio.queue(server.url), prompts_run()) == (2, is_annotated)
    assert "report.csv was not written by a queue" in capsys.readouterr().err
    assert (studio.out / "report.csv").read_bytes().endswith(b"my notes")


def test_a_record_of_the_first_release_resumes(server, studio, prompts_run):
    studio.list(*TWO_JOBS)
    assert studio.queue(server.url) == 0
    with closing(sqlite3.connect(studio.out / FILE_NAME)) as record:
        record.executescript("DROP TABLE contents; DROP TABLE accounts;")
    header = '"line","status","output","clip","object","motion","server","seconds","message"\r\n'
    (studio.out / "report.csv").write_bytes(header.encode("utf-8-sig"))
    studio.list(*TWO_JOBS[:2], ("b/clip.mp4", "green.png", "0:40,40,16,16", "two"))
    assert (studio.queue(server.url), prompts_run(), studio.seen_in("two.mp4")[1]) == (0, 3, "green")
    assert studio.report()[0]["message"] == "Done in an earlier run."


def test_a_result_and_a_report_that_are_open_elsewhere_are_saved_beside_them(server, studio, prompts_run, capsys):
    studio.list(*TWO_JOBS[:2])
    assert studio.queue(server.url) == 0
    studio.list(HEADER, ("a/clip.mp4", "green.png", "0:8,8,16,16", "one"))
    with windows_rules(), player(studio.out / "one.mp4"), player(studio.out / "report.csv"):
        assert studio.queue(server.url) == 0
    told = capsys.readouterr().err
    assert "one-new.mp4" in told and "report-new.csv" in told
    assert (studio.seen_in("one.mp4")[1], studio.seen_in("one-new.mp4")[1]) == ("red", "green")
    assert (studio.queue(server.url), prompts_run(), studio.report()[0]["output"]) == (0, 2, "one-new.mp4")


def test_the_report_gives_each_jobs_account_as_text_and_keeps_it(server, studio, prompts_run):
    def with_account(_method, path):
        if path.startswith("/history/"):
            history = server.request(path)
            for entry in history.values():
                entry["outputs"] |= {"insert": {"text": ["=mirrored\n-lost on frames 40-52"]}}
                entry["outputs"]["save"]["text"] = ["another pack's"]
            return 200, json.dumps(history).encode()

    studio.list(*TWO_JOBS[:2])
    with relay(server, with_account) as url:
        for _ in range(2):
            assert (studio.queue(url), prompts_run()) == (0, 1)
            assert studio.report()[0]["account"] == "'=mirrored -lost on frames 40-52"


def test_what_stops_the_whole_run_gets_one_message(server, studio, capsys):
    studio.list(*TWO_JOBS)
    with relay(server, lambda *_: "down") as absent, relay(server, lambda *_: (200, b"{}")) as bare:
        for url, cause in ((absent, "does not answer"), (bare, "has no node"), ("ftp://", "not an address")):
            assert studio.queue(url) == 2
            assert cause in capsys.readouterr().err
    assert not studio.out.exists()
    with closing(Ledger(studio.out)):
        assert studio.queue(server.url) == 2
    assert "Another queue" in capsys.readouterr().err


def test_help_imports_no_heavy_library():
    script = "import sys, videoanydoor_core.cli.queue; print({'av', 'requests', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
