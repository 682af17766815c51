"""Seeded sequences of DML and ALTER, with a model of the rows that they should leave.

An expression is a pair: its SQL, and a function of the target's row and the source's.
"""

import copy
import operator
import random
from dataclasses import dataclass, field

PROPERTIES = {
    "vectors": {"delta.enableDeletionVectors": "true"},
    "feed": {"delta.enableChangeDataFeed": "true"},
    "mapping": {"delta.columnMapping.mode": "name"},
    "row_ids": {"delta.enableRowTracking": "true"},
    "timestamps": {"delta.enableInCommitTimestamps": "true"},
    "checkpoints": {"delta.checkpointPolicy": "v2", "delta.checkpointInterval": "4"},
}
FEATURES = [*PROPERTIES, "partitions", "generated"]
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}
REPEATED = "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"
VIOLATED = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
LIMIT = 60  # of the constraint


@dataclass
class Step:
    sql: str  # with TABLE_NAME in it
    changes: list = field(default_factory=list)  # (type, row), as in the change feed
    error: str | None = None
    renames: bool = False  # the change feed cannot be read across it

    def on(self, path):
        return self.sql.replace("TABLE_NAME", f"delta.`{path}`")


def literal(value, kind):
    if isinstance(value, dict):
        return (
            f"named_struct('a', {literal(value['a'], 'INT')}, 'b', {literal(value['b'], 'STRING')})"
        )
    return f"CAST({'NULL' if value is None else repr(value)} AS {kind})"


def strictly(function, *operands):
    def run(t, s):
        values = [operand(t, s) for operand in operands]
        return None if None in values else function(*values)

    return run


def junction(decisive, left, right):
    def run(t, s):
        values = left(t, s), right(t, s)
        return decisive if decisive in values else None if None in values else not decisive

    return run


def in_order(rows):
    return sorted(rows, key=repr)


