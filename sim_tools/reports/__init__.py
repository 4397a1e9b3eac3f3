"""What a command leaves behind for people: a table for a spreadsheet, and a page for a browser."""

from .page import Caution, Plot, Section, Table, write_report
from .table import write_table

__all__ = ["Caution", "Plot", "Section", "Table", "write_report", "write_table"]
