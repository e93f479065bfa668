// The whole public API.
#pragma once

#include "assay/bench.h"
#include "assay/build.h"
#include "assay/engine.h"
#include "assay/error.h"
#include "assay/eval.h"
#include "assay/executor.h"
#include "assay/export.h"
#include "assay/inspect.h"
#include "assay/interrupt.h"
#include "assay/picture.h"
#include "assay/policy.h"
#include "assay/result.h"
#include "assay/server.h"
#include "assay/tensor.h"
#include "assay/verdict.h"
#include "assay/video.h"
