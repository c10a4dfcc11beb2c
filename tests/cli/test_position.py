"""Which columns are the position, and what is said where that is in doubt."""

import pytest
from program import write

ONES = ("--pair", "coulomb", "--set", "q=1", "--total", "--quiet")


def distance(outcome):
    """Of the two rows, from their Coulomb energy."""
    return 1 / float(outcome.out.split()[-1])


@pytest.mark.parametrize("header", ["//X,Y,Z", "x,y,z (nm)", "x,y[m],z", "x,y,z/nm", "%x,y,z", "x,y,\u00a0z"])
def test_an_axis_with_marks_or_a_unit_is_never_dropped(everypair, header):
    write("t.csv", f"{header}\n0,0,0\n3,0,4\n")
    assert "--position" in everypair.refuses("sum", "t.csv", *ONES)
    outcome = everypair("sum", "t.csv", *ONES, "--position", "#1,#2,#3")
    assert (distance(outcome), outcome.err) == (5, "")


@pytest.mark.parametrize(
    ("header", "axes", "assumed"),
    [
        ("ra,dec,z,w", "z", 4),
        ("x1,x2,y,x3", "y", 4),
        ("x,y,pos_z,w", "x,y", 3),
        ("x,y,z_kpc,w", "x,y", 3),
        ("x,y,z_A,w", "x,y", 3),
        ("x,y,z Å,w", "x,y", 3),
        ("x,y,Z,w", "x,y,Z", 5),
        ("x,t,z,w", "x,z", 5),
    ],
)
def test_a_doubtful_position_stays_with_a_warning(everypair, header, axes, assumed):
    write("t.csv", f"{header}\n0,0,0,1\n3,0,4,1\n")
    outcome = everypair("sum", "t.csv", *ONES)
    assert distance(outcome) == assumed
    assert "warning" in outcome.err
    assert "--position" in outcome.err
    settled = everypair("sum", "t.csv", *ONES, "--position", axes)
    assert (settled.out, settled.err) == (outcome.out, "")


@pytest.mark.parametrize("header", ["x,y,z,Z", "X,Y,Z,w", "x,y,vx,v_z", "x,y,y_err,mz", "x,y,Δz,zone", "z,y,x,w"])
def test_a_plain_position_draws_no_warning(everypair, header):
    assert everypair("sum", write("t.csv", f"{header}\n0,0,0,1\n3,0,4,1\n"), *ONES).err == ""


def test_an_atomic_number_is_no_axis(everypair):
    command = ("sum", write("t.csv", "Z,x,y\n8,0,0\n1,3,0\n1,0,4\n"), "--pair", "Z_i*Z_j/r", "--total")
    assert "--position" in everypair.refuses(*command)
    assert float(everypair(*command, "--position", "x,y").out.split()[-1]) == pytest.approx(8 / 3 + 8 / 4 + 1 / 5)


def test_a_weight_among_all_columns_draws_a_warning(everypair):
    command = ("sum", write("t.csv", "a,b,q\n0,0,1\n3,4,2\n"), "--pair", "coulomb", "--quiet", "--position")
    assert "the column q is taken as an axis" in everypair(*command, "all").err
    assert everypair(*command, "a,b").err == ""


def test_patterns_and_numbers(everypair):
    write("t.csv", "pid,p0,p1,w\n7,0,0,5\n9,3,4,6\n")
    for position in ["p*", "p?", "p[01]", "#2,p1"]:
        outcome = everypair("sum", "t.csv", *ONES, "--id", "#1", "--position", position)
        assert (distance(outcome), outcome.err) == (5, "")
    assert "matches r*" in everypair.refuses("sum", "t.csv", *ONES, "--position", "r*")
    assert "no column #5" in everypair.refuses("sum", "t.csv", *ONES, "--position", "#5")
    assert "twice" in everypair.refuses("sum", "t.csv", *ONES, "--position", "p*,#2")
    wider = write("q.csv", "p0,p1,p2\n1,1,1\n")
    assert "column p2" in everypair.refuses("sum", "t.csv", *ONES, "--position", "p?", "--queries", wider)
