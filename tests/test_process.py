"""The user's settings are honoured, and left as they were."""

import logging
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import suite
from suite.parallel import Workers
from suite.process import quiet

DATA = {"y": [1, 4, 2, 7, 3, 3], "x": [0.1, 0.7, 0.3, 1.9, 0.4, 1.1]}
MODEL = suite.Model("y ~ x", family="poisson", priors={"mu.x": "Normal(0.1, 1.3)"})


def overlapping(work):
    """Two threads run `work(pause)`, and the first to begin is the first to end."""
    began, resume = ([threading.Event() for _ in range(2)] for _ in range(2))
    with ThreadPoolExecutor(2) as pool:
        running = []
        for at in range(2):
            running.append(pool.submit(work, lambda at=at: (began[at].set(), resume[at].wait(60))))
            began[at].wait(60)
        for at in range(2):
            resume[at].set()
            running[at].result()


def test_quiet_threads_leave_warnings_and_logging_as_they_were():
    def work(pause):
        with quiet():
            pause()

    before = list(warnings.filters)
    overlapping(work)
    assert warnings.filters == before
    assert not logging.root.manager.disable and not logging.getLogger("pymc").filters


def test_only_the_quiet_thread_is_quiet(caplog):
    def speak(words):
        warnings.warn(words, stacklevel=1)
        logging.getLogger("pymc").warning(words)

    with pytest.warns(UserWarning) as heard, quiet(), ThreadPoolExecutor(1) as pool:
        speak("ours")
        pool.submit(speak, "theirs").result()
    assert [str(warning.message) for warning in heard] == caplog.messages == ["theirs"]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back():
    suite.fit(MODEL.replace(priors=None), DATA)  # every BLAS is now loaded

    def limit(count):  # from a thread that ends, so that it keeps no claim on the setting
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    original = max(blas_threads())
    limit(2)
    try:
        before = blas_threads()
        overlapping(lambda pause: Workers(1).map(lambda _, task: pause(), None, [0]))
        with joblib.parallel_config(backend="threading"):
            Workers(2).map(pow, 2, range(5))
        assert blas_threads() == before
    finally:
        limit(original)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_any_backend_of_joblib(backend):
    with joblib.parallel_config(backend=backend):
        assert Workers(2).map(pow, 2, range(5)) == [1, 2, 4, 8, 16]


@pytest.mark.filterwarnings("ignore:do not trust")
def test_single_precision_in_pytensor_changes_no_draw():
    import pytensor

    def draws():
        tree = suite.fit(MODEL, DATA).to_arviz(draws=100, chains=2, jobs=1)
        return tree["posterior"].to_dataset().to_dataarray().values

    with pytensor.config.change_flags(floatX="float32"):
        single = draws()
        assert pytensor.config.floatX == "float32"
    assert np.array_equal(single, draws())


def test_no_library_is_called_in_a_deprecated_way():
    from suite.backends.pymc.sampler import Sampler
    from suite.priors import default_priors

    fit = suite.fit(MODEL, DATA)
    defaults = default_priors(fit.likelihood, fit.theta, fit.verdict.covariance)
    with warnings.catch_warnings(record=True, action="always") as heard:
        Sampler(fit.objective, defaults, fit.theta).chain(20, 0.8, [0])
    assert not [str(w.message) for w in heard if issubclass(w.category, FutureWarning)]


def test_the_libraries_say_nothing():
    script = f"""
import suite
suite.crosscheck({{"m": suite.{MODEL!r}}}, {DATA})
suite.compare({{"m": suite.{MODEL!r}}}, {DATA}, criterion="loo", draws=100, chains=2, jobs=1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=os.environ)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
