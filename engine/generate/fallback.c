#include "generate/fallback.h"

#include "generate/restraints.h"

#include <string.h>

enum { MEMORY = 6 }; /* L-BFGS's past steps */

typedef struct {
    Vec3 at;
    float w;
} Point;

typedef struct {
    int size; /* four numbers per atom */
    Restraints restraints;
    float squeeze; /* on the fourth dimension */
} Landscape;

static float excess(const Restraint *restraint, float value) {
    return value < restraint->least  ? value - restraint->least
           : value > restraint->most ? value - restraint->most
                                     : 0;
}

static double strain_at(const Landscape *landscape, const float *numbers, float *slopes) {
    const Point *points = (const Point *)numbers;
    Point *gradient = (Point *)slopes;
    const Restraints *list = &landscape->restraints;
    double strain = 0;
    for (int i = 0; i < landscape->size / 4; i++) {
        strain += landscape->squeeze * square(points[i].w);
        gradient[i] = (Point){{0, 0, 0}, 2 * landscape->squeeze * points[i].w};
    }
    for (const Restraint *r = list->distances; r < list->distances + list->distance_count; r++) {
        const int a = r->atoms[0], b = r->atoms[1];
        const Point arm = {vec_sub(points[a].at, points[b].at), points[a].w - points[b].w};
        const float squared = vec_dot(arm.at, arm.at) + square(arm.w) + 1e-8f;
        if (squared >= square(r->least) && squared <= square(r->most))
            continue;
        const float length = sqrtf(squared), miss = excess(r, length), pull = 2 * r->weight * miss / length;
        strain += r->weight * square(miss);
        gradient[a] = (Point){vec_along(gradient[a].at, arm.at, pull), gradient[a].w + pull * arm.w};
        gradient[b] = (Point){vec_along(gradient[b].at, arm.at, -pull), gradient[b].w - pull * arm.w};
    }
    for (const Restraint *r = list->volumes; r < list->volumes + list->volume_count; r++) {
        Vec3 arms[3];
        for (int a = 0; a < 3; a++)
            arms[a] = vec_sub(points[r->atoms[a + 1]].at, points[r->atoms[0]].at);
        const float miss = excess(r, triple_product(arms[0], arms[1], arms[2]));
        strain += r->weight * square(miss);
        for (int a = 0; a < 3; a++) {
            const Vec3 push =
                vec_scale(vec_cross(arms[(a + 1) % 3], arms[(a + 2) % 3]), 2 * r->weight * miss);
            gradient[r->atoms[a + 1]].at = vec_add(gradient[r->atoms[a + 1]].at, push);
            gradient[r->atoms[0]].at = vec_sub(gradient[r->atoms[0]].at, push);
        }
    }
    return strain;
}

static float dot(const float *a, const float *b, int size) {
    float sum = 0;
    for (int i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(float *sum, const float *x, float scale, int size) {
    for (int i = 0; i < size; i++)
        sum[i] += scale * x[i];
}

typedef struct {
    float *step, *change; /* in position and in gradient */
    float curvature, share;
} Past;

/* Turns the gradient into L-BFGS's step uphill. */
static void precondition(float *direction, Past *past, int taken, int size) {
    const int oldest = max_int(0, taken - MEMORY + 1);
    for (int t = taken - 1; t >= oldest; t--) {
        Past *p = &past[t % MEMORY];
        p->share = dot(p->step, direction, size) / p->curvature;
        add_scaled(direction, p->change, -p->share, size);
    }
    const Past *last = &past[(taken + MEMORY - 1) % MEMORY];
    add_scaled(direction, direction,
               (taken ? last->curvature / dot(last->change, last->change, size) : 0.02f) - 1, size);
    for (int t = oldest; t < taken; t++) {
        const Past *p = &past[t % MEMORY];
        add_scaled(direction, p->step, p->share - dot(p->change, direction, size) / p->curvature, size);
    }
}

static double minimise(Arena *arena, const Landscape *landscape, float *x, int iterations, double tolerance) {
    const int size = landscape->size;
    const size_t bytes = sizeof(float) * (size_t)size;
    Past past[MEMORY];
    for (int m = 0; m < MEMORY; m++)
        past[m] = (Past){NEW(arena, float, size), NEW(arena, float, size), 0, 0};
    float *gradient = NEW(arena, float, size), *direction = NEW(arena, float, size),
          *trial = NEW(arena, float, size);
    double strain = strain_at(landscape, x, gradient);
    for (int iteration = 0, taken = 0;
         iteration < iterations && dot(gradient, gradient, size) > tolerance * size; iteration++) {
        precondition(memcpy(direction, gradient, bytes), past, taken, size);
        Past *next = &past[taken % MEMORY];
        double lower = INFINITY;
        for (int halvings = 0; !(lower < strain); halvings++) {
            if (halvings == 16)
                return strain;
            add_scaled(memset(next->step, 0, bytes), direction, -ldexpf(1, -halvings), size);
            add_scaled(memcpy(trial, x, bytes), next->step, 1, size);
            lower = strain_at(landscape, trial, next->change);
        }
        strain = lower;
        memcpy(x, trial, bytes);
        add_scaled(next->change, gradient, -1, size);
        add_scaled(gradient, next->change, 1, size);
        next->curvature = dot(next->step, next->change, size);
        taken = next->curvature > 1e-12f ? taken + 1 : 0;
    }
    return strain;
}

float fallback_embed(Arena *arena, Vec3 *xyz, const Graph *graph, const Isomer *isomer, Random *random) {
    const ArenaMark mark = arena_mark(arena);
    const int n = graph->count;
    Landscape landscape = {4 * n, restraints_list(arena, graph, isomer, random), 0};
    float *x = NEW_UNSET(arena, float, 4 * n);
    Point *points = (Point *)x;
    for (int i = 0; i < 4 * n; i++) {
        const int atom = i / 4, carrier = atom < graph->heavy_count ? NONE : graph->atoms[atom].links[0].atom;
        x[i] = carrier == NONE ? cbrtf((float)n) * random_normal(random)
                               : x[4 * carrier + i % 4] + 0.5f * random_normal(random);
    }
    const float squeezes[] = {0.002f, 0.05f, 1};
    for (int s = 0; s < COUNT_OF(squeezes); s++) {
        landscape.squeeze = squeezes[s];
        minimise(arena, &landscape, x, 150, 1e-5);
    }
    for (int i = 0; i < n; i++)
        points[i].w = 0;
    const double strain = minimise(arena, &landscape, x, 400, 1e-8);
    for (int i = 0; i < n; i++)
        xyz[i] = points[i].at;
    arena_release(arena, mark);
    return (float)strain;
}
