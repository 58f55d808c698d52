/* L-BFGS with one conformer per lane; a lane that finishes takes the next conformer.
 * The variables are each atom's place in its body, and each joint's turn and shift. They are redundant, but a
 * torsion then moves along its arc and has a step size of its own, which saves most of the steps. */
#pragma once

#include "elements/field.h"

static const float BEND_GIVE = 1.f / 100, SHIFT_GIVE = 1.f / 300;
static const float WALL_STIFFNESS = 60;
static const float FIRST_REACH = 0.25f, LONGEST_REACH = 0.5f; /* of any variable in one step */
enum { PATIENCE = 3, FIRST_VERDICT = 8 };

typedef struct __attribute__((may_alias)) {
    Points columns[3], shift;
    Points force, moment; /* the energy's gradient, summed over the body and all that it carries */
} Body;

typedef struct {
    const Field *field;
    const Skeleton *skeleton;
    const Relaxation *relaxation;
    int atoms, size; /* a vector of variables is the atoms, then a turn and a shift per joint */
    Points *at, *slope, *trial, *trial_slope, *step;
    Points *moves[RELAX_MEMORY], *changes[RELAX_MEMORY];
    Points *start, *x, *gradient, *axes;
    Body *bodies;
    float *field_scratch;
    Lanes curvatures[RELAX_MEMORY]; /* 1 / (move . change), or 0 for a pair that does not count */
    int newest;
    Lanes energy, reach, scale, recent_gain;
    int conformer[LANES_AT_ONCE], steps[LANES_AT_ONCE], calm_steps[LANES_AT_ONCE];
} Relaxer;

SHARED Lanes choose(IntLanes mask, Lanes yes, Lanes no) {
    return keep_where(mask, yes) + keep_where(lanes_not(mask), no);
}

SHARED Points choose_points(IntLanes mask, Points yes, Points no) {
    return (Points){choose(mask, yes.x, no.x), choose(mask, yes.y, no.y), choose(mask, yes.z, no.z)};
}

SHARED Points rotated(const Body *body, Points v) {
    return points_along(points_along(points_scale(body->columns[0], v.x), body->columns[1], v.y),
                        body->columns[2], v.z);
}

SHARED Points rotated_back(const Body *body, Points v) {
    return (Points){points_dot(body->columns[0], v), points_dot(body->columns[1], v),
                    points_dot(body->columns[2], v)};
}

SHARED Points pivot_of(const Relaxer *r, const Joint *joint) {
    return points_scale(points_add(r->start[joint->inner], r->start[joint->outer]), splat(0.5f));
}

/* Turns are Cayley's: twice the tangent of half the angle, which needs no trigonometry. */
SHARED void place(Relaxer *r, const Points *variables) {
    const Lanes one = splat(1), zero = splat(0);
    const Body still = {.columns = {{one, zero, zero}, {zero, one, zero}, {zero, zero, one}}};
    r->bodies[0] = still;
    for (int j = 0; j < r->skeleton->joint_count; j++) {
        const Joint *joint = &r->skeleton->joints[j];
        const Body *parent = &r->bodies[joint->parent];
        Body *body = &r->bodies[j + 1];
        const Points half = points_scale(variables[r->atoms + 2 * j], splat(0.5f)),
                     pivot = pivot_of(r, joint);
        const Lanes scale = 2 / (1 + points_dot(half, half));
        UNROLL(3)
        for (int c = 0; c < 3; c++) {
            const Points aside = points_cross(half, still.columns[c]);
            body->columns[c] = rotated(
                parent, points_along(still.columns[c], points_add(aside, points_cross(half, aside)), scale));
        }
        const Points moved =
            points_add(rotated(parent, points_add(pivot, variables[r->atoms + 2 * j + 1])), parent->shift);
        body->shift = points_sub(moved, rotated(body, pivot));
        body->force = body->moment = still.shift;
    }
    for (int i = 0; i < r->atoms; i++) {
        const Body *body = &r->bodies[r->skeleton->body_of[i]];
        r->x[i] = points_add(rotated(body, variables[i]), body->shift);
    }
}

SHARED Lanes add_restraints(Relaxer *r) {
    const Terms walls = r->relaxation->walls;
    Lanes energy = splat(0);
    for (int i = 0; i < r->atoms && r->relaxation->tether > 0; i++) {
        const Points away = points_sub(r->x[i], r->start[i]);
        energy += r->relaxation->tether / 2 * points_dot(away, away);
        r->gradient[i] = points_along(r->gradient[i], away, splat(r->relaxation->tether));
    }
    for (int t = 0; t < walls.count; t++) {
        const int i = walls.atoms[2 * t], j = walls.atoms[2 * t + 1];
        const Points span = points_sub(r->x[j], r->x[i]);
        const Lanes length = lanes_sqrt(points_dot(span, span) + 1e-8f),
                    overlap = lanes_relu(walls.parameters[t * LANES] - length);
        energy += WALL_STIFFNESS / 2 * overlap * overlap;
        r->gradient[i] = points_along(r->gradient[i], span, WALL_STIFFNESS * overlap / length);
        r->gradient[j] = points_along(r->gradient[j], span, -WALL_STIFFNESS * overlap / length);
    }
    return energy;
}

SHARED Lanes evaluate_trial(Relaxer *r) {
    place(r, r->trial);
    Lanes energy = field_energy(r->gradient, r->x, r->field_scratch, r->field);
    energy += add_restraints(r);
    for (int i = 0; i < r->atoms; i++) {
        Body *body = &r->bodies[r->skeleton->body_of[i]];
        r->trial_slope[i] = rotated_back(body, r->gradient[i]);
        body->force = points_add(body->force, r->gradient[i]);
        body->moment = points_add(body->moment, points_cross(r->x[i], r->gradient[i]));
    }
    for (int j = r->skeleton->joint_count - 1; j >= 0; j--) {
        const Joint *joint = &r->skeleton->joints[j];
        const Body *body = &r->bodies[j + 1];
        Body *parent = &r->bodies[joint->parent];
        const Points pivot = points_add(rotated(body, pivot_of(r, joint)), body->shift);
        const Points torque =
            rotated_back(parent, points_sub(body->moment, points_cross(pivot, body->force)));
        const Points half = points_scale(r->trial[r->atoms + 2 * j], splat(0.5f));
        r->trial_slope[r->atoms + 2 * j] =
            points_scale(points_sub(torque, points_cross(half, torque)), 1 / (1 + points_dot(half, half)));
        r->trial_slope[r->atoms + 2 * j + 1] = rotated_back(parent, body->force);
        parent->force = points_add(parent->force, body->force);
        parent->moment = points_add(parent->moment, body->moment);
    }
    return energy;
}

SHARED Lanes dot(const Points *a, const Points *b, int size) {
    Points sums = {0};
    for (int i = 0; i < size; i++)
        sums = (Points){sums.x + a[i].x * b[i].x, sums.y + a[i].y * b[i].y, sums.z + a[i].z * b[i].z};
    return sums.x + sums.y + sums.z;
}

SHARED void add_scaled(Points *out, const Points *v, Lanes scale, int size) {
    for (int i = 0; i < size; i++)
        out[i] = points_along(out[i], v[i], scale);
}

/* The first guess at the inverse Hessian. */
SHARED void precondition(const Relaxer *r, Points *out, const Points *v, Lanes scale) {
    for (int i = 0; i < r->atoms; i++)
        out[i] = points_scale(v[i], scale * r->skeleton->give[i]);
    for (int j = 0, i = r->atoms; j < r->skeleton->joint_count; j++, i += 2) {
        const Lanes twist = points_dot(v[i], r->axes[j]) * r->skeleton->joints[j].give * scale;
        out[i] = points_along(points_scale(v[i], scale * BEND_GIVE), r->axes[j], twist);
        out[i + 1] = points_scale(v[i + 1], scale * SHIFT_GIVE);
    }
}

