#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

uint64_t hash_bytes(const void *bytes, size_t size) {
    const char *text = bytes;
    uint64_t sum = size, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        sum += hash_pair(at, word);
    }
    word = 0;
    memcpy(&word, text + at, size - at);
    return hash_pair(sum, word);
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->key < b->key ? -1 : a->key > b->key ? 1 : a->index - b->index;
}

void sort_ranked(Ranked *items, int count) {
    qsort(items, (size_t)count, sizeof *items, compare_ranked);
}

size_t first_above(const double *sums, size_t count, double target) {
    size_t low = 0, high = count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (sums[middle] <= target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
