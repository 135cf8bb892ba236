from datetime import date, datetime, timedelta

import pytest

from rig.errors import SongrigError
from rig.protocol.calendar import Phase, minutes_a_day
from rig.protocol.schema import Protocol
from tests.support import PROTOCOLS, toml

HATCH = date(2024, 1, 1)


def phase(more="", **keys):
    return Phase.parse(toml(name="p", **keys) + more, "p.toml")


def at(age, hour=12.0):
    return datetime(2024, 1, 1) + timedelta(days=age, hours=hour)


def test_area_x_lights_every_second_day_until_day_80():
    [days] = Protocol.read(PROTOCOLS / "area_x.toml").phases
    assert [age for age in range(120) if days.holds(at(age, 23.9), HATCH)] == [*range(60, 81, 2)]


def test_dates_include_both_ends():
    days = phase("from_date = 2024-01-03\nuntil_date = 2024-01-09", every_days=3)
    assert [age for age in range(20) if days.holds(at(age), None)] == [2, 5, 8]


def test_a_night_belongs_to_the_day_on_which_it_begins():
    nights = phase(from_age=10, until_age=12, every_days=2, hours="22:00-02:00")
    on = [
        (age, hour) for age in range(20) for hour in range(24) if nights.holds(at(age, hour), HATCH)
    ]
    assert on == [(10, 22), (10, 23), (11, 0), (11, 1), (12, 22), (12, 23), (13, 0), (13, 1)]
    assert minutes_a_day([nights]) == 240


@pytest.mark.parametrize(
    "keys",
    [
        {"hours": "7-19"},
        {"hours": "25:00-26:00"},
        {"every_days": 2},
        {"from_age": 9, "until_age": 8},
    ],
)
def test_an_unclear_phase_is_refused(keys):
    with pytest.raises(SongrigError, match=list(keys)[-1]):
        phase(**keys)
