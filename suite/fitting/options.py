"""The options of the public functions, checked. Each function names the ones that it takes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from suite.files import PathLike
from suite.numerics import row_blocks
from suite.parallel import Workers
from suite.spec.keys import Keys
from suite.spec.model import Model
from suite.spec.study import Study

MOST_REPLICATES = 1_000_000
DRAWS, CHAINS = 1_000, 4

type Models = Study | PathLike | Model | Sequence[Model | str] | Mapping[str, Model | str]
type Scheduler = Any  # the address of a Dask scheduler, or a Dask client


class Options(Keys):
    backend: str = Field(default="auto", description="A backend's name, or 'auto'")
    level: float = Field(
        default=0.95, gt=0, lt=1, description="A confidence level between 0 and 1, such as 0.95"
    )
    seed: int = Field(default=0, ge=0, description="A whole number from 0")
    bootstrap: Annotated[int, Field(ge=0, le=MOST_REPLICATES)] | None = Field(
        default=None, description=f"A number of replicates, up to the limit of {MOST_REPLICATES:,}"
    )
    jobs: int | None = Field(default=None, ge=1, description="A number of processes, from 1")
    scheduler: Scheduler = None
    folds: int | None = Field(default=None, ge=2, description="A number of folds, from 2")
    group: str | None = Field(default=None, description="A column whose groups are held out whole")
    c_hat: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="A number above 0"
    )
    draws: int = Field(
        default=DRAWS, ge=100, le=100_000, description="Draws a chain, from 100 to 100,000"
    )
    chains: int = Field(default=CHAINS, ge=2, le=64, description="A number of chains, from 2 to 64")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a public function's arguments."""
        return cls(**{key: value for key, value in arguments.items() if key in cls.model_fields})

    @property
    def columns(self) -> list[str]:
        """The columns to read although no model uses them."""
        return [self.group] if self.group else []

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.scheduler)


def seeded_tasks(
    replicates: int, most: int, seed: int | list[int]
) -> list[tuple[int, np.random.SeedSequence]]:
    """Split replicates into (count, seed) tasks of up to `most`, the same for any workers."""
    counts = [part.stop - part.start for part in row_blocks(replicates, most)]
    return list(zip(counts, np.random.SeedSequence(seed).spawn(len(counts))))
