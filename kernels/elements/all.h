/* The bodies of the elements that device/driver.h lists. */
#pragma once

#include "elements/attention.h"
#include "elements/beam.h"
#include "elements/causal_attention.h"
#include "elements/centring.h"
#include "elements/dense.h"
#include "elements/deviations.h"
#include "elements/flow.h"
#include "elements/polish.h"
#include "elements/relax_pools.h"
#include "elements/rmsd_matrix.h"
#include "elements/rotate.h"
