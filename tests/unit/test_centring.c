/* The cloud and the centring, on a five-atom chain whose two torsions have made-up distributions. */
#include "support.h"

#include "elements/centring.h"

enum { ATOMS = 5, TOKENS = 2, LEAVES = 2 };
static const float LENGTH = 1.5f, ANGLE = 112 * DEGREE;

/* Each leaf's two torsions, in degrees, are drawn evenly from the three bins around these. */
static const int MIDDLES[LEAVES][TOKENS] = {{160, 70}, {-60, -170}};
static const float SHARES[LEAVES] = {0.7f, 0.3f};

static void build_chain(Vec3 xyz[ATOMS], float first, float second) {
    xyz[0] = (Vec3){LENGTH * cosf(ANGLE), LENGTH * sinf(ANGLE), 0};
    xyz[1] = (Vec3){0, 0, 0};
    xyz[2] = (Vec3){LENGTH, 0, 0};
    for (int i = 3; i < ATOMS; i++) {
        const Frame frame = frame_at(xyz[i - 1], xyz[i - 2], xyz[i - 3]);
        xyz[i] = frame_global(&frame, from_internal(LENGTH, ANGLE, (i == 3 ? first : second) * DEGREE));
    }
}

static float torsion_of(const Vec3 *xyz, int token) {
    return dihedral(xyz[token], xyz[token + 1], xyz[token + 2], xyz[token + 3]) / DEGREE;
}

static void assert_unbent(const Vec3 *xyz) {
    for (int i = 1; i < ATOMS; i++) {
        assert_float_equal(distance(xyz[i - 1], xyz[i]), LENGTH, 1e-4);
        if (i > 1)
            assert_float_equal(angle_between(xyz[i - 2], xyz[i - 1], xyz[i]), ANGLE, 1e-4);
    }
}

static CloudSource made_up_source(void) {
    static const CloudToken kinds[TOKENS] = {{true, 2 * PI}, {true, 2 * PI}};
    static const float kinship[TOKENS * TOKENS] = {0, 0, 14, 0};
    static Move moves[ATOMS];
    static float log_weights[LEAVES], torsions[LEAVES * TOKENS], bearings[2 * LEAVES * TOKENS],
        cumulatives[LEAVES * TOKENS * TORSION_BINS];
    Vec3 xyz[ATOMS];
    build_chain(xyz, 0, 0);
    for (int i = 0; i < ATOMS; i++)
        moves[i] = (Move){i < 3 ? MOVE_HELD : MOVE_TURNED,
                          i,
                          {i - 1, i - 2, i - 3},
                          i < 3 ? xyz[i] : from_internal(LENGTH, ANGLE, 0)};
    for (int at = 0; at < LEAVES * TOKENS; at++) {
        const int leaf = at / TOKENS;
        log_weights[leaf] = logf(SHARES[leaf]);
        torsions[at] = (float)MIDDLES[leaf][at % TOKENS] * DEGREE;
        bearings[2 * at] = cosf(torsions[at]);
        bearings[2 * at + 1] = sinf(torsions[at]);
        float total = 0;
        for (int bin = 0; bin < TORSION_BINS; bin++)
            cumulatives[at * TORSION_BINS + bin] = total +=
                cosf(bin_torsion(bin) - torsions[at]) > cosf(6 * DEGREE) ? 1 : 0;
    }
    return (CloudSource){LEAVES,  TOKENS,      ATOMS,    moves,    kinds,
                         kinship, log_weights, torsions, bearings, cumulatives};
}

static void samples_keep_the_shares_and_what_goes_together(void **state) {
    (void)state;
    enum { SAMPLES = 2000 };
    const CloudSource source = made_up_source();
    float firsts = 0, squares = 0;
    for (int s = 0; s < SAMPLES; s++) {
        float x[ATOMS * 3 * LANES];
        Vec3 xyz[ATOMS];
        draw_samples(x, &source, 1, s);
        lane_store(xyz, x, 0, ATOMS);
        assert_unbent(xyz);
        const int leaf = torsion_of(xyz, 0) < 0;
        firsts += leaf ? 0 : 1;
        for (int t = 0; t < TOKENS; t++) {
            const float offset = torsion_of(xyz, t) - (float)MIDDLES[leaf][t];
            assert_true(fabsf(offset) < 7.6f);
            squares += square(offset);
        }
    }
    assert_float_equal(firsts / SAMPLES, SHARES[0], 0.03);
    assert_float_equal(squares / (SAMPLES * TOKENS), 15. * 15 / 12,
                       1); /* of an even spread over 15 degrees */
}

