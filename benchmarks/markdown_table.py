"""Print Markdown tables row by row, so that a long benchmark shows its results as they arrive."""


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(label_column, *value_columns):
    """Start a table whose `value_columns` are right-aligned."""
    print()
    print_row(label_column, *value_columns)
    print_row("---", *["--:"] * len(value_columns))
