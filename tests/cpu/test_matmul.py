"""Matrix products. Vectors have 4, 8 or 16 lanes, and a register tile has up to 14 rows."""

from cpu.formulas import feed, op, weight

EDGES = [1, 2, 3, 4, 5, 7, 8, 9, 13, 14, 15, 16, 17, 31, 32, 33, 47, 49, 63, 64, 65, 97]


def test_fixed_shapes(check):
    shapes = [(1, 1, 2), (1, 70, 129), (5, 7, 15), (14, 8, 32), (29, 9, 65), (300, 33, 17)]
    check(
        {f"constant_{m}x{k}x{n}": feed(m, k) @ weight(k, n) for m, k, n in shapes}
        | {
            "run_time": feed(15, 13) @ feed(13, 49),
            "left_transposed": feed(13, 7).transpose(1, 0) @ feed(13, 3),
            "right_transposed": feed(9, 19) @ feed(33, 19).transpose(1, 0),
            "constant_on_the_left": weight(6, 5) @ feed(5, 16),
            "one_column": feed(19, 67) @ feed(67),
            "one_row_by_transposed": feed(1, 67) @ feed(19, 67).transpose(1, 0),
            "one_row_for_each_head": feed(3, 1, 35) @ feed(3, 9, 35).transpose(0, 2, 1),
            "no_columns": feed(3, 4) @ weight(4, 0),
            "shared_right": feed(3, 5, 9) @ weight(9, 17),
            "constant_per_batch": feed(2, 3, 5, 9) @ weight(3, 9, 17),
            "both_broadcast": feed(2, 1, 5, 9) @ feed(3, 9, 7),
            "blocked_depth": feed(17, 9001) @ weight(9001, 70),
            "blocked_depth_run_time": feed(7, 9001) @ feed(35, 9001).transpose(1, 0),
        }
    )


def test_epilogues(check):
    def product():
        return feed(2, 9, 11) @ weight(11, 35)

    square, twice = feed(20, 8) @ weight(8, 20), product()
    check(
        {
            "bias_gelu_residual": op("Gelu", product() + weight(35)) + feed(2, 9, 35),
            "scale_per_row": op("Relu", product() * feed(2, 9, 1)),
            "split_heads": (feed(2, 9, 11) @ weight(11, 96))
            .reshape(2, 9, 3, 32)
            .transpose(0, 2, 1, 3),
            "transposed": op("Tanh", product()).transpose(0, 2, 1),
            "to_bool": op("Greater", product(), 0.5),
            "concatenated_operand": product() + op("Concat", feed(9, 18), feed(9, 17), axis=1),
            "used_twice": twice * op("Sigmoid", twice),
            "minus_its_transpose": square - square.transpose(1, 0),
            "sum_of_products": product() + product(),
            "chain": op("Relu", feed(40, 24) @ weight(24, 100)) @ weight(100, 24),
        }
    )


def test_open_shapes(check):
    count = len(EDGES)
    sizes = [
        (1, EDGES[i], EDGES[(i * 5 + 3) % count], EDGES[(i * 7 + 1) % count]) for i in range(count)
    ]
    sizes += [
        (3, 300, 20, 130),
        (2, 3, 9001, 19),
        (0, 3, 3, 3),
        (2, 0, 3, 3),
        (2, 3, 0, 3),
        (2, 3, 3, 0),
    ]
    check(
        {
            "constant": op("Relu", feed("b", "m", 21) @ weight(21, 50) + weight(50)),
            "run_time": feed("b", "m", "k") @ feed("b", "k", "n") + feed("n"),
            "right_transposed": feed("m", "k") @ feed("n", "k").transpose(1, 0),
            "left_transposed": feed("k", "m").transpose(1, 0) @ feed("k", 10),
        },
        [dict(zip("bmkn", row, strict=True)) for row in sizes],
    )
