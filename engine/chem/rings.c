#include "chem/rings.h"

/* Breadth first from a to b without their bond. Returns the ring's size, with its atoms in `path`, or 0. */
static int smallest_ring(const Graph *graph, int a, int b, int *path, int *from, int *queue) {
    for (int i = 0; i < graph->heavy_count; i++)
        from[i] = NONE;
    from[a] = a;
    queue[0] = a;
    for (int head = 0, tail = 1; head < tail && from[b] == NONE; head++) {
        const Atom *atom = &graph->atoms[queue[head]];
        for (int k = 0; k < atom->heavy_degree; k++) {
            const int next = atom->links[k].atom;
            if (from[next] == NONE && (head > 0 || next != b)) {
                from[next] = queue[head];
                queue[tail++] = next;
            }
        }
    }
    if (from[b] == NONE)
        return 0;
    int size = 0;
    for (int at = b; at != a; at = from[at])
        path[size++] = at;
    path[size++] = a;
    return size;
}

static uint64_t ring_identity(const int *atoms, int size) {
    uint64_t sum = 0;
    for (int i = 0; i < size; i++)
        sum += hash_pair((uint64_t)atoms[i], 0);
    return sum;
}

static void note_membership(Graph *graph, const Ring *ring) {
    const int size = min_int(ring->size, UINT8_MAX);
    for (int i = 0; i < ring->size; i++) {
        Atom *atom = &graph->atoms[ring->atoms[i]];
        if (!atom->ring_size || ring->size < atom->ring_size)
            atom->ring_size = ring->size;
        for (int j = 0; j < ring->size; j++) {
            uint8_t *shared = &graph->shared_ring[ring->atoms[i] * graph->count + ring->atoms[j]];
            if (!*shared || size < *shared)
                *shared = (uint8_t)size;
        }
    }
}

void rings_perceive(Arena *arena, Graph *graph) {
    const int n = graph->heavy_count, most = n * MAX_DEGREE / 2;
    int *path = NEW_UNSET(arena, int, n), *from = NEW_UNSET(arena, int, n), *queue = NEW_UNSET(arena, int, n);
    uint64_t *identities = NEW_UNSET(arena, uint64_t, most);
    graph->rings = NEW_UNSET(arena, Ring, most);
    graph->shared_ring = NEW(arena, uint8_t, graph->count * graph->count);
    for (int a = 0; a < n; a++) {
        for (int k = 0; k < graph->atoms[a].heavy_degree; k++) {
            const int b = graph->atoms[a].links[k].atom;
            const int size = b > a ? smallest_ring(graph, a, b, path, from, queue) : 0;
            if (!size)
                continue;
            const uint64_t identity = ring_identity(path, size);
            int ring = 0;
            while (ring < graph->ring_count && identities[ring] != identity)
                ring++;
            if (ring == graph->ring_count) {
                identities[graph->ring_count++] = identity;
                graph->rings[ring] = (Ring){size, COPY(arena, int, path, size)};
                note_membership(graph, &graph->rings[ring]);
            }
            graph->atoms[a].links[k].ring = graph->atoms[b].links[graph_slot(graph, b, a)].ring = ring;
            graph->atoms[a].ring_bonds++;
            graph->atoms[b].ring_bonds++;
        }
    }
}

int ring_next(const Ring *ring, int atom, int previous) {
    int at = 0;
    while (ring->atoms[at] != atom)
        at++;
    const int after = ring->atoms[(at + 1) % ring->size];
    return after != previous ? after : ring->atoms[(at + ring->size - 1) % ring->size];
}