/* Even a step that went uphill tells the curvature. */
SHARED void remember(Relaxer *r, IntLanes counts) {
    const int slot = r->newest = (r->newest + 1) % RELAX_MEMORY;
    Points *move = r->moves[slot], *change = r->changes[slot];
    for (int i = 0; i < r->size; i++) {
        move[i] = choose_points(counts, points_sub(r->trial[i], r->at[i]), (Points){0});
        change[i] = choose_points(counts, points_sub(r->trial_slope[i], r->slope[i]), (Points){0});
    }
    const Lanes overlap = dot(move, change, r->size);
    precondition(r, r->step, change, splat(1));
    const Lanes scale = overlap / (dot(r->step, change, r->size) + 1e-20f);
    counts &= (overlap > 1e-9f) & (scale > 1e-3f);
    r->curvatures[slot] = keep_where(counts, 1 / overlap);
    r->scale = choose(counts, lanes_min(scale, splat(4)), r->scale);
}

/* Sets the next trial. Returns the gain that the full step promises. */
SHARED Lanes propose(Relaxer *r) {
    Lanes shares[RELAX_MEMORY], longest = splat(1e-20f);
    for (int i = 0; i < r->size; i++)
        r->step[i] = r->slope[i];
    for (int age = 0; age < RELAX_MEMORY; age++) {
        const int slot = (r->newest + RELAX_MEMORY - age) % RELAX_MEMORY;
        shares[slot] = r->curvatures[slot] * dot(r->moves[slot], r->step, r->size);
        add_scaled(r->step, r->changes[slot], -shares[slot], r->size);
    }
    precondition(r, r->step, r->step, r->scale);
    for (int age = RELAX_MEMORY - 1; age >= 0; age--) {
        const int slot = (r->newest + RELAX_MEMORY - age) % RELAX_MEMORY;
        add_scaled(r->step, r->moves[slot],
                   shares[slot] - r->curvatures[slot] * dot(r->changes[slot], r->step, r->size), r->size);
    }
    for (int i = 0; i < r->size; i++)
        longest = lanes_max(longest, points_dot(r->step[i], r->step[i]));
    const Lanes share = lanes_min(splat(1), r->reach / lanes_sqrt(longest));
    for (int i = 0; i < r->size; i++)
        r->trial[i] = points_along(r->at[i], r->step[i], -share);
    r->reach = share * lanes_sqrt(longest); /* how far this step goes, until its outcome is known */
    return dot(r->step, r->slope, r->size) / 2;
}

SHARED void set_lane(Points *points, int lane, const float v[3]) {
    LANE(points->x, lane) = v[0];
    LANE(points->y, lane) = v[1];
    LANE(points->z, lane) = v[2];
}

/* Clears all that the lane remembers, so that no conformer depends on the one before it. */
SHARED void load(Relaxer *r, int lane, const float *xyz, int conformer) {
    static const float zero[3] = {0};
    xyz += (size_t)conformer * r->atoms * 3;
    for (int i = 0; i < r->size; i++) {
        set_lane(&r->trial[i], lane, i < r->atoms ? xyz + 3 * i : zero);
        for (int slot = 0; slot < RELAX_MEMORY; slot++) {
            set_lane(&r->moves[slot][i], lane, zero);
            set_lane(&r->changes[slot][i], lane, zero);
        }
    }
    for (int i = 0; i < r->atoms; i++)
        set_lane(&r->start[i], lane, xyz + 3 * i);
    for (int j = 0; j < r->skeleton->joint_count; j++) {
        const Points span =
            points_sub(r->start[r->skeleton->joints[j].outer], r->start[r->skeleton->joints[j].inner]);
        r->axes[j] = points_scale(span, 1 / lanes_sqrt(points_dot(span, span) + 1e-8f));
    }
    r->conformer[lane] = conformer;
    r->steps[lane] = r->calm_steps[lane] = 0;
    LANE(r->scale, lane) = 0.5f;
}

SHARED bool is_done(Relaxer *r, int lane, float promised) {
    const Relaxation *limits = r->relaxation;
    r->calm_steps[lane] = promised < limits->tolerance ? r->calm_steps[lane] + 1 : 0;
    const float hope = LANE(r->energy, lane) - 12 * (LANE(r->recent_gain, lane) + promised);
    return ++r->steps[lane] > limits->most_steps || r->calm_steps[lane] == PATIENCE || !isfinite(promised) ||
           (r->steps[lane] > FIRST_VERDICT && hope > limits->ceiling);
}

