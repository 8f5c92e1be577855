"""Checks ours.csv and batches.csv in a directory with pyarrow and DuckDB, then has each write the same table."""
import datetime as dt
import sys

import duckdb
import pyarrow as pa
import pyarrow.csv as csv

folder = sys.argv[1]
utc = dt.timezone.utc
table = pa.table({
    "id": pa.array([-2**63, 2**63 - 1, 0, 7, 8], pa.int64()),
    "count": pa.array([None, 1, -1, None, 3], pa.int32()),
    "real": [0.1 + 0.2, -1e300, 5e-324, float("inf"), 2.0],
    "text": ['a,"b"\r\nc', "", None, " é 😀 ", "=007"],
    "flag": [True, False, None, True, False],
    "at": pa.array([dt.datetime(2026, 3, 4, 5, 6, 7, 890123, utc), dt.datetime(1969, 12, 31, tzinfo=utc), None, None, None],
                   pa.timestamp("us", "UTC")),
})
db = duckdb.connect(config={"autoinstall_known_extensions": False})

for name in ["ours.csv", "batches.csv"]:
    path = f"{folder}/{name}"
    got = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True),
                       convert_options=csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False))
    assert got.cast(table.schema).equals(table), (name, got)
    got = pa.table(db.read_csv(path, allow_quoted_nulls=False).arrow())
    assert got.cast(table.schema).equals(table), (name, got)

csv.write_csv(table, f"{folder}/pyarrow.csv")
db.from_arrow(table).write_csv(f"{folder}/duckdb.csv")
