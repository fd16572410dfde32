// The whole public interface.
#pragma once

#include "headrace/batch.h"
#include "headrace/buffer.h"
#include "headrace/cascaded.h"
#include "headrace/compressed_buffer.h"
#include "headrace/convert.h"
#include "headrace/cuda.h"
#include "headrace/dataset.h"
#include "headrace/error.h"
#include "headrace/example.h"
#include "headrace/loader.h"
#include "headrace/nd4j.h"
#include "headrace/record_writer.h"
#include "headrace/recordio.h"
#include "headrace/schema.h"
#include "headrace/sink.h"
#include "headrace/varlen_array.h"
