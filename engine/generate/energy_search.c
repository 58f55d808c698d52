/* Looks for the low minima of the learned energy. The decoder proposes the first ones. The rest are bred from
 * the lowest, which finds the folded shapes that a decoder rarely draws. */
#include "generate/minima.h"

#include "generate/adjustments.h"
#include "generate/beam.h"
#include "generate/hydrogens.h"
#include "generate/styles.h"

#include <string.h>

enum {
    LEAST_BUDGET = 100, /* relaxations */
    BUDGET_PER_KEPT = 6,
    SHORT_SEARCH = 50,  /* conformers; past it, each adds three relaxations more */
    LONG_SEARCH = 1500, /* and past this, two in all */
    BROOD = 48,
    TRIES_PER_CHILD = 6,
    BARREN_BROODS = 2,
    RECALLED = 2048 /* of the latest minima and starts, which a child is compared with */
};
static const float DECODER_SHARE = 0.25f; /* of the budget */
static const float JITTER = 0.03f;        /* radians; a start that is exactly flat would stay on its saddle */
static const float PARENT_TEMPERATURE = 1; /* kcal/mol */
static const float TANGLED = 2;            /* heavy atoms this close are not worth relaxing */

/* Shares of the children, and then of the torsions that change. */
static const float FLAP_SHARE = 0.15f, RING_SHARE = 0.15f, MIRROR_SHARE = 0.05f;
static const float GIFT_SHARE = 0.5f, FLIP_SHARE = 0.1f, FURTHER_CHANGE = 0.4f;

typedef struct {
    Minima minima;
    Random *random;
    int budget;     /* relaxations left */
    Bearing *tried; /* the torsions of every start that was bred */
    int tried_count;
} Search;

static void relax_all(Search *search, const Candidates *pool) {
    for (int first = 0; first < pool->count && !builder_is_late(search->minima.builder); first += 2 * BROOD) {
        Candidates part = candidates_from(pool, first);
        part.count = min_int(2 * BROOD, pool->count - first);
        minima_add(&search->minima, &part);
    }
    search->budget -= pool->count;
}

static void draw_from_decoder(Search *search, const DecoderWeights *weights, int wanted) {
    Builder *builder = search->minima.builder;
    const langmol_options *options = builder->options;
    Tape *tape = &builder->tape;
    const ArenaMark start = arena_mark(tape->arena);
    const Decoding *decoding = builder_begin_decoding(builder, weights, NULL);
    const int searches = (wanted + LARGEST_POOL - 1) / LARGEST_POOL;
    const BeamSettings settings = {
        .width = wanted / searches, .sampling = style_sampling(options), .jitter = JITTER};
    bool exhaustive = false;
    for (int s = 0; s < searches && !exhaustive; s++) {
        const ArenaMark mark = arena_mark(tape->arena);
        Candidates pool = candidates_new(tape->arena, settings.width, builder->graph->count);
        exhaustive = beam_search(tape, &pool, decoding, &settings, search->random);
        hydrogens_place(tape->arena, &pool, &decoding->subject.plan, &builder->isomer);
        relax_all(search, &pool);
        arena_release(tape->arena, mark);
    }
    arena_release(tape->arena, start);
}

static Bearing changed_torsion(Random *random, const Rotor *rotor, Bearing own, Bearing gift) {
    const float way = random_uniform(random);
    if (way < GIFT_SHARE)
        return gift;
    if (way < GIFT_SHARE + FLIP_SHARE)
        return (Bearing)-own;
    const int sixths = rotor->stiff ? 3 * random_below(random, 2) : 1 + random_below(random, 5);
    return (Bearing)(own + 256 * sixths / 6);
}

/* Changes `turns`, a parent's torsions. Returns the minimum whose rings the child is to have. */
static int mutate(const Search *search, Bearing *turns, int parent) {
    const Minima *minima = &search->minima;
    const Rotors *rotors = &minima->rotors;
    Random *random = search->random;
    const int donor = random_below(random, minima->found.count);
    const Bearing *gift = minima_turns(minima, donor);
    const float kind = random_uniform(random);
    if (kind < RING_SHARE && rotors->count > rotors->free_count) {
        memcpy(turns + rotors->free_count, gift + rotors->free_count, rotors->count - rotors->free_count);
        return donor;
    }
    if (kind > 1 - MIRROR_SHARE && !rotors->mirrors) {
        for (int r = 0; r < rotors->free_count; r++)
            turns[r] = (Bearing)-turns[r];
        return parent;
    }
    do {
        const int r = random_below(random, rotors->free_count);
        turns[r] = changed_torsion(random, &rotors->items[r], turns[r], gift[r]);
    } while (random_uniform(random) < FURTHER_CHANGE);
    return parent;
}

