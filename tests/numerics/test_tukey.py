import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from suite.numerics.tukey import tukey_critical, tukey_p


@pytest.mark.parametrize(("count", "df"), [(3, 1), (4, 2.5), (10, 12), (100, 40), (6, np.inf)])
def test_it_is_the_studentized_range(count, df):
    t = np.array([0.0, 0.7, 2.5, 4.0])
    expected = stats.studentized_range.sf(t * np.sqrt(2), count, df)
    assert_allclose(tukey_p(-t, count, df), expected, rtol=1e-4)
    critical = tukey_critical(0.9, count, np.array([df]))
    assert_allclose(stats.studentized_range.sf(critical * np.sqrt(2), count, df), 0.1, rtol=1e-4)


@given(st.floats(0, 25), st.floats(1, 1e6), st.integers(3, 60))
def test_two_means_take_student_and_more_stay_below_bonferroni(t, df, count):
    single = 2 * stats.t.sf(t, df)
    assert tukey_p(t, 2, df)[0] == pytest.approx(single, rel=1e-5, abs=0)
    bound = single * count * (count - 1) / 2
    assert single * (1 - 1e-5) <= tukey_p(t, count, df)[0] <= bound * (1 + 1e-5)
