"""`read_table` takes no row of data for the header, and names each row that it leaves out."""

import openpyxl
import pytest
from spider_module_documents import module

from spider_sdk import File
from spider_sdk.testing import ActivityFailed, run_activity


@pytest.fixture(params=["csv", "xlsx"])
def run(request, tmp_path):
    """A slash ends a line."""

    def run(text, **inputs):
        lines, path = text.split("/"), tmp_path / "table"
        if request.param == "csv":
            path.write_text("\n".join(lines))
        else:
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append([int(cell) if cell.isdigit() else cell or None for cell in line.split(",")])
            book.save(path)
        return run_activity(module, "read_table", {"file": File(path)} | inputs)

    return run


def warnings(result):
    return "\n".join(line.text for line in result.logs if line.level == "Warning")


@pytest.mark.parametrize(
    ("text", "columns", "total"),
    [
        (",price/Tea,free/Oats,3/Rice,4", "column_A price", 3),
        (",price/Tea,2/Oats,3", "column_A price", 2),
        (",price/Tea,ask/Oats,3", "column_A price", 2),
        (",colour/Tea,green/Oats,beige", "column_A colour", 2),
        ("Prices,/,price/Tea,free/Oats,3", "column_A price", 2),
        (",,price/,Tea,free/,Oats,3", "column_B price", 2),
        (",price,colour/Tea,ask,green/Oats,3,red", "column_A price colour", 2),
        (",0,1/0,5,7/1,3,4", "column_A 0 1", 2),
        (",name,city/1951,Ann,Cork/496,Bo,Rome", "column_A name city", 2),
        (",2023,2024/Tea,free,free/Oats,3,4", "column_A 2023 2024", 2),
        (",2023,2024/Tea,2000,1950/Oats,3,4", "column_A 2023 2024", 2),
        ("name,,price/Tea,,3/Oats,x,ask/Rice,y,4", "name column_B price", 3),
        ("name,age//Ann,secret//Bo,3//Cy,4", "name age", 3),
        ("name,age//Ann,unknown/Bo,3/Cy,4", "name age", 3),
        ("a,b/-,-/1,2", "a b", 2),
    ],
)
def test_every_row_of_data_is_kept(run, text, columns, total):
    outputs = run(text).outputs
    assert (outputs["columns"], outputs["total"]) == (columns.split(), total)


def test_name_with_a_line_break_does_not_set_the_header_apart(tmp_path):
    (tmp_path / "t.csv").write_text('name,"unit\nprice"\nTea,ask\nOats,3\n')
    assert run_activity(module, "read_table", {"file": File(tmp_path / "t.csv")}).outputs["total"] == 2


@pytest.mark.parametrize(
    ("text", "header_row"),
    [
        (",price,cost/Tea,ask,later/Oats,3,4", 1),
        (",,price/Tea,green,ask/Oats,red,3", 1),
        ("name,,price/Tea,green,ask/Oats,red,3", 1),
        ("name,colour,/Tea,green,ask/Oats,red,3", 1),
        ("name,name,price/Tea,green,ask/Oats,red,3", 1),
        ("name,,,city/Ann,Lee,Ms,Cork/Bo,Kim,Mr,Rome", 1),
        ("item,/Tea,free/Oats,3", 1),
        ("Ann,ann@example.com/Bo,bo@example.com", 0),
        ("A-77,Bolt/A-78,Nut", 0),
        ("Tea,NaN/Oats,3", 0),
        ("Customer,Lee/Sent,2024-03-01//item,n/Tea,2/Oats,3", 4),
    ],
)
def test_row_that_can_be_header_or_data_is_not_guessed(run, text, header_row):
    with pytest.raises(ActivityFailed, match="Set `header_row`") as failure:
        run(text)
    assert failure.value.code == "ambiguous"
    assert run(text, header_row=header_row).outputs["total"] == 2


def test_columns_settle_which_row_is_the_header(run):
    rows = run("name,,price/Tea,green,ask/Oats,red,3", columns=["name", "price"]).outputs["rows"]
    assert [row["name"] for row in rows] == ["Tea", "Oats"]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Orders,//By:,Lee/item,n/Tea,2", "above it is no data: row 1, 'Orders'; row 3, 'By: | Lee'."),
        ("item,n/---,--/Tea,2", "Row 2 is a rule"),
        ("Ann,Cork/Bo,Cork", "Row 1 is read as the header, though 'Cork' can be data"),
        ("Tea,2000/Oats,350", "though '2000' can be data"),
        ("Tea,free/Oats,3", "though 'free' can be data"),
        ("item,n/Tea,2/Oats,3//city,km/Cork,9", "Row 5 is read as data, though it can be the header of another table"),
        ("a,b,c/1,2,3/" + "/A note" * 22, "So are 2 more, down to row 25."),
    ],
)
def test_rows_left_out_and_doubts_are_logged(run, text, warning):
    assert warning in warnings(run(text))


@pytest.mark.parametrize("text", ["name,city/Ann,Cork", "item,2023,2024/Tea,5,7", "a,b/1,2//3,4", ",a/0,x/1,y"])
def test_plain_table_has_no_warning(run, text):
    assert warnings(run(text)) == ""
