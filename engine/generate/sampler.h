#pragma once

#include "elements/sampler.h"
#include "model/tokenizer.h"
