#pragma once

/* Runs and trains saved models from C99, and from any language that can call C. Graphs are built in
   C++. A call that fails changes nothing, and no exception leaves it. Text is UTF-8. */

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum tapeless_status {
  TAPELESS_OK = 0,
  TAPELESS_VALUE_ERROR = 1, /* A bad argument that no other code covers, such as a name. */
  TAPELESS_SHAPE_ERROR = 2, /* Sizes or a rank that do not fit. */
  TAPELESS_TYPE_ERROR = 3,  /* A dtype that does not fit. */
  TAPELESS_INDEX_ERROR = 4, /* An index out of bounds. */
  TAPELESS_FILE_ERROR = 5,  /* A file that cannot be read or written, or is damaged. */
  TAPELESS_MEMORY_ERROR = 6,
  TAPELESS_NON_FINITE_ERROR = 7, /* A training step that met NaN or infinity. */
  TAPELESS_OTHER_ERROR = 8
} tapeless_status;

/* The message of this thread's last failed call, or "". It lasts until the next one fails. */
const char* tapeless_last_error(void);

enum {
  TAPELESS_BOOL = 0, /* One byte, which is 0 or 1. */
  TAPELESS_INT8 = 1,
  TAPELESS_INT16 = 2,
  TAPELESS_INT32 = 3,
  TAPELESS_INT64 = 4,
  TAPELESS_UINT8 = 5,
  TAPELESS_UINT16 = 6,
  TAPELESS_UINT32 = 7,
  TAPELESS_UINT64 = 8,
  TAPELESS_HALF = 9,
  TAPELESS_BFLOAT16 = 10,
  TAPELESS_FLOAT = 11,
  TAPELESS_DOUBLE = 12,
  TAPELESS_COMPLEX64 = 13,
  TAPELESS_COMPLEX128 = 14,
  TAPELESS_UTF8 = 15 /* It is listed, but cannot be fed or fetched. */
};

/* A value of a model, and perhaps the memory of its elements. */
typedef struct tapeless_array {
  const char* name;
  int32_t dtype;
  int32_t rank;         /* In a model's lists, -1 is an unknown rank. */
  const int64_t* shape; /* `rank` sizes. There, -1 is an unknown size. */
  void* data;           /* Dense and row-major. Inputs are only read. */
} tapeless_array;

/* A graph with its weights and trainers. Several threads may compile or save it at once, but a
   training step needs it alone. */
typedef struct tapeless_model tapeless_model;

/* Reads an ONNX model if `path` ends in .onnx, and else a .tlg file. */
tapeless_status tapeless_load(const char* path, tapeless_model** model);
/* Writes ONNX if `path` ends in .onnx. Any other name gets a .tlg file, with the trainers. */
tapeless_status tapeless_save(const tapeless_model* model, const char* path);
/* Takes NULL too. The model's functions can still be run. */
void tapeless_free_model(tapeless_model* model);

/* These lists have no data, and last as long as the model. */
tapeless_status tapeless_inputs(const tapeless_model* model, const tapeless_array** list,
                                size_t* count);
tapeless_status tapeless_outputs(const tapeless_model* model, const tapeless_array** list,
                                 size_t* count);

/* Limits the threads of training, and of functions that are compiled later. 0 lifts the limit. */
tapeless_status tapeless_set_threads(tapeless_model* model, int threads);

/* One step of a trainer that was saved with the model; NULL stands for "default". The feeds go by
   their names. `loss`, which may be NULL, gets the loss before the update. */
tapeless_status tapeless_train_step(tapeless_model* model, const char* trainer,
                                    const tapeless_array* feeds, size_t count, double* loss);

/* Part of a model, with the weights that it had when it was compiled. It serves one thread at a
 * time. */
typedef struct tapeless_function tapeless_function;

/* Any named values can be inputs and outputs, and only their names are read. But if `realtime` is
   not 0, they must have all their sizes too, and `tapeless_run` then takes no others. It never
   allocates, locks or wakes a thread, unless it fails. */
tapeless_status tapeless_compile(const tapeless_model* model, const tapeless_array* inputs,
                                 size_t input_count, const tapeless_array* outputs,
                                 size_t output_count, int realtime, tapeless_function** function);
/* Takes NULL too. */
void tapeless_free_function(tapeless_function* function);

/* Writes to the data of `outputs`, which must have the results' dtypes and shapes. Both lists go by
   position. An array's name may be NULL; any other must be the one that was compiled there. */
tapeless_status tapeless_run(tapeless_function* function, const tapeless_array* inputs,
                             size_t input_count, const tapeless_array* outputs,
                             size_t output_count);
/* The same for results whose shapes you do not know. The list and its data belong to the function,
   and last until its next call. */
tapeless_status tapeless_evaluate(tapeless_function* function, const tapeless_array* inputs,
                                  size_t input_count, const tapeless_array** outputs,
                                  size_t* output_count);
/* Takes the model's present weights, as after training. */
tapeless_status tapeless_refresh(tapeless_function* function);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */
