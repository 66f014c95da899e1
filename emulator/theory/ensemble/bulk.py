"""The bulk of a random matrix whose variances are constant on blocks.

Its resolvent at mu has one value t_r a block, which solves

    t_r = f_r(t) = 1 / (mu + shift_r - sum_s variances_rs t_s)

with the Jacobian J_rs = f_r^2 variances_rs. Outside the bulk the solution is real.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emulator.arrays import Floats

_BISECTIONS = 34
_TAIL_EIGENVALUES = 0.28
"""The density leaves this many eigenvalues beyond the typical outermost one."""


@dataclass(frozen=True, eq=False)
class Bulk:
    sizes: Floats
    variances: Floats
    shifts: Floats

    @cached_property
    def mirrored(self) -> "Bulk":
        """The bulk of the negated matrix, whose upper side is this one's lower."""
        return Bulk(self.sizes, self.variances, -self.shifts)

    @property
    def edge(self) -> float:
        """The upper edge."""
        return self._edge_solution[0]

    @cached_property
    def soft_edge(self) -> float:
        """Where the largest eigenvalue typically lies, a little inside the edge."""
        reach = (self.edge + self.mirrored.edge) * min(self.sizes.min() ** (-2 / 3), 0.5)
        # The density rises as the root of the depth, so that root is the variable to sum over.
        roots = np.linspace(0, np.sqrt(reach), 17)
        middles = (roots[1:] + roots[:-1]) / 2
        counts = self.sizes.sum() * self.density(self.edge - middles**2) * np.diff(roots**2)
        tails = np.concatenate([[0], np.cumsum(np.maximum(counts, 0))])
        return self.edge - float(
            np.interp(_TAIL_EIGENVALUES ** (2 / 3), tails ** (2 / 3), roots**2)
        )

    def resolvent(self, mu: float) -> Floats:
        """t(mu), at or above the edge."""
        edge, at_edge = self._edge_solution
        solution = self._solve(mu, np.zeros_like(at_edge)) if mu > edge else None
        return at_edge if solution is None else solution

    def density(self, points: Floats) -> Floats:
        """The share of eigenvalues per unit, by nearing each point from the complex plane."""
        centres = points[:, None] + self.shifts
        t = 1 / (centres + 1j)
        for height in np.repeat(0.5 ** np.arange(31), 3):
            image = 1 / (centres + 1j * height - t @ self.variances.T)
            slack = self._identity - image[:, :, None] ** 2 * self.variances
            t = t + np.linalg.solve(slack, (image - t)[:, :, None])[:, :, 0]
        density: Floats = -t.imag @ self.sizes / (np.pi * self.sizes.sum())
        return density

    @cached_property
    def _identity(self) -> Floats:
        return np.eye(len(self.sizes))

    @cached_property
    def _edge_solution(self) -> tuple[float, Floats]:
        inside = -float(self.shifts.min())
        outside = inside + 2.001 * float(np.sqrt(self.variances.sum(axis=1).max())) + 1e-6
        t = 1 / (outside + self.shifts)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            # t grows towards the edge, so the last solution is a safe start.
            if (solution := self._solve(middle, t)) is None:
                inside = middle
            else:
                outside, t = middle, solution
        return outside, t

    def _solve(self, mu: float, t: Floats) -> Floats | None:
        """Newton's method from below, which fails just where there is no real solution."""
        centres = mu + self.shifts
        sides = np.ones((len(t), 2))
        for _ in range(100):
            denominators = centres - self.variances @ t
            if denominators.min() <= 0:
                return None
            image = 1 / denominators
            sides[:, 0] = image - t
            if np.abs(sides[:, 0]).max() <= 1e-13 * image.max():
                return image
            steps = np.linalg.solve(self._identity - image[:, None] ** 2 * self.variances, sides)
            # (I - J)^-1 maps ones to positive numbers just if J's spectral radius is below 1.
            if steps[:, 1].min() <= 0:
                return None
            t = t + steps[:, 0]
        return None
