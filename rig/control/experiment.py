"""A protocol together with the model, the box and the bird that it is for, checked as a whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

from rig.audio.line import Wave
from rig.control import foresight
from rig.control.bird import Bird
from rig.control.own_score.scorer import OwnScore
from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.errors import SongrigError
from rig.outputs.box import VIRTUAL_BOX, Box, Output, Speaker
from rig.outputs.permit import permitted_outputs
from rig.outputs.sounds import waveform
from rig.outputs.wiring import refuse_shared, wires_of
from rig.protocol.judge import Memory
from rig.protocol.rules import Rules
from rig.protocol.schema import Protocol
from rig.protocol.scores import Scorer, scorer
from rig.protocol.yoke import Yoke
from rig.session.audit.experiment import Audit
from rig.settings import read_text

MOST_FILES_MB = 100  # each session keeps a copy of them
MOST_OWN_SCORES = 16  # each has a process


@dataclass(frozen=True)
class Experiment:
    protocol: Protocol
    protocol_path: Path
    protocol_text: str
    box: Box
    box_text: str
    outputs: dict[str, Output]
    bundle: Bundle | None
    bird: str
    hatch: date | None

    @classmethod
    def load(
        cls,
        protocol: Path,
        model: Path | None = None,
        box: Path | None = None,
        bird: Path | None = None,
    ) -> Self:
        """Without a box file, the outputs are `laser` and `speaker`, with no limits."""
        text = read_text(protocol)
        box_text = read_text(box) if box else VIRTUAL_BOX
        bundle = Bundle.open(model) if model else None
        who = Bird.read(bird) if bird else None
        name, hatch = (who.name, who.hatch) if who else ("", None)
        experiment = cls.of(protocol, text, box or "no --box", box_text, bundle, name, hatch)
        refuse_shared(wires_of(experiment.box))
        experiment._refuse_futile()
        experiment._refuse_unfit_files()
        return experiment

    @classmethod
    def of(
        cls,
        path: Path,
        text: str,
        box_origin: Path | str,
        box_text: str,
        bundle: Bundle | None,
        bird: str,
        hatch: date | None,
        stored: bool = False,
    ) -> Self:
        """A `stored` protocol is a session's, and may be of a release with fewer limits."""
        protocol = Protocol.parse(text, path, stored=stored)
        for rule in () if stored else protocol.rules:
            if why := foresight.bad_pattern(rule):
                raise SongrigError(f"{path}: rule {rule.name!r}: {why}")
        box = Box.parse(box_text, box_origin)
        try:
            outputs = permitted_outputs(protocol, box)
        except SongrigError as error:
            raise SongrigError(f"{path} with {box_origin}: {error}") from None
        if bundle and bundle.hatch:
            if hatch and hatch != bundle.hatch:
                raise SongrigError(
                    f"{bundle.path} is of a bird hatched on {bundle.hatch}, "
                    f"but this bird's `hatch` is {hatch}"
                )
            hatch = bundle.hatch
        experiment = cls(protocol, path, text, box, box_text, outputs, bundle, bird, hatch)
        if bundle:
            experiment._refuse_misfits()
        return experiment

    @property
    def has_box(self) -> bool:
        return self.box_text != VIRTUAL_BOX

    def require_runnable(self) -> None:
        """`check` can describe a protocol without its model and its bird. Nothing else can."""
        self._refuse_misfits()
        if not self.hatch and any(phase.needs_hatch for phase in self.protocol.phases):
            raise SongrigError(
                f"{self.protocol_path}: its phases go by age (`from_age`, `until_age`), and the "
                "hatch date is not known. Give --bird, or a --model trained with --hatch."
            )

    def over(self, today: date) -> Iterator[str]:
        """A line for each rule whose days have all passed, as with a mistyped year of hatching."""
        if self.hatch and self.hatch > today:
            yield f"The bird's `hatch` is {self.hatch}, which has not come yet: his ages are wrong."
        for rule in self.protocol.rules:
            phases = self.protocol.phases_of(rule)
            days = [
                p.last_day(self.hatch) if self.hatch or not p.needs_hatch else None for p in phases
            ]
            if days and all(day and day < today for day in days):
                last = max(filter(None, days))
                yield f'Rule "{rule.name}" will give nothing: its last day was {last}.'

    def ear(self, rate: int) -> Ear:
        return Ear(rate, self.bundle, early_ms=self.protocol.early_ms)

    def scorers(self, rate: int, real_time: bool = False) -> dict[str, Scorer]:
        """This runs the files of the user's own scores, each in a process of its own."""
        return {
            rule.name: OwnScore(self.beside(rule.own_score[0]), rule.own_score[1], rate, real_time)
            if rule.has_own_score
            else scorer(rule, rate)
            for rule in self.protocol.rules
            if rule.score
        }

    def audit(self, rate: int) -> Audit:
        return Audit(self.protocol, rate, self.hatch)

    def rules(
        self,
        rate: int,
        seed: int,
        scorers: Mapping[str, Scorer],
        memories: Mapping[str, Memory] = {},
        yokes: Mapping[str, Yoke] = {},
    ) -> Rules:
        return Rules(
            self.protocol,
            rate,
            seed,
            hatch=self.hatch,
            syllables=self.bundle.syllables if self.bundle else (),
            scorers=scorers,
            memories=memories,
            yokes=yokes,
        )

    def waves(self, rate: int) -> dict[str, dict[str, Wave]]:
        """For each speaker, what each of its rules plays."""
        return {
            name: {
                rule.name: waveform(rule, speaker, rate, self.protocol_path.parent)
                for rule in self.protocol.rules
                if name in rule.output
            }
            for name, speaker in self.outputs.items()
            if isinstance(speaker, Speaker)
        }

    def beside(self, name: str) -> Path:
        """A file that the protocol names."""
        return self.protocol_path.parent / name

    def files(self) -> set[Path]:
        """The sounds and the code that the protocol names."""
        names = [rule.sound for rule in self.protocol.rules if rule.sound]
        names += [rule.own_score[0] for rule in self.protocol.rules if rule.has_own_score]
        return {self.beside(name) for name in names}

    def _refuse_misfits(self) -> None:
        for rule in self.protocol.rules:
            if rule.on in ("early", "end") and (misfit := foresight.misfit(rule, self.bundle)):
                raise SongrigError(f"{self.protocol_path}: rule {rule.name!r}: {misfit}")

    def _refuse_futile(self) -> None:
        """Only a new experiment is held to this. One that has been run must still replay."""
        bundle = self.bundle
        if bundle and foresight.is_of_another_bird(bundle, self.bird):
            raise SongrigError(
                f"{bundle.path} was trained on {bundle.manifest.bird}, but the bird file's `name` "
                f"is {self.bird}. Give his own model; or if they are one bird, use the one name."
            )
        durations = foresight.durations_ms(bundle) if bundle else {}
        for rule in self.protocol.rules:
            if why := foresight.futility(rule, bundle, durations):
                raise SongrigError(f"{self.protocol_path}: rule {rule.name!r}: {why}")
        for phase in self.protocol.phases:
            if self.hatch or not phase.needs_hatch:
                first, last = phase.first_day(self.hatch), phase.last_day(self.hatch)
                if first and last and last < first:
                    raise SongrigError(
                        f"{self.protocol_path}: phase {phase.name!r} has no days: "
                        f"it would begin on {first}, and end on {last}"
                    )

    def _refuse_unfit_files(self) -> None:
        total = 0
        for file in sorted(self.files()):
            if not file.is_file():
                what = "is not a file" if file.exists() else "does not exist"
                raise SongrigError(f"{self.protocol_path} names {file}, which {what}")
            total += file.stat().st_size
            if total > MOST_FILES_MB * 10**6:
                raise SongrigError(
                    f"{self.protocol_path} names {file}, which takes its sounds and code over "
                    f"{MOST_FILES_MB} MB. Cut a `sound` down to the part that is played."
                )
        if sum(rule.has_own_score for rule in self.protocol.rules) > MOST_OWN_SCORES:
            raise SongrigError(
                f"{self.protocol_path}: over {MOST_OWN_SCORES} rules have a `score` of your own"
            )
        self.waves(self.bundle.rate if self.bundle else 44_100)  # to refuse now one that would clip
