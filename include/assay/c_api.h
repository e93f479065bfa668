/* Engines and policies for C99, and for any language that can call it. docs/c.md has an example.
 *
 * The binary interface is stable: later releases add functions and constants, and change none. There are no
 * structs, and no exception leaves a function.
 *
 * - A function that can fail returns a status, and assay_last_error then has the message. If it would have
 *   made a handle, that handle is NULL.
 * - A function that returns a count, a name or data gives 0 or NULL for a NULL handle or an index that is out
 *   of range. What it returns belongs to the handle, and is valid until that is freed.
 * - Freeing NULL does nothing. Text is UTF-8, and ends with a zero.
 */
#ifndef ASSAY_C_API_H
#define ASSAY_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, modernize-use-using): this is C. */

/* Versions and errors */

/* Raised whenever a function or a constant is added. */
#define ASSAY_C_API_VERSION 1

/* Returns the library's ASSAY_C_API_VERSION. It serves a program that was compiled with that or a lower one.
 */
int32_t assay_c_api_version(void);
/* Returns the release, such as "0.2.0". */
const char* assay_version(void);

typedef int32_t assay_status;
enum {
  ASSAY_OK = 0,
  ASSAY_INVALID = 1,      /* The input is wrong: NULL, a damaged file, a misspelt name, a wrong size, NaN. */
  ASSAY_UNSUPPORTED = 2,  /* The input is valid, but Assay or the back end cannot handle it. */
  ASSAY_UNAVAILABLE = 3,  /* Something outside Assay is missing or failed: a device, a folder. */
  ASSAY_FAILED_CHECK = 4, /* The engine gives wrong answers on this machine. */
  ASSAY_INTERNAL = 5,     /* A bug in Assay. */
  ASSAY_OUT_OF_MEMORY = 6
};

/* Returns the message of this thread's latest failure, or "". The thread's next failure overwrites it. */
const char* assay_last_error(void);

/* Lists of named tensors, which are dense and row-major. One thread at a time may change a list. */

typedef struct assay_tensors assay_tensors;

/* The values are ONNX's own codes. */
typedef int32_t assay_type;
enum {
  ASSAY_FLOAT32 = 1,
  ASSAY_UINT8 = 2,
  ASSAY_INT8 = 3,
  ASSAY_UINT16 = 4,
  ASSAY_INT16 = 5,
  ASSAY_INT32 = 6,
  ASSAY_INT64 = 7,
  ASSAY_BOOL = 9,
  ASSAY_FLOAT16 = 10,
  ASSAY_FLOAT64 = 11,
  ASSAY_UINT32 = 12,
  ASSAY_UINT64 = 13
};

assay_status assay_tensors_create(assay_tensors** tensors);
void assay_tensors_free(assay_tensors* tensors);
/* Copies `bytes` bytes, which must be the shape's. It replaces any tensor of that name, and whatever was read
 * from the list before is no longer valid. */
assay_status assay_tensors_set(assay_tensors* tensors, const char* name, assay_type type,
                               const int64_t* shape, size_t rank, const void* data, size_t bytes);

size_t assay_tensors_count(const assay_tensors* tensors);
assay_status assay_tensors_find(const assay_tensors* tensors, const char* name, size_t* index);
const char* assay_tensors_name(const assay_tensors* tensors, size_t index);
assay_type assay_tensors_type(const assay_tensors* tensors, size_t index);
size_t assay_tensors_rank(const assay_tensors* tensors, size_t index);
/* A dimension that may vary, such as an engine's batch, is -1. */
const int64_t* assay_tensors_shape(const assay_tensors* tensors, size_t index);
/* Returns the number of elements, or 0 if a dimension may vary. */
size_t assay_tensors_size(const assay_tensors* tensors, size_t index);
/* Returns NULL for a list that only describes an engine's or a policy's tensors. */
const void* assay_tensors_data(const assay_tensors* tensors, size_t index);

/* Engines. Threads may share one. */

typedef struct assay_engine assay_engine;
typedef struct assay_result assay_result;

/* The order of a pixel's 8-bit channels. Alpha is ignored. */
typedef int32_t assay_pixel_format;
enum { ASSAY_RGB = 0, ASSAY_BGR = 1, ASSAY_GRAY = 2, ASSAY_RGBA = 3, ASSAY_BGRA = 4 };

/* With 0 threads, it uses all the cores that this process may. Warnings go to standard error. */
assay_status assay_engine_load(const char* path, int32_t threads, assay_engine** engine);
void assay_engine_free(assay_engine* engine);

const assay_tensors* assay_engine_inputs(const assay_engine* engine);
const assay_tensors* assay_engine_outputs(const assay_engine* engine);
/* Returns the recipe's task, such as "detect", or "" for an engine without a recipe. */
const char* assay_engine_task(const assay_engine* engine);