/* Evaluates the trials and moves on to those that went downhill. */
SHARED void advance(Relaxer *r) {
    const Lanes energy = evaluate_trial(r);
    IntLanes fresh = {0};
    for (int lane = 0; lane < LANES_AT_ONCE; lane++)
        LANE(fresh, lane) = r->steps[lane] == 0 ? -1 : 0;
    const IntLanes better = fresh | (energy < r->energy + 1e-4f);
    remember(r, lanes_not(fresh));
    for (int i = 0; i < r->size; i++) {
        r->at[i] = choose_points(better, r->trial[i], r->at[i]);
        r->slope[i] = choose_points(better, r->trial_slope[i], r->slope[i]);
    }
    r->recent_gain =
        keep_where(lanes_not(fresh), (r->recent_gain + keep_where(better, r->energy - energy)) / 2);
    r->energy = choose(better, energy, r->energy);
    const Lanes bolder = lanes_min(2 * r->reach + 0.1f, splat(LONGEST_REACH));
    r->reach = choose(fresh, splat(FIRST_REACH), choose(better, bolder, r->reach / 2));
}

SHARED Points *take(float **scratch, int count) {
    Points *taken = (Points *)*scratch;
    *scratch = (float *)(taken + count);
    return taken;
}

SHARED void lay_out(Relaxer *r, float *scratch) {
    const size_t floats = relax_scratch(r->field, r->skeleton) / LANES * LANES_AT_ONCE;
    for (size_t i = 0; i < floats; i++)
        scratch[i] = 0;
    Points **vectors[] = {&r->at, &r->slope, &r->trial, &r->trial_slope, &r->step};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        *vectors[v] = take(&scratch, r->size);
    for (int slot = 0; slot < RELAX_MEMORY; slot++) {
        r->moves[slot] = take(&scratch, r->size);
        r->changes[slot] = take(&scratch, r->size);
    }
    r->start = take(&scratch, r->atoms);
    r->x = take(&scratch, r->atoms);
    r->gradient = take(&scratch, r->atoms);
    r->axes = take(&scratch, r->skeleton->joint_count);
    r->bodies = (Body *)take(&scratch, 6 * (r->skeleton->joint_count + 1));
    r->field_scratch = scratch;
}

SHARED void relax(float *energies, float *xyz, int count, float *scratch, const Field *field,
                  const Skeleton *skeleton, const Relaxation *relaxation) {
    Relaxer r = {.field = field,
                 .skeleton = skeleton,
                 .relaxation = relaxation,
                 .atoms = field->atoms.count,
                 .size = field->atoms.count + 2 * skeleton->joint_count};
    lay_out(&r, scratch);
    int next = 0, finished = 0;
    bool idle[LANES_AT_ONCE] = {0}; /* such lanes go on with a copy, whose result nobody reads */
    for (int lane = 0; lane < LANES_AT_ONCE && count > 0; lane++) {
        idle[lane] = next == count;
        load(&r, lane, xyz, idle[lane] ? 0 : next++);
    }
    while (finished < count) {
        advance(&r);
        const Lanes promised = propose(&r);
        bool placed = false;
        for (int lane = 0; lane < LANES_AT_ONCE; lane++) {
            if (!is_done(&r, lane, LANE(promised, lane)) || idle[lane])
                continue;
            if (!placed)
                place(&r, r.at);
            placed = true;
            float *out = xyz + (size_t)r.conformer[lane] * r.atoms * 3;
            for (int i = 0; i < r.atoms; i++) {
                *out++ = LANE(r.x[i].x, lane);
                *out++ = LANE(r.x[i].y, lane);
                *out++ = LANE(r.x[i].z, lane);
            }
            energies[r.conformer[lane]] = LANE(r.energy, lane);
            finished++;
            idle[lane] = next == count;
            if (!idle[lane])
                load(&r, lane, xyz, next++);
        }
    }
}
