"""Whatever a crash leaves of a journal, what is recovered is a true prefix of what was heard."""

import errno
import json
import math
import os
import shutil
import socket
import threading

import h5py
import numpy as np
import pytest

from rig.audio.feed import Anchor
from rig.errors import SongrigError
from rig.protocol.decision import Decision
from rig.session import tables
from rig.session import writer as writing
from rig.session.header import HEADER, Header
from rig.session.journal import Journal, Page
from rig.session.keeper import Keeper
from rig.session.letters import Post
from rig.session.reader import Session
from rig.session.status import Status
from rig.session.writer import Writer, recover
from tests.support import until

AUDIO = np.random.default_rng(0).integers(-32768, 32768, 400).astype(np.int16)
PAGE = 40


def record(folder, first=0):
    folder.mkdir()
    (folder / HEADER).write_text(Header(rate=100).text())
    writer, sizes = Writer(folder), []
    for n in range(len(AUDIO) // PAGE):
        at = first + n * PAGE
        events = [Decision(at, "règle", n, "hit", math.nan, 0.1, "a", -1, at, n)]
        events += [Anchor(at, "", "file", True)] * (n == 0)
        writer.append(Page.of(n, at, AUDIO[n * PAGE :][:PAGE].tobytes(), events))
        sizes.append(writer.path.stat().st_size)
    return folder, sizes


@pytest.fixture
def crashed(tmp_path):
    return record(tmp_path / "session")


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "JOURNAL_S", 1)
    folder, _ = record(tmp_path / "session")
    recover(folder)
    return folder


def test_a_journal_torn_at_any_byte_gives_its_whole_pages_and_nothing_else(crashed):
    folder, sizes = crashed
    journal = folder / "00000.journal"
    content = journal.read_bytes()
    for size in range(sizes[2]):
        journal.write_bytes(content[:size] + bytes(size % 3 * 50))  # a power cut may leave zeros
        pages = sum(end <= size for end in sizes)
        session = Session(folder)
        assert np.array_equal(session.audio(), AUDIO[: pages * PAGE])
        assert len(session.table("decisions")["at"]) == pages


@pytest.mark.parametrize("size", [0, 10, 1000])
def test_recovery_seals_what_there_is_and_may_be_run_again(crashed, size):
    folder, sizes = crashed
    journal = folder / "00000.journal"
    journal.write_bytes(journal.read_bytes()[:size])
    assert (recover(folder), recover(folder)) == (True, False)
    session = Session(folder)
    assert np.array_equal(session.audio(), AUDIO[: sum(end <= size for end in sizes) * PAGE])
    assert session.table("end")["reason"].tolist() == ["crash"]
    assert not journal.exists()


