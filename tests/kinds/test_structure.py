import re

import pytest

from suite import InputError
from suite.kinds.sem.structure import read_structure

# parTable(lavaan::sem(SYNTAX, data, meanstructure = TRUE, fixed.x = FALSE)), without the means.
LAVAAN = {
    "f1 =~ a + b + c; f2 =~ d + e + f": (
        "f1=~a=1 f1=~b f1=~c f2=~d=1 f2=~e f2=~f a~~a b~~b c~~c d~~d e~~e f~~f f1~~f1 f2~~f2 f1~~f2"
    ),
    "f1 =~ a + b + c; f2 =~ d + e + f; f2 ~ f1": (
        "f1=~a=1 f1=~b f1=~c f2=~d=1 f2=~e f2=~f f2~f1 a~~a b~~b c~~c d~~d e~~e f~~f f1~~f1 f2~~f2"
    ),
    "a ~ c + d; b ~ c": ("a~c a~d b~c a~~a b~~b a~~b c~~c c~~d d~~d"),
    "a ~ b; b ~ c + d": ("a~b b~c b~d a~~a b~~b c~~c c~~d d~~d"),
    "f1 =~ NA*a + b + c; f1 ~~ 1*f1": ("f1=~a f1=~b f1=~c f1~~f1=1 a~~a b~~b c~~c"),
    "f1 =~ a + b + c; f2 =~ d": (
        "f1=~a=1 f1=~b f1=~c f2=~d=1 a~~a b~~b c~~c d~~d=0 f1~~f1 f2~~f2 f1~~f2"
    ),
    "f1 =~ a + b + c; f1 ~ d + e; f ~ d": (
        "f1=~a=1 f1=~b f1=~c f1~d f1~e f~d a~~a b~~b c~~c f~~f f1~~f1 f1~~f d~~d d~~e e~~e"
    ),
    "f1 =~ a + b; f2 =~ c + d; f3 =~ e + f; g =~ f1 + f2 + f3": (
        "f1=~a=1 f1=~b f2=~c=1 f2=~d f3=~e=1 f3=~f g=~f1=1 g=~f2 g=~f3 a~~a b~~b c~~c d~~d e~~e "
        "f~~f f1~~f1 f2~~f2 f3~~f3 g~~g"
    ),
    "f1 =~ a + b + c; d ~ f1 + e": ("f1=~a=1 f1=~b f1=~c d~f1 d~e a~~a b~~b c~~c d~~d f1~~f1 e~~e"),
    "f1 =~ a + b + c + d; a ~~ b": ("f1=~a=1 f1=~b f1=~c f1=~d a~~b a~~a b~~b c~~c d~~d f1~~f1"),
    "a ~ b; c ~~ d": ("a~b c~~d a~~a c~~c d~~d b~~b"),
    "a ~ b; a ~~ c": ("a~b a~~c a~~a c~~c b~~b"),
    "a ~ b + c; b ~~ d": ("a~b a~c b~~d a~~a b~~b d~~d c~~c"),
    "a ~ b + c + d; b ~~ c": ("a~b a~c a~d b~~c a~~a b~~b c~~c d~~d"),
    "f1 =~ a + b + c; a ~ d; e ~ b; f ~ d": (
        "f1=~a=1 f1=~b f1=~c a~d e~b f~d a~~a b~~b c~~c e~~e f~~f f1~~f1 e~~f d~~d"
    ),
    "a ~ b + c; b ~~ b": ("a~b a~c b~~b a~~a c~~c"),
}


def entries(syntax, observed):
    return {(entry.cell, entry.setting) for entry in read_structure(syntax, observed).entries}


def lavaan_entry(word):
    left, operator, right, fixed = re.fullmatch(r"(\w+)(=~|~~|~)(\w+)(?:=(.+))?", word).groups()
    cell = {"~": (True, left, right), "=~": (True, right, left)}.get(operator)
    return cell or (False, *sorted((left, right))), None if fixed is None else float(fixed)


@pytest.mark.parametrize("syntax", LAVAAN)
def test_defaults_are_lavaans(syntax):
    observed = sorted(set(re.findall(r"\b[a-f]\b", syntax)))
    assert entries(syntax, observed) == set(map(lavaan_entry, LAVAAN[syntax].split()))


def test_comments_continuations_and_windows_line_ends():
    untidy = "# one factor\r\nf =~ a +\r\n  b ! second\r\n + c\r\n\r\na ~ 1"
    assert entries(untidy, "abc") == entries("f =~ a + b + c", "abc")


def test_labels_tie_entries_and_follow_a_marker():
    assert {((True, "b", "f"), "t"), ((True, "c", "f"), "t")} < entries("f =~ a + t*b + t*c", "abc")
    assert ((True, "b", "f"), 1.0) in entries("f =~ t*a + t*b + c", "abc")


# Each pair has one logLik and npar under lavaan::sem, on HolzingerSwineford1939.
@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("f =~ a + start(0.5)*b + c", "f =~ a + b + c"),
        ("f =~ start(0.5)*a + b + c", "f =~ a + b + c"),
        ("f =~ NA*a + start(.7)*a + b + c", "f =~ NA*a + b + c"),
        ("f =~ l*a + NA*a + l*b + c", "f =~ NA*l*a + l*b + c"),
        ("f =~ NA*a + l*b + c; f =~ l*a", "f =~ NA*l*a + l*b + c"),
        ("f =~ a + 0.5*b + l*b + l*c", "f =~ a + 0.5*b + 0.5*c"),
        ("f =~ l*a + NA*b + l*b + c", "f =~ a + 1*b + c"),
        ("f =~ a + label('l')*b + label('l')*c", "f =~ a + l*b + l*c"),
        ("f =~ a + l*b + equal('f=~b')*c", "f =~ a + l*b + l*c"),
    ],
)
def test_modifiers_add_up(written, plain):
    assert entries(written, "abc") == entries(plain, "abc")


def test_a_freed_marker_keeps_its_label():
    assert {((True, x, "f"), "l") for x in "ab"} < entries("f =~ NA*a + l*a + l*b + c", "abc")


def test_keywords():
    assert len(entries("diagonal", "abc")) == 3
    assert len(entries(None, "abc")) == 6


@pytest.mark.parametrize(
    ("syntax", "message"),
    [
        ("f =~ alpha + betta", "Did you mean 'beta'"),
        ("alpha =~ beta", "name of a column"),
        ("alpha ~ beta; alpha ~ beta", "stated twice"),
        ("alpha ~ alpha", "leads to itself"),
        ("d := a*b", "needs one of"),
        ("alpha ~ lower(1)*beta", "cannot stand before a variable"),
        ("alpha ~ 1*beta + 2*beta", "stated twice"),
        ("alpha ~ equal('alpha~betta')*beta", "Did you mean 'alpha~beta'"),
        ("alpha ~ log(beta)", "as a variable"),
        ("f =~ alpha + beta; f ~ 1", "mean of the factor"),
    ],
)
def test_refusals(syntax, message):
    with pytest.raises(InputError, match=message):
        read_structure(syntax, ["alpha", "beta"])
