"""An evaluation's tables, in the terminal or as JSON."""

from typing import Any


def print_tables(tables: dict[str, list[dict[str, Any]]], as_json: bool) -> None:
    import msgspec
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if as_json:
        print(msgspec.json.encode(tables, enc_hook=lambda number: number.item()).decode())
        return
    console = Console(width=200)
    for title, rows in tables.items():
        if rows:
            table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
            for name, value in rows[0].items():
                table.add_column(
                    name.replace("_", "\n", 1).replace("_", " "),
                    justify="left" if isinstance(value, str) else "right",
                )
            for row in rows:
                table.add_row(*(Text(_cell(value)) for value in row.values()))
            console.print(table)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return " to ".join(f"{part:.3f}" for part in value)
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
