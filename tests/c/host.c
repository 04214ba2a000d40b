/* Uses all of the C interface from C99, on the two files that write_models.cc has made. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tapeless/c.h>

static void require(int holds, const char* text, int line) {
  if (holds) return;
  printf("line %d: %s does not hold. The last error: %s\n", line, text, tapeless_last_error());
  exit(1);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define SUCCEEDS(call) REQUIRE((call) == TAPELESS_OK)
#define FAILS(status, call, words) \
  REQUIRE((call) == (status) && strstr(tapeless_last_error(), words))

static const int64_t kTwoByTwo[] = {2, 2};
static const int64_t kTwo[] = {2};
static float points[] = {1, 0, 1, 1};
static float results[2];
static const tapeless_array kX = {"x", TAPELESS_FLOAT, 2, kTwoByTwo, points};
static const tapeless_array kY = {"y", TAPELESS_FLOAT, 1, kTwo, results};

static tapeless_model* loaded(const char* path) {
  tapeless_model* model = NULL;
  SUCCEEDS(tapeless_load(path, &model));
  return model;
}

static tapeless_function* compiled(const tapeless_model* model, int realtime) {
  tapeless_function* function = NULL;
  SUCCEEDS(tapeless_compile(model, &kX, 1, &kY, 1, realtime, &function));
  return function;
}

static int gives(tapeless_function* function, float first, float second) {
  results[0] = results[1] = NAN;
  SUCCEEDS(tapeless_run(function, &kX, 1, &kY, 1));
  return results[0] == first && results[1] == second;
}

static void listsAndRuns(const char* path) {
  tapeless_model* model = loaded(path);
  const tapeless_array* inputs = NULL;
  const tapeless_array* outputs = NULL;
  tapeless_function* function = NULL;
  size_t count = 0;
  SUCCEEDS(tapeless_inputs(model, &inputs, &count));
  REQUIRE(count >= 1 && strcmp(inputs[0].name, "x") == 0 && inputs[0].dtype == TAPELESS_FLOAT);
  REQUIRE(inputs[0].rank == 2 && inputs[0].shape[0] == -1 && inputs[0].shape[1] == 2);
  SUCCEEDS(tapeless_outputs(model, &outputs, &count));
  REQUIRE(count == 1 && strcmp(outputs[0].name, "y") == 0 && outputs[0].data == NULL);
  FAILS(TAPELESS_SHAPE_ERROR, tapeless_compile(model, inputs, 1, outputs, 1, 1, &function), "'x'");
  SUCCEEDS(tapeless_compile(model, inputs, 1, outputs, 1, 0, &function));
  tapeless_free_model(model);

  REQUIRE(gives(function, 1, 3));
  SUCCEEDS(tapeless_evaluate(function, &kX, 1, &outputs, &count));
  REQUIRE(count == 1 && outputs[0].rank == 1 && outputs[0].shape[0] == 2);
  REQUIRE(((const float*)outputs[0].data)[1] == 3);
  tapeless_free_function(function);
}

/* The loss is the sum of squares, and the rate 1/4. So the errors (1, 1) take w to (0, 1.5). */
static void trainsAndSaves(void) {
  tapeless_model* model = loaded("line.tlg");
  tapeless_function* function = compiled(model, 1);
  float targets[] = {0, 2};
  tapeless_array feeds[2] = {{"target", TAPELESS_FLOAT, 1, kTwo, NULL}};
  double loss = 0;
  feeds[0].data = targets;
  feeds[1] = kX;
  SUCCEEDS(tapeless_set_threads(model, 1));
  SUCCEEDS(tapeless_train_step(model, NULL, feeds, 2, &loss));
  REQUIRE(loss == 2 && gives(function, 1, 3));
  SUCCEEDS(tapeless_refresh(function));
  REQUIRE(gives(function, 0, 1.5F));
  tapeless_free_function(function);

  FAILS(TAPELESS_VALUE_ERROR, tapeless_train_step(model, "other", feeds, 2, NULL), "'other'");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_train_step(model, NULL, feeds, 1, NULL), "'x'");
  targets[0] = NAN;
  FAILS(TAPELESS_NON_FINITE_ERROR, tapeless_train_step(model, NULL, feeds, 2, &loss), "'target'");
  SUCCEEDS(tapeless_save(model, "trained.tlg"));
  SUCCEEDS(tapeless_save(model, "trained.onnx"));
  FAILS(TAPELESS_FILE_ERROR, tapeless_save(model, "no/folder.tlg"), "no/folder.tlg");
  tapeless_free_model(model);

  for (int i = 0; i < 2; ++i) {
    model = loaded(i == 0 ? "trained.tlg" : "trained.onnx");
    function = compiled(model, 0);
    REQUIRE(gives(function, 0, 1.5F));
    tapeless_free_function(function);
    tapeless_free_model(model);
  }
}

