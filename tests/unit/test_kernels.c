/* Each table's forward operations against plain C. test_gradients covers the backward ones. */
#include "support.h"

#include "model/refiner.h"

enum { ROWS = 11, WIDTH = 24 };
static Random generator = {1, 0};

static float *noise(size_t count) {
    return random_floats(&generator, count);
}
static float *zeros(size_t count) {
    return NEW(test_arena(), float, count);
}

static void products(void **state) {
    const Kernels *kernels = *state;
    for (int m = 0; m <= 13; m++) {
        const int k = 1 + random_below(&generator, 40), n = LANES * (1 + m % 5);
        const float *x = noise(m * k), *w = noise(k * n), *start = noise(m * n);
        float *expected = zeros(m * n), *x_turned = zeros(m * k), *w_turned = zeros(k * n);
        for (int i = 0; i < m * k * n; i++) {
            const int r = i / (k * n), inner = i / n % k, c = i % n;
            expected[r * n + c] +=
                (x_turned[inner * m + r] = x[r * k + inner]) * (w_turned[c * k + inner] = w[inner * n + c]);
        }
        float *out = COPY(test_arena(), float, start, m *n);
        kernels->linear(out, x, w, m, k, n, false);
        assert_close(out, expected, m * n, 1e-4f);
        kernels->product(out, x_turned, true, w_turned, true, m, k, n, false);
        assert_close(out, expected, m * n, 1e-4f);
        kernels->linear(out, x, w, m, k, n, true);
        kernels->add(out, expected, -1, m * n);
        assert_close(out, expected, m * n, 1e-4f);
    }
}

static void row_operations(void **state) {
    const Kernels *kernels = *state;
    const float *x = noise(2 * ROWS * WIDTH), *gain = noise(WIDTH);
    float normed[ROWS][WIDTH], gated[ROWS][WIDTH], soft[ROWS][WIDTH], squashed[ROWS][WIDTH],
        gathered[ROWS][WIDTH];
    int index[ROWS][2];
    for (int r = 0; r < ROWS; r++) {
        const float *row = x + r * WIDTH, *pair = x + 2 * r * WIDTH;
        float squares = 0, total = 0;
        for (int c = 0; c < WIDTH; c++) {
            squares += row[c] * row[c];
            total += expf(row[c]);
        }
        index[r][0] = 2 * r;
        index[r][1] = r - 3;
        for (int c = 0; c < WIDTH; c++) {
            normed[r][c] = row[c] * gain[c] / sqrtf(squares / WIDTH);
            gated[r][c] = pair[c] / (1 + expf(-pair[c])) * pair[WIDTH + c];
            soft[r][c] = expf(row[c]) / total;
            squashed[r][c] = gain[c] * sinf(atanf(row[c]));
            gathered[r][c] = pair[c] + (r < 3 ? 0 : x[(r - 3) * WIDTH + c]);
        }
    }
    float *out = zeros(ROWS * WIDTH);
    kernels->squash(out, x, gain, ROWS, WIDTH);
    assert_close(out, *squashed, ROWS * WIDTH, 1e-5f);
    kernels->rmsnorm(out, x, gain, ROWS, WIDTH, 1e-6f);
    assert_close(out, *normed, ROWS * WIDTH, 1e-4f);
    kernels->swiglu(out, x, ROWS, WIDTH);
    assert_close(out, *gated, ROWS * WIDTH, 1e-5f);
    kernels->softmax(out, x, ROWS, WIDTH);
    assert_close(out, *soft, ROWS * WIDTH, 1e-6f);
    kernels->gather(out = zeros(ROWS * WIDTH), x, *index, ROWS, 2, WIDTH);
    assert_close(out, *gathered, ROWS * WIDTH, 1e-6f);
}

static void dropout_keeps_the_mean(void **state) {
    enum { COUNT = 80000 };
    float *ones = zeros(COUNT), *out = zeros(COUNT), dropped = 0, mean = 0;
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    ((const Kernels *)*state)->dropout(out, ones, 0.25f, 7, COUNT);
    for (int i = 0; i < COUNT; i++) {
        dropped += (float)(out[i] == 0) / COUNT;
        mean += out[i] / COUNT;
    }
    assert_float_equal(dropped, 0.25, 0.01);
    assert_float_equal(mean, 1, 0.015);
}

static void causal_attention(void **state) {
    const float *query = noise(ROWS * WIDTH), *memory = noise(2 * ROWS * WIDTH), *bias = noise(ROWS * HEADS);
    AttentionLinks *links = links_new(test_arena(), ROWS, ROWS * ROWS);
    float expected[ROWS][WIDTH] = {0}, out[ROWS * WIDTH];
    for (int q = 0; q < ROWS; q++) {
        links_begin_query(links);
        float totals[HEADS] = {0};
        for (int k = 0; k <= q; k++) {
            links_add(links, k, q - k);
            for (int head = 0; head < HEADS; head++) {
                float score = bias[(q - k) * HEADS + head];
                for (int c = head; c < WIDTH; c += HEADS)
                    score += query[q * WIDTH + c] * memory[2 * k * WIDTH + c] / sqrtf((float)WIDTH / HEADS);
                totals[head] += expf(score);
                for (int c = head; c < WIDTH; c += HEADS)
                    expected[q][c] += expf(score) * memory[(2 * k + 1) * WIDTH + c];
            }
        }
        for (int c = 0; c < WIDTH; c++)
            expected[q][c] /= totals[c % HEADS];
    }
    ((const Kernels *)*state)->attention(out, zeros(ROWS * ROWS * HEADS), query, memory, bias, links, WIDTH);
    assert_close(out, *expected, ROWS * WIDTH, 1e-5f);
}

