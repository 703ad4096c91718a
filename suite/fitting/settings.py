"""The settings of anything that gives intervals or resamples."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from suite.numerics.threads import row_blocks
from suite.parallel import Workers
from suite.spec.keys import Keys

MOST_REPLICATES = 1_000_000


class Settings(Keys):
    level: float = Field(
        default=0.95, gt=0, lt=1, description="A confidence level between 0 and 1, such as 0.95"
    )
    seed: int = Field(default=0, ge=0, description="A whole number from 0")
    bootstrap: Annotated[int, Field(ge=0, le=MOST_REPLICATES)] | None = Field(
        default=None, description=f"A number of replicates, up to the limit of {MOST_REPLICATES:,}"
    )
    jobs: int | None = Field(default=None, ge=1, description="A number of processes, from 1")
    scheduler: Any = None

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.scheduler)


def seeded_tasks(replicates: int, most: int, seed: int) -> list[tuple[int, np.random.SeedSequence]]:
    """Each task's count and seed. They depend only on these, so any workers give the same draws."""
    counts = [part.stop - part.start for part in row_blocks(replicates, max(1, most))]
    return list(zip(counts, np.random.SeedSequence(seed).spawn(len(counts))))
