"""The scale on which a numeric target is fitted: standardised and, if it is skewed, compressed."""

from dataclasses import dataclass

import numpy as np

_FEWEST = 20  # numbers; the shape of fewer says little
_SAMPLE = 20_000
_LONG_TAILED = 2.0  # in `_oddness`: a skewness of 1.4, or an excess kurtosis of 2.8
# Times the usual distance from the centre. A sharper bend would make the numbers more normal, but
# it turns small errors in the tail into huge ones, and the tail decides means and sums.
_KNEE = 3
_MOST_STRAYS = 0.02  # of the numbers, at either end
_FEWEST_DISTINCT = 10  # numbers, for their range to say what is far from it
_REACH = 0.25  # of the labels' range: so far beyond it may a label count in a fit
_BEYOND = 1  # deviations past the labels, where a compressed interval stops lest it explode


@dataclass(frozen=True)
class NumberScale:
    """``(asinh((y − centre) / knee) − mean) / deviation``, or with no knee ``(y − mean) / …``.

    Far from the centre, asinh is the logarithm. Unlike that, it takes zeros and either sign.
    """

    centre: float
    knee: float
    mean: float
    deviation: float
    least: float  # of the labels, without strays
    most: float

    @classmethod
    def fit(cls, numbers: np.ndarray) -> "NumberScale":
        numbers = _without_strays(np.sort(numbers))
        centre, knee = _compression(numbers[:: len(numbers) // _SAMPLE + 1])
        compressed = _compressed(numbers, centre, knee)
        mean, deviation = float(compressed.mean()), float(compressed.std())
        return cls(centre, knee, mean, deviation or 1.0, float(numbers[0]), float(numbers[-1]))

    def standard(self, numbers: np.ndarray) -> np.ndarray:
        return (_compressed(numbers, self.centre, self.knee) - self.mean) / self.deviation

    @property
    def reach(self) -> np.ndarray:
        """On the standard scale, the ends beyond which a label is a stray."""
        low, high = self.standard(np.array([self.least, self.most]))
        margin = _REACH * (high - low) or np.inf
        return np.array([low - margin, high + margin])

    def bounded(self, numbers: np.ndarray) -> np.ndarray:
        """`standard`, with strays at the end of the `reach`."""
        return self.standard(numbers).clip(*self.reach)

    def are_strays(self, numbers: np.ndarray) -> np.ndarray:
        return np.asarray(self.bounded(numbers) != self.standard(numbers))

    @property
    def signed_range(self) -> np.ndarray:
        """On the standard scale: up to the label nearest to zero, if they all have one sign."""
        low, high = self.standard(np.array([self.least, self.most]))
        near = self.knee > 0  # without a long tail, a trend may well go on towards zero
        return np.where(
            [near and self.least >= 0, near and self.most <= 0], [low, high], [-np.inf, np.inf]
        )

    def original(self, standard: np.ndarray, beyond: float = _BEYOND) -> np.ndarray:
        """The inverse. If the labels all have one sign, so has the result."""
        standard = standard.astype(np.float64)
        if self.knee:
            low, high = self.standard(np.array([self.least, self.most]))
            standard = standard.clip(low - beyond, high + beyond)
        numbers = standard * self.deviation + self.mean
        if self.knee:
            numbers = self.centre + self.knee * np.sinh(numbers)
        return numbers.clip(0 if self.least >= 0 else -np.inf, 0 if self.most <= 0 else np.inf)


AS_IT_IS = NumberScale(centre=0, knee=0, mean=0, deviation=1, least=-np.inf, most=np.inf)


def _compressed(numbers: np.ndarray, centre: float, knee: float) -> np.ndarray:
    return np.arcsinh((numbers - centre) / knee) if knee else numbers


def _without_strays(numbers: np.ndarray) -> np.ndarray:
    """Sorted numbers, less a few beyond a gap that is wider than the range of all the rest.

    Those are most often typing errors, or codes such as -999. A true long tail has no such gap on
    a logarithmic scale.
    """
    spare = max(int(_MOST_STRAYS * len(numbers)), 1)
    if len(numbers) < _FEWEST or len(np.unique(numbers[spare:-spare])) < _FEWEST_DISTINCT:
        return numbers
    bulk = numbers[spare:-spare]
    usual = np.median(np.abs(bulk[bulk != 0]))
    places = _compressed(numbers, 0, usual)
    wide = np.flatnonzero(np.diff(places) > np.ptp(places[spare:-spare]))
    first = wide[wide < spare].max(initial=-1) + 1
    last = wide[wide >= len(numbers) - spare - 1].min(initial=len(numbers) - 1)
    return numbers[first : last + 1]


def _compression(numbers: np.ndarray) -> tuple[float, float]:
    """The centre and knee that make sorted numbers most like a normal sample, if they need any."""
    if len(numbers) < _FEWEST or numbers[0] == numbers[-1] or _oddness(numbers) < _LONG_TAILED:
        return 0.0, 0.0
    centres = [0, np.median(numbers), numbers[0], numbers[-1]]
    usual = [np.median(np.abs(numbers[numbers != centre] - centre)) for centre in centres]
    options = [
        (float(centre), float(_KNEE * distance))
        for centre, distance in zip(centres, usual, strict=True)
    ]
    oddness = np.array([_oddness(_compressed(numbers, *option)) for option in options])
    if oddness.min() > _oddness(numbers) / 2:  # a few values far apart, which no scale mends
        return 0.0, 0.0
    return options[int(oddness.argmin())]


def _oddness(numbers: np.ndarray) -> float:
    """As in the test of Jarque and Bera, from the skewness and the excess kurtosis."""
    standard = (numbers - numbers.mean()) / (numbers.std() or 1)
    return float(np.mean(standard**3) ** 2 + (np.mean(standard**4) - 3) ** 2 / 4)
