"""The sheets of xlsx, xlsb, xls and ods files."""
