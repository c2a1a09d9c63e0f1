"""Read the file that a command is given."""

from .formats import kind_of, open_table
from .formats.table import Table
from .options import ReadOptions
from .reading.dataset import Dataset
from .reading.layout import Layout
from .reading.source import NoTableError


def read_file(options: ReadOptions) -> tuple[Table, Dataset]:
    try:
        table = open_table(options)
        layout, numbers = Layout.find(table.source, options)
    except NoTableError as error:
        if kind_of(options.input) == "xlsx" and options.sheet is None:
            raise ValueError(f"{error} If the table is on a later sheet, pass --sheet.") from error
        raise
    return table, Dataset.read(table.source, layout, numbers, options.every)
