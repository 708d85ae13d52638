import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_rbf.errors import DataError
from edge_rbf.estimators.classes import extend_classes


@pytest.mark.parametrize("label", [st.integers(-5, 5), st.text("abé", min_size=1, max_size=3)])
@given(data=st.data())
def test_codes_and_moves_name_the_same_labels(label, data):
    known, seen = None, set()
    for batch in data.draw(st.lists(st.lists(label, min_size=1, max_size=4), min_size=1, max_size=6)):
        classes, codes, moved = extend_classes(known, batch)
        seen |= set(batch)
        assert classes.tolist() == sorted(seen)
        assert classes[codes].tolist() == batch
        if known is not None:
            assert (classes[: len(known)] if moved is None else classes[moved]).tolist() == known.tolist()
        known = classes


def test_declared_classes_are_added():
    classes, codes, moved = extend_classes(np.array([2]), [2], declared=[1, 2, 3])
    assert (classes.tolist(), codes.tolist(), moved.tolist()) == ([1, 2, 3], [1], [1])


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(("known", "y"), [(["1"], [1]), ([1], ["1"])])
def test_text_and_numbers_do_not_mix(known, y, dtype):
    with pytest.raises(DataError, match="text and others are numbers"):
        extend_classes(np.array(known, dtype=dtype), y)


def test_measurements_are_not_labels():
    with pytest.raises(ValueError, match="continuous"):
        extend_classes(np.array([0, 1]), [0.5])
