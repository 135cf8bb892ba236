"""Headless Chromium, the real monitor, and a real run."""

import os
import signal

from selenium.webdriver.common.by import By

from rig.virtual.demo import BUNDLE
from tests.live.bench import Run, box_text, needs_parts
from tests.monitor.serving import browser, needs_browser, serving
from tests.support import protocol_text, until, write
from tools.simbox import SimBox

MARKUP = "<img src=x><b>ü</b>"
RULE = {"on": "end", "score": "predicted_age", "below": 999, "duration_ms": 60_000}
INKED = """
const canvas = document.querySelector(arguments[0]);
const pixels = canvas?.getContext("2d").getImageData(60, 45, canvas.width - 60, 80).data ?? [];
return pixels.some((red, n) => n % 4 === 0 && red < 100 && pixels[n + 3] > 200);
"""


@needs_parts
@needs_browser
def test_a_person_watches_a_bird_disarms_him_and_is_told_the_truth(day_75, tmp_path):
    bird = write(tmp_path / "bird.toml", f'name = "{MARKUP}"')
    protocol = protocol_text(RULE | {"deadline_ms": 5000})
    playing = ("--model", BUNDLE, "--bird", bird, "--input", day_75[0], "--real")

    def click(selector):
        page.find_element(By.CSS_SELECTOR, selector).click()

    def shows(selector, words):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        until(lambda: words in page.execute_script(script, selector))

    with (
        SimBox() as box,
        serving("monitor", tmp_path, "--port", 0) as (monitor, address),
        browser() as page,
        Run(tmp_path, protocol, box_text(box.port, max_pulse_ms=60_000), *playing) as run,
    ):
        page.get(address)
        shows("#birds", MARKUP)
        shows("#birds", "of 999 s")
        click("#birds a")
        shows("#name", MARKUP)
        until(lambda: page.execute_script(INKED, "#sonogram"))
        shows("#charts", "Predicted age")

        page.find_element(By.NAME, "text").send_keys(MARKUP + "\n")
        shows("#happenings", MARKUP)
        assert run.session.table("requests")["text"].tolist() == [MARKUP]

        until(lambda: box.is_high(1))
        click("#disarm")
        shows("#reply", "The rig disarmed")
        until(lambda: not box.is_high(1))
        until(lambda: any("disarmed" in why for why in run.session.table("stimuli")["reason"]))
        assert box.pulses(1)[-1].duration_ms < 59_000
        shows("#name", "DISARMED")

        click("#arm")
        page.switch_to.alert.dismiss()
        click("#arm")
        page.switch_to.alert.accept()
        shows("#reply", "The rig armed")
        shows("#name", "REHEARSAL")
        shows("#about", "real outputs")
        assert run.session.table("requests")["kind"].tolist() == ["note", "disarm", "arm"]
        assert not page.get_log("browser")

        os.killpg(run.process.pid, signal.SIGSTOP)
        click("#disarm")
        shows("#alarms", "FROZEN")
        shows("#reply", "NOT CONFIRMED")

        page.get(address)
        os.killpg(run.process.pid, signal.SIGKILL)
        shows("#alarms", "DIED")
        monitor.kill()
        shows("#lost", "NO NEWS")
