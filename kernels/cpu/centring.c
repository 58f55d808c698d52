#include "elements/centring.h"

static void centre(const Centring *centring) {
    for (int stage = 0; stage < CENTRING_STAGES; stage++)
        for (int group = 0; group < centring->sample_groups; group++)
            centring_stage(centring, stage, group, 0);
}

void IN_VARIANT(fill_centring)(Kernels *table) {
    table->centre = centre;
}