/* Runs inputs that are bound by name. The outputs are in the order of assay_engine_outputs; free them. */
assay_status assay_engine_run_tensors(const assay_engine* engine, const assay_tensors* inputs,
                                      assay_tensors** outputs);
/* Prepares the picture by the recipe, runs it, and decodes the outputs. `row_stride` is in bytes. */
assay_status assay_engine_run_picture(const assay_engine* engine, const uint8_t* pixels, int32_t width,
                                      int32_t height, ptrdiff_t row_stride, assay_pixel_format format,
                                      assay_result** result);

/* Results. Threads may share one. */

void assay_result_free(assay_result* result);

/* The items are a classifier's five best classes, or the boxes, best first. */
size_t assay_result_count(const assay_result* result);
/* Returns the item's class, or -1 if there is no such item. */
int32_t assay_result_class(const assay_result* result, size_t index);
const char* assay_result_label(const assay_result* result, size_t index);
float assay_result_score(const assay_result* result, size_t index);
/* Returns four values: left, top, right and bottom, in the picture's pixels. NULL for a classifier. */
const float* assay_result_box(const assay_result* result, size_t index);

/* Holds those of these that the task gives:
 *   "mask"       uint8 [height, width]          a class for each pixel
 *   "depth"      float32 [height, width]
 *   "embedding"  float32 [length]
 *   "keypoints"  float32 [boxes, keypoints, 3]  x, y and score; absent without boxes
 *   "xywhr"      float32 [boxes, 5]             rotated boxes, in radians; absent without boxes */
const assay_tensors* assay_result_arrays(const assay_result* result);
/* Holds the model's raw outputs, where the recipe keeps them. */
const assay_tensors* assay_result_tensors(const assay_result* result);
/* Gives the result as `assay run --json` does, with the masks of instances. The result owns the text. */
assay_status assay_result_json(const assay_result* result, const char** json);

/* Policies. One thread at a time may use a policy; several policies may share an engine. */

typedef struct assay_policy assay_policy;

/* For an option that is left to the recipe. */
enum { ASSAY_FROM_RECIPE = -1 };

/* `background` is 1 if another thread is to compute the next chunk while this one is played, or else 0.
 * `seed` is the noise's, from 0. All warm-up is over when this returns. The engine may then be freed. */
assay_status assay_policy_open(const assay_engine* engine, int32_t background, int32_t seed,
                               assay_policy** policy);
void assay_policy_free(assay_policy* policy);

size_t assay_policy_action_size(const assay_policy* policy);
/* Returns the name of one of an action's values. */
const char* assay_policy_joint(const assay_policy* policy, size_t index);
size_t assay_policy_camera_count(const assay_policy* policy);
const char* assay_policy_camera(const assay_policy* policy, size_t index);
/* Describes the inputs, or the terms, that each step needs, with one step's shape. */
const assay_tensors* assay_policy_tensors(const assay_policy* policy);
/* Describes the states and the noise, which the policy supplies unless the caller does. */
const assay_tensors* assay_policy_optional_tensors(const assay_policy* policy);

/* These three give a part of the next step's observation, and replace that part if it was given already. If
 * one fails, the part counts as not given. Values are copied, but pixels must stay valid until the step. */
assay_status assay_policy_set_tensor(assay_policy* policy, const char* name, const float* values,
                                     size_t count);
assay_status assay_policy_set_picture(assay_policy* policy, const char* camera, const uint8_t* pixels,
                                      int32_t width, int32_t height, ptrdiff_t row_stride,
                                      assay_pixel_format format);
/* What the robot really did after the last step, if that was not the action that it was given. */
assay_status assay_policy_set_executed(assay_policy* policy, const float* action, size_t count);

/* Writes the next action, of `count` values. Whether it succeeds or not, it forgets the observation, so that
 * a stale value is never used. If it fails, `action`, the state and the queue are as they were. On the cpu
 * back end, neither the step nor giving its observation allocates, unless it fails. */
assay_status assay_policy_step(assay_policy* policy, float* action, size_t count);

/* These three describe the latest step that succeeded in this episode, with 1 or 0. */
int32_t assay_policy_was_clamped(const assay_policy* policy, size_t joint);
int32_t assay_policy_has_new_chunk(const assay_policy* policy);
int32_t assay_policy_has_waited(const assay_policy* policy);

/* Returns how many more steps the current chunk serves. */
size_t assay_policy_queued(const assay_policy* policy);
/* Gives all the actions that the model last predicted, as [*steps, action size]. `actions` has room for
 * `capacity` values; if it is NULL, only `steps` is set. This allocates. */
assay_status assay_policy_chunk(const assay_policy* policy, float* actions, size_t capacity, size_t* steps);

/* Starts a new episode. `resting` is one action, which fills the history, or the whole history, oldest first.
 * With a count of 0, it is the recipe's `rest`. */
assay_status assay_policy_reset(assay_policy* policy, const float* resting, size_t count);

/* NOLINTEND(readability-identifier-naming, modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif /* ASSAY_C_API_H */