def assert_lost_only(session, pages):
    expected = AUDIO.copy()
    expected[pages.start * PAGE : pages.stop * PAGE] = 0
    assert np.array_equal(session.audio(), expected)
    for start in range(0, len(AUDIO), 33):
        assert np.array_equal(session.audio(start, start + 25), expected[start : start + 25])
    kept = [n for n in range(len(AUDIO) // PAGE) if n not in pages]
    assert (session.table("decisions")["at"] // PAGE).tolist() == kept
    assert [(anchors[0].at, stop) for anchors, stop in session.stretches()] == [(0, len(AUDIO))]
    faults = tables.faults(session)
    lost = [faults[key][faults["source"] == "damage"] * 100 for key in ("start_s", "end_s")]
    assert np.allclose(lost, [[pages.start * PAGE], [pages.stop * PAGE]])


@pytest.mark.parametrize("page", range(9))  # the first, middle and last of each of three hours
@pytest.mark.parametrize("byte", [3, 27, 50])  # in its magic, its length and its audio
def test_a_page_that_the_disk_damaged_costs_only_itself(tmp_path, monkeypatch, page, byte):
    monkeypatch.setattr(writing, "JOURNAL_S", 1)
    folder, sizes = record(tmp_path / "session")
    journal = folder / f"{page // 3:05}.journal"
    content = bytearray(journal.read_bytes())
    content[(sizes[page - 1] if page % 3 else 0) + byte] ^= 0x40
    journal.write_bytes(content)
    assert_lost_only(Session(folder), range(page, page + 1))
    recover(folder)
    Session(folder).verify()
    assert_lost_only(Session(folder), range(page, page + 1))
    assert journal.with_suffix(".damaged").read_bytes() == content


def test_an_hour_that_the_disk_wiped_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "JOURNAL_S", 1)
    folder, _ = record(tmp_path / "session")
    (folder / "00001.journal").write_bytes(bytes(200_000))
    assert_lost_only(Session(folder), range(3, 6))
    recover(folder)
    assert_lost_only(Session(folder), range(3, 6))


def test_recovery_keeps_what_follows_damage_in_the_last_hour(crashed):
    folder, sizes = crashed
    content = (folder / "00000.journal").read_bytes()
    (folder / "00000.journal").write_bytes(
        content[: sizes[2]] + bytes(200_000) + content[sizes[5] :]
    )
    recover(folder)
    assert_lost_only(Session(folder), range(3, 6))


@pytest.mark.parametrize("start", [0, len(AUDIO) + 1000])
def test_a_page_of_some_other_journal_is_not_taken_for_this_ones(crashed, start):
    folder, _ = crashed
    with (folder / "00000.journal").open("ab") as journal:
        journal.write(bytes(100) + bytes(Page.of(99, start, AUDIO.tobytes(), [])))
    recover(folder)
    assert np.array_equal(Session(folder).audio(), AUDIO)


def test_a_journal_that_is_missing_is_not_taken_for_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "JOURNAL_S", 1)
    folder, _ = record(tmp_path / "session")
    (folder / "00001.journal").unlink()
    for _ in range(2):
        with pytest.raises(SongrigError, match=r"audio before 00002\.\w+ is missing"):
            Session(folder)
        recover(folder)


def test_hours_sort_in_time_order_and_open_with_plain_h5py(sealed):
    parts = []
    for path in sorted(sealed.glob("*.h5")):
        with h5py.File(path) as file:
            parts.append(file["audio"][()])
            assert json.loads(file["header"][()])["format"] == file.attrs["songrig_session"] == 2
            assert file["decisions/rule"].asstr()[0] == "règle"
    assert len(parts) == 4
    assert np.array_equal(np.concatenate(parts), AUDIO)
    assert np.array_equal(Session(sealed).audio(111, 333), AUDIO[111:333])


def test_an_hour_can_be_read_while_the_users_own_h5py_has_it_open(sealed):
    blocks = Session(sealed).blocks()
    first = next(blocks)
    with h5py.File(sealed / "00000.h5"), h5py.File(sealed / "00001.h5", "r+"):
        assert np.array_equal(np.concatenate([first, *blocks]), AUDIO)


def test_an_hour_that_is_sealed_after_its_session_was_opened_can_still_be_read(crashed):
    session = Session(crashed[0])
    recover(crashed[0])
    assert np.array_equal(session.audio(), AUDIO)


def test_an_hour_may_be_sealed_while_its_session_is_being_opened(crashed, monkeypatch):
    class Late(Journal):
        def catch_up(self):
            recover(self.path.parent)
            super().catch_up()

    monkeypatch.setattr("rig.session.reader.Journal", Late)
    assert np.array_equal(Session(crashed[0]).audio(), AUDIO)


def test_a_disk_that_owns_up_only_when_flushed_is_a_fault(crashed, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    folder, (loop, theirs) = crashed[0], socket.socketpair()
    status, post = Status(Header.read(folder), ()), Post(folder, None, disarmed=False)
    keeper = threading.Thread(target=Keeper(Writer(folder), theirs, post, status, None).run)
    with loop, monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        keeper.start()
        until(lambda: "FAULT (journal" in status.line())
    keeper.join()
    status.close()
    assert "may have lost" in Session(folder).table("faults")["message"][0]


def test_sample_counts_past_32_bits_are_stored_whole(tmp_path):
    folder, _ = record(tmp_path / "session", first=2**40)
    (folder / "00000.journal").rename(folder / "09000.journal")
    recover(folder)
    with h5py.File(max(folder.glob("*.h5"))) as file:
        assert file.attrs["first_sample"] == file["decisions/at"][0] == 2**40


def test_a_disk_too_full_to_seal_costs_nothing(crashed, monkeypatch):
    folder, _ = crashed
    usage = shutil.disk_usage(folder)._replace(free=0)
    with monkeypatch.context() as patch, pytest.raises(SongrigError, match="too full"):
        patch.setattr(shutil, "disk_usage", lambda path: usage)
        recover(folder)
    assert recover(folder)
    assert np.array_equal(Session(folder).audio(), AUDIO)


def newer(folder):
    with h5py.File(folder / "00000.h5", "r+") as file:
        file.attrs["songrig_session"] = 2
        file["header"][()] = '{"format": 3}'


def altered(folder):
    with h5py.File(folder / "00001.h5", "r+") as file:
        file["audio"][5] = 0


def truncated(folder):
    (folder / "00001.h5").write_bytes((folder / "00001.h5").read_bytes()[:5000])


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (truncated, "00001.h5 is truncated"),
        (lambda folder: h5py.File(folder / "00001.h5", "w").close(), "not of a songrig session"),
        (lambda folder: (folder / "00001.h5").unlink(), "audio before 00002.h5 is missing"),
        (lambda folder: (folder / "00003.h5").unlink(), "files after 00002.h5 are missing"),
        (lambda folder: [file.unlink() for file in folder.iterdir()], "not a songrig session"),
        (newer, "upgrade songrig"),
        (altered, "differs from what was recorded"),
    ],
)
def test_a_harmed_or_foreign_session_is_refused_clearly(sealed, harm, words):
    harm(sealed)
    with pytest.raises(SongrigError, match=words):
        Session(sealed).verify()


def test_writing_to_a_journal_that_was_deleted_is_an_error(crashed):
    writer = Writer(crashed[0])
    writer.path.unlink()
    with pytest.raises(OSError, match="deleted"):
        writer.note([])
