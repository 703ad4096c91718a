"""Files and tables, read into typed columns or refused with the cause."""

from suite.data.dataset import Dataset, complete_rows
from suite.data.loading import load
from suite.data.options import Described, ReadOptions

__all__ = ["Dataset", "Described", "ReadOptions", "complete_rows", "load"]
