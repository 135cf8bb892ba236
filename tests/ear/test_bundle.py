import io
import math
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import onnx.parser
import pytest

from rig.ear.bundle import FINAL_MODEL, FORMAT, SEGMENTER, Bundle, Manifest, pack
from rig.ear.own_song import SongProfile, Transition
from rig.ear.segmenter.network import pack_weights, shipped_weights
from rig.errors import SongrigError
from rig.virtual.demo import BUNDLE

SONG = SongProfile(-21.5, (Transition(0, 1, 80.0, 95.0),))
SOUND = np.random.default_rng(0).integers(-900, 900, 3000, np.int16)


def content(kind=0, model=None, segmenter=None, **changes):
    """A bundle whose model always answers `kind` and 61.5 days."""
    graph = f"""<ir_version: 8, opset_import: ["": 17]>
        final (float[1, 32, 128] pixels, float[1, 6] measures)
        => (float[1, 6] latent, int64[1] kind, float[1] age, float[1] distance) {{
            latent = Identity(measures)
            kind = Constant<value = int64[1] {{{kind}}}>()
            age = Constant<value = float[1] {{61.5}}>()
            distance = Constant<value = float[1] {{0.5}}>()
        }}"""
    fields = {"recipe": "test", "rate": 32000, "song": SONG, "latent_size": 6}
    fields |= {"hatch": date(2024, 1, 1), "has_age": True, "syllables": ("a", "é")}
    model = model or onnx.parser.parse_model(graph).SerializeToString()
    segmenter = segmenter or pack_weights(-shipped_weights())
    return pack(Manifest(**fields | changes), {FINAL_MODEL: model, SEGMENTER: segmenter})


def rezipped(change):
    with zipfile.ZipFile(io.BytesIO(content())) as archive:
        members = change({name: archive.read(name) for name in archive.namelist()})
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return out.getvalue()


@pytest.fixture
def opened(tmp_path):
    def opened(data):
        (tmp_path / "bird.bundle").write_bytes(data)
        return Bundle.open(tmp_path / "bird.bundle")

    return opened


def test_a_bundle_remembers_its_bird(opened):
    bundle = opened(content(kind=1))
    assert (bundle.rate, bundle.hatch, bundle.manifest.song) == (32000, date(2024, 1, 1), SONG)
    np.testing.assert_array_equal(bundle.segmenter, -shipped_weights())
    score = bundle.score(SOUND)
    assert (score.syllable, score.predicted_age, score.latent.shape) == ("é", 61.5, (6,))


def test_there_is_no_age_for_other_or_without_an_age_model(opened):
    other, adult = opened(content(kind=2)).score(SOUND), opened(content(has_age=False)).score(SOUND)
    assert (other.syllable, adult.syllable) == ("other", "a")
    assert math.isnan(other.predicted_age)
    assert math.isnan(adult.predicted_age)


def test_the_id_follows_the_contents_and_not_the_zip(opened):
    assert opened(content()).id == opened(rezipped(dict)).id != opened(content(kind=1)).id


def test_another_process_gets_the_bundle_though_its_file_has_gone(opened):
    bundle = opened(content())
    bundle.path.unlink()
    assert pickle.loads(pickle.dumps(bundle)).id == bundle.id


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a songrig bundle"),
        (content()[:-30], "truncated"),
        (content()[:60] + b"flip" + content()[64:], "damaged"),
        (rezipped(lambda members: {"data.pkl": b"x"}), "not a songrig bundle"),
        (rezipped(lambda members: members | {FINAL_MODEL: b"x"}), "altered"),
        (rezipped(lambda members: members | {"extra": b"x"}), "altered"),
        (content(format=FORMAT + 1), "newer"),
        (content(model=b"no model"), "cannot load final.onnx"),
        (content(segmenter=b"no weights"), "cannot read its segmenter.npy"),
    ],
    ids=range(9),
)
def test_a_bad_bundle_is_refused_by_name(opened, data, cause):
    with pytest.raises(SongrigError, match=rf"bird\.bundle: .*{cause}"):
        opened(data)


def test_a_missing_bundle_is_refused(tmp_path):
    with pytest.raises(SongrigError, match="no such bundle"):
        Bundle.open(tmp_path)


def test_two_threads_can_share_a_bundle():
    bundle, sounds = Bundle.open(BUNDLE), [SOUND[:length] for length in range(500, 3000, 10)]
    with ThreadPoolExecutor(2) as pool:
        together = [score.latent for score in pool.map(bundle.score, sounds)]
    np.testing.assert_array_equal(together, [bundle.score(sound).latent for sound in sounds])


def test_a_model_of_other_shapes_is_refused_before_anything_is_drawn_into_it(opened):
    graph = """<ir_version: 8, opset_import: ["": 17]>
        final (float[1, 2, 2] pixels, float[1, 6] measures) => (float[1, 6] latent) {
            latent = Identity(measures)
        }"""
    with pytest.raises(SongrigError, match=r"cannot load final\.onnx"):
        opened(content(model=onnx.parser.parse_model(graph).SerializeToString()))
