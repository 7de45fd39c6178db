"""cases.py OUT: writes the files that the tests of scanning need."""
import os, sys
import duckdb, numpy as np, pyarrow as pa, pyarrow.parquet as pq

os.chdir(sys.argv[1])
ids = list(range(40))
pq.write_table(pa.table({"id": ids, "gaps": [None if i == 5 else i for i in ids], "name": [f"n{i % 3}" for i in ids],
                         "unsigned": pa.array([2**31 + i for i in ids], pa.uint32())}), "groups.parquet", row_group_size=10)

noise = np.random.default_rng(1)
pq.write_table(pa.table({f"c{i}": noise.integers(0, 2**62, 40000) for i in range(20)}), "noise.parquet",
               row_group_size=10000, use_dictionary=False)

pq.write_table(pa.table({f"c{i}": noise.random(20000) for i in range(64)}), "dictionaries.parquet")

pq.write_table(pa.table({"id": range(20300), "text": [None if i % 7 == 0 else "a" for i in range(20000)] + ["b" * 200000] * 300}),
               "skewed.parquet", use_dictionary=False, compression="zstd", write_batch_size=10)

for depth in [100, 101]:
    t, v = pa.int8(), 7
    for _ in range(depth):
        t, v = pa.list_(t), [v]
    pq.write_table(pa.table({"deep": pa.array([v, None], t)}), f"depth-{depth}.parquet", store_schema=False)

duckdb.sql("""COPY (SELECT uuid '00112233-4455-6677-8899-aabbccddeeff' AS u, '{}'::JSON AS j, 1.5::DECIMAL(4,1) AS d,
                    TIMESTAMPTZ '-infinity' AS t, DATE '-infinity' AS day) TO 'types.parquet'""")
