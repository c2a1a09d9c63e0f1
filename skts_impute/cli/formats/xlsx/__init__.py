"""xlsx workbooks, edited in their XML so that all that is not filled stays as it is."""

from .table import SheetTable, write_workbook

__all__ = ["SheetTable", "write_workbook"]
