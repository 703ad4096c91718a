"""The tolerances that several packages share. Any other is named in the module that uses it."""

TOLERANCE = 1e-6  # in log-likelihood: how far below its supremum a verified fit may be
TIE = 1e-9  # computed numbers of size 1 that differ by less are equal in exact arithmetic
ROUNDING = 1e-12  # the relative error of a few thousand floating-point operations
TINY = 1e-300  # stands in for zero in a divisor or a logarithm
HUGE = 1e300  # stands in for infinity where it may be multiplied by zero
DIFFERENCE_STEP = 1e-5  # the cube root of the machine epsilon suits a central difference
