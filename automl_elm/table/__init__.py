"""Read a table, type its columns, and read later tables in the same way."""
