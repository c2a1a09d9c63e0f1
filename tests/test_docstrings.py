"""Every public name has full numpydoc, written out where an editor can show it."""

import ast
import inspect
import textwrap
from dataclasses import fields

import pytest
from helpers import IMPUTERS, dated, make, punch, record
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import skts_impute as si
from skts_impute import datasets, gaps, metrics, neural, plot

# The rules left out are of blank lines, extended summaries, capitals and full stops.
STYLE = {"GL01", "GL02", "ES01", "SS05", "PR08", "RT04", "SA03"}
PUBLIC = {f"skts_impute.{name}": getattr(si, name) for name in si.__all__}
PUBLIC["skts_impute.uncertainty.pooling.Pooled"] = type(si.pool([1, 2], [1, 1]))
for module in (datasets, gaps, metrics, neural, plot):
    PUBLIC |= {
        f"{module.__name__}.{name}": member
        for name, member in vars(module).items()
        if name[0] != "_" and getattr(member, "__module__", "").startswith(module.__name__)
    }


def problems(path, allowed=()):
    return [text for code, text in validate(path)["errors"] if code not in {*STYLE, *allowed}]


@pytest.mark.parametrize("path", PUBLIC)
def test_numpydoc(path):
    member = PUBLIC[path]
    assert problems(path) == []
    written = ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(member))).body[0])
    assert written == inspect.getdoc(member)
    # A Panel's methods are small tools, and one line describes each.
    if inspect.isclass(member) and member is not si.Panel:
        for name, method in inspect.getmembers(member, inspect.isfunction):
            if name[0] != "_" and method.__module__.startswith("skts_impute"):
                owner = next(
                    each
                    for each in member.__mro__
                    if name in vars(each) and vars(each)[name].__doc__
                )
                assert (
                    problems(f"{owner.__module__}.{owner.__name__}.{name}", ("SA01", "EX01")) == []
                )


@pytest.mark.parametrize("name", {type(each): name for name, each in IMPUTERS.items()}.values())
def test_an_imputer_documents_its_attributes_and_repeats_the_shared_text(name):
    imputer = make(name).fit(dated(punch(record())))
    own, shared = (NumpyDocString(inspect.getdoc(each)) for each in (type(imputer), si.BaseImputer))
    assert own["Parameters"][: len(fields(si.BaseImputer))] == shared["Parameters"]
    assert all(entry in own["Attributes"] for entry in shared["Attributes"])
    fitted = {each for each in vars(imputer) if each.endswith("_") and each[0] != "_"}
    assert fitted == {entry.name for entry in own["Attributes"]}
    assert own["References"]
