"""Read the file that a command is given."""

from .formats import open_table
from .formats.table import Table
from .options import ReadOptions
from .reading.dataset import Dataset
from .reading.layout import Layout


def read_file(options: ReadOptions) -> tuple[Table, Dataset]:
    table = open_table(options)
    layout, numbers = Layout.find(table.source, options)
    return table, Dataset.read(table.source, layout, numbers, options.every)
