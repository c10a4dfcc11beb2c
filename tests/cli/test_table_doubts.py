"""Tables and lists that can be read in two ways: what is assumed, what is said, and the option that settles it."""

import h5py
import numpy as np
import pandas as pd
import pytest
from program import write

GRAVITY = ("--pair", "gravity", "--total", "--quiet")
COULOMB = ("--pair", "coulomb", "--set", "q=1", "--quiet")


def lines(text, name="t.txt"):
    return write(name, text.replace(" / ", "\n") + "\n")


def column_x(everypair, text, *options):
    """The column as it is read, and what is said."""
    outcome = everypair("eval", lines(text), "--formula", "x", "--quiet", *options)
    return outcome.column("value"), outcome.err


@pytest.mark.parametrize(
    "comment", ["# columns: m x y", "# Columns m x y", "# 1:m 2:x 3:y", "# m [kg]  x [m]  y [m]", "#Fields = m,x,y"]
)
def test_a_comment_that_may_name_the_columns(everypair, comment):
    table = lines(f"{comment} / 1 0 0 / 2 3 0 / 3 0 4")
    assert "--columns m,x,y" in everypair("sum", table, *COULOMB).err
    for options in [("--columns", "m,x,y"), ("--header", "yes")]:
        outcome = everypair("sum", table, *GRAVITY, *options)
        assert (outcome.column("value"), outcome.err) == ([pytest.approx(-(2 / 3 + 3 / 4 + 6 / 5))], "")
    assert everypair("sum", table, *COULOMB, "--header", "no").err == ""


@pytest.mark.parametrize("comment", ["# we list mass, x and y.", "# three bodies (m x y)", "# m x y at 12:30 today"])
def test_a_comment_whose_axes_are_not_those_read(everypair, comment):
    text = f"{comment} / 1 0 0 / 2 3 0"
    assert "--columns a,b,..." in column_x(everypair, text)[1]
    assert column_x(everypair, text, "--columns", "m,x,y") == ([0, 3], "")


def test_a_comment_of_the_queries_is_settled_for_them_alone(everypair):
    queries = lines("# columns: z y x / 4 0 0", "q.txt")
    command = ("sum", lines("x,y,z / 0,0,0 / 3,0,4"), *COULOMB, "--queries", queries)
    assert "--query-columns z,y,x" in everypair(*command).err
    outcome = everypair(*command, "--query-columns", "z,y,x")
    assert (outcome.column("value"), outcome.err) == ([pytest.approx(1 / 4 + 1 / 3)], "")


@pytest.mark.parametrize(
    "comment",
    [
        "# columns: x y z",
        "# 1:x 2:y 3:z",
        "# x, y and z of two atoms (nm)",
        "# made by hand",
        "# x is in nm",
        "####",
        "#1 of 3",
    ],
)
def test_other_comments_draw_no_warning(everypair, comment):
    assert column_x(everypair, f"{comment} / 1 0 0 / 2 3 0") == ([1, 2], "")


@pytest.mark.parametrize("text", ["site;x / a;1.400 / b;900", "site\tx / a\t1.400 / b\t900"])
def test_a_point_that_may_group_thousands(everypair, text):
    values, said = column_x(everypair, text)
    assert values == [1.4, 900]
    assert "line 2" in said and "'1.400'" in said and "--decimal point" in said
    assert column_x(everypair, text, "--decimal", "point") == ([1.4, 900], "")
    assert "'1.400' has a point" in everypair.refuses("eval", "t.txt", "--formula", "x", "--decimal", "comma")


@pytest.mark.parametrize(
    "text", ["y;x / 0.250;1.400 / 1;900", "y;x / 1;1.400 / 2.5;900", "y,x / 1,1.400 / 2,900", "x / 1.400 / 900.000"]
)
def test_a_point_that_cannot_group_thousands(everypair, text):
    assert column_x(everypair, text) == ([1.4, 900], "")


def test_a_zero_does_not_put_a_point_in_doubt(everypair):
    assert column_x(everypair, "x y / 0 0 / 1.500 0 / 0 1.500") == ([0, 1.5, 0], "")


