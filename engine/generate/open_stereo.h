#pragma once

#include "generate/builder.h"

/* Settles the open stereo for which any choice can be built. Returns whether some is left. */
bool builder_settle_free_stereo(Builder *builder);
