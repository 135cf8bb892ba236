"""Setting up a run, in an order that arms nothing until everything has been checked."""

import gc
import json
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from filelock import Timeout

from rig.audio.feed import Feed
from rig.audio.playlist import Playlist
from rig.audio.source import Source
from rig.control.awake import awake
from rig.control.cards import Tap
from rig.control.carry import Carry, carry_from
from rig.control.earlier import Earlier
from rig.control.ending import ended_safely
from rig.control.experiment import Experiment
from rig.control.hardware import Hardware
from rig.control.loop import Loop
from rig.control.operator import Operator
from rig.control.own_score.scorer import OwnScore
from rig.control.plan import Plan
from rig.control.saves import Watcher
from rig.control.standing import NAMED_MODEL, Standing, with_told_model
from rig.control.timetable import timetables
from rig.control.watch import Part
from rig.errors import SongrigError
from rig.inputs import usual_rate
from rig.newfile import new_file, new_folder, refuse_used_folder
from rig.outputs.clock import AudioClock, RealClock
from rig.outputs.dispatcher import Dispatcher
from rig.outputs.ledger import Ledger
from rig.outputs.stimulus import Stimulus
from rig.outputs.wiring import wires_of
from rig.protocol.scores import Scorer
from rig.session.events import Fault
from rig.session.header import HEADER, Header
from rig.session.letters import INBOX, Post
from rig.session.log import Log
from rig.session.writer import run_lock

NOT_CARRIED = "Percentiles, random draws and yoked timetables are not carried over, and begin anew"


