/* A tree's leaves as elements/cloud.h wants them. */
#pragma once

#include "elements/cloud.h"
#include "generate/voices.h"

/* Those of heavy atoms, which come first. */
int cloud_token_count(const Plan *plan);
/* Whether the token turns a single bond outside rings. */
bool token_is_free(const Graph *graph, const Placement *token);

CloudSource cloud_source(Arena *arena, const Voice *voice);
/* A copy whose lists lie where the tape's kernels work. */
CloudSource cloud_source_send(Tape *tape, CloudSource source);
