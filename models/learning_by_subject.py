"""Does each subject learn from rewards, or only prefer a side? Three accounts of a two-armed
bandit, fitted to each subject's trials. The choices are simulated: subjects 1 to 6 learn."""

import numpy as np
import pandas as pd
from scipy import special

import suite

rng = np.random.default_rng(3)
trials = []
for subject in range(1, 9):
    rate, sharpness, bias = (rng.uniform(0.2, 0.6), 5.0, 0.0) if subject <= 6 else (0.0, 0.0, 1.0)
    value = [0.5, 0.5]
    for trial in range(200):
        choice = int(rng.uniform() < special.expit(bias + sharpness * (value[1] - value[0])))
        better = trial // 50 % 2  # the arms swap every 50 trials
        reward = int(rng.uniform() < (0.75 if choice == better else 0.25))
        value[choice] += rate * (reward - value[choice])
        trials.append((subject, choice, reward))
data = pd.DataFrame(trials, columns=["subject", "choice", "reward"])


def learning(p, data):
    """Each reward moves the chosen arm's value toward it, and choices follow the values."""
    value, lead = [0.5, 0.5], np.empty(len(data))
    for trial, (choice, reward) in enumerate(zip(data.choice.tolist(), data.reward.tolist())):
        lead[trial] = value[choice] - value[1 - choice]
        value[choice] += p["rate"] * (reward - value[choice])
    return special.log_expit(p["sharpness"] * lead)


learner = suite.Model(
    loglik=learning,
    response="choice",
    start={"rate": 0.3, "sharpness": 2},
    bounds={"rate": (0, 1), "sharpness": (0, 50)},
)
models = {
    "learns": learner,
    "remembers one trial": learner.replace(params={"rate": 1}),
    "prefers a side": suite.Model("choice ~ 1", family="binomial"),
}
result = suite.compare(models, data, by="subject", criterion="bic", jobs=1)
print(result)