static bool is_known(const Search *search, const Bearing *turns) {
    const Minima *minima = &search->minima;
    for (int m = minima->found.count - 1; m >= max_int(minima->found.count - RECALLED, 0); m--)
        if (rotors_match(&minima->rotors, turns, minima_turns(minima, m), false))
            return true;
    for (int t = max_int(search->tried_count - RECALLED, 0); t < search->tried_count; t++)
        if (rotors_match(&minima->rotors, turns, search->tried + (size_t)t * minima->rotors.count, false))
            return true;
    return false;
}

static bool is_tangled(const Graph *graph, const Vec3 *xyz) {
    for (int a = 0; a < graph->heavy_count; a++)
        for (int b = 0; b < a; b++)
            if (distance_squared(xyz[a], xyz[b]) < square(TANGLED) && graph_hops(graph, a, b) > 3)
                return true;
    return false;
}

/* Appends a child to the brood, and gives its torsions. Returns false if it is like one seen before. */
static bool add_child(const Search *search, Candidates *brood, Bearing *turns, int parent) {
    const Minima *minima = &search->minima;
    const Rotors *rotors = &minima->rotors;
    Vec3 *xyz = candidate_xyz(brood, brood->count);
    if (rotors->flap_count && (!rotors->free_count || random_uniform(search->random) < FLAP_SHARE)) {
        const int *atoms = rotors->flaps[random_below(search->random, rotors->flap_count)];
        const float angle =
            (40 + 70 * random_uniform(search->random)) * (random_below(search->random, 2) ? DEGREE : -DEGREE);
        candidates_append(brood, &minima->found, parent);
        flap_ring_atom(xyz, minima->builder->graph, atoms[0], atoms[1], atoms[2], angle);
        rotors_measure(rotors, turns, xyz);
        return !is_known(search, turns);
    }
    const int base = mutate(search, memcpy(turns, minima_turns(minima, parent), rotors->count), parent);
    candidates_append(brood, &minima->found, base);
    if (is_known(search, turns))
        return false;
    rotors_set(rotors, xyz, minima_turns(minima, base), turns);
    return true;
}

/* Returns how many new minima the brood gave. */
static int breed(Search *search) {
    Minima *minima = &search->minima;
    Arena *arena = minima->builder->tape.arena;
    const ArenaMark mark = arena_mark(arena);
    const Rotors *rotors = &minima->rotors;
    double *cumulative = NEW_UNSET(arena, double, minima->found.count);
    float total = 0;
    for (int m = 0; m < minima->found.count; m++)
        cumulative[m] = total += expf((minima->lowest - minima->found.scores[m]) / PARENT_TEMPERATURE);
    const int size = min_int(BROOD, search->budget);
    Candidates brood = candidates_new(arena, size, minima->found.atoms);
    for (int tries = 0; tries < TRIES_PER_CHILD * size && brood.count < size; tries++) {
        const int parent =
            (int)first_above(cumulative, (size_t)minima->found.count, random_uniform(search->random) * total);
        Bearing *turns = search->tried + (size_t)search->tried_count * rotors->count;
        if (!add_child(search, &brood, turns, parent) ||
            is_tangled(minima->builder->graph, candidate_xyz(&brood, brood.count - 1)))
            brood.count--;
        else
            search->tried_count++;
    }
    search->budget -= max_int(brood.count, LANES);
    const int added = minima_add(minima, &brood);
    arena_release(arena, mark);
    return added;
}

void search_with_energy(Builder *builder, const Weights *weights, const EnergyWeights *energy) {
    const int wanted = builder->options->conformers;
    const int most = min_int(wanted, LONG_SEARCH);
    const int budget =
        LEAST_BUDGET + BUDGET_PER_KEPT * most + 3 * max_int(most - SHORT_SEARCH, 0) + 2 * (wanted - most);
    Search search = {.random = &builder->random, .budget = budget};
    minima_begin(&search.minima, builder, &weights->refiner, energy, budget);
    search.tried = NEW_UNSET(builder->tape.arena, Bearing, (size_t)(budget + 1) * search.minima.rotors.count);
    Candidates seeds = candidates_new(builder->tape.arena, builder->kept.count, builder->kept.atoms);
    for (int c = 0; c < builder->kept.count; c++)
        candidates_append(&seeds, &builder->kept, c);
    relax_all(&search, &seeds);
    draw_from_decoder(&search, weights->decoders, (int)(DECODER_SHARE * (float)budget));
    if (search.minima.found.count == 0)
        return;
    for (int barren = 0; search.budget > 0 && barren < BARREN_BROODS &&
                         search.minima.rotors.free_count + search.minima.rotors.flap_count > 0 &&
                         !builder_is_late(builder);)
        barren = breed(&search) ? 0 : barren + 1;
    minima_select(&search.minima);
    builder->relaxed = true;
}
