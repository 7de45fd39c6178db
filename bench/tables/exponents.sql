-- Doubles of all 17 digits, most of them so small or large that they are written with an exponent.
PIVOT (SELECT i AS id, 'x' || c AS name, (pick(i * 8 + c, 1, 1000000007) / 1000000007 - 0.5) * 10 ** (5 * c - 12) AS x
       FROM range(scaled(3000000)) t(i), range(8) u(c))
ON name USING first(x) GROUP BY id ORDER BY id