/* Starts each conformer `offset` degrees from a leaf. With `reversible`, the chain's ends are alike, and the
 * second conformer is written from the other one. */
static void centre_chains(Vec3 chains[LEAVES][ATOMS], const Kernels *kernels, float offset, float limit,
                          bool reversible) {
    enum { GROUPS = 60 };
    static const int orders[] = {0, 1, 2, 3, 4, 4, 3, 2, 1, 0}, sorted[] = {2, 0, 1, 3, 4}, ends[] = {0, 4};
    static const Swivel swivels[TOKENS] = {{2, 1, 0, 1}, {2, 3, 1, 2}};
    Arena *arena = test_arena();
    const CloudSource source = made_up_source();
    float limits[TOKENS * LANES], x[ATOMS * 3 * LANES] = {0};
    for (int i = 0; i < TOKENS * LANES; i++)
        limits[i] = tanf(limit * DEGREE / 2);
    for (int c = 0; c < LEAVES; c++) {
        const bool reversed = reversible && c == 1;
        build_chain(chains[c], (float)MIDDLES[c][reversed] + offset, (float)MIDDLES[c][!reversed] + offset);
        lane_load(x, c, chains[c], ATOMS);
    }
    kernels->centre(&(Centring){.atoms = ATOMS,
                                .points = ATOMS,
                                .count = LEAVES,
                                .sample_groups = GROUPS,
                                .seed = 1,
                                .source_count = 1,
                                .sources = &source,
                                .order_count = 1 + reversible,
                                .still_count = reversible ? 1 : ATOMS,
                                .orders = orders,
                                .group = orders,
                                .sorted = sorted,
                                .swivel_count = TOKENS,
                                .swivels = swivels,
                                .swivelled = ends,
                                .limits = limits,
                                .x = x,
                                .turns = NEW(arena, float, TOKENS *LANES),
                                .centres = NEW(arena, float, (ATOMS + 1) * 3 * LANES),
                                .goals = NEW(arena, float, ATOMS * 3 * LANES),
                                .cloud = NEW(arena, float, GROUPS *ATOMS * 3 * LANES),
                                .memberships = NEW(arena, Membership, GROUPS * LANES)});
    for (int c = 0; c < LEAVES; c++) {
        lane_store(chains[c], x, c, ATOMS);
        assert_unbent(chains[c]);
    }
}

static void conformers_go_to_the_middle_of_their_samples(void **state) {
    for (int reversible = 0; reversible < 2; reversible++) {
        Vec3 chains[LEAVES][ATOMS];
        centre_chains(chains, *state, 12, 90, reversible);
        for (int c = 0; c < LEAVES; c++)
            for (int t = 0; t < TOKENS; t++)
                assert_float_equal(torsion_of(chains[c], t), (float)MIDDLES[c][reversible && c == 1 ? !t : t],
                                   3);
    }
}

static void no_bond_turns_past_its_limit(void **state) {
    Vec3 chains[LEAVES][ATOMS];
    centre_chains(chains, *state, 19, 3, false);
    for (int c = 0; c < LEAVES; c++) {
        for (int t = 0; t < TOKENS; t++) {
            const float left = torsion_of(chains[c], t) - (float)MIDDLES[c][t];
            assert_true(left > 15.99f && left < 19);
        }
    }
}

int main(void) {
    void *fastest = (void *)kernels_cpu(), *portable = (void *)kernels_cpu_portable();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_the_shares_and_what_goes_together),
        cmocka_unit_test_prestate(conformers_go_to_the_middle_of_their_samples, fastest),
        cmocka_unit_test_prestate(conformers_go_to_the_middle_of_their_samples, portable),
        cmocka_unit_test_prestate(no_bond_turns_past_its_limit, fastest),
        cmocka_unit_test_prestate(no_bond_turns_past_its_limit, portable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
