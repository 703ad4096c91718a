"""Past each limit of docs/limits.md comes a refusal, and no great use of memory on the way."""

import subprocess
import sys

import pytest

DATA = "data = 'd.csv'\n"


def model(lines):
    return f"{DATA}[models.m]\n{lines}\n"


def formula(right):
    return model(f"formula = 'y ~ {right}'")


def names(count, joint=" + ", pattern="x{}"):
    return joint.join(map(pattern.format, range(count)))


def chain(links, step):
    steps = "".join(f"params.p{at} = '{step.format(f'p{at + 1}')}'\n" for at in range(links))
    return model(f"response = 'y'\nparams.mu = 'p0'\n{steps}")


PAST = {
    "2 MB": "#" * 2_000_001,
    "32 parts": "a." * 100_000 + "a = 1",
    "not a TOML study": "a = " + "[" * 100_000,
    "1,000 models": DATA + names(1_001, "\n", "[models.m{}]"),
    "20,000 characters": formula("x + " * 5_000 + "x"),
    "more than 60 deep": formula("(" * 5_000 + "x" + ")" * 5_000),
    "limit of 1,000": formula("I(x * 9^9^9^9)"),
    "2,000 terms": formula(names(50, "*")),
    "fewer interactions": formula("+".join(["(a+b+c+d+e+f+g+h+i+j)^20"] * 700)),
    "from 1 to 50": formula("poly(x, 1e9)"),
    "50 knots": formula(f"bs(x, knots=[{names(2_000, ',', '{}')}])"),
    "100 names": chain(5_000, "{}"),
    "20,000 parts": chain(50, "{0} + {0}"),
    "limit of 60 deep": chain(90, "sin(" * 25 + "{}" + ")" * 25),
    "from 1 to 20": model("response = 'y'\ncomponents = 1_000_000"),
    "100 columns": model(f"family = 'mvnormal'\nresponse = [{names(101, ',', repr('x{}'))}]"),
    "10,000 columns": formula("g:h"),
    "2,000 columns": formula("poly(x, 50):poly(z, 50)"),
    "12,039 parameters": model("formula = 'y ~ g * x'\ncomponents = 20"),
    "10,000 and 120": model("response = 'k'\nfamily = 'categorical'\ncomponents = 20"),
    "100 levels": model("response = 'g'\nfamily = 'categorical'"),
}

CAPPED = """
import resource, sys, suite, suite.comparison.compare
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_AS, (size := int(open("/proc/self/statm").read().split()[0])
    * resource.getpagesize() + 2**30, size))
for path in sys.argv[1:]:
    try:
        print(suite.compare(path).n)
    except suite.InputError as error:
        print(ascii(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_limit_is_refused_under_a_cap_on_memory(tmp_path):
    rows = (
        f"{at % 7},{at},{at * 37 % 601},g{at % 300},h{at // 2},k{at % 30}\n" for at in range(600)
    )
    (tmp_path / "d.csv").write_text("y,x,z,g,h,k\n" + "".join(rows))
    paths = [tmp_path / f"{at}.toml" for at in range(len(PAST))]
    for path, text in zip(paths, PAST.values()):
        path.write_text(text)
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for limit, message in zip(PAST, run.stdout.splitlines(), strict=True):
        assert limit in message


def test_replicates(cli):
    run = cli("compare", "unread.csv", "y ~ 1", "--bootstrap", 1_000_001)
    assert run.status == 2
    assert "limit of 1,000,000" in run.err
