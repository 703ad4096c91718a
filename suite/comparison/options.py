"""The settings that the comparing functions share."""

from pydantic import Field

from suite.fitting.settings import Settings


class Options(Settings):
    backend: str = Field("auto", description="A backend's name, or 'auto'")
    folds: int | None = Field(None, ge=2, description="A number of folds, from 2")
    group: str | None = Field(None, description="A column whose groups are held out whole")
    c_hat: float | None = Field(None, gt=0, allow_inf_nan=False, description="A number above 0")
    draws: int = Field(1000, ge=100, le=100_000, description="Draws a chain, from 100 to 100,000")
    chains: int = Field(4, ge=2, le=64, description="A number of chains, from 2 to 64")
