/* Windrow's flow graph and solver. docs/solver.md gives the relations' meaning.
 *
 * There is no global state. A graph may be changed by one thread at a time; a
 * solution may be read by many, and outlives its graph. */

#ifndef WINDROW_H
#define WINDROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Equals windrow_api_version() when the header matches the library. */
#define WINDROW_API_VERSION 1
uint32_t windrow_api_version(void);

typedef struct windrow_graph windrow_graph;
typedef struct windrow_solution windrow_solution;

typedef uint32_t windrow_node;    /* numbered from 0, in the order added */
typedef uint32_t windrow_field;   /* any number */
typedef uint32_t windrow_cofield; /* any number */

/* A call that fails changes nothing. */
typedef enum {
  WINDROW_OK = 0,
  WINDROW_NULL_POINTER = 1,
  WINDROW_UNKNOWN_NODE = 2,
  WINDROW_TOO_MANY_NODES = 3,
  WINDROW_UNKNOWN_ENGINE = 4,
  WINDROW_NO_THREADS = 5
} windrow_status;

/* A static string. */
const char *windrow_status_message(windrow_status status);

/* Building a graph */

windrow_graph *windrow_graph_new(void);
void windrow_graph_free(windrow_graph *graph);

/* Adds `count` consecutive nodes and stores the first in `*first`. */
windrow_status windrow_add_nodes(windrow_graph *graph, uint32_t count, windrow_node *first);

/* to = from */
windrow_status windrow_add_alias(windrow_graph *graph, windrow_node to, windrow_node from);
/* to = opaque(from) */
windrow_status windrow_add_use(windrow_graph *graph, windrow_node to, windrow_node from);
/* If `to` is needed, so is `from`. */
windrow_status windrow_add_needs(windrow_graph *graph, windrow_node to, windrow_node from);
/* to = base.field */
windrow_status windrow_add_accessor(windrow_graph *graph, windrow_node to, windrow_field field, windrow_node base);
/* base = { field = from } */
windrow_status windrow_add_constructor(windrow_graph *graph, windrow_node base, windrow_field field, windrow_node from);
/* `from` is sent into `base`. */
windrow_status windrow_add_argument(windrow_graph *graph, windrow_node from, windrow_cofield cofield, windrow_node base);
/* What is sent into `base` arrives in `to`. */
windrow_status windrow_add_parameter(windrow_graph *graph, windrow_node base, windrow_cofield cofield, windrow_node to);
/* to = from, once the guard is any_usage. */
windrow_status windrow_add_propagate(windrow_graph *graph, windrow_node guard, windrow_node to, windrow_node from);
/* to = from, once the guard is any_source. */
windrow_status windrow_add_alias_if_any_source(windrow_graph *graph, windrow_node guard, windrow_node to,
                                               windrow_node from);
/* The node may be used in any way. */
windrow_status windrow_add_any_usage(windrow_graph *graph, windrow_node node);
/* The node may hold any value. */
windrow_status windrow_add_any_source(windrow_graph *graph, windrow_node node);
/* The node is an input of code that is checked not to allocate. */
windrow_status windrow_add_zero_alloc_source(windrow_graph *graph, windrow_node node);
/* The outside world never builds or reads the field. */
windrow_status windrow_add_local_field(windrow_graph *graph, windrow_field field);

/* Solving */

typedef enum { WINDROW_TUNED = 0, WINDROW_ASCENT = 1, WINDROW_REFERENCE = 2 } windrow_engine;

#define WINDROW_DEFAULT_SET_LIMIT 256

/* Stores the solution in `*solution`. A `set_limit` of 0 is no limit; 0
 * `threads` is one for each core. */
windrow_status windrow_solve(const windrow_graph *graph, windrow_engine engine, size_t set_limit, size_t threads,
                             windrow_solution **solution);
void windrow_solution_free(windrow_solution *solution);

/* Queries. Nothing is known of a node that the graph did not have, so it gets
 * the safe answer: true, or "any". */

bool windrow_any_usage(const windrow_solution *solution, windrow_node node);
bool windrow_any_source(const windrow_solution *solution, windrow_node node);
bool windrow_has_usage(const windrow_solution *solution, windrow_node node);
bool windrow_has_source(const windrow_solution *solution, windrow_node node);

/* Sorted nodes, valid until the solution is freed. `nodes` is NULL for "any". */
typedef struct {
  const windrow_node *nodes;
  size_t count;
} windrow_set;

/* The allocations that reach the node. */
windrow_set windrow_sources(const windrow_solution *solution, windrow_node node);
/* The readers that the node reaches. */
windrow_set windrow_usages(const windrow_solution *solution, windrow_node node);

/* Indexes for the questions that need the graph too. The graph must be as it
 * was solved, and the solution must outlive the result. NULL if an argument is
 * NULL or the graph has gained nodes. */
typedef struct windrow_queries windrow_queries;
windrow_queries *windrow_queries_new(const windrow_graph *graph, const windrow_solution *solution);
void windrow_queries_free(windrow_queries *queries);

/* Whether anything that is needed may be read from this field. */
bool windrow_field_used(const windrow_queries *queries, windrow_node allocation, windrow_field field);

#ifdef __cplusplus
}
#endif

#endif
