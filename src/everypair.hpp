// The everypair library. This is its only public header, and `everypair::detail` is no part of the promise.
#pragma once

#include "everypair/api/calls.hpp"
#include "everypair/api/weighted_histogram.hpp"
#include "everypair/jobs/bits.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/eval.hpp"
#include "everypair/jobs/points.hpp"
#include "everypair/jobs/sum.hpp"
#include "everypair/jobs/top.hpp"
