"""A workbook keeps all that is not filled."""

import datetime
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from test_cli_helpers import in_scratch_folder, run  # noqa: F401

SHEET = "xl/worksheets/sheet1.xml"


def day(number):
    return datetime.datetime(2024, 1, number)


@pytest.fixture
def book():
    """The third of January has no row, and the fifth no level."""
    book = openpyxl.Workbook()
    book.active.title = "My data"
    book.active.append(["day", "level", "note"])
    for number in (1, 2, 4, 5, 6):
        book.active.append([day(number), None if number == 5 else number + 0.5, f"n{number}"])
    return book


def parts(name):
    with zipfile.ZipFile(name) as archive:
        return {part: archive.read(part) for part in archive.namelist()}


def fill(book, *options, edits=()):
    """``edits`` write the XML that other programs do."""
    book.save("in.xlsx")
    content = parts("in.xlsx")
    for pattern, new in edits:
        content[SHEET], n_found = re.subn(pattern.encode(), new.encode(), content[SHEET])
        assert n_found
    with zipfile.ZipFile("in.xlsx", "w") as archive:
        for part, data in content.items():
            archive.writestr(part, data)
    said = run("fill", "in.xlsx", "-o", "out.xlsx", "--method", "linear", *options).err
    return openpyxl.load_workbook("out.xlsx"), said


def add_chart(sheet):
    chart = LineChart()
    chart.add_data(Reference(sheet, min_col=2, min_row=2, max_row=6))
    sheet.add_chart(chart, "F9")


def test_only_the_filled_cell_changes(book):
    add_chart(book.active)
    book.active["B5"].font = Font(bold=True)
    book.active["B6"] = "=13/2"
    stored = (r"<f>13/2</f><v ?/?>(</v>)?", "<f>13/2</f><v>6.5</v>")
    rich = (
        r'<c r="C2".*?</c>',
        '<c r="C2" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>',
    )
    result, _ = fill(book, edits=[stored, rich])
    assert (result.active["B5"].value, result.active["B5"].font.bold) == (5.5, True)
    assert pd.read_excel("out.xlsx")["level"].tolist() == [1.5, 2.5, 4.5, 5.5, 6.5]
    before, after = parts("in.xlsx"), parts("out.xlsx")
    for content in (before, after):
        content[SHEET] = re.sub(rb'<c r="B5".*?(?=<c r="C5")', b"", content[SHEET])
        assert b'fullCalcOnLoad="1"' in content.pop("xl/workbook.xml")
    assert before == after


def test_all_that_points_at_rows_follows_the_added_ones(book):
    sheet, other = book.active, book.create_sheet("other")
    add_chart(sheet)
    sheet.add_table(Table(displayName="T", ref="A1:C6"))
    sheet["A9"] = '=SUM(B2:$B$6)&"B6"&LOG10(B4)&other!B6'
    sheet["C6"].comment = Comment("late", "me")
    sheet.merge_cells("A10:C11")
    sheet.conditional_formatting.add("B4:B6", FormulaRule(["B4>0"], font=Font(bold=True)))
    other["A1"] = "='My data'!B6+B6+SUM('My data'!4:6)"
    book.defined_names["last"] = DefinedName("last", attr_text="'My data'!$B$6")
    result, _ = fill(book, "--every")
    sheet = result.active
    assert list(sheet.values)[3] == (day(3), 3.5, None)
    assert sheet["A10"].value == '=SUM(B2:$B$7)&"B6"&LOG10(B5)&other!B6'
    assert result["other"]["A1"].value == "='My data'!B7+B6+SUM('My data'!5:7)"
    assert result.defined_names["last"].attr_text == "'My data'!$B$7"
    assert sheet.tables["T"].ref == sheet.tables["T"].autoFilter.ref == "A1:C7"
    assert (sheet["C7"].comment.text, str(sheet.merged_cells)) == ("late", "A11:C12")
    (rules,) = sheet.conditional_formatting
    assert (str(rules.sqref), rules.rules[0].formula) == ("B5:B7", ["B5>0"])
    assert b"$B$2:$B$7" in parts("out.xlsx")["xl/charts/chart1.xml"]
    assert b"row>9<" in parts("out.xlsx")["xl/drawings/drawing1.xml"]


def test_a_shared_formula_keeps_its_meaning_across_an_added_row(book):
    book.active["C3"], book.active["C4"] = "=B3-B2", "=B4-B3"
    first = ("<f>B3-B2</f>", '<f t="shared" ref="C3:C4" si="0">B3-B2</f>')
    result, _ = fill(book, "--every", edits=[first, ("<f>B4-B3</f>", '<f t="shared" si="0"/>')])
    assert [result.active[cell].value for cell in ("C3", "C5")] == ["=B3-B2", "=B5-B3"]


@pytest.mark.parametrize(
    "edits",
    [
        [(r' r="[A-Z]*\d+"(?<!C5")', "")],
        [(r"<(/?)(?=\w)", r"<\1x:"), ("xmlns=", "xmlns:x=")],
        [("><", ">\n  <")],
    ],
    ids=["unnamed cells", "a prefix", "indented"],
)
def test_the_xml_of_other_writers(book, edits):
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    result, _ = fill(book, "--every", edits=edits)
    assert [row[:2] for row in result.active.values][1:] == [(day(n), n + 0.5) for n in range(1, 7)]


def test_a_formula_is_neither_filled_nor_counted_and_a_name_stays_text(book):
    book.active["B3"] = "=NA()"
    book.active["B1"], book.active["B1"].data_type = "=level", "s"
    result, said = fill(book, "--flag")
    assert "Filled 1 cells" in said
    assert [row[1::2] for row in result.active.values][2:5] == [("=NA()", 0), (4.5, 0), (5.5, 1)]
    assert (result.active["D1"].value, result.active["D1"].data_type) == ("=level_filled", "s")


def test_the_first_visible_sheet_is_filled_and_named(book):
    book.copy_worksheet(book.active).title = "shown"
    book.active.sheet_state, book.active = "hidden", 1
    result, said = fill(book)
    assert "sheet 'shown'" in said
    assert [sheet["B5"].value for sheet in result] == [None, 5.5]
    assert [sheet["B5"].value for sheet in fill(book, "--sheet", "My data")[0]] == [5.5, None]


def test_a_label_merged_down_its_rows_names_their_series():
    index = pd.MultiIndex.from_product([["p", "q"], map(day, (1, 2, 3))], names=["town", "day"])
    pd.DataFrame({"v": [1, 2, None, 70, None, 90]}, index).to_excel("in.xlsx")
    run("fill", "in.xlsx", "-o", "out.xlsx", "--method", "linear")
    assert pd.read_excel("out.xlsx")["v"].tolist() == [1, 2, 2, 70, 80, 90]


def test_a_date_and_a_time_of_day_apart_and_numbers_typed_as_text():
    book = openpyxl.Workbook()
    for row in (["Title"], ["date", "time", "v"], [day(1), datetime.time(22), "1,5"]):
        book.active.append(row)
    book.active.append([day(1), datetime.time(23), 2.5])
    book.active.append([day(2), datetime.time(1), "4,5"])
    assert list(fill(book, "--every")[0].active.values)[4] == (day(2), datetime.time(0), 3.5)


def test_a_first_sheet_without_a_table_points_to_the_option(book):
    book.create_sheet("about", 0)["A1"] = "Exported today"
    book.save("in.xlsx")
    assert "pass --sheet" in run("check", "in.xlsx", status=1).err