def run(
    experiment: Experiment,
    out: Path,
    sources: Sequence[Source] = (),
    *,
    fast: bool = False,
    dry: bool = False,
    real: bool = False,
    seed: int | None = None,
    fresh: bool = False,
    tap: Tap | None = None,
    watcher: Watcher | None = None,
    witness: Callable[[Stimulus], None] | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Record a session into `out`: of the sources or, with none, of the box's microphone.

    Sources drive virtual outputs unless `real` is set, and the microphone drives real ones unless
    `dry` is. `fast` plays sources as quickly as they can be heard. `fresh` takes nothing over from
    the session before, but neither arms a box nor renews its light. A `tap` is this box's line to
    a sound card that it shares, a `watcher` reports changes to the run's files, and a `witness`
    sees the stimuli as they are given.
    """
    if real and dry:
        raise SongrigError("--real and --dry contradict each other: give one of them")
    if real and not experiment.has_box:
        raise SongrigError("--real needs --box, which says what the real outputs are")
    plan = Plan(experiment, sources, fast, dry or (bool(sources) and not real))
    refuse_used_folder(out)
    with ExitStack() as stack:
        standing = _claim_box(plan, stack, say) if plan.is_real else None
        earlier = Earlier(out, standing.last if standing else (), say)
        for loss in standing.losses if standing else ():
            earlier.lose(loss)
        named = experiment
        if not fresh:
            experiment = with_told_model(plan, earlier)
            plan = replace(plan, experiment=experiment)
        if plan.live:
            stack.enter_context(awake())
        hardware = Hardware(experiment, stack)
        feed = hardware.open_microphone(plan.dry, tap) if plan.live else _playlist(plan, say)
        header = plan.header(feed.rate)
        ear, scorers = experiment.ear(feed.rate), experiment.scorers(feed.rate, real_time=not fast)

        carry = Carry(secrets.randbits(32))
        with earlier.or_else(NOT_CARRIED):
            if before := None if fresh else earlier.predecessor(header):
                carry = carry_from(before, experiment, scorers, header.started, say)
                say(f"Carrying on from {before.path}.")
        clock = AudioClock(feed.rate) if plan.dry else RealClock()
        carry = replace(
            carry,
            seed=carry.seed if seed is None else seed,
            yokes=timetables(experiment, header.started, carry.yokes, follower=header),
        )
        if standing:
            doses = standing.count_light(clock.seconds(0), carry.doses)
            carry = replace(
                carry, disarmed=standing.is_disarmed(earlier), doses=carry.doses | doses
            )
            hardware.identity["wires"] = standing.ledger.wires
        rules = experiment.rules(feed.rate, carry.seed, scorers, carry.memories, carry.yokes)

        if not plan.dry:
            hardware.open_lights(out.name)
        header = replace(carry.onto(header), devices=hardware.identity)
        stack.enter_context(_new_session(out, header, experiment, named))
        if standing:
            standing.begin(out, carry.disarmed)
            standing.withhold(hardware, say)
        dispatcher = Dispatcher(
            experiment.protocol.rules,
            experiment.outputs,
            feed.rate,
            clock,
            devices=hardware.devices,
            sample_at=feed.sample_at if plan.is_real else None,
            earlier=carry.doses,
        )
        open_ephys = None if plan.dry else experiment.box.open_ephys
        post = Post(out, standing.ledger if standing else None, carry.disarmed)
        log = Log(out, post, experiment.box.alarm, patient=fast, open_ephys=open_ephys)
        if earlier.losses:  # A fault that is over at once: it is logged, and runs the alarm.
            log.add(Fault(0, "restart", words) for words in (" ".join(earlier.losses), ""))
        operator, thin = Operator(out, carry.disarmed), header.keep == "sounds"
        parts = _parts(hardware, scorers) | ({"files": watcher} if watcher else {})
        if not header.simulated:  # whose days differ in length by chance
            parts |= {f"yoke of {name}": each for name, each in rules.yokes.items()}
        audit = experiment.audit(feed.rate)
        loop = Loop(feed, ear, rules, dispatcher, log, operator, parts, thin, witness, audit=audit)
        with ended_safely(loop, watcher):
            gc.freeze()  # so that no collection in the loop has the imports to walk through,
            gc.set_threshold(700)  # nor many new objects
            for line in _opening_words(plan, out, carry.disarmed, hint_real=not (dry or plan.live)):
                say(line)
            hardware.start()
            loop.run()


def session_name(experiment: Experiment) -> str:
    return f"{experiment.box.name}_{datetime.now():%Y-%m-%d_%H-%M-%S}"


def _claim_box(plan: Plan, stack: ExitStack, say: Callable[[str], None]) -> Standing:
    box = plan.experiment.box
    wires = wires_of(box) if plan.experiment.has_box else {}
    claim = Ledger.claim(box.name, wires, list(plan.outputs), list(plan.lights))
    return Standing(stack.enter_context(claim), plan, say)


def _opening_words(plan: Plan, out: Path, disarmed: bool, hint_real: bool) -> Iterator[str]:
    experiment = plan.experiment
    if disarmed:
        yield (
            f"Box `{experiment.box.name}` is disarmed: it records, and gives no stimuli. "
            f'To arm it: songrig tell "{out}" --arm'
        )
    virtual = " (a dry run: outputs are virtual)" if plan.dry and experiment.protocol.rules else ""
    yield f"Listening{virtual}: {out}"
    if virtual and experiment.has_box and hint_real:
        yield "To let recordings drive the box's real lights, add --real."
    if plan.live:
        yield from experiment.over(date.today())


def _playlist(plan: Plan, say: Callable[[str], None]) -> Feed:
    bundle = plan.experiment.bundle
    rate = bundle.rate if bundle else usual_rate(plan.sources)
    return Playlist(plan.sources, rate, plan.fast, lambda message: say(f"Skipped {message}"))


def _parts(hardware: Hardware, scorers: Mapping[str, Scorer]) -> dict[str, Part]:
    one_name_each = {device: name for name, device in hardware.devices.items()}
    own = {f"score of {name}": each for name, each in scorers.items() if isinstance(each, OwnScore)}
    return {**own, **{name: device for device, name in one_name_each.items()}}


@contextmanager
def _new_session(
    out: Path, header: Header, experiment: Experiment, named: Experiment
) -> Iterator[None]:
    numbered = enumerate(sorted(experiment.files()))
    files = {f"files/{n}_{path.name}": path.read_bytes() for n, path in numbered}
    if bundle := experiment.bundle:
        files[f"{bundle.id}.bundle"] = bundle.content
    if experiment is not named:
        files[NAMED_MODEL] = json.dumps(named.bundle.id if named.bundle else "").encode()
    files[HEADER] = header.text().encode()  # last, for it makes the folder a session
    new_folder(out)
    try:
        lock = run_lock(out).acquire()
    except Timeout:
        raise SongrigError(f"{out} is being recorded by another songrig") from None
    with lock:
        (out / INBOX).mkdir(exist_ok=True)  # now, while the disk has room
        for name, content in files.items():
            with new_file(out / name) as draft:
                draft.write_bytes(content)
        yield
