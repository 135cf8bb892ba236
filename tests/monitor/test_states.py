"""What the pages make of sessions that are not a healthy experiment, in headless Chromium."""

from selenium.webdriver.common.by import By

from rig.session.down import note_down
from rig.session.events import Fault
from tests.monitor.scribe import Scribe
from tests.monitor.serving import browser, needs_browser, serving
from tests.support import until

BADGES = """
return Object.fromEntries([...document.querySelectorAll("#birds tr")].map(
  (row) => [row.querySelector("a").innerText, row.querySelector(".state").innerText]));
"""
EXPECTED = {
    "RUNNING": ({}, None),
    "DRY RUN": ({"dry": True}, None),
    "REHEARSAL": ({"live": False}, None),
    "SIMULATION": ({"live": False, "dry": True, "simulated": True}, None),
    "DISARMED": ({"disarmed": True}, Fault(0, "operator", "disarmed by hand")),
    "FAULT": ({}, Fault(0, "rule rule0", "it has never decided")),
}


@needs_browser
def test_only_a_real_experiment_without_faults_shows_as_running_also_behind_a_token(tmp_path):
    scribes = []
    for name, (header, fault) in EXPECTED.items():
        scribes.append(Scribe(tmp_path / name, "2024-03-16T12:00:00", bird=name, **header))
        scribes[-1].log(*filter(None, [fault]))
        scribes[-1].sing()
    note_down(tmp_path, "box7.toml", "the box is not running")

    def wait_for(condition):
        until(lambda: [scribe.log() for scribe in scribes] and condition())  # or they are FROZEN

    def text(selector):
        return page.execute_script(
            "return document.querySelector(arguments[0]).innerText", selector
        )

    with (
        serving("monitor", tmp_path, "--host", "0.0.0.0", "--port", 0) as (_, address),
        browser() as page,
    ):
        page.get(address.replace("0.0.0.0", "127.0.0.1"))
        wait_for(lambda: page.execute_script(BADGES) == {name: name for name in EXPECTED})
        assert "it has never decided" in text("#birds")
        assert "box7.toml: the box is not running" in text("#alarms")
        page.find_element(By.LINK_TEXT, "DRY RUN").click()
        wait_for(lambda: "no stimulus reached the bird" in text("#alarms"))
        page.find_element(By.NAME, "text").send_keys("a note\n")
        wait_for(lambda: list(tmp_path.glob("DRY RUN/inbox/*.json")))
        assert not page.get_log("browser")
