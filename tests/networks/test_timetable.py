import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emulator.networks.schedules import Timetable


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 30), st.integers(0, 40)), max_size=12))
def test_a_link_is_up_from_its_first_round_to_its_last(entries):
    keys, first, span = np.array(entries, int).reshape(-1, 3).T
    table = Timetable(keys, first, first + span)
    for step in range(1, 73):
        up = {key for key, begins, more in entries if begins <= step <= begins + more}
        assert table.active(step).tolist() == sorted(up)
