"""The partial likelihood from its definition, one risk set at a time."""

import numpy as np
from scipy import special


def efron_terms(eta, time, event, entry=-np.inf, stratum=0):
    """A term for each event."""
    eta, time, event, entry, stratum = np.broadcast_arrays(eta, time, event, entry, stratum)
    terms = []
    for s, t in sorted(set(zip(stratum[event == 1], time[event == 1]))):
        at_risk = (stratum == s) & (entry < t) & (t <= time)
        ended = at_risk & (time == t) & (event == 1)
        for j, own in enumerate(eta[ended]):
            left = 1 - ended[at_risk] * j / ended.sum()
            terms.append(own - special.logsumexp(eta[at_risk], b=left))
    return np.array(terms)


def choice_probabilities(eta, stratum):
    return np.exp(eta) / np.exp(eta).groupby(stratum).transform("sum")
