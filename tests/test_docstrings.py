"""Every public name shows how it is used. pytest runs the examples themselves as doctests."""

import doctest
import inspect

import pytest

import manifoldstein as ms


@pytest.mark.parametrize("name", ms.__all__)
def test_a_public_name_has_an_example_of_its_own(name):
    docstring = inspect.cleandoc(getattr(ms, name).__doc__ or "")
    _, heading, section = docstring.partition("\nExamples\n--------\n")
    assert heading, f"{name} has no Examples section."
    examples = doctest.DocTestParser().get_examples(section)
    assert any(example.want for example in examples), f"The example of {name} shows no output."
