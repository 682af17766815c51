"""Money in CSV: read where an option names its form, and otherwise never in silence."""

from decimal import Decimal

import pyarrow as pa
import pytest

from text_support import column_of, options, refused

MONEY = ("--schema", "n INT, v DECIMAL(10, 2)")


@pytest.mark.parametrize(
    ("symbol", "separator", "fields"),
    [
        ("$", ",", ['"$1,234.50"', "-$7.75", "$-0.25", "3"]),
        ("€", ";", ["1.234,50 €", "-7,75\xa0€", "\u22120,25€", "3 €"]),
        ("EUR", ",", ["EUR 1234.5", "-7.75 EUR", "EUR -.25", "3EUR"]),
        ("kr.", ";", ["kr. 1.234,50", "kr. -7,75", "-0,25 kr.", "3"]),
    ],
)
def test_a_currency_symbol(cli, symbol, separator, fields):
    flags = options(currencySymbol=symbol)
    values = [1234.5, -7.75, -0.25, 3]
    assert column_of(cli, fields, *flags, separator=separator) == (pa.float64(), values, [])
    typed = column_of(cli, fields, *flags, *MONEY, separator=separator)
    assert typed[1] == list(map(Decimal, values))


def test_the_negatives_of_accounting(cli):
    fields = ["(7.75)", "7.75-", "($7.75)", "$(7.75)", "$7.75-", "-7.75", "$ 7.75"]
    flags = options(currencySymbol="$", accountingNegatives="true")
    assert column_of(cli, fields, *flags)[1] == [-7.75] * 6 + [7.75]


@pytest.mark.parametrize("field", ["$3.50", "3.50 €", "(7.75)", "7.75-"])
def test_without_the_option(cli, field):
    assert "currencySymbol" in refused(cli, f"n,v\n1,{field}\n", *MONEY)
    kind, values, warnings = column_of(cli, [field, field])
    assert (kind, values) == (pa.string(), [field, field])
    assert len(warnings) == 1 and "currencySymbol" in warnings[0] and field in warnings[0]


@pytest.mark.parametrize(
    "field", ["€3", "$", "$$3", "$3$", "--3", "(-3)", "-3-", "(3", "()", "-+3"]
)
def test_what_is_still_no_number(cli, field):
    flags = options(currencySymbol="$", accountingNegatives="true")
    assert "does not fit" in refused(cli, f"n,v\n1,{field}\n", *MONEY, *flags)


def test_text_with_a_price_among_it_is_just_text(cli):
    assert column_of(cli, ["free", "$3", "ask"])[2] == []


@pytest.mark.parametrize("symbol", [".", "1", "-"])
def test_a_symbol_cannot_be_part_of_a_number(cli, symbol):
    assert "INVALID_OPTION" in refused(cli, "v\n1.5\n", *options(currencySymbol=symbol))


def test_a_row_of_totals(cli):
    assert "row of totals" in refused(cli, "n,v\n1,2\nTotal,2\n", *MONEY)
