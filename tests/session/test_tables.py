import numpy as np

from rig.csvfile import write_csv
from rig.session.tables import share_under


def test_overlapping_covers_are_counted_once():
    spans = np.array([[0, 10], [10, 30], [25, 45], [100, 110]])
    covers = np.array([[40, 50], [10, 20], [15, 30], [16, 18]])
    assert share_under(spans, covers).tolist() == [0, 1, 0.5, 0]


def test_a_csv_has_empty_cells_for_the_unknown_and_no_formulas(tmp_path):
    table = {"name": np.array(["=1+1", "a,b"]), "value": np.array([-1.5, np.nan])}
    write_csv(tmp_path / "t.csv", [table])
    assert (tmp_path / "t.csv").read_text() == 'name,value\n\'=1+1,-1.5\n"a,b",\n'


def test_a_span_between_two_covers_is_not_under_them_by_a_rounding_error():
    edges = np.cumsum(np.random.default_rng(0).random(400)).reshape(-1, 4)
    assert not share_under(edges[:, 2:], edges[:, :2]).any()