static void refusesBadArrays(int realtime) {
  static const int64_t kHuge[] = {INT64_MAX, INT64_MAX};
  tapeless_model* model = loaded("line.tlg");
  tapeless_function* function = compiled(model, realtime);
  tapeless_array x;
#define REFUSES(change, status, words) \
  x = kX;                              \
  change;                              \
  FAILS(status, tapeless_run(function, &x, 1, &kY, 1), words)
  REFUSES(x.dtype = TAPELESS_INT32, TAPELESS_TYPE_ERROR, "'x'");
  REFUSES(x.dtype = TAPELESS_UTF8, TAPELESS_TYPE_ERROR, "text");
  REFUSES(x.dtype = 99, TAPELESS_TYPE_ERROR, "99");
  REFUSES(x.rank = 1, TAPELESS_SHAPE_ERROR, "'x'");
  REFUSES(x.rank = -1, TAPELESS_SHAPE_ERROR, "rank");
  REFUSES(x.rank = 1 << 30, TAPELESS_SHAPE_ERROR, "rank");
  REFUSES(x.shape = kHuge, TAPELESS_SHAPE_ERROR, "'x'");
  REFUSES(x.shape = NULL, TAPELESS_VALUE_ERROR, "'x'");
  REFUSES(x.data = NULL, TAPELESS_VALUE_ERROR, "'x'");
  REFUSES(x.name = "z", TAPELESS_VALUE_ERROR, "'z'");
  FAILS(TAPELESS_SHAPE_ERROR, tapeless_run(function, &kX, 1, (x = kY, x.rank = 0, &x), 1), "'y'");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_run(function, &kX, 1, &kY, 0), "outputs");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_run(function, NULL, 1, &kY, 1), "NULL");
  REQUIRE(gives(function, 1, 3));
  tapeless_free_function(function);
  tapeless_free_model(model);
}

static void refusesBadHandles(void) {
  tapeless_model* model = NULL;
  tapeless_function* function = NULL;
  FAILS(TAPELESS_FILE_ERROR, tapeless_load("missing.tlg", &model), "missing.tlg");
  FAILS(TAPELESS_FILE_ERROR, tapeless_load(".", &model), "'.'");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_load(NULL, &model), "NULL");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_load("line.tlg", NULL), "NULL");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_compile(NULL, &kX, 1, &kY, 1, 0, &function), "model");
  FAILS(TAPELESS_VALUE_ERROR, tapeless_run(NULL, &kX, 1, &kY, 1), "function");
  REQUIRE(model == NULL && function == NULL);
  tapeless_free_model(NULL);
  tapeless_free_function(NULL);
}

int main(void) {
  REQUIRE(strcmp(tapeless_last_error(), "") == 0);
  listsAndRuns("line.tlg");
  listsAndRuns("line.onnx");
  trainsAndSaves();
  refusesBadArrays(0);
  refusesBadArrays(1);
  refusesBadHandles();
  return 0;
}
