# Link-time optimisation in three steps, each of which make caches and runs in parallel.
#
#   make -j -f Makefile UNITS="util main"      builds ./app from util.ml and main.ml

UNITS ?= main
WINDROW ?= windrow

# In the order of linking.
PARTS = stdlib $(UNITS) std_exit
vpath std% $(shell ocamlc -where)

app: $(PARTS:=.wir)
	$(WINDROW) build $^ --no-reaper -o $@

# 1. A graph for each unit, from that unit alone.
%.graph: %.cmo
	$(WINDROW) graph $< -o $@
%.graph: %.cma
	$(WINDROW) graph $< -o $@

# 2. One solution, from the graphs alone.
app.solution: $(PARTS:=.graph)
	$(WINDROW) link $^ -o $@

# 3. Each unit without its dead code, from that unit and the solution alone.
%.wir: %.cmo app.solution
	$(WINDROW) rebuild $< --solution app.solution -o $@
%.wir: %.cma app.solution
	$(WINDROW) rebuild $< --solution app.solution -o $@

$(UNITS:=.cmo): %.cmo: %.ml
	ocamlc -g -c $<

.depend: $(UNITS:=.ml)
	ocamldep $^ > $@
include .depend