static void pooled_view(void **state) {
    const View view = {
        3, 5, (int[]){0, 2, 2}, (int[]){2, 2, 5}, (int[]){1, 0, 2, 2, 1}, noise(5 * VIEW_FEATURES), noise(5)};
    const float *base = noise(3 * VIEW_WIDTH), *w = noise(VIEW_FEATURES * VIEW_WIDTH);
    float expected[3][VIEW_WIDTH] = {0}, out[3 * VIEW_WIDTH];
    for (int e = 0; e < 5; e++) {
        for (int c = 0; c < VIEW_WIDTH; c++) {
            float sum = base[view.base_row[e] * VIEW_WIDTH + c];
            for (int f = 0; f < VIEW_FEATURES; f++)
                sum += view.features[e * VIEW_FEATURES + f] * w[f * VIEW_WIDTH + c];
            expected[e < 2 ? 0 : 2][c] += view.weight[e] * fmaxf(sum, 0);
        }
    }
    ((const Kernels *)*state)->pool(out, base, w, &view);
    assert_close(out, *expected, 3 * VIEW_WIDTH, 1e-4f);
}

/* The energy whose slope the layers follow: a spring, a contact and a plane among four atoms. */
static double flow_energy(const Vec3 *x) {
    const double bond = distance(x[0], x[1]), gap = distance(x[2], x[3]),
                 near = fmax(0, 1 - gap / CONTACT_RANGE);
    const double volume = triple_product(vec_sub(x[1], x[0]), vec_sub(x[2], x[0]), vec_sub(x[3], x[0]));
    return 0.3 * pow(bond - 1.5, 2) / 2 + 0.05 * pow(fmax(0, 3 - gap), 3) / 3 -
           CONTACT_RANGE * (0.02 * near * near / 2 + 0.04 * pow(near, 3) / 3) +
           0.01 * (volume * volume / 2 - 1.2 * sqrt(volume * volume + 0.25));
}

static void a_layer_steps_downhill(void **state) {
    float *x = noise(4 * 3 * LANES), *expected = COPY(test_arena(), float, x, 4 * 3 * LANES),
          schedule[LANES * LAYER_PARAMETERS];
    const float mobility[] = {1, 2, 0.5f, 1};
    for (int i = 0; i < 12 * LANES; i++) {
        Vec3 at[4];
        for (int atom = 0; atom < 4; atom++)
            at[atom] = lane_get(x, atom, i % LANES);
        ((float *)at)[i / LANES] += 0.002f;
        const double above = flow_energy(at);
        ((float *)at)[i / LANES] -= 0.004f;
        expected[i] -= mobility[i / LANES / 3] * (float)(above - flow_energy(at)) / 0.004f;
        schedule[i % COUNT_OF(schedule)] = 1;
    }
    const Flow flow = {4,
                       1,
                       mobility,
                       {1, (int[]){0, 1}, (float[LANES]){1.5f, 0.3f}, NULL, NULL},
                       {1, (int[]){2, 3}, (float[LANES]){3, 0.05f, 0.02f, 0.04f}, NULL, NULL},
                       {1, (int[]){0, 1, 2, 3}, (float[LANES]){1.2f, 0.01f}, NULL, NULL},
                       schedule,
                       NULL};
    ((const Kernels *)*state)->flow(x, zeros(2 * 12 * LANES), NULL, &flow);
    assert_close(x, expected, 12 * LANES, 2e-3f);
}

/* Lane k holds a turned, reordered copy scaled by 1 + k / 10, whose deviation is known. */
static void deviations_see_through_rotation_and_order(void **state) {
    enum { POINTS = 6 };
    Vec3 one[POINTS];
    float many[POINTS * 3 * LANES], out[LANES], expected[LANES], spread = 0;
    for (int i = 0; i < POINTS; i++) {
        one[i] = i % 3 < 2 ? *(Vec3 *)noise(3) : vec_scale(vec_add(one[i - 1], one[i - 2]), -1);
        spread += vec_dot(one[i], one[i]) / POINTS;
    }
    const int orders[2][POINTS] = {{0, 1, 2, 3, 4, 5}, {1, 0, 2, 3, 4, 5}};
    for (int lane = 0; lane < LANES; lane++) {
        const Frame turn = frame_at((Vec3){0}, *(Vec3 *)noise(3), *(Vec3 *)noise(3));
        for (int i = 0; i < POINTS; i++)
            lane_set(many, i, lane,
                     vec_scale(frame_global(&turn, one[orders[lane % 2][i]]), 1 + (float)lane / 10));
        expected[lane] = spread * square((float)lane / 10);
    }
    const Kernels *kernels = *state;
    kernels->deviations(out, (float *)one, many, 1, POINTS, *orders, 2);
    assert_close(out, expected, LANES, 1e-3f);
    for (int i = 0; i < POINTS; i++)
        one[i].x = -one[i].x;
    kernels->deviations(out, (float *)one, many, 1, POINTS, *orders, 2);
    assert_true(out[0] > 0.01f); /* a mirror image is another shape */
}

int main(void) {
    int failures = kernels_cpu_enable_training() != NULL;
    for (int portable = 0; portable < 2; portable++) {
        void *kernels = (void *)(portable ? kernels_cpu_portable() : kernels_cpu());
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(products, kernels),
            cmocka_unit_test_prestate(row_operations, kernels),
            cmocka_unit_test_prestate(dropout_keeps_the_mean, kernels),
            cmocka_unit_test_prestate(causal_attention, kernels),
            cmocka_unit_test_prestate(pooled_view, kernels),
            cmocka_unit_test_prestate(a_layer_steps_downhill, kernels),
            cmocka_unit_test_prestate(deviations_see_through_rotation_and_order, kernels)};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
