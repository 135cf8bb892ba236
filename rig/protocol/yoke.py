"""Another session's stimuli, given again whatever this bird sings."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime

from rig.audio.feed import Anchor

GRACE_S = 10  # Two runs that are meant to be equally long differ a little.
RUN_OUT = "the `session` that it follows has run out, and he gets no more of its stimuli"


@dataclass(frozen=True)
class Yoke:
    """A timetable in seconds: since the start or, given a `midnight`, on the local clock."""

    times_s: list[float]
    midnight: str = ""
    leader: str = ""  # tells the session that it comes from apart from any other
    elapsed_s: float = 0.0  # of the timetable, in the sessions before this one
    end_s: float | None = None  # when the leader's session ended; release 0.2.0 did not log it

    def __post_init__(self) -> None:
        if self.midnight:  # A damaged date must fail as it is read, where that is only a loss.
            datetime.fromisoformat(self.midnight)


class Follower:
    def __init__(self, yoke: Yoke, rate: int) -> None:
        self.trouble: str | None = None
        self._times_s, self._end_s = yoke.times_s, yoke.end_s
        self._midnight = datetime.fromisoformat(yoke.midnight) if yoke.midnight else None
        self._rate = rate
        self._anchor: Anchor | None = None
        self._zero_s = yoke.elapsed_s  # the timetable's time at sample 0
        self._next = 0 if self._midnight else bisect_right(self._times_s, self._zero_s)

    def due(self, anchor: Anchor, count: int) -> list[int]:
        """The samples, up to `count`, at which a stimulus has come due since the last call."""
        if self._midnight and anchor is not self._anchor:
            self._follow_clock(anchor, self._midnight)
        due = []
        while self._next < len(self._times_s):
            at = round((self._times_s[self._next] - self._zero_s) * self._rate)
            if at > count:
                break
            due.append(at)
            self._next += 1
        return due

    def watch(self, count: int, in_force: bool) -> None:
        """A control whose leader has ended is a control no more."""
        now_s = self._zero_s + count / self._rate
        over = in_force and self._end_s is not None and now_s > self._end_s + GRACE_S
        self.trouble = RUN_OUT if over else None

    def _follow_clock(self, anchor: Anchor, midnight: datetime) -> None:
        """What fell due while nobody was listening is passed over, and nothing is given twice."""
        when = anchor.time_at(anchor.at, self._rate)
        assert when, "a yoke by the clock is refused for recordings without a time"
        now_s = (when - midnight).total_seconds()
        self._anchor = anchor
        self._zero_s = now_s - anchor.at / self._rate
        self._next = max(self._next, bisect_right(self._times_s, now_s))
