"""Every public name has an example in its docstring, and it runs in an empty folder."""

import doctest

import polars as pl
import pytest

import netgain


@pytest.mark.parametrize("name", netgain.__all__)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"netgain": netgain, "pl": pl, name: getattr(netgain, name)}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
