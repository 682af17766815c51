/* The curves that Z-order and clustering follow. */
#include <stdlib.h>

#include "support.h"
#include "table/optimize/curve.h"

enum { BITS = 3, SIDE = 1 << BITS, MOST_POINTS = SIDE * SIDE * SIDE * SIDE };

static void point_of(size_t number, uint32_t point[4])
{
    for (size_t i = 0; i < 4; i++, number /= SIDE)
        point[i] = number % SIDE;
}

static void hilbert_visits_each_point_by_single_steps(void **state)
{
    (void)state;
    for (size_t width = 1, count = SIDE; width <= 4; width++, count *= SIDE) {
        size_t visited[MOST_POINTS] = {0};
        uint32_t a[4], b[4];
        for (size_t number = 0; number < count; number++) {
            point_of(number, a);
            uint64_t position = lc_curve_position(LC_CURVE_HILBERT, a, width, BITS);
            assert_true(position < count);
            visited[position] = number;
        }
        for (size_t position = 1; position < count; position++) {
            int distance = 0;
            point_of(visited[position - 1], a);
            point_of(visited[position], b);
            for (size_t i = 0; i < width; i++)
                distance += abs((int)a[i] - (int)b[i]);
            assert_int_equal(distance, 1);
        }
    }
}

static void z_order_interleaves_bits(void **state)
{
    (void)state;
    assert_int_equal(lc_curve_position(LC_CURVE_Z, (uint32_t[]){0xfff, 0}, 2, 12), 0xaaaaaa);
    assert_int_equal(lc_curve_position(LC_CURVE_Z, (uint32_t[]){2, 0, 3}, 3, 2), 0x29);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hilbert_visits_each_point_by_single_steps),
        cmocka_unit_test(z_order_interleaves_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
