"""Normal errors that are correlated in time, in space, within groups or by a known matrix."""
