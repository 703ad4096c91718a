import json
import tomllib
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import suite
from suite.spec.examples import FOLDER
from suite.spec.schema import study_schema
from suite.spec.study import Study, study_of_keys

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "study.schema.json").read_text())
MODEL = '[models.m]\nformula = "y ~ x"\n'


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return suite.Study.load(tmp_path / "study.toml")

    return written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("path", ["'raw\\trial.csv'", '"raw\\\\trial.csv"', '"raw\\trial.csv"'])
def test_a_study_saved_on_windows(load, tmp_path, encoding, path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "trial.csv").write_text("größe\n1\n2\n", encoding="utf-8")
    text = f'title = "Größe – é"\r\ndata = {path}\r\n[models.m]\r\nformula = "größe ~ 1"\r\n'
    study = load(text, encoding)
    assert study.title == "Größe – é"
    assert study.data[study.models["m"].responses[0]].tolist() == [1, 2]


def test_defaults_merge_entry_by_entry(load):
    models = load("""
        [defaults]
        formula = "y ~ x + z"
        family = "student_t"
        params.nu = 4
        priors.mu.x = "Normal(0, 1)"
        [models.same]
        [models.more]
        params.sigma = "~ x"
        priors.mu.z = "Normal(0, 2)"
        [models.other]
        response = "y"
        params.nu = 9
    """).models
    assert models["same"].params == {"nu": 4}
    assert models["more"].params == {"nu": 4, "sigma": "~ x"}
    assert list(models["more"].priors) == ["mu.x", "mu.z"]
    assert (models["other"].formula, models["other"].params) == (None, {"nu": 9})


def test_a_default_response_serves_a_formula_without_one(load):
    text = '[defaults]\nresponse = "y"\n[models.a]\nformula = "~ x"\n[models.b]\nformula = "z ~ x"'
    assert [model.responses for model in load(text).models.values()] == [("y",), ("z",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('titel = "a"\n' + MODEL, "Did you mean 'title'"),
        ('[model.m]\nformula = "y ~ x"', "Did you mean 'models'"),
        ('[defaults]\nfamly = "gamma"\n' + MODEL, "defaults: unknown key 'famly'"),
        (MODEL + 'family = "gama"', "study.toml: model 'm': .* Did you mean 'gamma'"),
        (MODEL + 'data = "d.csv"', "Move it above"),
        ('family = "gamma"\n' + MODEL, r"under \[defaults\]"),
        (MODEL + "family = gamma", "line 3.*quotes"),
        (MODEL + "family = “gamma”", "curly quotes"),
        (MODEL + MODEL, "once"),
        ('data = "C:\\Users\\d.csv"\n' + MODEL, "forward slashes"),
        ('data = "file:///d.csv"\n' + MODEL, "not a URL"),
        ("format = 2\n" + MODEL, "later release"),
        ('nested = [["m", "n"]]\n' + MODEL, "nested: unknown model 'n'"),
        ("read.skp = 1\n" + MODEL, "Did you mean 'skip'"),
        ('read.encoding = "klingon"\n' + MODEL, "unknown encoding"),
        ('title = "empty"', "no models"),
    ],
)
def test_mistakes_are_explained(load, text, message):
    with pytest.raises(suite.InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("defaults", "own", "blamed"),
    [
        ('formula = "y ~ x"\nfamily = "gama"', "", "family"),
        ('formula = "y ~ (x"', 'family = "gamma"', "formula"),
        ('formula = "y ~ x"\ntrials = 5', 'family = "poisson"', "trials"),
        ('formula = "y ~ x"\nparams.nu = 4', "params.sigma = 1", "params"),
        ('formula = "y ~ x"\nlink = "logit"\ntrials = 5', 'family = "poisson"', "link"),
        ('formula = "y ~ x"\nweights = "w"', 'link = "loggit"', None),
        ('formula = "y ~ x"\nfamily = "gamma"', 'family = "gama"', None),
        ('formula = "y ~ x"\nparams.sigma = 1', "params.nu = 4", None),
    ],
)
def test_a_refusal_names_the_default_that_caused_it(load, defaults, own, blamed):
    with pytest.raises(suite.InputError, match="model 'm'") as error:
        load(f"[defaults]\n{defaults}\n[models.m]\n{own}")
    origin = str(error.value).partition(" The model takes ")[2]
    assert origin == (f"{blamed} from [defaults]." if blamed else "")


def test_a_path_with_a_tilde_is_no_formula(tmp_path):
    (tmp_path / "STUDY~1.toml").write_text(MODEL)
    assert list(suite.Study.of(str(tmp_path / "STUDY~1.toml")).models) == ["m"]


@pytest.mark.parametrize("name", ["absences", "beetles", "crossbill", "sweets-colours", "veterans"])
def test_a_studys_data_can_be_passed_back(name):
    study = suite.example(name)
    tables = (suite.compare(study).table, suite.compare(study.models, study.data).table)
    pd.testing.assert_frame_equal(*tables)


def test_data_passed_back_keeps_its_doubts_and_its_stated_labels(load, tmp_path):
    (tmp_path / "d.csv").write_text("y,x,g\n1,1,AA\n3,2,Aa\n2,<0.5,AA\n5,4,Aa\n4,5,Aa\n")
    study = load('data = "d.csv"\nread.labels = ["g"]\n' + MODEL)
    with pytest.raises(suite.InputError, match=r"'<0\.5' in row 2 "):
        suite.compare(study.models, study.data)
    assert suite.fit("y ~ g", study.data).k == 3


def test_the_published_schema_is_current():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert study_schema() == SCHEMA, "python -m suite.spec.schema > docs/study.schema.json"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.stem)
def test_the_schema_accepts_the_examples(path):
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(tomllib.loads(path.read_text("utf-8")))


@pytest.mark.parametrize(
    ("line", "is_valid"),
    [
        ('models.m.family = "Gamma"', True),
        ('models.m.priors.mu.x = "Normal(0, 1)"', True),
        ("models.m.truncate.lower = 0", True),
        ("read.missing = -999", True),
        ('nested = [["m", "m"]]', True),
        ('models.m.family = "gama"', False),
        ('models.m.link = "loggit"', False),
        ('models.m.wieghts = "w"', False),
        ("models.m.components = 0", False),
        ("models.m.rounded = -1", False),
        ('models.m.zero = "yes"', False),
        ('models.m.censor.rigth = "s"', False),
        ("defaults.famly = 1", False),
        ('read.skip = "two"', False),
        ('nested = [["m"]]', False),
        ("format = 2", False),
        ('titel = "a"', False),
    ],
)
def test_the_schema_agrees_with_the_reader(line, is_valid):
    keys = tomllib.loads(f'models.m.formula = "y ~ x"\n{line}')
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(keys) == is_valid
    if is_valid:
        assert study_of_keys(keys).models
    else:
        with pytest.raises(suite.InputError):
            study_of_keys(keys)


def test_valid_utf8_is_never_read_as_anything_else(tmp_path):
    title = "R²σ²a°CSãoR²✓LängeSão✓ΔAIC°C"
    path = tmp_path / "study.toml"
    path.write_text(f'# {title}\ntitle = "{title}"\n[models.m]\nresponse = "y"\n', "utf-8")
    assert Study.load(path).title == title
