-- Inputs of a model: 513 columns of floats, doubles and counts, with many distinct values each.
PIVOT (SELECT i AS id, 'f' || lpad(c::VARCHAR, 3, '0') AS name, pick(i * 128 + c, 1, 1000000007) AS n
       FROM range(scaled(150000)) t(i), range(128) u(c))
ON name USING first((n / 1000000007)::FLOAT) AS share, first((n % 999983 / 999.83 - 500)::FLOAT) AS offset,
  first(n / 1000000007) AS score, first(n % 50000) AS count
GROUP BY id ORDER BY id
