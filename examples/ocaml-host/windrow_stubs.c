#include <caml/alloc.h>
#include <caml/custom.h>
#include <caml/fail.h>
#include <caml/memory.h>
#include <caml/mlvalues.h>

#include "windrow.h"

#define Graph_val(v) (*(windrow_graph **)Data_custom_val(v))
#define Solution_val(v) (*(windrow_solution **)Data_custom_val(v))

static void free_graph(value graph) { windrow_graph_free(Graph_val(graph)); }
static void free_solution(value solution) { windrow_solution_free(Solution_val(solution)); }

static struct custom_operations graph_ops = {.identifier = "windrow.graph", .finalize = free_graph};
static struct custom_operations solution_ops = {.identifier = "windrow.solution", .finalize = free_solution};

static value check(windrow_status status) {
  if (status != WINDROW_OK) caml_invalid_argument(windrow_status_message(status));
  return Val_unit;
}

value ml_windrow_graph(value unit) {
  value graph = caml_alloc_custom(&graph_ops, sizeof(windrow_graph *), 0, 1);
  Graph_val(graph) = windrow_graph_new();
  return graph;
}

value ml_windrow_node(value graph) {
  windrow_node node;
  check(windrow_add_nodes(Graph_val(graph), 1, &node));
  return Val_long(node);
}

value ml_windrow_alias(value graph, value to, value from) {
  return check(windrow_add_alias(Graph_val(graph), Long_val(to), Long_val(from)));
}

value ml_windrow_accessor(value graph, value to, value field, value base) {
  return check(windrow_add_accessor(Graph_val(graph), Long_val(to), Long_val(field), Long_val(base)));
}

value ml_windrow_constructor(value graph, value base, value field, value from) {
  return check(windrow_add_constructor(Graph_val(graph), Long_val(base), Long_val(field), Long_val(from)));
}

value ml_windrow_any_usage(value graph, value node) {
  return check(windrow_add_any_usage(Graph_val(graph), Long_val(node)));
}

value ml_windrow_solve(value graph) {
  windrow_solution *solved;
  check(windrow_solve(Graph_val(graph), WINDROW_TUNED, WINDROW_DEFAULT_SET_LIMIT, 0, &solved));
  value solution = caml_alloc_custom(&solution_ops, sizeof solved, 0, 1);
  Solution_val(solution) = solved;
  return solution;
}

value ml_windrow_has_usage(value solution, value node) {
  return Val_bool(windrow_has_usage(Solution_val(solution), Long_val(node)));
}

value ml_windrow_sources(value solution, value node) {
  CAMLparam1(solution); /* The set lives in the solution, which must survive our allocations. */
  CAMLlocal1(nodes);
  windrow_set set = windrow_sources(Solution_val(solution), Long_val(node));
  if (set.nodes == NULL) CAMLreturn(Val_none);
  nodes = caml_alloc(set.count, 0);
  for (size_t i = 0; i < set.count; i++) Store_field(nodes, i, Val_long(set.nodes[i]));
  CAMLreturn(caml_alloc_some(nodes));
}