@pytest.mark.parametrize("text", ["y\tx / 1\t1,400 / 2\t900", 'y,x / 1,"1,400" / 2,900', "x / 1,400 / 900"])
def test_a_comma_that_may_group_thousands(everypair, text):
    everypair.refuses("eval", lines(text), "--formula", "x")
    assert column_x(everypair, text, "--decimal", "comma") == ([1.4, 900], "")


@pytest.mark.parametrize(("text", "values"), [("1,5 / 2,5", [1.5, 2.5]), ("x,y / 1,5", [1]), ("1,5,7", [1])])
def test_commas_that_can_be_decimal_marks_separate_nothing(everypair, text, values):
    assert column_x(everypair, text, "--decimal", "comma") == (values, "")


def test_a_column_that_is_passed_on_follows_the_given_mark(everypair):
    table = lines("x;a;b / 1;1.400;1,400 / 2;900;900")
    best = everypair("top", table, "--score", "0-x", "-k", 1, "--decimal", "comma")
    assert (best.column("a", str), best.column("b")) == (["1.400"], [1.4])


@pytest.mark.parametrize("rows", [3, 6])
def test_the_header_that_pandas_gives_unnamed_columns(everypair, rows):
    text = "0,1,2" + "".join(f" / {n}.0,0.0,4.0" for n in range(3, 3 + rows))
    if rows == 3:
        assert "--header yes or no" in column_x(everypair, text)[1]
    else:
        assert "--header yes or no" in everypair.refuses("eval", lines(text), "--formula", "x")
    assert column_x(everypair, text, "--header", "yes") == ([*range(3, 3 + rows)], "")
    assert column_x(everypair, text, "--header", "no") == ([0, *range(3, 3 + rows)], "")


@pytest.mark.parametrize("text", ["0,1 / 1,0.5 / 3,4.5", "0,1,2,3 / 1,9,9,0 / 3,0,4,16"])
def test_the_header_of_pandas_above_integers(everypair, text):
    columns = ("--columns", "x,y" if "." in text else "x,y,z,w")
    values, said = column_x(everypair, text, *columns)
    assert values == [0, 1, 3] and "--header yes or no" in said
    assert column_x(everypair, text, *columns, "--header", "yes") == ([1, 3], "")
    assert column_x(everypair, "0,1,2 / 1,9,9") == ([0, 1], "")


def test_input_and_queries_each_have_their_header_option(everypair):
    pd.DataFrame([[0.0, 0.0], [6.0, 8.0]]).to_csv("t.csv", index=False)
    command = ("sum", "t.csv", *COULOMB, "--header", "yes", "--queries")
    for queries, options in [("3,4 / 6,0", ()), ("0,1 / 3.0,4.0 / 6.0,0.0", ("--query-header", "yes"))]:
        outcome = everypair(*command, lines(queries), *options)
        assert (outcome.column("value"), outcome.err) == (pytest.approx([2 / 5, 1 / 6 + 1 / 8]), "")
    outcome = everypair(*command, "t.txt")
    assert len(outcome.rows) == 3 and "--query-header yes or no" in outcome.err
    assert "needs --queries" in everypair.refuses("sum", "t.csv", *COULOMB, "--query-header", "no")


@pytest.mark.parametrize("text", ["x,y,2020 / 1,2,3 / 4,5,6", "x y / a 1 2 / b 4 5", "Some points / x y / 1 2 / 4 5"])
def test_header_yes_accepts_a_doubtful_header(everypair, text):
    values, said = column_x(everypair, text)
    assert values == [1, 4] and "--header yes" in said
    assert column_x(everypair, text, "--header", "yes") == ([1, 4], "")


def test_a_header_of_numbers_and_a_first_row_of_text(everypair):
    assert column_x(everypair, "400,500 / 1,2", "--header", "yes", "--columns", "x,y") == ([1], "")
    assert column_x(everypair, "NA,low / 1,2", "--header", "no")[0][1:] == [1]


@pytest.mark.parametrize("value", ["#NV", "#####", "#N/B", "#WERT!", "#NOM?", "#ДЕЛ/0!", "#NENÍ_K_DISPOZICI", "#N/A"])
def test_an_error_value_is_no_comment(everypair, value):
    message = everypair.refuses("sum", lines(f"x;y / 0;0 / {value};1 / 3;4"), *COULOMB)
    assert "line 3" in message and value in message


