"""The one parser of tables."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from autograder.classes import numbers, tables
from autograder.errors import GradeworkError

HEADER = "id,points,reason\n"
quick = settings(
    derandomize=True, max_examples=120, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
separators = st.sampled_from(tables.SEPARATORS)
ids = st.sampled_from(["ana", "0002", "7", "bo@example.edu", "sub-1f3a"])
points = st.sampled_from(["3", "-40", "+2.5", "0", ""])
reasons = st.sampled_from(["Shared code", "Q1", "", "See the 5 notes", "Très bien"])


def read(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text.encode())
    table, _ = tables.read(path, lambda table: table.column("id"), "It needs an id.")
    return table


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('ana,3,"Regrade of Q1\nbo,-40,Shared code\n', "line 2: a quote .* never closed"),
        ('cy,1,Fine\n\nana,3,"Regrade of Q1', "line 4: a quote .* never closed"),
        ('ana,3,"Regrade\nbo,-40,"Shared code"\n', "line 2: a quote"),
        ('ana,3,"Regrade\nbo,-40,Shared code"\n', "line 2: a quote .* line 3"),
        ('7,3,"Regrade\nbo, -40, Shared code"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Regrade\nof Q1\nbo,-40"\n', "line 2: a quote .* line 4"),
        ('7,3,"Regrade\nbo,,To decide"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Regrade\nbo,-40 pts,Shared code"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Regrade\nbo,TBD,Shared"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Q1,Q2\nbo,forty,Shared code"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Regrade\nbo@example.edu, minus 40, Shared code"\n', "line 2: a quote .* line 3"),
        ('ana,3,"Good" work\n', "line 2: a quote"),
        ("ana,2,5,Fair\n", "line 2: this row has more cells"),
        ("ana,3,Fair\nbo;-4,5;Shared code\n", "line 3: .* not separated by ','"),
    ],
)
def test_what_is_malformed_stops_at_its_line(tmp_path, rows, cause):
    with pytest.raises(GradeworkError, match=cause) as caught:
        read(tmp_path, HEADER + rows)
    assert "Shared" not in str(caught.value)


def test_an_open_quote_is_found_in_a_table_without_numbers_and_in_the_header(tmp_path):
    with pytest.raises(GradeworkError, match="line 2: a quote"):
        read(tmp_path, 'id,group\nana,"Team A\nbo,Team B"\n')
    with pytest.raises(GradeworkError, match="line 1: a quote"):
        read(tmp_path, 'id,"group\nana,A\n')


@pytest.mark.parametrize(
    "reason",
    [
        "Regrade of Q1, Q2, and Q3:\nsigns, shapes, and axes",
        "Regrade:\nQ1, Q2, Q3, Q4, Q5",
        "Regrade of\nparts 1, 2, 3, 4, and 5",
        "a,b,c\nd,e,f",
        "Dear Ana,\n\nwell done,\nBo",
    ],
)
def test_a_reason_of_several_lines_is_read(tmp_path, reason):
    table = read(tmp_path, f'{HEADER}ana,3,"{reason}"\nbo,-40,"Shared code" \n')
    assert table.texts("reason") == [reason, "Shared code"]
    assert table.lines == [2, 3 + reason.count("\n")]
    table = read(tmp_path, f'id,reason,points\nana,"{reason}",3\n')
    assert table.texts("reason") == [reason]
    table = read(tmp_path, f'id,question,points,reason,answered,out_of\nana,W1,3,"{reason}\nBo",yes,3\n')
    assert table.texts("reason") == [f"{reason}\nBo"]


def test_a_table_pasted_from_markdown_or_typed_in_full_width_is_read(tmp_path):
    (cell,) = read(tmp_path, f"```csv\n{HEADER}ana,\uff17\uff0e\uff15,Fair\n```\n").texts("points")
    assert numbers.parse(cell, None) == 7.5


def test_a_title_may_hold_an_open_quote_and_a_student_any_text(tmp_path):
    assert read(tmp_path, f'"Regrades, week 1\n{HEADER}ana,3,Fair\n').rows == [["ana", "3", "Fair"]]
    assert len(read(tmp_path, 'id,Grade,Online text\nana,3,"My data:\n1,2,3"\n').rows) == 1


@quick
@given(
    rows=st.lists(st.tuples(ids, points, st.text(st.sampled_from("ab1é,;|\t\"='"), max_size=9)), max_size=5),
    separator=separators,
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    above=st.sampled_from(["", "\ufeff", "Regrades, week 1\n\n"]),
)
def test_whatever_csv_writes_is_read_and_written_back(tmp_path, rows, separator, newline, quoting, above):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows([("id", "points", "reason"), *rows])
    table = read(tmp_path, above + text.getvalue())
    assert table.rows == [list(row) for row in rows]
    assert read(tmp_path, table.with_cells(1, {}).decode()).rows == table.rows


@quick
@given(rows=st.lists(st.tuples(ids, points, reasons), min_size=2, max_size=5), separator=separators, data=st.data())
def test_stray_quotes_never_put_one_row_into_another(tmp_path, rows, separator, data):
    order = data.draw(st.permutations(range(3)))
    cells = [[row[column] for column in order] for row in [("id", "points", "reason"), *rows]]
    opening = data.draw(st.integers(1, len(rows) - 1))
    closing = data.draw(st.integers(opening + 1, len(rows)))
    column = data.draw(st.integers(0, 2))
    cells[opening][column] = '"' + cells[opening][column]
    cells[closing][data.draw(st.integers(0, 2))] += data.draw(st.sampled_from(['"', "", '""']))
    with pytest.raises(GradeworkError, match=f"line {opening + 1}: "):
        read(tmp_path, "\n".join(separator.join(row) for row in cells))


@quick
@given(st.text(st.sampled_from('id1,;" \r\n\0'), max_size=30))
def test_any_text_is_read_or_refused(tmp_path, text):
    try:
        table = read(tmp_path, HEADER + text)
    except GradeworkError as error:
        assert ", line " in str(error)
    else:
        assert all(len(row) == 3 for row in table.rows)


@quick
@given(st.integers(-(10**6), 10**6), st.sampled_from(".,"))
def test_a_number_is_read_as_it_was_written(hundredths, mark):
    assert numbers.parse(numbers.written(hundredths / 100, mark), mark) == hundredths / 100
