import shutil

import numpy as np
import pytest
import soundfile

from rig.cli import app
from rig.control.experiment import Experiment
from rig.control.run import run
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.sequences import read_syntax
from rig.models.syntax import Comparison
from rig.models.voice.voice import voice
from rig.virtual.demo import BIRD
from rig.virtual.juvenile import Juvenile
from tests.support import PROTOCOLS, read_csv


def test_a_later_day_is_assigned_to_the_first_days_clusters(tmp_path):
    bird, out = Juvenile(seed=3), tmp_path / "out"
    bird.write(tmp_path / "first", [85], 4)
    truth = {path.name: bout for path, bout in bird.write(tmp_path / "later", [86], 2)}
    command = ["voice", tmp_path / "first", "--out", out, "--later", tmp_path / "later"]
    app(list(map(str, command)), result_action="return_value")

    pairs = [
        (sound.kind, row["syllable"])
        for row in read_csv(out / "later.csv")
        for sound in truth[row["file"]].sounds
        if sound.is_song and sound.onset_s < float(row["onset_s"]) + 0.015 < sound.offset_s
    ]
    named = [pair for pair in pairs if pair[1] != "other"]
    assert len(named) > 0.85 * len(pairs) > 20
    assert len({*named}) == len({name for _, name in named}) >= len(bird.syllables)
    scores = Comparison(read_syntax(out), read_syntax(out / "later.csv")).scores
    assert scores["unweighted_unpenalized"] > 0.7
    assert np.load(out / "similarity.npy").shape == (len(read_csv(out / "sample.csv")),) * 2
    assert "merge sweep" in (out / "report.html").read_text("utf-8")
    with pytest.raises(SongrigError, match="overwrites nothing"):
        voice([tmp_path / "first"], out)


def test_a_sessions_recordings_count_once_and_never_share_a_bout(tmp_path):
    BIRD.write(tmp_path / "song", [75], 3)
    experiment = Experiment.load(PROTOCOLS / "record.toml")
    run(experiment, tmp_path / "session", open_inputs([tmp_path / "song"]), fast=True, fresh=True)
    voice([tmp_path / "song"], tmp_path / "files")
    shutil.copytree(tmp_path / "session", tmp_path / "copy")
    voice([tmp_path / "copy", tmp_path / "session"], tmp_path / "both")
    files, both = (read_csv(tmp_path / name / "renditions.csv") for name in ("files", "both"))
    assert len(files) == len(both)
    assert len({(row["file"], row["bout"]) for row in files}) == len({row["bout"] for row in both})


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "too little song"), ({"threshold": 79}, "from 0 to 1"), ({"sample": 10**6}, "to 5000")],
)
def test_a_refusal_gives_its_cause_and_leaves_nothing(tmp_path, options, cause):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(32_000), 32_000)
    with pytest.raises(SongrigError, match=cause):
        voice([tmp_path / "quiet.wav"], tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_train_can_take_its_types_from_voice_alone(tmp_path, monkeypatch):
    from rig.models import syllable_types
    from rig.models.train import train

    def stop_at_the_types(line):
        if line.startswith("Syllables"):
            raise InterruptedError(line)

    monkeypatch.delattr(syllable_types, "find_clusters")
    bird = Juvenile(seed=3)
    bird.write(tmp_path / "song", [85], 4)
    with pytest.raises(InterruptedError, match="by clustering") as stopped:
        train([tmp_path / "song"], tmp_path / "b", types="voice", say=stop_at_the_types)
    assert str(stopped.value).count("(") == len(bird.syllables)
