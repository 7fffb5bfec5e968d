/* Calls every function of the header, so that it cannot drift from the library. */

#include <assert.h>
#include <string.h>

#include "windrow.h"

#define OK(call) assert((call) == WINDROW_OK)

enum { KEPT, LOST, PAIR, COPY, FIRST, FUNCTION, PARAMETER, ARGUMENT, OPAQUE, OPERAND, GUARDED, INPUT, LATE, COUNT };

static void check(windrow_solution *s) {
  assert(windrow_any_usage(s, KEPT) && !windrow_has_usage(s, LOST));
  windrow_set sources = windrow_sources(s, COPY), usages = windrow_usages(s, PAIR);
  assert(sources.count == 1 && sources.nodes[0] == PAIR && usages.count == 1 && usages.nodes[0] == COPY);
  assert(windrow_sources(s, LOST).nodes && !windrow_sources(s, LOST).count && !windrow_usages(s, KEPT).nodes);
  assert(windrow_has_source(s, PARAMETER) && !windrow_has_source(s, LOST));
  assert(windrow_any_source(s, OPAQUE) && windrow_any_source(s, LATE) && windrow_any_usage(s, GUARDED));
  assert(windrow_has_usage(s, OPERAND) && !windrow_any_usage(s, OPERAND));
  assert(windrow_has_usage(s, COUNT) && !windrow_sources(s, COUNT).nodes && windrow_any_usage(NULL, 0));
}

int main(void) {
  assert(windrow_api_version() == WINDROW_API_VERSION);
  windrow_graph *g = windrow_graph_new();
  windrow_node first;
  OK(windrow_add_nodes(g, COUNT, &first));
  assert(first == 0);
  OK(windrow_add_constructor(g, PAIR, 100, KEPT));
  OK(windrow_add_constructor(g, PAIR, 200, LOST));
  OK(windrow_add_local_field(g, 200));
  OK(windrow_add_alias(g, COPY, PAIR));
  OK(windrow_add_accessor(g, FIRST, 100, COPY));
  OK(windrow_add_any_usage(g, FIRST));
  OK(windrow_add_parameter(g, FUNCTION, 300, PARAMETER));
  OK(windrow_add_argument(g, ARGUMENT, 300, FUNCTION));
  OK(windrow_add_any_source(g, ARGUMENT));
  OK(windrow_add_use(g, OPAQUE, ARGUMENT));
  OK(windrow_add_needs(g, FIRST, OPERAND));
  OK(windrow_add_propagate(g, KEPT, FIRST, GUARDED));
  OK(windrow_add_zero_alloc_source(g, INPUT));
  OK(windrow_add_alias_if_any_source(g, INPUT, LATE, ARGUMENT));

  windrow_solution *s = NULL;
  assert(windrow_add_alias(g, KEPT, COUNT) == WINDROW_UNKNOWN_NODE);
  assert(windrow_add_any_usage(NULL, KEPT) == WINDROW_NULL_POINTER);
  assert(windrow_add_nodes(g, UINT32_MAX, &first) == WINDROW_TOO_MANY_NODES);
  assert(windrow_solve(g, (windrow_engine)3, 0, 1, &s) == WINDROW_UNKNOWN_ENGINE && !s);
  assert(strstr(windrow_status_message(WINDROW_UNKNOWN_NODE), "never added"));

  for (int engine = WINDROW_TUNED; engine <= WINDROW_REFERENCE; engine++) {
    OK(windrow_solve(g, engine, WINDROW_DEFAULT_SET_LIMIT, 2, &s));
    check(s);
    windrow_queries *q = windrow_queries_new(g, s);
    assert(windrow_field_used(q, PAIR, 100) && !windrow_field_used(q, PAIR, 200));
    assert(windrow_field_used(q, COUNT, 200) && windrow_field_used(NULL, PAIR, 200));
    windrow_queries_free(q);
    windrow_solution_free(s);
  }
  OK(windrow_solve(g, WINDROW_TUNED, 0, 1, &s));
  OK(windrow_add_nodes(g, 1, &first));
  assert(!windrow_queries_new(g, s) && !windrow_queries_new(NULL, s));
  windrow_solution_free(s);
  windrow_graph_free(g);
  windrow_graph_free(NULL);
  return 0;
}
