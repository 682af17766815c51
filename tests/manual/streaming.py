import lochan  # noqa: F401

saved_position = None


def send(table):
    assert table.num_rows == 1


def clean(rows):
    return rows