def test_a_row_of_nothing_but_hashes_is_no_comment(everypair):
    assert "line 3" in everypair.refuses("sum", lines("x;y / 0;0 / #####;##### / 3;4"), *COULOMB)


@pytest.mark.parametrize(
    "text", ["x / 1 / ##### / 4", "x / 1 / #FIXME! / 4", "x y / 1 0 / #NV 0 / 4 0", "x;n / 1;a / #NV;b / 4;c"]
)
def test_a_comment_that_may_be_an_error_value(everypair, text):
    values, said = column_x(everypair, text)
    assert values == [1, 4] and "line 3" in said and "error value" in said


@pytest.mark.parametrize(
    "text",
    ["##### / #X / 1 / #note / #2 / #--- / 4", "#N 2 / 1 0 / #step 2 / #THE END / 4 0", "#X;Y / 1;0 / # 3;4 / 4;0"],
)
def test_a_comment_that_is_no_error_value(everypair, text):
    assert column_x(everypair, text) == ([1, 4], "")


def test_a_row_that_is_commented_out_stays_out(everypair):
    assert column_x(everypair, "x;y / 0;0 / #1;1 / # NV;1 / ##### / 3;4") == ([0, 3], "")


@pytest.mark.parametrize("first", ["******** ********", "1.0 ********", "******** 1.0"])
def test_the_stars_of_fortran_are_no_header(everypair, first):
    message = everypair.refuses("sum", lines(f"{first} / 3.0 0.0"), *COULOMB, "--columns", "x,y")
    assert "line 1" in message and "'********'" in message


def test_info_gives_the_warnings_of_a_table(everypair):
    assert "--header yes" in everypair("info", lines("0,1,2 / 0.5,0.5,3.5")).err


def test_truth_values_drop_the_true_rows(everypair):
    command = ("sum", lines("x / 0 / 1 / 3 / 7"), *COULOMB, "--drop")
    expected = everypair(*command, lines("2", "rows.txt"))
    mask = np.array([False, False, True, False])
    np.save("mask.npy", mask)
    np.save("column.npy", mask[:, None])
    with h5py.File("mask.h5", "w") as file:
        file["mask"] = mask
    for options in [["mask.npy"], ["column.npy"], ["mask.h5"], ["mask.npy", "--one-based"]]:
        assert everypair(*command, *options) == expected
    np.save("short.npy", mask[:3])
    assert "3 truth values" in everypair.refuses(*command, "short.npy")
    np.savetxt("mask.txt", mask)
    assert "taken as row numbers" in everypair(*command, "mask.txt").err
    np.save("pairs.npy", np.eye(2, dtype=bool))
    assert "argwhere" in everypair.refuses(*command[:-1], "--skip", "pairs.npy")


def test_a_third_column_of_only_is_not_passed_over(everypair):
    command = ("sum", lines("x / 0 / 1 / 3"), *COULOMB)
    expected = everypair(*command, "--only", lines("0 2", "plain.txt")).out
    np.save("scaled.npy", np.array([(0, 2, 0.5)], dtype=[("i", int), ("j", int), ("scale", float)]))
    for scaled in [lines("i j scale / 0 2 0.5", "scaled.txt"), "scaled.npy"]:
        outcome = everypair(*command, "--only", scaled)
        assert outcome.out == expected and "'scale'" in outcome.err and "--pair-values" in outcome.err
        assert everypair(*command, "--skip", scaled).err == ""
    assert "--pair-values" in everypair.refuses(*command, "--only", lines("0 2 0.5", "bare.txt"))
    assert everypair(*command, "--only", lines("i j distance / 0 2 5", "near.txt")).err == ""


def test_public_tables_draw_no_warning(everypair, data):
    tables = [path for name in ["molecules", "nist", "clusters", "points"] for path in (data / name).iterdir()]
    assert len(tables) > 10
    for path in tables:
        assert "warning" not in everypair("info", path, "--table").err
