import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulator.scenario.units import BANDWIDTH, DURATION, FREQUENCY, LENGTH, SIZE, SPEED

DIMENSIONS = st.sampled_from([BANDWIDTH, DURATION, FREQUENCY, LENGTH, SIZE, SPEED])


@pytest.mark.parametrize(
    ("dimension", "text", "amount"),
    [
        (DURATION, "20ms", 0.02),
        (DURATION, " 1.5 min", 90),
        (DURATION, "2e3us", 0.002),
        (DURATION, "7µs", 7e-6),
        (DURATION, 0, 0),
        (BANDWIDTH, "10Mbps", 1e7),
        (BANDWIDTH, "10 Mbit/s", 1e7),
        (BANDWIDTH, "10MB/s", 8e7),
        (SIZE, "1KiB", 8192),
        (SIZE, "10kb", 1e4),
        (SPEED, "36km/h", 10),
        (FREQUENCY, "6/min", 0.1),
    ],
)
def test_reads_quantities(dimension, text, amount):
    assert dimension.parse(text) == amount


@pytest.mark.parametrize(
    ("dimension", "text", "complaint"),
    [
        (BANDWIDTH, 100, "needs a unit"),
        (BANDWIDTH, "10mbps", "letter case"),
        (BANDWIDTH, "10MB", "not a unit of bandwidth"),
        (DURATION, "5m", "not a unit of duration"),
        (DURATION, "1,5s", "decimal point"),
        (DURATION, "-1s", "not negative"),
        (DURATION, "1e999s", "at most"),
        (DURATION, True, "not a duration"),
    ],
)
def test_refuses_what_could_be_misread(dimension, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        dimension.parse(text)


@given(DIMENSIONS, st.floats(min_value=0, max_value=1e15))
def test_written_amounts_read_back_exactly(dimension, amount):
    assert dimension.parse(dimension.write(amount)) == amount


@given(st.integers(1, 10**5), st.sampled_from(["", "k", "M", "G", "Mi"]))
def test_a_byte_is_eight_bits(number, prefix):
    assert BANDWIDTH.parse(f"{number}{prefix}B/s") == 8 * BANDWIDTH.parse(f"{number}{prefix}bps")


@given(DIMENSIONS, st.text(max_size=12))
def test_any_text_gives_an_amount_or_a_value_error(dimension, text):
    try:
        amount = dimension.parse(text)
    except ValueError:
        return
    assert 0 <= amount < float("inf")
