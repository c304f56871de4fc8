"""A CSV file for which a reader's types depend on the lines that it is given."""

import io

import numpy as np

HEADING = "total,rooms,zip,flag,day,joined,paid,town,arrival,id"


def untidy_lines(n_rows=240):
    """Return the lines, of which only the last ones keep a reader from parsing their columns."""
    random, lines = np.random.default_rng(0), []
    for row in range(n_rows):
        is_late = row >= n_rows - 8
        fields = [
            "?" if is_late and row % 2 else f"{random.normal() * 50:.2f}",
            "3+" if is_late and row % 2 else str(row % 3),
            "K1A" if is_late and row % 2 else ("007", "120")[row // 2 % 2],
            "maybe" if is_late and row % 2 else ("True", "False")[row // 2 % 2],
            "n/a" if is_late else f"2024-03-{row % 28 + 1:02}",
            f"{24 if is_late else row % 12 + 1}/{row % 5 + 1}/2019",
            '"1,250"' if is_late else f"{row}.5",
            ("oslo", "Bari ")[row % 2] if is_late else ("Oslo", "Bari", "")[row % 3],
            "next day" if is_late and row % 2 else ("13:15:00", "04:25:00")[row // 2 % 2],
            f"c{row}" if row % 3 else str(1000 + row),
        ]
        lines.append(",".join(fields))
    return lines


def as_file(lines):
    return io.BytesIO("\n".join([HEADING, *lines, ""]).encode())