class Model:
    """A table's rows. Each of its statement methods changes them, and returns the Step."""

    def __init__(self, seed, features, subqueries=True):
        self.random = random.Random(seed)
        self.features = set(features)
        self.subqueries = subqueries  # in conditions, where Delta-Spark takes none
        self.types = {"id": "BIGINT", "k": "INT", "v": "STRING", "p": "INT"}
        self.types |= {"s": "STRUCT<a: INT, b: STRING>", "n0": "INT"}
        if "generated" in self.features:
            self.types["g"] = "BIGINT"
        self.rows = []
        self.names = 0
        self.is_constrained = False

    # ---- Parts ----

    def given(self):
        return [name for name in self.types if name != "g"]

    def extras(self):
        return [name for name in self.types if name.startswith("n")]

    def new_name(self):
        self.names += 1
        return f"n{self.names}"

    def value(self, name):
        if name == "id":
            return self.random.randrange(60)
        if self.random.random() < 0.15:
            return None
        if name == "s":
            return {"a": self.value("k"), "b": self.value("v")}
        if name == "v":
            return self.random.choice(["a", "b", "é", "a rather long text, kept out of line"])
        return self.random.randrange(3 if name == "p" else 20)

    def column(self, sides):
        side = self.random.choice(sides)
        name = self.random.choice(["id", "k", "p", "s.a", *self.extras()])

        def read(t, s):
            row = t if side == "t" else s
            return (row["s"] or {}).get("a") if name == "s.a" else row[name]

        return f"{side}.{name}", read

    def number(self, sides):
        (sql, read), constant = self.column(sides), self.random.randrange(30)
        return self.random.choice(
            [
                (str(constant), lambda t, s: constant),
                (sql, read),
                (f"{sql} + {constant}", strictly(lambda a: a + constant, read)),
            ]
        )

    def condition(self, sides, depth=0):
        (sql, read), kind = self.column(sides), self.random.random()
        if kind < 0.25 and depth < 2:
            word = self.random.choice(["AND", "OR"])
            (a, left), (b, right) = (self.condition(sides, depth + 1) for _ in range(2))
            return f"({a} {word} {b})", junction(word == "OR", left, right)
        if kind < 0.35:
            return f"{sql} IS NULL", lambda t, s: read(t, s) is None
        if kind < 0.45 and "t" in sides:
            part = self.random.randrange(3)
            return f"t.p = {part}", strictly(lambda p: p == part, lambda t, s: t["p"])
        if kind < 0.55 and self.subqueries:
            found = {row["k"] for row in self.rows if row["p"] == 1}
            query = "SELECT k FROM TABLE_NAME WHERE p = 1 AND k IS NOT NULL"
            return f"{sql} IN ({query})", strictly(found.__contains__, read)
        symbol, (other, read_other) = self.random.choice([*COMPARISONS]), self.number(sides)
        return f"{sql} {symbol} {other}", strictly(COMPARISONS[symbol], read, read_other)

    def assignments(self, sides):
        """The text after SET, and a function that gives the new row."""
        names = self.random.sample(
            ["k", "p", "s.a", "v", *self.extras()], self.random.randint(1, 3)
        )
        values = {name: self.number(sides) for name in names}
        if "p" in values:
            sql, read = self.column(sides)
            values["p"] = f"{sql} % 3", strictly(lambda a: a % 3, read)
        if "v" in values:
            values["v"] = "t.v || 'x'", lambda t, s: t["v"] and t["v"] + "x"

        def change(t, s):
            row = copy.deepcopy(t)
            for name, (_, read) in values.items():
                if name == "s.a":
                    row["s"] = {"a": read(t, s), "b": (t["s"] or {}).get("b")}
                else:
                    row[name] = read(t, s)
            return row

        return ", ".join(f"t.{name} = {sql}" for name, (sql, _) in values.items()), change

    def inline_table(self, types, count):
        rows = [{name: self.value(name) for name in types} for _ in range(count)]
        return rows, lambda: ", ".join(
            f"({', '.join(literal(row[name], kind) for name, kind in types.items())})"
            for row in rows
        )

    def complete(self, row):
        row = {name: row.get(name) for name in self.types}
        if "g" in row:
            row["g"] = None if row["k"] is None else row["id"] + row["k"]
        return row

    def commit(self, sql, outcomes, error=None):
        """`outcomes` are (old row, new row): None for no row, and the same object for no change."""
        step, rows = Step(sql, error=error), []
        for old, new in outcomes:
            is_changed = new is not old
            old, new = (row and self.complete(row) for row in (old, new))
            rows += [new] * bool(new)
            if is_changed and old and new:
                step.changes += [("update_preimage", old), ("update_postimage", new)]
            elif is_changed:
                step.changes.append(("insert", new) if new else ("delete", old))
            if is_changed and new and self.is_constrained and (new["k"] or 0) >= LIMIT:
                step.error = step.error or VIOLATED
        if step.error:
            step.changes = []
        else:
            self.rows = rows
        return step

    # ---- Statements ----

    def create(self):
        generated = {"g": " GENERATED ALWAYS AS (id + k)"}
        columns = ", ".join(f"{n} {kind}{generated.get(n, '')}" for n, kind in self.types.items())
        sql = f"CREATE TABLE TABLE_NAME ({columns}) USING DELTA"
        if "partitions" in self.features:
            sql += " PARTITIONED BY (p)"
        pairs = [
            pair for name in sorted(self.features) for pair in PROPERTIES.get(name, {}).items()
        ]
        if pairs:
            sql += f" TBLPROPERTIES ({', '.join(f'{key!r} = {value!r}' for key, value in pairs)})"
        return Step(sql)

    def insert(self):
        rows, text = self.inline_table({name: self.types[name] for name in self.given()}, 12)
        sql = f"INSERT INTO TABLE_NAME ({', '.join(self.given())}) VALUES {text()}"
        return self.commit(sql, [(row, row) for row in self.rows] + [(None, row) for row in rows])

    def delete(self):
        sql, holds = self.condition("t")
        outcomes = [(row, None if holds(row, None) else row) for row in self.rows]
        return self.commit(f"DELETE FROM TABLE_NAME t WHERE {sql}", outcomes)

    def update(self):
        (sets, change), (sql, holds) = self.assignments("t"), self.condition("t")
        outcomes = [(row, change(row, None) if holds(row, None) else row) for row in self.rows]
        return self.commit(f"UPDATE TABLE_NAME t SET {sets} WHERE {sql}", outcomes)

    def action(self, sides, has_stars):
        kind = self.random.random()
        if sides == "u":
            if kind < 0.6 and has_stars:
                return "INSERT *", lambda t, s: s
            sql, read = self.number("u")
            return f"INSERT (k, id) VALUES ({sql}, u.id)", lambda t, s: {
                "id": s["id"],
                "k": read(t, s),
            }
        if kind < 0.3:
            return "DELETE", lambda t, s: None
        if kind < 0.55 and sides == "tu" and has_stars:
            return "UPDATE SET *", lambda t, s: t | s
        sets, change = self.assignments(sides)
        return f"UPDATE SET {sets}", change

    def clauses(self, when, sides, count, has_stars):
        """Their text, and a function that gives what becomes of a row."""
        clauses = []
        for number in range(count):
            sql, holds = self.condition(sides)
            if number == count - 1 and sides != "t" and self.random.random() < 0.6:
                sql, holds = None, lambda t, s: True
            clauses.append((f" AND {sql}" if sql else "", holds, *self.action(sides, has_stars)))

        def decide(t, s):
            return next((act(t, s) for _, holds, _, act in clauses if holds(t, s)), t)

        return "".join(f" WHEN {when}{test} THEN {then}" for test, _, then, _ in clauses), decide

    def merge(self):
        types = {name: self.types[name] for name in self.given()}
        evolves = self.random.random() < 0.25
        types |= {self.new_name(): "INT"} if evolves else {}
        source, text = self.inline_table(types, self.random.randint(1, 12))
        if self.random.random() < 0.8:
            for row, key in zip(source, self.random.sample(range(60), len(source))):
                row["id"] = key
        extra, also = self.random.choice(
            [
                ("", lambda t, s: True),
                ("", lambda t, s: True),
                (" AND t.p <=> u.p", lambda t, s: t["p"] == s["p"]),
                (" AND t.k < u.k", strictly(operator.lt, lambda t, s: t["k"], lambda t, s: s["k"])),
                (" AND t.p = 1", lambda t, s: t["p"] == 1),
            ]
        )
        counts = [
            self.random.choice(options) for options in ([0, 1, 1, 2], [0, 1, 2], [0, 0, 1, 2])
        ]
        counts[1] += not any(counts)
        has_stars = evolves or "g" not in self.types  # else Delta-Spark wants it in the source
        (matched, on_match), (unmatched, on_source), (by_source, on_target) = (
            self.clauses("MATCHED", "tu", counts[0], has_stars and "g" not in self.types),
            self.clauses("NOT MATCHED", "u", counts[1], has_stars),
            self.clauses("NOT MATCHED BY SOURCE", "t", counts[2], False),
        )
        sql = (
            f"MERGE{' WITH SCHEMA EVOLUTION' * evolves} INTO TABLE_NAME t"
            f" USING (SELECT * FROM VALUES {text()} AS x({', '.join(types)})) u"
            f" ON t.id = u.id{extra}{matched}{unmatched}{by_source}"
        )
        matches = [[s for s in source if t["id"] == s["id"] and also(t, s)] for t in self.rows]
        may_repeat = matched == " WHEN MATCHED THEN DELETE" or not (matched or by_source)
        repeats = not may_repeat and any(len(found) > 1 for found in matches)
        outcomes = [
            (t, on_match(t, found[0]) if found else on_target(t, None))
            for t, found in zip(self.rows, matches)
        ]
        used = {id(s) for found in matches for s in found}
        outcomes += [(None, on_source(None, s)) for s in source if id(s) not in used]
        before = dict(self.types)
        self.types |= types if "*" in matched + unmatched else {}
        step = self.commit(sql, outcomes, REPEATED if repeats else None)
        if step.error:
            self.types = before
        return step

    def alter(self):
        kind, extras = self.random.random(), self.extras()
        step = Step("ALTER TABLE TABLE_NAME ")
        if kind < 0.4 and extras and "mapping" in self.features:
            old, step.renames = self.random.choice(extras), True
            new = self.new_name() if kind < 0.25 else None
            step.sql += f"RENAME COLUMN {old} TO {new}" if new else f"DROP COLUMN {old}"
            self.types = {
                new if n == old else n: t for n, t in self.types.items() if new or n != old
            }
            self.rows = [row | {new: row[old]} for row in self.rows]
        elif kind < 0.6:
            name = self.new_name()
            self.types[name] = "INT"
            step.sql += f"ADD COLUMN {name} INT"
        elif kind < 0.7:
            flag = self.random.choice(["true", "false"])
            step.sql += f"SET TBLPROPERTIES ('delta.enableDeletionVectors' = '{flag}')"
        elif self.is_constrained:
            self.is_constrained = False
            step.sql += "DROP CONSTRAINT small"
        else:
            self.is_constrained = all((row["k"] or 0) < LIMIT for row in self.rows)
            step.sql += f"ADD CONSTRAINT small CHECK (k IS NULL OR k < {LIMIT})"
            step.error = None if self.is_constrained else "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION"
        self.rows = [self.complete(row) for row in self.rows]
        return step

    def next(self):
        if len(self.rows) < 15:
            return self.insert()
        kinds = [self.insert, self.delete, self.update, self.merge, self.alter]
        return self.random.choices(kinds, [1, 3, 4, 8, 3])[0]()
