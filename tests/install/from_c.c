/* Uses an installed Assay from C99: from_c SCENARIO ENGINE. test_c_api.py builds the engines. */
#include <assay/c_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                          \
  do {                                                                                            \
    if (!(condition)) {                                                                           \
      fprintf(stderr, "line %d: %s\nlast error: %s\n", __LINE__, #condition, assay_last_error()); \
      exit(1);                                                                                    \
    }                                                                                             \
  } while (0)
#define OK(call) CHECK((call) == ASSAY_OK)
#define REFUSED(call, words) CHECK((call) == ASSAY_INVALID && strstr(assay_last_error(), words) != NULL)
#define SAME(text, expected) CHECK((text) != NULL && strcmp(text, expected) == 0)

/* These take the place of glibc's in every library, so they count C++'s allocations too. */
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
static volatile long allocations;
void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* old, size_t size) { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(size_t alignment, size_t size) { return ++allocations, __libc_memalign(alignment, size); }
int posix_memalign(void** result, size_t alignment, size_t size) {
  *result = aligned_alloc(alignment, size);
  return *result == NULL;
}

enum { kSide = 64, kStride = 3 * kSide };
static uint8_t red[kSide * kStride];

static int near(float value, float expected) { return fabsf(value - expected) < 1e-3f; }

static assay_policy* open_policy(assay_engine* engine, int32_t background) {
  assay_policy* policy;
  OK(assay_policy_open(engine, background, ASSAY_FROM_RECIPE, &policy));
  assay_engine_free(engine);
  return policy;
}

static assay_status step(assay_policy* policy, const float* observation, size_t count, float* action) {
  OK(assay_policy_set_tensor(policy, "obs", observation, count));
  return assay_policy_step(policy, action, assay_policy_action_size(policy));
}

static void give_bad_input(assay_policy* policy) {
  const float good[3] = {1, 2, 3}, bad[3] = {1, NAN, 3};
  float action[4] = {7, 7, 7, 7};
  REFUSED(step(policy, bad, 3, action), "NaN");
  REFUSED(assay_policy_step(policy, action, 4), "'obs' is missing");
  OK(assay_policy_set_tensor(policy, "obs", good, 3));
  REFUSED(assay_policy_set_tensor(policy, "obs", good, 2), "takes 3 values");
  REFUSED(assay_policy_step(policy, action, 4), "'obs' is missing");
  REFUSED(assay_policy_set_tensor(policy, "obs", NULL, 3), "NULL");
  REFUSED(assay_policy_set_tensor(policy, NULL, good, 3), "'name' is NULL");
  REFUSED(assay_policy_set_tensor(policy, "obz", good, 3), "'obs'");
  REFUSED(assay_policy_set_tensor(NULL, "obs", good, 3), "'policy' is NULL");
  REFUSED(assay_policy_set_executed(policy, good, 3), "takes 4 values");
  REFUSED(step(policy, good, 3, NULL), "'action' is NULL");
  OK(assay_policy_set_tensor(policy, "obs", good, 3));
  REFUSED(assay_policy_step(policy, action, 3), "room for 3");
  REFUSED(assay_policy_reset(policy, NULL, 4), "'resting' is NULL");
  CHECK(action[0] == 7 && action[3] == 7);
}

/* Prints the actions of two equal episodes. The second has bad input before each step. */
static void memory(assay_engine* engine) {
  assay_policy* policy = open_policy(engine, ASSAY_FROM_RECIPE);
  CHECK(assay_policy_action_size(policy) == 4 && assay_policy_camera_count(policy) == 0);
  SAME(assay_policy_joint(policy, 3), "joint3");
  CHECK(assay_policy_joint(policy, 4) == NULL && assay_policy_camera(policy, 0) == NULL);
  SAME(assay_tensors_name(assay_policy_tensors(policy), 0), "obs");
  CHECK(assay_tensors_size(assay_policy_tensors(policy), 0) == 3);
  CHECK(assay_tensors_count(assay_policy_optional_tensors(policy)) == 2);
  for (int episode = 0; episode < 2; ++episode) {
    for (int time = 0; time < 10; ++time) {
      const float observation[3] = {0.25f * time, 1, -0.5f};
      float action[4];
      const long at_first = allocations;
      if (episode == 1) give_bad_input(policy);
      CHECK(episode == 0 || allocations > at_first); /* So the counter does see the library. */
      const long before = allocations;
      OK(step(policy, observation, 3, action));
      CHECK(allocations == before);
      printf("%.7f %.7f %.7f %.7f\n", action[0], action[1], action[2], action[3]);
    }
    OK(assay_policy_reset(policy, NULL, 0));
  }
  assay_policy_free(policy);
}

/* Row r of a chunk of 6 is 100 times the observation, plus r. The recipe executes 4. */
static void chunks(assay_engine* engine) {
  const float observation[2] = {1, 2};
  float action[2], chunk[12];
  size_t steps = 9;
  assay_policy *policy, *background;
  REFUSED(assay_policy_open(engine, 2, 0, &policy), "'background' is 2");
  OK(assay_policy_open(engine, 1, 7, &background));
  policy = open_policy(engine, 0);
  OK(assay_policy_chunk(policy, NULL, 0, &steps));
  CHECK(steps == 0);
  for (int time = 0; time < 9; ++time) {
    const long before = allocations;
    OK(step(policy, observation, 2, action));
    CHECK(allocations == before && near(action[1], 200 + time % 4));
    CHECK(assay_policy_has_new_chunk(policy) == (time % 4 == 0) &&
          assay_policy_has_waited(policy) == (time % 4 == 0));
    CHECK(assay_policy_queued(policy) == (size_t)(3 - time % 4) && !assay_policy_was_clamped(policy, 0));
  }
  REFUSED(assay_policy_chunk(policy, chunk, 11, &steps), "the chunk has 12");
  OK(assay_policy_chunk(policy, chunk, 12, &steps));
  CHECK(steps == 6 && near(chunk[10], 105));
  OK(step(background, observation, 2, action));
  CHECK(near(action[0], 100));
  assay_policy_free(background);
  assay_policy_free(policy);
}

/* The action is 4 times the mean colour, and the recipe holds it below 3. */
static void camera(assay_engine* engine) {
  assay_policy* policy = open_policy(engine, ASSAY_FROM_RECIPE);
  const char* name = assay_policy_camera(policy, 0);
  float action[3];
  CHECK(assay_policy_camera_count(policy) == 1);
  REFUSED(assay_policy_set_picture(policy, name, red, kSide, kSide, kStride, 9), "pixel format");
  REFUSED(assay_policy_step(policy, action, 3), "missing");
  const long before = allocations;
  OK(assay_policy_set_picture(policy, name, red, kSide, kSide, kStride, ASSAY_BGR));
  OK(assay_policy_step(policy, action, 3));
  CHECK(allocations == before && near(action[0], 0) && near(action[2], 3));
  CHECK(!assay_policy_was_clamped(policy, 0) && assay_policy_was_clamped(policy, 2));
  assay_policy_free(policy);
}

/* The engine is the counter: h_out = obs + h_in, and the action is twice that. */
static void tensors(assay_engine* engine) {
  const int64_t shape[2] = {1, 2};
  const float values[2] = {1, 2};
  const assay_tensors* described = assay_engine_inputs(engine);
  assay_tensors *inputs, *outputs;
  assay_policy* policy;
  size_t index;
  SAME(assay_engine_task(engine), "");
  REFUSED(assay_policy_open(engine, 0, 0, &policy), "no policy");
  CHECK(assay_tensors_count(described) == 2 && assay_tensors_type(described, 0) == ASSAY_FLOAT32);
  CHECK(assay_tensors_rank(described, 1) == 2 && assay_tensors_shape(described, 1)[1] == 2);
  CHECK(assay_tensors_data(described, 0) == NULL && assay_tensors_name(described, 2) == NULL);
  SAME(assay_tensors_name(assay_engine_outputs(engine), 1), "h_out");
  REFUSED(assay_engine_run_tensors(engine, described, &outputs), "has no data");
  OK(assay_tensors_create(&inputs));
  REFUSED(assay_tensors_set(inputs, "obs", ASSAY_FLOAT32, shape, 2, values, 4), "takes 8 bytes");
  REFUSED(assay_tensors_set(inputs, "obs", 99, shape, 2, values, 8), "no type");
  OK(assay_tensors_set(inputs, "obs", ASSAY_FLOAT32, shape, 2, values, sizeof values));
  REFUSED(assay_engine_run_tensors(engine, inputs, &outputs), "h_in");
  CHECK(outputs == NULL);
  OK(assay_tensors_set(inputs, "h_in", ASSAY_FLOAT32, shape, 2, values, sizeof values));
  OK(assay_engine_run_tensors(engine, inputs, &outputs));
  assay_tensors_free(inputs);
  assay_engine_free(engine);
  REFUSED(assay_tensors_find(outputs, "actoin", &index), "'action'");
  OK(assay_tensors_find(outputs, "action", &index));
  CHECK(assay_tensors_size(outputs, index) == 2 &&
        ((const float*)assay_tensors_data(outputs, index))[1] == 8);
  assay_tensors_free(outputs);
}

static assay_result* run_red(assay_engine* engine) {
  assay_result* result;
  REFUSED(assay_engine_run_picture(engine, NULL, kSide, kSide, kStride, ASSAY_RGB, &result),
          "'pixels' is NULL");
  REFUSED(assay_engine_run_picture(engine, red, kSide, kSide, 1, ASSAY_RGB, &result), "row_stride");
  CHECK(result == NULL && assay_result_count(result) == 0);
  OK(assay_engine_run_picture(engine, red, kSide, kSide, kStride, ASSAY_RGB, &result));
  assay_engine_free(engine);
  return result;
}

static void boxes(assay_engine* engine) {
  const char* json;
  SAME(assay_engine_task(engine), "detect");
  assay_result* result = run_red(engine);
  CHECK(assay_result_count(result) == 1 && assay_result_class(result, 0) == 0);
  SAME(assay_result_label(result, 0), "red");
  CHECK(near(assay_result_score(result, 0), 0.9f) && near(assay_result_box(result, 0)[2], 48));
  CHECK(assay_result_box(result, 1) == NULL && assay_result_class(result, 1) == -1);
  CHECK(assay_tensors_count(assay_result_arrays(result)) == 0);
  OK(assay_result_json(result, &json));
  CHECK(strstr(json, "\"xyxy\"") != NULL);
  assay_result_free(result);
}

static void classes(assay_engine* engine) {
  assay_result* result = run_red(engine);
  CHECK(assay_result_count(result) == 3 && assay_result_class(result, 0) == 0);
  CHECK(assay_result_score(result, 0) > 0.9f && assay_result_box(result, 0) == NULL);
  assay_result_free(result);
}

static void mask(assay_engine* engine) {
  assay_result* result = run_red(engine);
  const assay_tensors* arrays = assay_result_arrays(result);
  SAME(assay_tensors_name(arrays, 0), "mask");
  CHECK(assay_tensors_type(arrays, 0) == ASSAY_UINT8 && assay_tensors_size(arrays, 0) == kSide * kSide);
  CHECK(((const uint8_t*)assay_tensors_data(arrays, 0))[kSide * kSide - 1] == 1);
  assay_result_free(result);
}

int main(int count, char** arguments) {
  const struct {
    const char* name;
    void (*run)(assay_engine*); /* It frees the engine. */
  } scenarios[] = {{"memory", memory}, {"chunks", chunks},   {"camera", camera}, {"tensors", tensors},
                   {"boxes", boxes},   {"classes", classes}, {"mask", mask}};
  assay_engine* engine;
  CHECK(count == 3 && assay_c_api_version() == ASSAY_C_API_VERSION && strchr(assay_version(), '.') != NULL);
  SAME(assay_last_error(), "");
  for (size_t i = 0; i < sizeof red; i += 3) red[i] = 255;
  REFUSED(assay_engine_load("absent.assay", 0, &engine), "absent.assay");
  CHECK(engine == NULL);
  REFUSED(assay_engine_load(NULL, 0, &engine), "'path' is NULL");
  REFUSED(assay_engine_load(arguments[2], 0, NULL), "'engine' is NULL");
  OK(assay_engine_load(arguments[2], 0, &engine));
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(scenarios[i].name, arguments[1]) != 0) continue;
    scenarios[i].run(engine);
    return 0;
  }
  return 2;
}
