"""Each of Keras's public names exists here, or is on the page for Keras users with its reason."""

import pytest

compare_names = pytest.importorskip("tests_keras.compare_names")


def test_the_reasons_are_for_just_the_absent_names():
    assert compare_names.unexplained() == []


def test_the_page_is_what_the_script_writes():
    written = compare_names.WRITTEN.search(compare_names.PAGE.read_text("utf-8"))[0]
    assert written == compare_names.section()


def test_a_lacking_argument_is_found():
    assert compare_names.lacking_arguments(lambda x, a=1, b=2: x, lambda y, b=2: y) == ["a"]
