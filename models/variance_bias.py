"""Maximum likelihood underestimates a variance by sigma^2 / n, which fades as n grows."""

import suite

truth = suite.Model(response="y", params={"mu": 10, "sigma": 2})
result = suite.simulate(truth, sizes=[5, 20, 80, 320], replicates=2000)

table = result.table.loc[["sigma^2"], ["bias", "bias_se", "rmse", "ratio", "coverage", "skewness"]]
print(table.round(3))
print("The exact bias of ml:", {n: -4 / n for n in result.sizes})
