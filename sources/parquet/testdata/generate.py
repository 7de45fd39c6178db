"""generate.py OUT: writes seeded files of every type, encoding, codec and page layout, with PyArrow and DuckDB."""
import decimal, os, random, sys
import duckdb, pyarrow as pa, pyarrow.parquet as pq

os.chdir(sys.argv[1])
decimal.getcontext().prec = 100
r = random.Random(1)
LEAVES = [pa.bool_(), pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64(),
          pa.float16(), pa.float32(), pa.float64(), pa.decimal128(5, 2), pa.decimal128(18, 0), pa.decimal128(38, 10),
          pa.decimal256(76, 3), pa.string(), pa.binary(), pa.binary(3), pa.date32(), pa.time32("ms"), pa.time64("us"),
          pa.time64("ns"), pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.null()]


def value(t, nulls):
    if pa.types.is_null(t) or r.random() < nulls:
        return None
    if pa.types.is_map(t):
        return [(str(i), value(t.item_type, nulls)) for i in range(r.randrange(4))]
    if pa.types.is_list(t):
        return [value(t.value_type, nulls if t.value_field.nullable else 0) for _ in range(r.choice([0, 1, 2, 5]))]
    if pa.types.is_struct(t):
        return {f.name: value(f.type, nulls if f.nullable else 0) for f in t}
    if pa.types.is_boolean(t):
        return r.random() < .5
    if pa.types.is_floating(t):
        return r.uniform(-9, 9) * 10.0 ** r.randrange(-7, 3)
    if pa.types.is_decimal(t):
        return decimal.Decimal(r.randrange(1 - 10**t.precision, 10**t.precision) // 10**r.randrange(t.precision)).scaleb(-t.scale)
    if pa.types.is_string(t):
        return "".join(r.choices(["alpha ", "größe", "x" * 40, str(r.random())], k=r.randrange(5)))
    if pa.types.is_fixed_size_binary(t):
        return r.randbytes(3)
    if pa.types.is_binary(t):
        return r.randbytes(r.randrange(9))
    if pa.types.is_time(t):
        return r.randrange(86400000)
    bits = r.randrange(1, t.bit_width + 1)
    return r.getrandbits(bits) - (0 if pa.types.is_unsigned_integer(t) else 1 << bits - 1)


def nested(depth):
    def field(name):
        t = nested(depth - 1)
        return pa.field(name, t, nullable=pa.types.is_null(t) or r.random() < .7)
    if depth == 0 or r.random() < .2:
        return r.choice(LEAVES)
    return r.choice([lambda: pa.list_(field("element")), lambda: pa.map_(pa.string(), nested(depth - 1)),
                     lambda: pa.struct([field(n) for n in "abc"[:r.randrange(1, 4)]])])()


def table(types, rows):
    fields, columns = [], []
    for i, t in enumerate(types):
        nulls = r.choice([0, 0, .05, .5, .97])
        fields.append(pa.field(f"c{i}", t, nullable=nulls > 0 or pa.types.is_null(t) or r.random() < .5))
        columns.append(pa.array([value(t, nulls) for _ in range(rows)], t))
    return pa.table(columns, schema=pa.schema(fields))


def write(name, t, **options):
    pq.write_table(t, name + ".parquet", store_schema=False, **options)


def encoded(choices):
    physical = [c.physical_type for c in pq.ParquetFile("flat-none.parquet").schema]
    return dict(use_dictionary=False, column_encoding={f"c{i}": choices[p] for i, p in enumerate(physical) if p in choices})


DELTA = dict(BOOLEAN="RLE", INT32="DELTA_BINARY_PACKED", INT64="DELTA_BINARY_PACKED", BYTE_ARRAY="DELTA_BYTE_ARRAY",
             FIXED_LEN_BYTE_ARRAY="DELTA_BYTE_ARRAY")
SPLIT = dict.fromkeys(["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"], "BYTE_STREAM_SPLIT") | dict(BYTE_ARRAY="DELTA_LENGTH_BYTE_ARRAY")
flat = table(LEAVES, 1500)
for i, codec in enumerate(["none", "snappy", "gzip", "brotli", "zstd", "lz4"]):
    write("flat-" + codec, flat, compression=codec, data_page_version=["1.0", "2.0"][i % 2], write_page_checksum=i < 3,
          data_page_size=700, write_batch_size=77, dictionary_pagesize_limit=[1 << 20, 900][i // 2 % 2], row_group_size=1100)
write("flat-delta", flat, **encoded(DELTA))
write("flat-split", flat, data_page_version="2.0", **encoded(SPLIT))
write("flat-integer-decimals", flat, store_decimal_as_integer=True)
for i in range(8):
    write(f"nested-{i}", table([nested(4) for _ in range(6)], 400), data_page_version=["1.0", "2.0"][i % 2],
          use_dictionary=i % 4 < 2, data_page_size=300, write_batch_size=31, dictionary_pagesize_limit=500)
# Enough columns for several bands.
write("wide", table([nested(i % 3) for i in range(100)], 400), data_page_size=300, write_batch_size=150)

# Pages that are larger than any window.
large = table([pa.string(), pa.int64(), pa.list_(pa.float64())], 30000)
one_page = dict(data_page_size=1 << 30, max_rows_per_page=1 << 30)
for i, codec in enumerate(["none", "snappy", "gzip", "brotli", "zstd", "lz4"]):
    write("large-" + codec, large, compression=codec, compression_level=1 if codec == "brotli" else None, use_dictionary=False,
          data_page_version=["2.0", "1.0"][i % 2], write_page_checksum=i % 3 == 1, **one_page)
blobs = [r.randbytes(r.randrange(9000)) for _ in range(150)] + [None, b""]
write("large-dictionary", pa.table({"blob": r.choices(blobs, k=300), "blobs": [r.choices(blobs, k=i % 3) for i in range(300)]}))
write("large-delta", large, use_dictionary=False, **one_page,
      column_encoding={"c0": "DELTA_BYTE_ARRAY", "c1": "DELTA_BINARY_PACKED", "c2.list.element": "BYTE_STREAM_SPLIT"})
for version in ["V1", "V2"]:
    duckdb.sql(f"""COPY (SELECT *, md5(c0)::UUID AS u, to_json(c1) AS j, (c1 % 3)::VARCHAR::ENUM('-2', '-1', '0', '1', '2') AS e FROM large)
                   TO 'duckdb-{version}.parquet' (PARQUET_VERSION {version})""")
