"""The learning rate over a training, and how often the machine is looked at."""

from dataclasses import dataclass

import numpy as np

from boltzfield.training.planning import Course

# Looks come often at first, while modes form, and then at this many even intervals.
FIRST_INTERVAL, _LOOKS = 25, 20
# Modes form early and fast, and chains that are to stay in equilibrium must be able to follow.
_WARM_UP = 200


@dataclass
class Pace:
    """The rate rises, is level, and then falls to 0 at the `horizon`, in a line or a parabola."""

    course: Course
    horizon: int
    cooling: float  # how many updates the fall takes
    setbacks: int = 0
    wound_down_at: int | None = None

    def rates(self, numbers: np.ndarray) -> np.ndarray:
        top, schedule = self.course.top_rate / 2**self.setbacks, self.course.schedule
        if schedule:
            return top * schedule(numbers)
        warm_up = np.clip(self.course.updates / 10, 1, _WARM_UP if self.course.plan.tracks else 1)
        rising = np.minimum((numbers + 1) / warm_up, 1)
        falling = np.minimum((self.horizon - numbers) / self.cooling, 1)
        return top * rising * falling ** (2 if self.course.lingers else 1)

    def interval(self, done: int) -> int:
        closely = self.course.plan.tracks
        # Where ln Z is annealed afresh, a look costs as much as a few hundred updates.
        shortest = 250 if self.course.watched and not closely else 100
        usual = max(self.course.updates // (_LOOKS if closely else _LOOKS // 2), shortest)
        usual = max(min(done // 2, usual), FIRST_INTERVAL) if closely else usual
        left = self.horizon - done
        return left if left < 1.5 * usual else usual

    def wind_down(self, done: int) -> None:
        """Bring the horizon closer, from the rate of the moment."""
        level = min((self.horizon - done) / self.cooling, 1)
        self.horizon, self.wound_down_at = min(self.horizon, done + done // 2), done
        self.cooling = (self.horizon - done) / level
